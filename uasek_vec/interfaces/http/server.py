"""`memory serve`: its socket, its routes, and its orderly end."""

import asyncio
import os
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from uasek_vec import limits
from uasek_vec.config import Role
from uasek_vec.engine.caller import Caller
from uasek_vec.engine.operations import arguments_in
from uasek_vec.errors import InvalidInputError, RefusedError, UasekError
from uasek_vec.interfaces.http import openapi
from uasek_vec.interfaces.http.gate import Gate, Limits, refusal, replaying, response_to
from uasek_vec.interfaces.http.protocol import KEY_HEADER
from uasek_vec.interfaces.http.service import Service, Visit, served_operations
from uasek_vec.interfaces.mcp.sdk import over_http
from uasek_vec.interfaces.mcp.server import server_for
from uasek_vec.interfaces.mcp.wire import whole_characters

_AT_ONCE = min((os.cpu_count() or 1) + 1, 8)
"""More threads would only wait for Python's lock. A slow call stops counting after a second."""
_LAST_ANSWERS_SECONDS = 30
_ROUTES = "POST /v1/OPERATION, POST /mcp, GET /openapi.json and GET /health"

_Result = TypeVar("_Result")


class Certificate(NamedTuple):
    chain: Path
    key: Path | None


class Server:
    """It listens from the moment it is made, so `url` can be used before `serve` is called."""

    def __init__(
        self, owner: Caller, host: str, port: int, bounds: Limits, tls: Certificate | None = None
    ) -> None:
        served = Caller(owner.place, "main", owner.settings, is_remote=True)
        app = Starlette(
            routes=[
                Route("/v1/{operation}", self._answer, methods=["POST"]),
                Route("/mcp", _Tools(self), methods=["POST"]),
                Route("/openapi.json", lambda request: JSONResponse(self._document)),
                Route("/health", lambda request: JSONResponse({"ok": True})),
            ],
            middleware=[Middleware(Gate, served=served, limits=bounds)],
            exception_handlers={HTTPException: _no_such_route, Exception: _failed},
            lifespan=self._running,
        )
        self._served, self._bounds = served, bounds
        self._server = uvicorn.Server(_loaded_config(app, tls))
        self._socket = _listening(host, port)
        address, port = self._socket.getsockname()[:2]
        self.is_local = address == "::1" or address.startswith("127.")
        self.url = f"http{'s' * bool(tls)}://{f'[{host}]' if ':' in host else host}:{port}"

    def serve(self) -> None:
        """Until a signal or `stop`. The requests that are under way are answered first."""
        with closing(self._socket), closing(service := Service(self._served)):
            self._service = service
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    @cached_property
    def _document(self) -> dict[str, Any]:
        return openapi.document(served_operations(self._served))

    @asynccontextmanager
    async def _running(self, app: Starlette) -> AsyncIterator[None]:
        def visit(request: Request) -> tuple[Visit, str]:
            return Visit(self._service, request.state.visitor), request.state.visitor.token

        self._turns = asyncio.Semaphore(_AT_ONCE)
        self.tools = {
            role: over_http(server_for(role, visit, self._in_turn), self._bounds.body_bytes)
            for role in get_args(Role)
        }
        async with AsyncExitStack() as running:
            for each in self.tools.values():
                await running.enter_async_context(each.run())
            yield

    async def _in_turn(self, work: Callable[[], _Result]) -> _Result:
        async with self._turns:
            running = asyncio.ensure_future(anyio.to_thread.run_sync(work))
            await asyncio.wait([running], timeout=1)
        return await running

    async def _answer(self, request: Request) -> Response:
        body, key = await request.body(), request.headers.get(KEY_HEADER)

        def run() -> str:
            if key is not None and not 0 < len(key) <= limits.LABEL_CHARACTERS:
                raise InvalidInputError(f"{KEY_HEADER} is empty or too long. A UUID will do.")
            name = request.path_params["operation"]
            return self._service.run(request.state.visitor, name, arguments_in(body), key)

        try:
            result = await self._in_turn(run)
        except UasekError as error:
            return response_to(error, self._served)
        return Response(result, media_type="application/json")


@dataclass
class _Tools:
    """Each role is given its own instructions."""

    server: Server

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = await Request(scope, receive).body()
        whole = whole_characters(body.decode(errors="surrogateescape"))
        again = replaying(whole.encode(errors="surrogateescape"), receive)
        await self.server.tools[scope["state"]["visitor"].role].handle_request(scope, again, send)


def _no_such_route(request: Request, error: Any) -> Response:
    message = f"{error.detail}. The server answers {_ROUTES}."
    return refusal(error.status_code, message, "InvalidInputError", error.headers)


def _failed(request: Request, error: Exception) -> Response:
    return refusal(500, "The server failed. Its log has the cause.", "UasekError")


def _loaded_config(app: Starlette, tls: Certificate | None) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_LAST_ANSWERS_SECONDS,
        ssl_certfile=tls and tls.chain,
        ssl_keyfile=tls and tls.key,
    )
    try:
        config.load()
    except OSError as error:
        raise InvalidInputError(
            f"The certificate or its key cannot be used ({error.strerror or error}). "
            "Give PEM files, and the key that belongs to the certificate."
        ) from None
    if config.ssl:
        config.ssl.minimum_version = ssl.TLSVersion.TLSv1_2
    return config


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise RefusedError(
            f"Cannot listen on {host}, port {port} ({cause}). Check --host, or try another --port."
        ) from None
    # Or a reply's body would wait 40 ms for its headers to be acknowledged.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
