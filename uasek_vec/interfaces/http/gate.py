"""What a request must pass before any work is done: a token, its rate, and the size of its body."""

import math
import re
from datetime import timedelta, timezone
from time import monotonic
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

import anyio
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uasek_vec.config import Role
from uasek_vec.engine.call import our_errors
from uasek_vec.engine.caller import Caller
from uasek_vec.errors import InvalidInputError, NotAllowedError, UasekError
from uasek_vec.interfaces.http.protocol import OFFSET_HEADER, ROLE_HEADER, SCOPE_HEADER, STATUSES
from uasek_vec.maintenance.tokens import Token, holder_of
from uasek_vec.places import checked_scope

_BODY_SECONDS = 60


class Limits(NamedTuple):
    body_bytes: int
    requests_a_minute: int
    """For each token. It may spend them all at once."""


class Visitor(NamedTuple):
    """Whom a request is from, as its token and its headers say."""

    token: str
    """Its name."""
    role: Role
    scope: str | None
    zone: timezone | None


class RefusalError(Exception):
    """One that only HTTP has a word for."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self.response = refusal(status, message, headers=headers)


def refusal(
    status: int, message: str, kind: str = "", headers: dict[str, str] | None = None
) -> Response:
    kind = kind or ("InvalidInputError" if status in (405, 408, 413) else "RefusedError")
    return JSONResponse({"error": message, "kind": kind}, status, headers)


def response_to(error: UasekError, served: Caller) -> Response:
    kind = next((each for each in STATUSES if isinstance(error, each)), UasekError)
    return refusal(STATUSES.get(kind, 500), served.without_paths(str(error)), kind.__name__)


def replaying(body: bytes, receive: Receive) -> Receive:
    """For the next handler of a request whose body has been read."""
    unread = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again


class Gate:
    """Leaves the request's `visitor` in its state."""

    def __init__(self, app: ASGIApp, served: Caller, limits: Limits) -> None:
        self._app, self._served, self._limits = app, served, limits
        self._rested_at: dict[str, float] = {}
        """By token: when it will have its whole allowance again."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == "/health":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            token = self._token(request.headers)
            self._count(token)
            request.state.visitor = _visitor(token, request.headers)
            body = await self._body(request)
        except RefusalError as error:
            return await error.response(scope, receive, send)
        except UasekError as error:
            return await response_to(error, self._served)(scope, receive, send)
        except ClientDisconnect:
            return None
        return await self._app(scope, replaying(body, receive), send)

    def _token(self, headers: Headers) -> Token:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            problem = "There is no token. Send `Authorization: Bearer TOKEN`."
        else:
            with our_errors(self._served.engine):
                if token := holder_of(self._served.place.folder, secret.strip()):
                    return token
            problem = "The token is wrong, or has been revoked."
        advice = "The server's owner makes one with `memory token add NAME`."
        raise RefusalError(401, f"{problem} {advice}", {"WWW-Authenticate": "Bearer"})

    def _count(self, token: Token) -> None:
        most, now = self._limits.requests_a_minute, monotonic()
        rested_at = max(self._rested_at.get(token.name, now), now) + 60 / most
        if (wait := math.ceil(rested_at - now - 60 - 1e-6)) > 0:
            message = f"This token is over its {most:,} requests a minute. Wait {wait} s."
            raise RefusalError(429, message, {"Retry-After": str(wait)})
        self._rested_at[token.name] = rested_at

    async def _body(self, request: Request) -> bytes:
        most, body = self._limits.body_bytes, bytearray()
        too_large = RefusalError(
            413, f"The request is over {most:,} bytes. Split it, or raise `serve --max-bytes`."
        )
        if int(request.headers.get("content-length", 0)) > most:
            raise too_large
        with anyio.move_on_after(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most:
                    raise too_large
            return bytes(body)
        raise RefusalError(408, f"The request's body took over {_BODY_SECONDS} s. Send it again.")


def _visitor(token: Token, headers: Headers) -> Visitor:
    """Headers can only narrow what the token allows."""
    scope, role = token.scope, headers.get(ROLE_HEADER, token.role)
    for written in headers.getlist(SCOPE_HEADER):
        named = unquote_to_bytes(written.encode("latin-1")).decode(errors="surrogateescape")
        if scope not in (None, checked_scope(named)):
            raise NotAllowedError(f"This request is for the scope {scope!r}, and reaches no other.")
        scope = named
    if role not in ("main", "sub"):
        raise InvalidInputError(f"{ROLE_HEADER} cannot be {role!r:.60}. Use main or sub.")
    is_sub = "sub" in (role, token.role)
    return Visitor(token.name, "sub" if is_sub else "main", scope, _zone(headers))


def _zone(headers: Headers) -> timezone | None:
    if (written := headers.get(OFFSET_HEADER)) is None:
        return None
    if not (parts := re.fullmatch(r"([+-])([01]\d|2[0-3]):?([0-5]\d)", written)):
        raise InvalidInputError(f"{OFFSET_HEADER} cannot be {written!r:.60}. Write it as +02:00.")
    return timezone(timedelta(hours=int(parts[2]), minutes=int(parts[3])) * int(f"{parts[1]}1"))
