"""The panel's web server: one page, its files, and `POST /api/OPERATION`."""

import mimetypes
import secrets
import socket
from contextlib import closing
from functools import partial
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from uasek_vec import limits
from uasek_vec.engine.operations import arguments_in, declared_in, operations_of
from uasek_vec.errors import (
    ChangedError,
    InvalidInputError,
    NotFoundError,
    RefusedError,
    UasekError,
)
from uasek_vec.interfaces.client import Client, Reply
from uasek_vec.interfaces.panel.guard import STATIC, guard, refusal
from uasek_vec.interfaces.panel.spaces import Spaces
from uasek_vec.interfaces.panel.views import Views
from uasek_vec.interfaces.panel.wording import for_people

_STATUSES = {NotFoundError: 404, ChangedError: 409}

# The arguments that the page cannot choose.
_FIXED: dict[str, dict[str, Any]] = {
    "search": {"touch": False, "judge": False, "explain": True},
    "save": {"source": "panel"},
}
# A row shows a line or two of a memory that may run to megabytes.
_SHOWN_IN_BRIEF = ("list", "archived", "search", "conflicts.list", "rows", "pairs", "decisions")
_BRIEF_CHARACTERS = 300


class Panel:
    """It listens from the moment it is made, so `url` can be opened before `serve` is called."""

    def __init__(self, client: Client, port: int = 0) -> None:
        self._client, self._spaces = client, Spaces(client)
        self._offered = {
            name for name, each in operations_of(client.local_store).items() if each.panel
        }
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise RefusedError(
                f"Cannot listen on port {port}: {error.strerror}. "
                "Choose another with --port, or leave that out to take a free one."
            ) from None
        token = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/?token={token}"
        mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise.
        app = Starlette(
            routes=[
                Route("/", lambda request: FileResponse(STATIC / "index.html")),
                Route("/api/{operation}", self._answer, methods=["POST"]),
                Mount("/static", StaticFiles(directory=STATIC)),
            ],
            middleware=[Middleware(BaseHTTPMiddleware, dispatch=partial(guard, token))],
        )
        self._server = uvicorn.Server(
            uvicorn.Config(app, log_level="error", proxy_headers=False, lifespan="off", ws="none")
        )

    def serve(self) -> None:
        """Until it is interrupted, or another thread calls `stop`."""
        with closing(self._spaces):
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    async def _answer(self, request: Request) -> Response:
        name, space = request.path_params["operation"], request.query_params.get("space", "")
        if name not in {"pulse", "spaces", *self._offered, *declared_in(Views)}:
            return refusal(404, f"The panel has no operation named {name!r}.")
        try:
            reply = await run_in_threadpool(self._call, space, name, await _arguments(request))
        except UasekError as error:
            status = next((n for kind, n in _STATUSES.items() if isinstance(error, kind)), 400)
            return JSONResponse({"error": str(error), "for_people": for_people(error)}, status)
        return JSONResponse(_in_brief(reply) if name in _SHOWN_IN_BRIEF else reply)

    def _call(self, space_name: str, name: str, arguments: dict[str, Any]) -> Reply:
        if name == "spaces":
            return {"project": str(self._client.root), "others": self._spaces.others()}
        space = self._spaces.named(space_name)
        if name == "pulse":
            return {"signature": space.signature()}
        if name in self._offered:
            return space.client.call(name, **arguments | _FIXED.get(name, {}))
        return space.view(name, arguments)


async def _arguments(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.LINE_BYTES:
            raise InvalidInputError(f"The request is over {limits.LINE_BYTES:,} bytes. Split it.")
    return arguments_in(bytes(body))


def _in_brief(value: Any) -> Any:
    if isinstance(value, list):
        return [_in_brief(each) for each in value]
    if isinstance(value, dict):
        brief = {key: each if key == "metadata" else _in_brief(each) for key, each in value.items()}
        return brief | {key: value[key][:_BRIEF_CHARACTERS] for key in value.keys() & {"content"}}
    return value
