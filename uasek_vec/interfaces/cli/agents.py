"""`memory context`, `connect`, `mcp` and `hook`."""

import os
from contextlib import closing
from typing import Annotated, Literal

from typer import Argument, Context, Option

from uasek_vec.config import PACK_TOKENS
from uasek_vec.interfaces.cli.capture import about_capture
from uasek_vec.interfaces.cli.options import DryRun, Query, text_or_stdin
from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import say, styled, tell
from uasek_vec.interfaces.client import Client, Reply
from uasek_vec.interfaces.connected import apply_settings, hosts_root

HostName = Literal["claude-code", "codex", "gemini", "cursor"]


def context(
    run: Run,
    query: Query,
    tokens: Annotated[int, Option(help="The budget: 50 or more.")] = PACK_TOKENS,
) -> None:
    """Open conflicts, core memories, then the best hits, each with its id, date and source."""
    pack = run.forward("context", query=text_or_stdin(" ".join(query)))
    run.emit(pack, lambda pack: say(pack["text"]))
    for notice in pack["notices"]:
        tell(notice)


def connect(
    run: Run,
    host: Annotated[HostName, Argument(help="The coding agent.")],
    sub_agent: Annotated[
        bool, Option("--sub-agent", help="Also register a server for sub-agents.")
    ] = False,
    user: Annotated[bool, Option("--user", help="For all your projects at once.")] = False,
    capture: Annotated[
        bool | None,
        Option("--capture/--no-capture", help="Default: on, unless you have turned it off."),
    ] = None,
    remove: Annotated[bool, Option("--remove", help="Take out what was added.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Registers the MCP server and the hooks in the project's settings, which can be committed.
    Everything else in those files is kept, and it is safe to run again."""
    from uasek_vec.interfaces.connect import configure

    client = run.client
    only_sub = client.role == "sub" or (sub_agent and remove)
    which = {"main": not only_sub, "sub": sub_agent or only_sub, "user": user, "remove": remove}
    reply = configure(
        client.root, host, **which, dry_run=dry_run, scope=client.scope, capture=capture
    )
    run.emit(reply, _show_changes, user=user)


def mcp(ctx: Context) -> None:
    """A host starts this; `memory connect` tells it how. With `memory --role sub mcp`, saves
    become candidates and nothing else can be changed."""
    from uasek_vec.interfaces.mcp import serve

    root = hosts_root(ctx.obj["root"], os.environ.get("CLAUDE_PROJECT_DIR"))
    apply_settings(root)
    with closing(Client(root, ctx.obj["role"], scope=ctx.obj["scope"])) as client:
        serve(client)


def hook(
    ctx: Context,
    event: Annotated[str, Argument(help="session-start, prompt, sub-agent, file or stop.")] = "",
) -> None:
    """Reads the host's JSON on stdin, and prints memories for it to add. Always exits with 0."""
    from uasek_vec.interfaces import hooks

    chosen = ((name, ctx.obj[name]) for name in ("root", "role", "scope"))
    hooks.main([*(f"--{name}={value}" for name, value in chosen if value is not None), event])


def _show_changes(reply: Reply, user: bool) -> None:
    for file in reply["files"]:
        if reply["dry_run"] and file["diff"]:
            say(styled(f"Would be {file['action']}: {file['path']}", bold=True))
            for line in file["diff"].splitlines():
                say(styled(line, fg={"+": "green", "-": "red"}.get(line[:1])))
        else:
            say(f"{styled(file['action'].capitalize(), fg='green')}  {styled(file['path'])}")
    if reply["capture"] is not None:
        say(f"\n{about_capture(reply['capture'], user=user)}")
    if reply["next_step"]:
        say(f"\n{reply['next_step']}")
