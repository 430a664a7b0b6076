"""`memory serve`, `memory token` and `memory scopes`."""

import json
import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from uasek_vec import limits, pacing
from uasek_vec.config import Role
from uasek_vec.errors import RefusedError
from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import say, styled, tell
from uasek_vec.interfaces.cli.views import local_time
from uasek_vec.interfaces.client import Reply


def serve(
    run: Run,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines reach it.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8765,
    tls_cert: Annotated[Path | None, Option(metavar="FILE", help="Serve HTTPS: PEM.")] = None,
    tls_key: Annotated[Path | None, Option(metavar="FILE", help="Its private key.")] = None,
    rate: Annotated[int, Option(min=1, help="Requests a minute, for each token.")] = 30_000,
    max_bytes: Annotated[int, Option(min=1, help="The largest request.")] = limits.LINE_BYTES,
) -> None:
    """Every call needs a token from `memory token add`. Ctrl+C or SIGTERM stops it, once the
    requests that are under way have been answered."""
    from uasek_vec.interfaces.http.gate import Limits  # Not on the way to --help.
    from uasek_vec.interfaces.http.server import Certificate, Server

    if tls_key and not tls_cert:
        raise BadParameter("--tls-key goes with --tls-cert.")
    store = run.client.local_store
    if store._caller.place.kind != "project" or run.client.role != "main":
        raise RefusedError(
            "A server holds a project's whole store, and each token fixes a scope and a role. "
            "Leave out --scope and --role."
        )
    tls = Certificate(tls_cert, tls_key) if tls_cert else None
    server = Server(store._caller, host, port, Limits(max_bytes, rate), tls)
    with store._caller.call() as call:
        call.embedder()  # Now, so that no client waits for its download or meets its failure.
    for each in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises them again when it has ended.
        signal.signal(each, lambda *_: server.stop())
    print(json.dumps({"url": server.url}) if run.as_json else server.url, flush=True)
    tell(f"Serving the memory of {store.root}. Ctrl+C stops it.", "green")
    if not store.tokens.list().tokens:
        tell("There is no token yet. Make one with `memory token add NAME`.")
    if not (server.is_local or tls):
        tell("Tokens and memories will cross the network in clear. Use --tls-cert, or a proxy.")
    sys.setswitchinterval(pacing.SWITCH_SECONDS)
    server.serve()


def token(
    run: Run,
    action: Annotated[Literal["add", "list", "revoke"], Argument()],
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Whose it is.")] = None,
    for_scope: Annotated[
        str | None, Option(metavar="S", help="The only scope that it reaches. Default: any.")
    ] = None,
    as_role: Annotated[Role | None, Option(help="Default: main.")] = None,
) -> None:
    """A token is shown once, as it is added. Only its hash is kept."""
    has_options = for_scope is not None or as_role
    if (name is None) != (action == "list") or (has_options and action != "add"):
        raise BadParameter("give add NAME [--for-scope S] [--as-role R], list, or revoke NAME.")
    if action == "add":
        reply = run.client.call("tokens.add", name=name, scope=for_scope, role=as_role or "main")
        run.emit(reply, _show_added)
    elif action == "revoke":
        reply = run.client.call("tokens.revoke", name=name)
        run.emit(reply, lambda _: say(f"{styled('Revoked', fg='green')}  {_described(reply)}"))
    else:
        run.emit(run.client.call("tokens.list"), _show_tokens)


def scopes(run: Run) -> None:
    """`memory --scope NAME ...` works in one."""
    reply = run.client.call("scopes")
    run.emit(reply, lambda _: say(styled("\n".join(reply["scopes"]) or "No scopes.")))


def _described(token: Reply) -> str:
    reach = f"the scope {token['scope']}" if token["scope"] else "any scope"
    return f"{token['name']}: {token['role']}, {reach}, since {local_time(token['created_at'])}"


def _show_added(reply: Reply) -> None:
    say(reply["token"])
    tell(f"{_described(reply)}. Keep it: it cannot be shown again.", "green")


def _show_tokens(reply: Reply) -> None:
    lines = [styled(_described(each)) for each in reply["tokens"]]
    say("\n".join(lines) or "No tokens. `memory token add NAME` makes one.")
