"""`memory context`, `connect`, `mcp` and `hook`."""

from contextlib import closing
from typing import Annotated, Literal

import typer

from uasek_vec.config import find_root
from uasek_vec.interfaces import hooks
from uasek_vec.interfaces.cli import options
from uasek_vec.interfaces.cli.terminal import emit, say, styled, tell
from uasek_vec.interfaces.cli.views import Json
from uasek_vec.interfaces.client import Client

HostName = Literal["claude-code", "codex", "gemini", "cursor"]


def context(
    ctx: typer.Context,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="The task or subject.")],
    tokens: Annotated[int, typer.Option(help="The budget: 50 or more.")] = 2_000,
    as_json: options.Json = False,
) -> None:
    """Open conflicts, core memories, then the best hits, each with its id, date and source."""
    text = options.text_or_stdin(" ".join(query))
    pack = options.client(ctx).call("context", query=text, tokens=tokens)
    emit(pack, as_json, lambda pack: say(pack["text"]))
    for notice in pack["notices"]:
        tell(notice)


def connect(
    ctx: typer.Context,
    host: Annotated[HostName, typer.Argument(help="The coding agent.")],
    sub_agent: Annotated[
        bool, typer.Option("--sub-agent", help="Also register a server for sub-agents.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take out what was added.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the changes, and make none.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Registers the MCP server in the project's own settings, and for Claude Code two hooks.
    Everything else in those files is kept, and it is safe to run again."""
    from uasek_vec.interfaces.connect import configure

    only_sub = ctx.obj["role"] == "sub" or (sub_agent and remove)
    reply = configure(
        find_root(ctx.obj["root"]),
        host,
        main=not only_sub,
        sub=sub_agent or only_sub,
        remove=remove,
        dry_run=dry_run,
    )
    emit(reply.model_dump(), as_json, _show_changes)


def mcp(ctx: typer.Context) -> None:
    """A host starts this; `memory connect` tells it how. With `memory --role sub mcp`, saves
    become candidates and nothing else can be changed."""
    from uasek_vec.interfaces.mcp.server import serve

    with closing(Client(hooks.hosts_root(ctx.obj["root"]), ctx.obj["role"])) as client:
        serve(client)


def hook(
    ctx: typer.Context,
    event: Annotated[str, typer.Argument(help="session-start or prompt.")] = "",
) -> None:
    """Reads the host's JSON on stdin, and prints memories for it to add. Always exits with 0."""
    hooks.main([f"--root={ctx.obj['root'] or ''}", f"--role={ctx.obj['role']}", event])


def _show_changes(reply: Json) -> None:
    for file in reply["files"]:
        if reply["dry_run"] and file["diff"]:
            say(styled(f"Would be {file['action']}: {file['path']}", bold=True))
            for line in file["diff"].splitlines():
                say(styled(line, fg={"+": "green", "-": "red"}.get(line[:1])))
        else:
            say(f"{styled(file['action'].capitalize(), fg='green')}  {styled(file['path'])}")
    if reply["next_step"]:
        say(f"\n{reply['next_step']}")
