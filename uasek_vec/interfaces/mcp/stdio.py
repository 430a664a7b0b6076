"""The SDK's stdio transport, made to answer all that was asked before the input ended."""

from typing import Any, cast

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from uasek_vec.interfaces.mcp.greeting import REPLAYED
from uasek_vec.interfaces.mcp.sdk import content_of
from uasek_vec.interfaces.mcp.wire import Lines

_CHECK_SECONDS = 0.02
_LAST_ANSWERS_SECONDS = 120


async def serve_on_stdio(server: Server[Any], wire: Lines) -> None:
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
                while REPLAYED in unanswered:  # As the host waited for it, the first time.
                    await anyio.sleep(_CHECK_SECONDS)
            with anyio.move_on_after(_LAST_ANSWERS_SECONDS):
                while unanswered:
                    await anyio.sleep(_CHECK_SECONDS)

    async def pass_replies() -> None:
        async with from_server, outgoing:
            async for item in from_server:
                if (request := getattr(content_of(item), "id", None)) != REPLAYED:
                    await outgoing.send(item)
                unanswered.discard(str(request))

    stdin, stdout = anyio.wrap_file(cast("Any", wire)), anyio.wrap_file(wire.out)
    async with (
        stdout,
        stdio_server(stdin, stdout) as (incoming, outgoing),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(pass_requests)
        tasks.start_soon(pass_replies)
        with replies:
            await server.run(requests, replies, server.create_initialization_options())
