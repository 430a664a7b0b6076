"""What each host needs to be told, and where."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any, NamedTuple

from uasek_vec.config import Role, Settings, absolute
from uasek_vec.errors import NotFoundError
from uasek_vec.interfaces.hooks import SETTINGS

# With no underscore, at which Gemini splits a tool's name.
SERVER_NAMES: dict[Role, str] = {"main": "uasek-vec", "sub": "uasek-vec-sub"}
_HOOK_SECONDS = 20


class Host(NamedTuple):
    file: str
    servers: str
    """The name of its table of servers."""
    options: dict[str, Any]
    """What a new entry starts with. The user may change these."""
    reference: str | None
    """How an entry refers to a variable of the host's own environment."""
    next_step: str
    hooks_file: str | None = None


HOSTS = {
    "claude-code": Host(
        ".mcp.json",
        "mcpServers",
        {"type": "stdio"},
        "${{{}:-}}",
        "Start Claude Code in this project, and approve the uasek-vec server when it asks.",
        hooks_file=".claude/settings.json",
    ),
    "codex": Host(
        ".codex/config.toml",
        "mcp_servers",
        {"startup_timeout_sec": 30, "tool_timeout_sec": 120},
        None,
        "Start Codex in this project. It reads these settings once you trust the project.",
    ),
    "gemini": Host(
        ".gemini/settings.json",
        "mcpServers",
        {},
        "${{{}}}",
        "Start Gemini CLI in this project. It reads these settings once you trust the folder.",
    ),
    "cursor": Host(
        ".cursor/mcp.json",
        "mcpServers",
        {"type": "stdio"},
        "${{env:{}}}",
        "Open this project in Cursor, and switch uasek-vec on in its MCP settings.",
    ),
}

_PATHS = ("UASEK_MODELS", "UASEK_HOME", "UASEK_SERVER_CA")
_OTHER_SETTINGS = (
    *("UASEK_RESIDENT", "UASEK_RESIDENT_IDLE", "UASEK_AUTOMATIC_BACKUPS"),
    *("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_ENDPOINT"),
)


def server_entry(host: Host, root: Path, role: Role, scope: str | None) -> dict[str, Any]:
    """Hosts filter the environment, so the entry carries the settings: secrets by name only."""
    settings = Settings.from_environment()._asdict()
    values = {f"UASEK_{name.upper()}": value for name, value in settings.items()}
    values |= {name: os.environ.get(name) for name in _OTHER_SETTINGS}
    values |= {name: _chosen(name) for name in ("UASEK_SERVER", "UASEK_SERVER_CA")}
    values["UASEK_TOKEN"] = values["UASEK_SERVER"] and "named only"
    env = {name: value for name, value in values.items() if value}
    secrets = [name for name, value in env.items() if _is_secret(name, value)]
    entry: dict[str, Any] = {
        "command": _program(),
        "args": ["--root", str(root), *_narrowing(role, scope), "mcp"],
        "env": {name: value for name, value in env.items() if name not in secrets},
    }
    if host.reference:
        entry["env"] |= {name: host.reference.format(name) for name in secrets}
    elif secrets:
        entry["env_vars"] = secrets
    return entry


def hook_entry(root: Path, event: str, scope: str | None) -> dict[str, Any]:
    """Forward slashes suit every shell that Claude Code uses."""
    words = [Path(_program()).as_posix(), "--root", root.as_posix(), *_narrowing("main", scope)]
    words += ["hook", event]
    for option, name in SETTINGS.items():
        words += [option, value] if (value := _chosen(name)) else []
    return {"type": "command", "command": shlex.join(words), "timeout": _HOOK_SECONDS}


def our_hook_words(hook: object) -> list[str]:
    """The words of its command, if it is `memory ... hook ...`, from whichever installation."""
    command = hook.get("command") if isinstance(hook, dict) else None
    try:
        words = shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return []
    return words if "hook" in words and Path(words[0]).stem == "memory" else []


def _narrowing(role: Role, scope: str | None) -> list[str]:
    return [*(["--role", role] if role == "sub" else []), *(["--scope", scope] if scope else [])]


def _chosen(setting: str) -> str | None:
    """As it must read from any folder."""
    value = os.environ.get(setting)
    return absolute(value).as_posix() if value and setting in _PATHS else value


def _is_secret(name: str, value: str) -> bool:
    if name.endswith(("_URL", "_ENDPOINT")):
        return "@" in value or "?" in value
    return name.endswith("_TOKEN")


def _program() -> str:
    """This installation's `memory`, in full: a host does not have the user's PATH."""
    folders = [sysconfig.get_path("scripts"), str(Path(sys.argv[0]).absolute().parent)]
    if found := shutil.which("memory", path=os.pathsep.join(folders)) or shutil.which("memory"):
        return str(Path(found).absolute())
    raise NotFoundError("The `memory` command was not found. Install uasek-vec with pip first.")
