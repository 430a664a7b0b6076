"""The server. It loads nothing itself: a tool's work is done by an operation, on a thread."""

import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, Protocol

import anyio
import anyio.to_thread
from mcp.server import Server
from pydantic.alias_generators import to_camel

from uasek_vec import limits
from uasek_vec.config import Role
from uasek_vec.errors import InvalidInputError, UasekError
from uasek_vec.inference.download_policy import downloading
from uasek_vec.interfaces.client import Client, Reply
from uasek_vec.interfaces.mcp import tools
from uasek_vec.interfaces.mcp.instructions import INSTRUCTIONS
from uasek_vec.interfaces.mcp.replies import as_text, for_agent, page_of
from uasek_vec.interfaces.mcp.sdk import Wire, make_server
from uasek_vec.text.tokens import clip_to_tokens


class Callee(Protocol):
    """A `Client`, or the server's `Visit`."""

    def call(self, operation: str, /, **arguments: Any) -> Reply: ...


def build_server(client: Client) -> Server[Any]:
    # One call at a time, in order, so that a search finds the save that was sent before it.
    in_turn = partial(anyio.to_thread.run_sync, limiter=anyio.CapacityLimiter(1))
    return server_for(client.role, lambda _: (client, ""), in_turn)


def server_for(
    role: Role,
    visit: Callable[[Any], tuple[Callee, str]],
    in_turn: Callable[[Callable[[], Wire]], Awaitable[Wire]],
) -> Server[Any]:
    """`visit` gives an HTTP request's store, and the source to save under if no host is named."""

    async def call_tool(name: str, arguments: Wire, host: str, request: Any) -> Wire:
        store, source = visit(request)
        work = (store, name, arguments, host.strip()[: limits.LABEL_CHARACTERS] or source)
        try:
            return await in_turn(partial(_run_tool, *work))
        except UasekError as error:
            message = _in_tools_terms(clip_to_tokens(str(error), tools.TEXT_TOKENS), name)
            return _texts(message) | {"isError": True}

    return make_server(INSTRUCTIONS[role], tools.listed, call_tool)


def _texts(*texts: str) -> Wire:
    return {"content": [{"type": "text", "text": text} for text in texts]}


def _run_tool(client: Callee, name: str, arguments: Mapping[str, Any], caller: str) -> Wire:
    if name not in tools.TOOLS:
        raise InvalidInputError(f"There is no such tool. The tools are: {', '.join(tools.TOOLS)}.")
    tool = tools.TOOLS[name]
    given = tool.parse(arguments)
    if caller and tool.operation == "save":
        given.setdefault("source", caller)
    operation, values = tool.route(given) if tool.route else (tool.operation, given)
    with downloading("an embedder now"):  # A host gives up on a call after a minute or two.
        result = client.call(operation, **values)
    if operation == "context":
        return _texts(result["text"], *result["notices"])
    reply = page_of(result, given.get("offset", 0)) if operation == "get" else for_agent(result)
    is_error = bool(reply.get("differences"))  # A long task must not go on.
    return _texts(as_text(reply)) | {"structuredContent": reply, "isError": is_error}


def _in_tools_terms(message: str, name: str) -> str:
    """The store's errors name `replaced_by`, where the agent wrote `replacedBy`."""
    offered = tools.TOOLS[name].arguments if name in tools.TOOLS else {}
    aliases = {} if "is not known" in message else {f"`{n}`": f"`{to_camel(n)}`" for n in offered}
    return re.sub(r"`\w+`", lambda word: aliases.get(word[0], word[0]), message)
