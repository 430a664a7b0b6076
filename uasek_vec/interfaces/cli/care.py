"""Commands that look after the store's files and its models."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from uasek_vec.config import Settings, absolute, model_name
from uasek_vec.errors import RefusedError
from uasek_vec.inference.prepare import model_status, needed_models, prepare
from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import counted, fail, progress_display, say, styled, tell
from uasek_vec.interfaces.cli.views import local_minute, megabytes, show_purged
from uasek_vec.interfaces.client import Reply
from uasek_vec.interfaces.connect.checking import check_hosts
from uasek_vec.interfaces.connected import apply_home
from uasek_vec.interfaces.hooks import runs_folder

Model = Annotated[
    str | None,
    Option(metavar="NAME|DIR", help="Another sentence-transformers embedding model."),
]


def models(
    run: Run,
    model: Model = None,
    to: Annotated[
        Path | None, Option(metavar="DIR", help="Prepare them in this folder instead.")
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Only show them. Exit 1 if any is missing.")
    ] = False,
) -> None:
    """Otherwise they are fetched as they are first needed. For a machine without a network,
    prepare a folder with --to, carry it over, and set UASEK_MODELS to it."""
    settings = Settings.from_environment()
    folder = absolute(to or settings.models)
    needed = needed_models(model_name(model) if model else settings.embedder)
    if not check:
        with progress_display() as progress:
            for spec in needed.values():
                prepare(spec, folder, copy_from=Path(settings.models), progress=progress)
    statuses = [model_status(job, spec, folder).model_dump() for job, spec in needed.items()]
    run.emit({"folder": str(folder), "models": statuses}, _show_models)
    if not all(status["ready"] for status in statuses):
        tell("Run `memory models` to download the missing ones.")
        raise Exit(1)


def reindex(run: Run, model: Model = None) -> None:
    """The store keeps the model that it was last embedded with."""
    reply = run.call_with_progress("reindex", model=model)
    embedded = counted(reply["memories"])
    run.emit(reply, lambda _: say(f"Embedded {embedded} with {styled(reply['embedder'])}."))


def doctor(
    run: Run,
    repair: Annotated[bool, Option("--repair", help="Fix what can be fixed.")] = False,
) -> None:
    """It reads every record, runs every model and a real search, and looks at the agents'
    settings. It exits with 1 if anything is wrong. A repair throws nothing away."""
    apply_home(run.root)
    if (server := run.client.server) and not repair:
        count = counted(run.client.call("stats")["memories"])
        message = f"{server.url} takes the token, and has {count}. Run `memory doctor` there too."
        reply: Reply = {
            "ok": True,
            "checks": [{"name": "server", "ok": True, "message": message}],
            "repairs": [],
        }
    else:
        reply = run.call_with_progress("care.repair" if repair else "care.check")
    hosts = check_hosts(run.root, runs_folder(run.client)) or [
        ("agents", True, "None is set up by `memory connect`.")
    ]
    reply["checks"] += [{"name": name, "ok": ok, "message": text} for name, ok, text in hosts]
    reply["ok"] = all(check["ok"] for check in reply["checks"])
    run.emit(reply, _show_checkup)
    if not reply["ok"]:
        failed = ", ".join(check["name"] for check in reply["checks"] if not check["ok"])
        fail(f"Not well: {failed}.")


def backup(
    run: Run,
    to: Annotated[
        str | None, Option(metavar="PATH", help="A new file, or a folder to put it in.")
    ] = None,
    show: Annotated[bool, Option("--list", help="List the store's backups.")] = False,
    restore: Annotated[Path | None, Option(metavar="FILE", help="Go back to this backup.")] = None,
) -> None:
    """Others may go on writing meanwhile. It holds every scope, and by default goes to
    .agents/memory/backups/. --restore first backs up the store as it is, so it can be undone."""
    if sum(map(bool, (to, show, restore))) > 1:
        raise BadParameter("give only one of --to, --list and --restore.")
    if show:
        run.emit(run.client.call("care.list_backups"), _show_backups)
    elif restore:
        run.emit(run.call_with_progress("care.restore_backup", file=restore), _show_restored)
    else:
        reply = run.client.call("care.backup", to=to)
        done = f"{styled('Backed up', fg='green')} to {styled(reply['path'])}"
        run.emit(reply, lambda _: say(f"{done} ({megabytes(reply['bytes'])})"))


def compact(run: Run) -> None:
    """It rewrites the database and the index. No memory, version or backup is removed."""
    reply = run.call_with_progress("care.compact")
    sizes = f"from {megabytes(reply['bytes_before'])} to {megabytes(reply['bytes_after'])}"
    run.emit(reply, lambda _: say(f"{styled('Compacted', fg='green')} {sizes}."))


def purge(
    run: Run,
    memory_ids: Annotated[
        list[str] | None, Argument(metavar="ID...", help="Ids, or their starts.")
    ] = None,
    all: Annotated[bool, Option("--all", help="With `memory --scope NAME`: all of it.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """It goes from every file of the store and from its automatic backups, with its history, and
    this cannot be undone. Any export, checkpoint or other backup that still holds it is named. To
    archive one instead, use `memory forget`."""
    if all == bool(memory_ids):
        raise BadParameter("give ids; or --all, after `memory --scope NAME`.")
    if all:
        stats = run.client.call("stats") if run.client.server or not yes else {}
        if not (scope := stats.get("scope", run.client.scope)):
            raise RefusedError(
                "--all erases one scope. Name it: `memory --scope NAME purge --all`."
            )
        if not yes:
            _confirm(f"the scope {scope}, with {counted(stats['memories'] + stats['archived'])},")
        reply = run.call_with_progress("care.purge", all=True)
        erased = f"the scope {styled(scope)}: {counted(len(reply['purged']))}."
        run.emit(reply, lambda _: say(f"{styled('Erased', fg='green')} {erased}"))
        return
    if not yes:
        memories = [run.client.call("get", id=each) for each in memory_ids or ()]
        memory_ids = [memory["id"] for memory in memories]
        for memory in memories:
            tell(f"{memory['id']}  {' '.join(memory['content'].split())[:200]}", "reset")
        _confirm(counted(len(memories)))
    run.emit(run.call_with_progress("care.purge", ids=memory_ids), show_purged)


def _confirm(what: str) -> None:
    tell(f"Erase {what} for good? Type yes to go on.")
    if sys.stdin.buffer.readline(100).strip().lower() not in (b"y", b"yes"):
        raise RefusedError("Nothing was erased. Answer yes, or pass --yes.")


def _show_models(reply: Reply) -> None:
    say(f"Models in {styled(reply['folder'])}\n")
    for model in reply["models"]:
        say(f"{styled(model['job'].ljust(23), bold=True)}{styled(model['name'])}")
        if model["ready"]:
            facts = [model["precision"], f"{model['megabytes']} MB", model["licence"]]
            say(f"{'':23}{styled('ready', fg='green')}, {', '.join(filter(None, facts))}")
        else:
            say(f"{'':23}{styled('missing', fg='red')}")


def _show_checkup(reply: Reply) -> None:
    if reply["repairs"]:
        say(styled("Repairs", bold=True))
        say("".join(f"  {styled(repair)}\n" for repair in reply["repairs"]))
    for check in reply["checks"]:
        mark = styled("ok    ", fg="green") if check["ok"] else styled("FAILED", fg="red")
        say(f"{mark}  {styled(check['name'].ljust(12), bold=True)}{styled(check['message'])}")


def _show_backups(reply: Reply) -> None:
    for each in reply["backups"] + reply["automatic"]:
        made_at = local_minute(each["made_at"])
        say(f"{made_at}  {megabytes(each['bytes']):>10}  {styled(Path(each['path']).name)}")
    if not (reply["backups"] or reply["automatic"]):
        say("No backups. `memory backup` makes one.")


def _show_restored(reply: Reply) -> None:
    restored = counted(reply["memories"])
    say(f"{styled('Restored', fg='green')} {restored} from {styled(reply['restored_from'])}")
    if reply["previous"]:
        say(f"To undo this: memory backup --restore {styled(Path(reply['previous']).name)}")
