"""The MCP server: its tools, their replies, and the stdio loop."""

import threading
from importlib import import_module
from pathlib import Path

from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.mcp.greeting import greet
from uasek_vec.interfaces.mcp.wire import Lines

_QUIET_SECONDS = 1  # For the handshake, and for the host's first hooks.


def serve(client: Client) -> None:
    """On stdio, until the host closes it."""
    wire, warming = Lines(), threading.Timer(_QUIET_SECONDS, _get_ready, [client])
    warming.start()
    try:
        has_more = greet(wire, client.role)
    finally:
        warming.cancel()
        warming.join()
    _fetch_models(client)
    if has_more:
        import anyio

        from uasek_vec.interfaces.mcp.server import build_server
        from uasek_vec.interfaces.mcp.stdio import serve_on_stdio

        anyio.run(serve_on_stdio, build_server(client), wire)


def _get_ready(client: Client) -> None:
    """For the first call."""
    _fetch_models(client)
    import_module("uasek_vec.interfaces.mcp.server")


def _fetch_models(client: Client) -> None:
    """It looks for itself first, so as not to import the downloader for nothing."""
    from uasek_vec.inference.manifest import missing_defaults

    if not client.server and missing_defaults(models := Path(client.settings.models)):
        from uasek_vec.inference.first_use import fetch_the_rest

        fetch_the_rest(models)
