"""One server on either major version of the SDK, since agent frameworks still pin the first."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server

from uasek_vec import __version__

Wire = dict[str, Any]
"""As the protocol spells it, which both versions take."""
CallTool = Callable[[str, Wire, str], Awaitable[Wire]]
"""Takes the tool's name, its arguments and the host's name."""

_NAME = "uasek-vec"
IS_FIRST_VERSION = version("mcp").startswith("1.")


def make_server(instructions: str, tools: Callable[[], list[Wire]], call: CallTool) -> Server[Any]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": tools()})

    async def call_tool(context: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
        host = context.session.client_params
        host_name = host.model_dump(by_alias=True)["clientInfo"]["name"] if host else ""
        result = await call(asked.name, asked.arguments or {}, host_name)
        return types.CallToolResult.model_validate(result)

    about: Wire = {"version": __version__, "instructions": instructions}
    if not IS_FIRST_VERSION:
        return Server(_NAME, **about, on_list_tools=list_tools, on_call_tool=call_tool)
    server: Any = Server(_NAME, **about)
    server.request_handlers |= {
        types.ListToolsRequest: list_tools,
        types.CallToolRequest: lambda request: call_tool(server.request_context, request.params),
    }
    return server  # type: ignore[no-any-return]


def content_of(message: object) -> object:
    """The first version wraps each request, notification and reply."""
    inner = getattr(message, "message", None)
    return getattr(inner, "root", inner)
