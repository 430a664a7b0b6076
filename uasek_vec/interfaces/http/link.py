"""The client's end of `memory serve`: one operation, sent until it is answered.

On `http.client`, since importing httpx would double the time of a hook.
"""

import http.client
import json
import os
import time
from contextlib import closing, suppress
from typing import Any
from urllib.parse import quote, urlsplit

from uasek_vec import errors
from uasek_vec.certificates import trusting
from uasek_vec.config import Role
from uasek_vec.interfaces.http import protocol

_CONNECT_SECONDS, _REPLY_SECONDS, _IMPATIENT_SECONDS = 5.0, 1_800.0, 3.0
_PAUSES = (0.2, 1.0)


class Link:
    """No message repeats a setting, which may hold a secret, until it is known to be plain."""

    def __init__(self, url: str, role: Role, scope: str | None) -> None:
        self.url = url.strip().rstrip("/")
        try:
            self._address = address = urlsplit(self.url)
            is_plain = address.hostname and address.port != 0 and not set(" @?#") & set(self.url)
        except ValueError:
            is_plain = False
        if not (is_plain and self.url.isascii() and self.url.startswith(("http://", "https://"))):
            raise errors.InvalidInputError(
                "UASEK_SERVER is not a server's address. Write it as https://host:port, and put "
                "the token in UASEK_TOKEN."
            )
        self._token = os.environ.get("UASEK_TOKEN", "").strip()
        self._headers = {"Content-Type": "application/json", protocol.ROLE_HEADER: role}
        if scope is not None:
            self._headers[protocol.SCOPE_HEADER] = quote(scope, safe="")

    def ask(self, operation: str, arguments: dict[str, Any], *, patient: bool = True) -> Any:
        """The operation's result. Its errors are raised here as they were there."""
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise errors.InvalidInputError(
                f"UASEK_TOKEN holds no token for {self.url}. Its owner makes one with "
                "`memory token add NAME`."
            )
        body = json.dumps(arguments, ensure_ascii=False).encode(errors="backslashreplace")
        headers = self._headers | {
            "Authorization": f"Bearer {self._token}",
            protocol.KEY_HEADER: os.urandom(16).hex(),
            protocol.OFFSET_HEADER: time.strftime("%z"),
        }
        was_sent, pauses = False, list(_PAUSES if patient else ())
        while True:
            try:
                with closing(self._connected(patient)) as connection:
                    was_sent = True
                    path = f"{self._address.path}/v1/{operation}"
                    with suppress(BrokenPipeError, ConnectionResetError):  # Its reply may say why.
                        connection.request("POST", path, body, headers)
                    reply = connection.getresponse()
                    return self._result(reply.status, reply.read())
            except (OSError, http.client.HTTPException) as error:
                if not (was_sent and pauses) or isinstance(error, TimeoutError):
                    raise self._down(error, was_sent) from None
                time.sleep(pauses.pop(0))

    def _connected(self, patient: bool) -> http.client.HTTPConnection:
        seconds, place = _CONNECT_SECONDS if patient else _IMPATIENT_SECONDS, self._address.netloc
        connection = http.client.HTTPConnection(place, timeout=seconds)
        if self._address.scheme == "https":
            context = trusting(os.environ.get("UASEK_SERVER_CA"), "UASEK_SERVER_CA")
            connection = http.client.HTTPSConnection(place, timeout=seconds, context=context)
        connection.connect()
        connection.sock.settimeout(_REPLY_SECONDS if patient else _IMPATIENT_SECONDS)
        return connection

    def _result(self, status: int, body: bytes) -> Any:
        try:
            reply = json.loads(body)
            if status == 200 and isinstance(reply, dict):
                return reply
            kinds = {each.__name__: each for each in protocol.STATUSES}
            kind, message = kinds.get(reply["kind"], errors.UasekError), reply["error"]
        except (ValueError, LookupError, TypeError):
            if status in (502, 503, 504):
                raise ConnectionError(f"a proxy says {status}") from None
            raise errors.StorageError(
                f"{self.url} answered with {status}, but not as `memory serve` does. "
                "Check UASEK_SERVER, and any proxy in front of it."
            ) from None
        raise kind(f"{self.url} refused UASEK_TOKEN. {message}" if status == 401 else message)

    def _down(self, error: Exception, was_sent: bool) -> Exception:
        outcome = "so a change may or may not have been made" if was_sent else "so nothing was done"
        advice = "Check that `memory serve` is running there, and check UASEK_SERVER"
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            advice = "If its certificate is your own, name that file in UASEK_SERVER_CA"
        cause = getattr(error, "strerror", None) or error
        return errors.ServerDownError(f"{self.url} did not answer ({cause}), {outcome}. {advice}.")
