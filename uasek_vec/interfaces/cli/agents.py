"""`memory context`, `connect`, `mcp` and `hook`."""

from contextlib import closing
from typing import Annotated, Literal

from typer import Argument, Context, Option

from uasek_vec.interfaces import hooks
from uasek_vec.interfaces.cli.options import DryRun, Query, text_or_stdin
from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import say, styled, tell
from uasek_vec.interfaces.client import Client, Reply

HostName = Literal["claude-code", "codex", "gemini", "cursor"]


def context(
    run: Run,
    query: Query,
    tokens: Annotated[int, Option(help="The budget: 50 or more.")] = 2_000,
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
    remove: Annotated[bool, Option("--remove", help="Take out what was added.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Registers the MCP server in the project's own settings, and for Claude Code two hooks.
    Everything else in those files is kept, and it is safe to run again."""
    from uasek_vec.interfaces.connect import configure

    only_sub = run.client.role == "sub" or (sub_agent and remove)
    main, sub = not only_sub, sub_agent or only_sub
    client = run.client
    reply = configure(
        client.root, host, main=main, sub=sub, remove=remove, dry_run=dry_run, scope=client.scope
    )
    if client.server and reply["next_step"]:
        reply["next_step"] += " Its environment must have UASEK_TOKEN, which was not written."
    run.emit(reply, _show_changes)


def mcp(ctx: Context) -> None:
    """A host starts this; `memory connect` tells it how. With `memory --role sub mcp`, saves
    become candidates and nothing else can be changed."""
    from uasek_vec.interfaces.mcp.server import serve

    root = hooks.hosts_root(ctx.obj["root"])
    with closing(Client(root, ctx.obj["role"], scope=ctx.obj["scope"])) as client:
        serve(client)


def hook(
    ctx: Context, event: Annotated[str, Argument(help="session-start or prompt.")] = ""
) -> None:
    """Reads the host's JSON on stdin, and prints memories for it to add. Always exits with 0."""
    chosen = ((name, ctx.obj[name]) for name in ("root", "role", "scope"))
    hooks.main([*(f"--{name}={value}" for name, value in chosen if value is not None), event])


def _show_changes(reply: Reply) -> None:
    for file in reply["files"]:
        if reply["dry_run"] and file["diff"]:
            say(styled(f"Would be {file['action']}: {file['path']}", bold=True))
            for line in file["diff"].splitlines():
                say(styled(line, fg={"+": "green", "-": "red"}.get(line[:1])))
        else:
            say(f"{styled(file['action'].capitalize(), fg='green')}  {styled(file['path'])}")
    if reply["next_step"]:
        say(f"\n{reply['next_step']}")
