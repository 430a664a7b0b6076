"""Commands that save, show and change single memories."""

from functools import partial
from typing import Annotated

import typer

from uasek_vec.interfaces.cli import options
from uasek_vec.interfaces.cli.terminal import counted, emit, say, styled, tell
from uasek_vec.interfaces.cli.views import (
    Json,
    details,
    heading,
    local_time,
    show_brief,
    show_saved,
)

_WITH_TIME = "%Y-%m-%d %H:%M"


def save(
    ctx: typer.Context,
    content: Annotated[str, typer.Argument(help="The text, or - to read standard input.")],
    title: options.Title = None,
    tags: options.Tags = None,
    store: options.StoreChoice = None,
    source: options.Source = None,
    importance: options.Importance = None,
    as_json: options.Json = False,
) -> None:
    """By default it goes to the semantic store, with an importance of 0.6 (0.8 for core)."""
    reply = options.client(ctx).call(
        "save",
        content=options.text_or_stdin(content),
        title=title,
        tags=options.joined_tags(tags),
        store=store,
        source=source,
        importance=importance,
    )
    verb = "Saved" if reply["created"] else "Already remembered"
    emit(reply, as_json, partial(show_saved, verb="Proposed" if reply["candidate"] else verb))


def edit(
    ctx: typer.Context,
    memory_id: options.MemoryId,
    content: Annotated[str | None, typer.Option(help="The new text, or - to read it.")] = None,
    title: options.Title = None,
    tags: options.Tags = None,
    store: options.StoreChoice = None,
    source: options.Source = None,
    importance: options.Importance = None,
    as_json: options.Json = False,
) -> None:
    """Only the fields that you give change. --tag replaces all of its tags."""
    reply = options.client(ctx).call(
        "edit",
        id=memory_id,
        content=content and options.text_or_stdin(content),
        title=title,
        tags=options.joined_tags(tags),
        store=store,
        source=source,
        importance=importance,
    )
    emit(reply, as_json, partial(show_saved, verb="Edited" if reply["changes"] else "Unchanged"))


def list_memories(
    ctx: typer.Context,
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most to list.")] = 50,
    offset: Annotated[int, typer.Option(help="How many to skip.")] = 0,
    store: options.OnlyStore = None,
    tags: options.OnlyTags = None,
    since: options.Since = None,
    until: options.Until = None,
    include_archived: options.IncludeArchived = False,
    as_json: options.Json = False,
) -> None:
    reply = options.client(ctx).call(
        "list",
        limit=limit,
        offset=offset,
        store=store,
        tag=options.joined_tags(tags),
        since=since,
        until=until,
        include_archived=include_archived,
    )
    emit(reply, as_json, _show_list)


def show(ctx: typer.Context, memory_id: options.MemoryId, as_json: options.Json = False) -> None:
    emit({"memory": options.client(ctx).call("get", id=memory_id)}, as_json, _show_whole)


def history(ctx: typer.Context, memory_id: options.MemoryId, as_json: options.Json = False) -> None:
    emit(options.client(ctx).call("history", id=memory_id), as_json, _show_history)


def forget(
    ctx: typer.Context,
    memory_id: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    query: Annotated[str | None, typer.Option(help="Find it by a search instead.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why it no longer holds.")] = None,
    replaced_by: Annotated[str | None, typer.Option(metavar="ID", help="What holds now.")] = None,
    as_json: options.Json = False,
) -> None:
    """Nothing is deleted: `memory restore` brings it back. A query that could mean several
    memories archives none, and lists them."""
    if (memory_id is None) == (query is None):
        raise typer.BadParameter("give either an ID or --query.")
    reply = options.client(ctx).call(
        "forget", id=memory_id, query=query, reason=reason, replaced_by=replaced_by
    )
    emit(reply, as_json, _show_forgotten)


def restore(ctx: typer.Context, memory_id: options.MemoryId, as_json: options.Json = False) -> None:
    reply = options.client(ctx).call("restore", id=memory_id)
    verb = "Restored" if reply["changes"] else "Already active"
    emit(reply, as_json, partial(show_saved, verb=verb))


def stats(ctx: typer.Context, as_json: options.Json = False) -> None:
    emit(options.client(ctx).call("stats"), as_json, _show_stats)


def _show_list(reply: Json) -> None:
    for memory in reply["memories"]:
        say(f"{heading(memory)}\n  {details(memory)}")
    if not reply["total"]:
        say("No memories.")
    elif len(reply["memories"]) < reply["total"]:
        tell(f"{len(reply['memories'])} of {reply['total']:,}. See more with --limit or --offset.")


def _show_whole(reply: Json) -> None:
    memory = reply["memory"]
    say(f"{heading(memory)}\n{details(memory)}\n\n{styled(memory['content'])}\n")
    _show_fields(
        {
            "Importance": memory["importance"],
            "Created": local_time(memory["created_at"], _WITH_TIME),
            "Updated": local_time(memory["updated_at"], _WITH_TIME),
            "Last used": local_time(memory["last_accessed_at"], _WITH_TIME),
            "Uses": memory["access_count"],
            "Archived": memory["archived_at"] and local_time(memory["archived_at"], _WITH_TIME),
            "Reason": memory["archive_reason"],
            "Replaced by": memory["replaced_by"],
        }
    )


def _show_history(reply: Json) -> None:
    versions = [*reply["versions"], reply["memory"]]
    for number, version in enumerate(versions, start=1):
        label = f"Version {number}{' (current)' if number == len(versions) else ''}"
        say(f"{styled(label, fg='green')}  {local_time(version['updated_at'], _WITH_TIME)}")
        say(f"{heading(version)}\n{details(version)}, importance {version['importance']}")
        say(f"{styled(version['content'])}\n")


def _show_forgotten(reply: Json) -> None:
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


def _show_stats(reply: Json) -> None:
    say(f"{counted(reply['memories'], 'memory', 'memories')} in {styled(reply['root'])}\n")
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
            "On disk": f"{reply['disk_bytes'] / 1e6:,.1f} MB",
        }
    )


def _show_fields(fields: Json) -> None:
    for name, value in fields.items():
        if value is not None:
            say(f"{styled(name.ljust(12), dim=True)}{styled(str(value))}")
