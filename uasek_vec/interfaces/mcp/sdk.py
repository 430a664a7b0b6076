"""One server on either major version of the SDK, since agent frameworks still pin the first."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from inspect import signature
from typing import Any

from mcp import types
from mcp.server import Server

from uasek_vec import __version__
from uasek_vec.interfaces.mcp.greeting import NAME

Wire = dict[str, Any]
"""As the protocol spells it, which both versions take."""
CallTool = Callable[[str, Wire, str, Any], Awaitable[Wire]]
"""Takes the tool's name, its arguments, the host's name and any HTTP request."""

_IS_FIRST_VERSION = version("mcp").startswith("1.")


def make_server(instructions: str, tools: Callable[[], list[Wire]], call: CallTool) -> Server[Any]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": tools()})

    async def call_tool(context: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
        host = context.session.client_params
        host_name = host.model_dump(by_alias=True)["clientInfo"]["name"] if host else ""
        result = await call(asked.name, asked.arguments or {}, host_name, context.request)
        return types.CallToolResult.model_validate(result)

    about: Wire = {"version": __version__, "instructions": instructions}
    if not _IS_FIRST_VERSION:
        return Server(NAME, **about, on_list_tools=list_tools, on_call_tool=call_tool)
    server: Any = Server(NAME, **about)
    server.request_handlers |= {
        types.ListToolsRequest: list_tools,
        types.CallToolRequest: lambda request: call_tool(server.request_context, request.params),
    }
    return server  # type: ignore[no-any-return]


def over_http(server: Server[Any], most_bytes: int) -> Any:
    """With no session, so that each request stands on its own token, and a restart loses none."""
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager as Manager

    has_own_limit = "max_request_body_size" in signature(Manager).parameters
    limit: Wire = {"max_request_body_size": most_bytes} if has_own_limit else {}
    return Manager(server, json_response=True, stateless=True, **limit)


def content_of(message: object) -> object:
    """The first version wraps each request, notification and reply."""
    inner = getattr(message, "message", None)
    return getattr(inner, "root", inner)
