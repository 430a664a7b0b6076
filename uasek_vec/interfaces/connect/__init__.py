"""Registering the MCP server and the hooks with a host, and checking that they still hold."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from uasek_vec.config import Role
from uasek_vec.errors import NotFoundError, UasekError
from uasek_vec.interfaces.client import Reply
from uasek_vec.interfaces.connect.hosts import (
    HOSTS,
    SERVER_NAMES,
    Host,
    hook_entry,
    our_hook_words,
    server_entry,
)
from uasek_vec.interfaces.connect.jsonc import Keys
from uasek_vec.interfaces.connect.settings_file import SettingsFile
from uasek_vec.interfaces.hooks import EVENTS, option_in


def configure(
    root: Path,
    name: str,
    *,
    main: bool = True,
    sub: bool = False,
    remove: bool = False,
    dry_run: bool = False,
    scope: str | None = None,
) -> Reply:
    """Add or remove the main server with its hooks, and the sub-agents' server.

    The latter is kept up to date once it is there, and is removed along with the main one.
    """
    if not root.is_dir():
        raise NotFoundError(f"There is no folder {root}. Give the project's folder with --root.")
    host = HOSTS[name]
    files = [servers := SettingsFile(root / host.file)]
    wanted: dict[Role, bool] = {
        "main": main,
        "sub": sub or SERVER_NAMES["sub"] in servers.get((host.servers,)),
    }
    for role in filter(wanted.get, wanted):
        _set_server(servers, host, role, None if remove else server_entry(host, root, role, scope))
    if main and host.hooks_file:
        files.append(hooks := SettingsFile(root / host.hooks_file))
        for event in EVENTS:
            _set_hook(hooks, event, None if remove else hook_entry(root, event, scope))

    changes = [{"path": str(f.path), "action": f.action, "diff": f.diff()} for f in files]
    if not dry_run:  # Only now, when every file is known to be usable.
        for file in files:
            file.save()
            if file.path.parent != root and not file.path.exists():
                with suppress(OSError):  # The folder holds other things.
                    file.path.parent.rmdir()
    next_step = None if remove or dry_run else host.next_step
    return {"host": name, "dry_run": dry_run, "files": changes, "next_step": next_step}


def check_hosts(root: Path) -> list[tuple[str, bool, str]]:
    """For each host that is connected to this project: its name, whether all is well, and why."""
    results = []
    for name, host in HOSTS.items():
        if not _mentions_us(root / host.file):
            continue
        try:
            commands = list(_registered_commands(root, host))
        except UasekError as error:
            results.append((name, False, str(error)))
            continue
        if problem := next(filter(None, (_problem(root, *each) for each in commands)), None):
            results.append((name, False, f"{problem} Run `memory connect {name}` again."))
        elif commands:
            results.append((name, True, f"Connected in {host.file}."))
    return results


def _set_server(file: SettingsFile, host: Host, role: Role, entry: dict[str, Any] | None) -> None:
    keys = (host.servers, SERVER_NAMES[role])
    if entry is None:
        while keys[1] in file.get(keys[:1]):
            file.remove(keys)
        return
    present = file.get(keys)
    if "env_vars" in entry:
        names = [*file.get((*keys, "env_vars"), list), *entry["env_vars"]]
        entry["env_vars"] = list(dict.fromkeys(map(str, names)))
    if "UASEK_SERVER" in file.get((*keys, "env")).keys() - entry["env"].keys():
        file.remove((*keys, "env", "UASEK_SERVER"))  # Or the hooks would use another store.
    file.merge(keys, entry | {k: v for k, v in host.options.items() if k not in present})


def _set_hook(file: SettingsFile, event: str, entry: dict[str, Any] | None) -> None:
    """Leave one hook of ours for the event, or none."""
    ours = list(_our_hooks(file, event))
    for keys, _ in reversed(ours[1:] if entry else ours):
        alone = len(file.get(keys[:2], list)[keys[2]]["hooks"]) == 1
        file.remove(keys[:3] if alone else keys)
    if entry and not ours:
        keys = ("hooks", EVENTS[event])
        file.put((*keys, len(file.get(keys, list))), {"hooks": [entry]})
    elif entry and ours[0][1]["command"] != entry["command"]:
        file.put((*ours[0][0], "command"), entry["command"])


def _our_hooks(file: SettingsFile, event: str) -> Iterator[tuple[Keys, dict[str, Any]]]:
    keys = ("hooks", EVENTS[event])
    for number, group in enumerate(file.get(keys, list)):
        hooks = group.get("hooks") if isinstance(group, dict) else None
        for position, hook in enumerate(hooks if isinstance(hooks, list) else []):
            if event in our_hook_words(hook):
                yield (*keys, number, "hooks", position), hook


def _mentions_us(path: Path) -> bool:
    """Another tool's broken settings are no concern of ours."""
    try:
        return path.is_file() and b"uasek-vec" in path.read_bytes().replace(b"\0", b"")
    except OSError:
        return False


def _registered_commands(root: Path, host: Host) -> Iterator[tuple[list[str], object]]:
    """The words of each command, and the models folder that it is given."""
    file = SettingsFile(root / host.file)
    for name in SERVER_NAMES.values():
        if entry := file.get(keys := (host.servers, name)):
            words = [entry.get("command", ""), *file.get((*keys, "args"), list)]
            yield list(map(str, words)), file.get((*keys, "env")).get("UASEK_MODELS")
    if host.hooks_file:
        file = SettingsFile(root / host.hooks_file)
        for event in EVENTS:
            for _, hook in _our_hooks(file, event):
                yield (words := our_hook_words(hook)), option_in(words, "--models")


def _problem(root: Path, words: list[str], models: object) -> str | None:
    """A value with a `$` in it is the host's to fill in, so it cannot be checked here."""
    program, its_root = words[0], option_in(words, "--root")
    if "$" not in program and not shutil.which(program):
        return f"It runs {program or 'nothing'}, which is not there."
    if its_root and "$" not in its_root and (root / its_root).resolve() != root.resolve():
        return f"It uses the memory of {its_root}, not of this project."
    if isinstance(models, str) and "$" not in models and not Path(models).is_dir():
        return f"It looks for the models in {models}, which is not there."
    return None
