"""Commands that look after the store's files."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from uasek_vec.errors import RefusedError
from uasek_vec.interfaces.cli import options
from uasek_vec.interfaces.cli.terminal import counted, emit, progress_display, say, styled, tell
from uasek_vec.interfaces.cli.views import Json, local_time
from uasek_vec.interfaces.connect import check_hosts


def doctor(
    ctx: typer.Context,
    repair: Annotated[bool, typer.Option("--repair", help="Fix what can be fixed.")] = False,
    as_json: options.Json = False,
) -> None:
    """It reads every record, runs every model and a real search, and looks at the agents'
    settings. It exits with 1 if anything is wrong. A repair throws nothing away."""
    client = options.client(ctx)
    with progress_display() as progress:
        reply = client.call("care.repair" if repair else "care.check", progress=progress)
    hosts = check_hosts(client.root) or [("agents", True, "None is set up by `memory connect`.")]
    reply["checks"] += [{"name": name, "ok": ok, "message": text} for name, ok, text in hosts]
    reply["ok"] = all(check["ok"] for check in reply["checks"])
    emit(reply, as_json, _show_checkup)
    if not reply["ok"]:
        failed = ", ".join(check["name"] for check in reply["checks"] if not check["ok"])
        tell(f"Not well: {failed}.", "red")
        raise typer.Exit(1)


def backup(
    ctx: typer.Context,
    to: Annotated[
        str | None, typer.Option(metavar="PATH", help="A new file, or a folder to put it in.")
    ] = None,
    show: Annotated[bool, typer.Option("--list", help="List the store's backups.")] = False,
    restore: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Go back to this backup.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Others may go on writing meanwhile. By default it goes to .agents/memory/backups/.
    --restore first backs up what the store holds now, so it can be undone."""
    if sum(map(bool, (to, show, restore))) > 1:
        raise typer.BadParameter("give only one of --to, --list and --restore.")
    client = options.client(ctx)
    if show:
        emit(client.call("care.list_backups"), as_json, _show_backups)
    elif restore:
        with progress_display() as progress:
            reply = client.call("care.restore_backup", file=restore, progress=progress)
        emit(reply, as_json, _show_restored)
    else:
        reply = client.call("care.backup", to=to)
        done = f"{styled('Backed up', fg='green')} to {styled(reply['path'])}"
        emit(reply, as_json, lambda _: say(f"{done} ({_size(reply['bytes'])})"))


def compact(ctx: typer.Context, as_json: options.Json = False) -> None:
    """It rewrites the database and the index. No memory, version or backup is removed."""
    with progress_display() as progress:
        reply = options.client(ctx).call("care.compact", progress=progress)
    sizes = f"from {_size(reply['bytes_before'])} to {_size(reply['bytes_after'])}"
    emit(reply, as_json, lambda _: say(f"{styled('Compacted', fg='green')} {sizes}."))


def purge(
    ctx: typer.Context,
    memory_ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, or their starts.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: options.Json = False,
) -> None:
    """It goes from every file of the store, with its history, and this cannot be undone. Any
    export, checkpoint or backup that still holds it is named. To archive one instead, use
    `memory forget`."""
    client = options.client(ctx)
    if not yes:
        memories = [client.call("get", id=each) for each in memory_ids]
        memory_ids = [memory["id"] for memory in memories]
        _confirm_purge(memories)
    with progress_display() as progress:
        reply = client.call("care.purge", ids=memory_ids, progress=progress)
    emit(reply, as_json, _show_purged)


def _confirm_purge(memories: list[Json]) -> None:
    for memory in memories:
        tell(f"{memory['id']}  {' '.join(memory['content'].split())[:200]}", "reset")
    tell(f"Erase {counted(len(memories), 'memory', 'memories')} for good? Type yes to go on.")
    if sys.stdin.buffer.readline(100).strip().lower() not in (b"y", b"yes"):
        raise RefusedError("Nothing was erased. Answer yes, or pass --yes.")


def _show_checkup(reply: Json) -> None:
    if reply["repairs"]:
        say(styled("Repairs", bold=True))
        say("".join(f"  {styled(repair)}\n" for repair in reply["repairs"]))
    for check in reply["checks"]:
        mark = styled("ok    ", fg="green") if check["ok"] else styled("FAILED", fg="red")
        say(f"{mark}  {styled(check['name'].ljust(12), bold=True)}{styled(check['message'])}")


def _show_backups(reply: Json) -> None:
    for each in reply["backups"]:
        made_at = local_time(each["made_at"], "%Y-%m-%d %H:%M")
        say(f"{made_at}  {_size(each['bytes']):>10}  {styled(Path(each['path']).name)}")
    if not reply["backups"]:
        say("No backups. `memory backup` makes one.")


def _show_restored(reply: Json) -> None:
    restored = counted(reply["memories"], "memory", "memories")
    say(f"{styled('Restored', fg='green')} {restored} from {styled(reply['restored_from'])}")
    if reply["previous"]:
        say(f"To undo this: memory backup --restore {styled(Path(reply['previous']).name)}")


def _show_purged(reply: Json) -> None:
    say(f"{styled('Erased', fg='green')} {styled(', '.join(reply['purged']))} from the store.")
    if reply["still_in"]:
        say("These files still hold a copy, and so may git's history:")
        say("\n".join(f"  {styled(path)}" for path in reply["still_in"]))
        say("Delete those backups and checkpoints; `uasek-vec context export` renews an export.")


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB"
