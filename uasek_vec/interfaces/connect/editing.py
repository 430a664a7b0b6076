"""Putting our entries into a host's files, and taking them out, with all else left as it is."""

from collections.abc import Iterator
from typing import Any

from uasek_vec.config import Role
from uasek_vec.interfaces.connect.carried import SERVER, Carried, is_of_one_machine
from uasek_vec.interfaces.connect.entries import in_group, our_hook_words
from uasek_vec.interfaces.connect.hosts import (
    CODEX_WAITS,
    HOSTS,
    READ_ONLY_TOOLS,
    SERVER_NAMES,
    Hook,
)
from uasek_vec.interfaces.connect.jsonc import Keys
from uasek_vec.interfaces.connect.settings_file import SettingsFile

Entry = dict[str, Any]


def set_server(file: SettingsFile, host: str, role: Role, entry: Entry, carried: Carried) -> None:
    """What the user added to it stays."""
    keys = (HOSTS[host].servers, SERVER_NAMES[role])
    if "env_vars" in entry:
        names = [*file.get((*keys, "env_vars"), list), *entry["env_vars"]]
        entry["env_vars"] = list(dict.fromkeys(map(str, names)))
    options = {k: v for k, v in HOSTS[host].options.items() if k not in file.get(keys)}
    file.merge(keys, entry | options)
    for name, value in file.get((*keys, "env")).items():
        if is_of_one_machine(name, value) or (name, carried.values.get(name)) == (SERVER, ""):
            file.remove((*keys, "env", name))


def remove_server(file: SettingsFile, host: str, role: Role) -> None:
    keys = (HOSTS[host].servers, SERVER_NAMES[role])
    while keys[1] in file.get(keys[:1]):
        file.remove(keys)


def set_hook(file: SettingsFile, host: str, hook: Hook, entry: Entry | None) -> None:
    """Leave one of ours for the event, or none. It keeps the timeout that it has."""
    ours = list(our_hooks(file, hook))
    for keys, _ in reversed(ours[1:] if entry else ours):
        is_alone = len(keys) == 3 or len(file.get(keys[:2], list)[keys[2]]["hooks"]) == 1
        file.remove(keys[:3] if is_alone else keys)
    if entry and not ours:
        keys = ("hooks", hook.hosts_event)
        file.put((*keys, len(file.get(keys, list))), in_group(host, hook, entry))
    elif entry:
        keys, present = ours[0]
        for name in ("command", "args", "env"):
            if name in entry and present.get(name) != entry[name]:
                file.put((*keys, name), entry[name])
        if "args" in present and "args" not in entry:
            file.remove((*keys, "args"))


def our_hooks(file: SettingsFile, hook: Hook) -> Iterator[tuple[Keys, Entry]]:
    keys = ("hooks", hook.hosts_event)
    for number, item in enumerate(file.get(keys, list)):
        inner = item.get("hooks") if isinstance(item, dict) else None
        if hook.event in our_hook_words(item):
            yield (*keys, number), item
        for position, each in enumerate(inner if isinstance(inner, list) else []):
            if hook.event in our_hook_words(each):
                yield (*keys, number, "hooks", position), each


def set_extras(servers: SettingsFile, hooks: SettingsFile, host: str, *, wanted: bool) -> None:
    """What a host needs beside the entries. No tool that changes anything is allowed."""
    if allowing := HOSTS[host].allowing:
        keys, spelling = allowing
        for tool in map(spelling.format, READ_ONLY_TOOLS):
            allowed = hooks.get(keys, list)
            if wanted and tool not in allowed:
                hooks.put((*keys, len(allowed)), tool)
            elif not wanted and tool in allowed:
                hooks.remove((*keys, allowed.index(tool)))
    if host == "codex":
        _set_default(servers, *CODEX_WAITS, wanted=wanted)
    if host == "cursor" and (wanted or "hooks" not in hooks.get(())):
        _set_default(hooks, ("version",), 1, wanted=wanted)


def _set_default(file: SettingsFile, keys: tuple[str], value: object, *, wanted: bool) -> None:
    present = file.get(()).get(keys[0])
    if wanted and present is None:
        file.put(keys, value)
    elif not wanted and present == value:
        file.remove(keys)
