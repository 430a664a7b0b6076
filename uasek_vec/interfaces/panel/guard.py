"""Who may talk to the panel: the page that it served, opened by whoever has this run's token."""

import re
import secrets
from pathlib import Path

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response

STATIC = Path(__file__).parent / "static"

# Any port, so that an SSH tunnel works. Another name could be a site that resolves to us.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


async def guard(token: str, request: Request, proceed: RequestResponseEndpoint) -> Response:
    host = request.headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        response = refusal(403, "The panel answers only to 127.0.0.1 and localhost.")
    elif request.headers.get("origin") not in (None, f"http://{host}"):
        response = refusal(403, "The panel answers only its own page.")
    elif not _is_package_file(request) and not _has_token(request, token):
        response = refusal(401, "Open the whole address that `memory panel` printed this time.")
        if request.method == "GET":  # As an old tab does when it is reloaded.
            response = FileResponse(STATIC / "expired.html", 401)
    else:
        response = await proceed(request)
    response.headers.update(_HEADERS)
    return response


def _is_package_file(request: Request) -> bool:
    """Scripts and styles are the same for everyone, and a browser sends no token for them."""
    return bool(request.scope["path"].startswith("/static/"))


def _has_token(request: Request, token: str) -> bool:
    """Never from a cookie, which a browser would send to every other port of this machine."""
    given = request.headers.get("authorization", "").removeprefix("Bearer ")
    return secrets.compare_digest(
        (given or request.query_params.get("token", "")).encode(), token.encode()
    )
