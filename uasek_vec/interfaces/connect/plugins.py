"""Writes the files that make this repository a plugin and an extension. Run `make schemas`.

Claude Code and Codex share a folder. Gemini CLI has the root, since its hooks file has the same
name and other units.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from uasek_vec import __version__
from uasek_vec.files import write_text
from uasek_vec.interfaces.connect.carried import Carried
from uasek_vec.interfaces.connect.entries import PROGRAM, hook_entry, in_group, server_entry
from uasek_vec.interfaces.connect.hosts import HOSTS, SERVER_NAMES

_ABOUT = {
    "name": PROGRAM,
    "version": __version__,
    "description": "Local long-term memory for coding agents. Needs the uasek-vec command.",
}
_OWNER = {"name": "uasek-vec"}


def generated() -> dict[str, str]:
    """The text of each file, by its path in the repository."""
    folder = f"plugins/{PROGRAM}"
    market = {"name": PROGRAM, "description": _ABOUT["description"], "owner": _OWNER}
    files = {
        ".claude-plugin/marketplace.json": market
        | {"plugins": [_ABOUT | {"source": f"./{folder}"}]},
        f"{folder}/.claude-plugin/plugin.json": _ABOUT | {"author": _OWNER},
        f"{folder}/.mcp.json": _servers("claude-code", "codex"),
        f"{folder}/hooks/hooks.json": _hooks("claude-code", "codex"),
        "gemini-extension.json": _ABOUT | _servers("gemini"),
        "hooks/hooks.json": _hooks("gemini"),
    }
    return {name: json.dumps(value, indent=2) + "\n" for name, value in files.items()}


def _servers(*hosts: str) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    for host in hosts:
        entry |= server_entry(host, PROGRAM, "main", None, Carried({}, [])) | HOSTS[host].options
    return {"mcpServers": {SERVER_NAMES["main"]: entry}}


def _hooks(*hosts: str) -> dict[str, Any]:
    """Where they name their tools differently, the matcher has the names of all."""
    matchers = defaultdict[str, list[str]](list)
    for hook in (each for host in hosts for each in HOSTS[host].hooks):
        matchers[hook.hosts_event] += filter(None, [hook.matcher])
    hooks = (
        each._replace(matcher="|".join(matchers[each.hosts_event]))
        for each in HOSTS[hosts[0]].hooks
    )
    groups = {
        h.hosts_event: [in_group(hosts[0], h, hook_entry(hosts[0], PROGRAM, h))] for h in hooks
    }
    return {"hooks": groups}


if __name__ == "__main__":
    for path, text in generated().items():
        write_text(Path(path), text)
