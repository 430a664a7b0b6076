"""The handshake and the tool list, without the SDK, whose import takes most of a second.

Codex waits only a second for a server. At the first message of any other kind, the SDK takes over.
"""

import json
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from uasek_vec import __version__
from uasek_vec.config import Role, bundled
from uasek_vec.interfaces.mcp.instructions import INSTRUCTIONS
from uasek_vec.interfaces.mcp.wire import Lines

NAME = "uasek-vec"
TOOLS_FILE = bundled("schemas") / "tools.json"
REPLAYED = "uasek-vec: answered already"
"""The id under which the SDK is shown the handshake."""

_WITH_HANDSHAKE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_STATELESS = "2026-07-28"
_KEY = "io.modelcontextprotocol/"
_SERVER = {"name": NAME, "version": __version__}


def greet(wire: Lines, role: Role) -> bool:
    """Returns False if the host has hung up, and True if there is more for the SDK to read."""
    for_the_sdk: list[str] = []
    while line := wire.readline():
        message = _parsed(line)
        if for_the_sdk and message.get("method") == "notifications/initialized":
            for_the_sdk.append(line)
            continue
        if (result := _result(message, role, is_initialised=bool(for_the_sdk))) is None:
            wire.again += [*for_the_sdk, line]
            return True
        if message["method"] == "initialize":
            for_the_sdk.append(json.dumps(message | {"id": REPLAYED}))
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        print(json.dumps(reply, separators=(",", ":")), file=wire.out, flush=True)
    return False


def _parsed(line: str) -> dict[str, Any]:
    """Empty unless it is plainly sound: the SDK has the right error for the rest."""
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"jsonrpc": "2.0", "method": str()} as message:
                params = message["params"] = message.get("params") or {}
                return dict(message) if isinstance(params, dict) else {}
    return {}


def _result(message: dict[str, Any], role: Role, *, is_initialised: bool) -> dict[str, Any] | None:
    if type(message.get("id")) not in (int, str):
        return None
    about = {"capabilities": {"tools": {"listChanged": False}}, "instructions": INSTRUCTIONS[role]}
    is_stateless = not is_initialised and _is_stateless(message["params"].get("_meta"))
    stamp = {"cacheScope": "private", "resultType": "complete", "ttlMs": 0}
    stamp |= {"_meta": {f"{_KEY}serverInfo": _SERVER}}
    match message["method"], message["params"]:
        case "initialize", {
            "protocolVersion": version,
            "capabilities": dict(),
            "clientInfo": {"name": str(), "version": str()},
        } if version in _WITH_HANDSHAKE and not is_initialised:
            return about | {"protocolVersion": version, "serverInfo": _SERVER}
        case "server/discover", _ if is_stateless:
            return about | stamp | {"supportedVersions": [_STATELESS]}
        case "tools/list", _ if is_initialised or is_stateless:
            return {"tools": json.loads(TOOLS_FILE.read_bytes())} | (stamp if is_stateless else {})
        case "ping", _ if is_initialised:
            return {}
    return None


def _is_stateless(meta: object) -> bool:
    """Only the SDK's second version, which brought `mcp_types`, speaks that revision."""
    if not isinstance(meta, dict) or not isinstance(meta.get(f"{_KEY}clientCapabilities"), dict):
        return False
    return meta.get(f"{_KEY}protocolVersion") == _STATELESS and bool(find_spec("mcp_types"))
