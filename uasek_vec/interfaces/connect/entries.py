"""The entries that run us. One that a team commits names no path, and suits the first release."""

import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from uasek_vec.config import Role
from uasek_vec.errors import NotFoundError
from uasek_vec.interfaces.connect.carried import NAMES, SERVER, Carried
from uasek_vec.interfaces.connect.hosts import HOSTS, Hook

PROGRAM = "uasek-vec"
"""Not `memory`, which other tools install too."""

_HOOK_SECONDS = 20
_PLAIN_PATH = re.compile(r"[\w./:-]+", re.ASCII)
_FOR_POWERSHELL = re.compile(r"& '((?:[^']|'')*)'")


def server_entry(
    host: str, program: str, role: Role, scope: str | None, carried: Carried
) -> dict[str, Any]:
    """Secrets are passed by name only."""
    options = ["--root", "${workspaceFolder}"] if host == "cursor" else []
    if role == "sub":
        options += ["--role", role]
    if scope:
        options += ["--scope", scope]
    env = {SERVER: url} if (url := carried.values.get(SERVER)) else {}
    entry: dict[str, Any] = {"command": program, "args": ["memory", *options, "mcp"]}
    if reference := HOSTS[host].reference:
        env |= {name: reference.format(name) for name in carried.secrets}
    else:
        entry["env_vars"] = [*NAMES, "XDG_DATA_HOME", "XDG_CACHE_HOME"]
    return entry | ({"env": env} if env else {})


def hook_entry(host: str, program: str, hook: Hook, secrets: Sequence[str] = ()) -> dict[str, Any]:
    """With no option: at one that it does not know, the first release exits with 2."""
    words = ["memory", "hook", hook.event]
    entry: dict[str, Any] = {"type": "command", "command": " ".join([_quoted(program), *words])}
    if host == "claude-code" and not _PLAIN_PATH.fullmatch(program):
        entry |= {"command": program, "args": words}  # Its shell could be any of three.
    if host == "gemini":  # It keeps whatever looks secret from a hook.
        entry |= {"env": {name: f"${{{name}}}" for name in secrets}} if secrets else {}
        return entry | {"name": f"{PROGRAM} {hook.event}", "timeout": _HOOK_SECONDS * 1_000}
    return entry | {"timeout": _HOOK_SECONDS}


def in_group(host: str, hook: Hook, entry: dict[str, Any]) -> dict[str, Any]:
    """As an item of its event's list."""
    matcher = {"matcher": hook.matcher} if hook.matcher else {}
    return matcher | (entry if host == "cursor" else {"hooks": [entry]})


def our_hook_words(hook: object) -> list[str]:
    """The words of its command, if it is one of ours, from whichever release or installation."""
    match hook:
        case {"command": str(command), "args": list(arguments)}:
            words = [command, *map(str, arguments)]
        case {"command": str(command)} if called := _FOR_POWERSHELL.match(command):
            words = [called[1].replace("''", "'"), *command[called.end() :].split()]
        case {"command": str(command)}:
            words = _split(command)
        case _:
            words = []
    return words if "hook" in words and Path(words[0]).stem in ("memory", PROGRAM) else []


def own_program() -> str:
    """This installation's, in full."""
    folders = [sysconfig.get_path("scripts"), str(Path(sys.argv[0]).absolute().parent)]
    for folder in [*folders, None]:
        if found := shutil.which(PROGRAM, path=folder):
            return Path(found).absolute().as_posix()
    raise NotFoundError(f"The `{PROGRAM}` command was not found. Install it with pip first.")


def path_advice() -> str | None:
    if shutil.which(PROGRAM):
        return None
    return (
        f"`{PROGRAM}` is not on this PATH, and the host will look for it there. Add "
        f"{Path(own_program()).parent} to PATH, or install it with `uv tool` or `pipx`."
    )


def _quoted(program: str) -> str:
    """On Windows the hosts run hooks in PowerShell, to which a quoted path is only a string."""
    if _PLAIN_PATH.fullmatch(program):
        return program
    if sys.platform == "win32":
        return "& '{}'".format(program.replace("'", "''"))
    return shlex.quote(program)


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []
