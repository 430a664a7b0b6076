"""Commands that save, show and change single memories."""

import json
from typing import Annotated

from typer import Argument, BadParameter, Option

from uasek_vec.interfaces.cli.options import (
    FieldOptions,
    FilterOptions,
    Limit,
    MemoryId,
    text_or_stdin,
)
from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import counted, say, styled, tell
from uasek_vec.interfaces.cli.views import (
    details,
    heading,
    local_minute,
    local_time,
    megabytes,
    show_brief,
    show_saved,
)
from uasek_vec.interfaces.client import Reply

_IfVersion = Annotated[
    str | None,
    Option(metavar="UPDATED_AT", help="Refuse if it has changed since `show --json` gave this."),
]


def save(
    run: Run,
    content: Annotated[str, Argument(help="The text, or - to read standard input.")],
    fields: FieldOptions,
    replaces: Annotated[
        list[str] | None, Option(metavar="ID", help="Archive this one in its favour.")
    ] = None,
) -> None:
    """By default it goes to the semantic store, with an importance of 0.6 (0.8 for core)."""
    reply = run.forward("save", content=text_or_stdin(content))
    verb = "Saved" if reply["created"] else "Already remembered"
    run.emit(reply, show_saved, verb="Proposed" if reply["candidate"] else verb)


def edit(
    run: Run,
    id: MemoryId,
    *,
    content: Annotated[str | None, Option(help="The new text, or - to read it.")] = None,
    fields: FieldOptions,
    if_version: _IfVersion = None,
) -> None:
    """Only the fields that you give change. --tag and --meta each replace all that it had."""
    reply = run.forward("edit", content=content and text_or_stdin(content))
    run.emit(reply, show_saved, verb="Edited" if reply["changes"] else "Unchanged")


def list_memories(
    run: Run,
    *,
    limit: Limit = 50,
    offset: Annotated[int, Option(help="How many to skip.")] = 0,
    filters: FilterOptions,
) -> None:
    run.emit(run.forward("list"), _show_list)


def show(run: Run, id: MemoryId) -> None:
    run.emit({"memory": run.forward("get")}, _show_whole)


def history(run: Run, id: MemoryId) -> None:
    run.emit(run.forward("history"), _show_history)


def forget(
    run: Run,
    id: Annotated[str | None, Argument(metavar="[ID]")] = None,
    query: Annotated[str | None, Option(help="Find it by a search instead.")] = None,
    reason: Annotated[str | None, Option(help="Why it no longer holds.")] = None,
    replaced_by: Annotated[str | None, Option(metavar="ID", help="What holds now.")] = None,
    if_version: _IfVersion = None,
) -> None:
    """Nothing is deleted: `memory restore` brings it back. A query that could mean several
    memories archives none, and lists them."""
    if (id is None) == (query is None):
        raise BadParameter("give either an ID or --query.")
    run.emit(run.forward("forget"), _show_forgotten)


def restore(run: Run, id: MemoryId, if_version: _IfVersion = None) -> None:
    reply = run.forward("restore")
    run.emit(reply, show_saved, verb="Restored" if reply["changes"] else "Already active")


def stats(run: Run) -> None:
    run.emit(run.forward("stats"), _show_stats)


def _show_list(reply: Reply) -> None:
    for memory in reply["memories"]:
        say(f"{heading(memory)}\n  {details(memory)}")
    if not reply["total"]:
        say("No memories.")
    elif len(reply["memories"]) < reply["total"]:
        tell(f"{len(reply['memories'])} of {reply['total']:,}. See more with --limit or --offset.")


def _show_whole(reply: Reply) -> None:
    memory = reply["memory"]
    say(f"{heading(memory)}\n{details(memory)}\n\n{styled(memory['content'])}\n")
    _show_fields(
        {
            "When": memory["when"],
            "Metadata": json.dumps(memory["metadata"], ensure_ascii=False)
            if memory["metadata"]
            else None,
            "Importance": memory["importance"],
            "Created": local_minute(memory["created_at"]),
            "Updated": local_minute(memory["updated_at"]),
            "Last used": local_minute(memory["last_accessed_at"]),
            "Uses": memory["access_count"],
            "Archived": memory["archived_at"] and local_minute(memory["archived_at"]),
            "Reason": memory["archive_reason"],
            "Replaced by": memory["replaced_by"],
        }
    )


def _show_history(reply: Reply) -> None:
    versions = [*reply["versions"], reply["memory"]]
    for number, version in enumerate(versions, start=1):
        label = f"Version {number}{' (current)' if number == len(versions) else ''}"
        say(f"{styled(label, fg='green')}  {local_minute(version['updated_at'])}")
        say(f"{heading(version)}\n{details(version)}, importance {version['importance']}")
        if version["when"]:
            say(f"When: {styled(version['when'])}")
        say(f"{styled(version['content'])}\n")


def _show_forgotten(reply: Reply) -> None:
    for memory in reply["archived"]:
        say(styled("Archived", fg="green"))
        show_brief(memory)
        say(f"To bring it back: memory restore {styled(memory['id'])}")
    if reply["candidates"]:
        say("Nothing was archived: the query does not clearly mean one memory. Forget one by id:")
    elif not reply["archived"]:
        say("Nothing was archived: no memory matches.")
    for memory in reply["candidates"]:
        say()
        show_brief(memory)


def _show_stats(reply: Reply) -> None:
    place = f"the scope {reply['scope']} of {reply['root']}" if reply["scope"] else reply["root"]
    say(f"{counted(reply['memories'])} in {styled(place)}\n")
    tags = list(reply["tags"].items())[:8]
    _show_fields(
        {
            "Stores": ", ".join(f"{store} {count:,}" for store, count in reply["stores"].items()),
            "Tags": ", ".join(f"{tag} {count:,}" for tag, count in tags) or None,
            "Archived": reply["archived"],
            "Candidates": reply["candidates"],
            "From": reply["oldest"] and local_time(reply["oldest"]),
            "To": reply["newest"] and local_time(reply["newest"]),
            "Model": reply["embedder"],
            "On disk": megabytes(reply["disk_bytes"]),
        }
    )


def _show_fields(fields: Reply) -> None:
    for name, value in fields.items():
        if value is not None:
            say(f"{styled(name.ljust(12), dim=True)}{styled(str(value))}")
