"""The SDK's stdio transport, made to answer all that was asked before the input ended."""

import os
from pathlib import Path
from typing import Any, TextIO

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from uasek_vec.interfaces.mcp.sdk import content_of

_CHECK_SECONDS = 0.02
_LAST_ANSWERS_SECONDS = 120


async def serve_on_stdio(server: Server[Any]) -> None:
    """Left to itself the SDK drops those answers, so requests piped in from a file get none."""
    unanswered: set[object] = set()
    to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    replies, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async def pass_requests() -> None:
        async with to_server, incoming:
            async for item in incoming:
                match content_of(item):
                    case types.JSONRPCRequest(id=request):
                        unanswered.add(str(request))
                    case types.JSONRPCNotification(params={"requestId": cancelled}):
                        unanswered.discard(str(cancelled))
                await to_server.send(item)
            with anyio.move_on_after(_LAST_ANSWERS_SECONDS):
                while unanswered:
                    await anyio.sleep(_CHECK_SECONDS)

    async def pass_replies() -> None:
        async with from_server, outgoing:
            async for item in from_server:
                await outgoing.send(item)
                unanswered.discard(str(getattr(content_of(item), "id", None)))

    stdin, stdout = map(anyio.wrap_file, _take_the_wire())
    async with (
        stdout,
        stdio_server(stdin, stdout) as (incoming, outgoing),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(pass_requests)
        tasks.start_soon(pass_replies)
        with replies:
            await server.run(requests, replies, server.create_initialization_options())


def _take_the_wire() -> tuple[TextIO, TextIO]:
    """So that stray prints miss it. And on Windows, loading a library waits for any read of 0."""
    reading, writing = os.dup(0), os.dup(1)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return (
        os.fdopen(reading, encoding="utf-8", errors="replace"),
        os.fdopen(writing, "w", encoding="utf-8", newline="\n"),
    )
