"""For the doctor: whether each connected host's entries still hold, and its hooks have run."""

import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from uasek_vec.errors import UasekError
from uasek_vec.files import status_of
from uasek_vec.interfaces.connect.editing import our_hooks
from uasek_vec.interfaces.connect.entries import PROGRAM, our_hook_words, path_advice
from uasek_vec.interfaces.connect.hosts import HOSTS, SERVER_NAMES, paths_of
from uasek_vec.interfaces.connect.settings_file import SettingsFile
from uasek_vec.interfaces.connected import saved_settings
from uasek_vec.interfaces.hooks import option_in

_Command = tuple[list[str], object]
"""Its words, and the models folder that it is given."""


def check_hosts(root: Path, runs: Path) -> list[tuple[str, bool, str]]:
    """For each host that is connected, or that has run a plugin's hooks: its name, whether all is
    well, and why. `runs` is the folder in which hooks leave their marks."""
    results = []
    for name, host in HOSTS.items():
        own = root if is_connected(name, root) else None
        ran = status_of(runs / name)
        when = ran and f"Its hooks last ran here at {datetime.fromtimestamp(ran.st_mtime):%F %R}."
        if not (own or is_connected(name, None)):
            if when:
                results.append((name, True, f"Not connected by `memory connect`. {when}"))
            continue
        again = f"Run `memory connect {name}{'' if own else ' --user'}` again."
        try:
            commands = list(_commands(name, own))
        except UasekError as error:
            results.append((name, False, str(error)))
            continue
        if problem := next(filter(None, (_problem(root, *each) for each in commands)), None):
            results.append((name, False, f"{problem} {again}"))
        elif commands:
            step = host.next_step if own else host.users_next_step
            parts = [f"Connected in {host.project.servers if own else 'your own settings'}."]
            advice = path_advice() if own else None
            parts += [when] if when else ["Its hooks have never run here.", advice or "", step]
            if any(Path(words[0]).stem != PROGRAM for words, _ in commands):
                parts.append(f"An earlier release wrote it, and it lacks some hooks. {again}")
            results.append((name, True, " ".join(filter(None, parts))))
    return results


def is_connected(host: str, root: Path | None) -> bool:
    """Another tool's broken settings are no concern of ours."""
    path = paths_of(host, root)[0]
    try:
        if not (path.is_file() and PROGRAM.encode() in path.read_bytes().replace(b"\0", b"")):
            return False
        servers = SettingsFile(path).get((HOSTS[host].servers,))
    except OSError:
        return False
    except UasekError:
        return True
    return bool(servers.keys() & set(SERVER_NAMES.values()))


def _commands(host: str, root: Path | None) -> Iterator[_Command]:
    servers, hooks = map(SettingsFile, paths_of(host, root))
    models = saved_settings(root).get("UASEK_MODELS")
    for name in SERVER_NAMES.values():
        if entry := servers.get(keys := (HOSTS[host].servers, name)):
            words = [entry.get("command", ""), *servers.get((*keys, "args"), list)]
            yield list(map(str, words)), servers.get((*keys, "env")).get("UASEK_MODELS", models)
    for hook in HOSTS[host].hooks:
        for _, entry in our_hooks(hooks, hook):
            yield (words := our_hook_words(entry)), option_in(words, "--models")


def _problem(root: Path, words: list[str], models: object) -> str | None:
    """A value with a `$` in it is the host's to fill in; and the host's PATH may not be ours."""
    program, its_root = words[0], option_in(words, "--root")
    if "$" not in program and program != PROGRAM and not shutil.which(program):
        return f"It runs {program or 'nothing'}, which is not there."
    if its_root and "$" not in its_root and (root / its_root).resolve() != root.resolve():
        return f"It uses the memory of {its_root}, not of this project."
    if isinstance(models, str) and "$" not in models and not Path(models).is_dir():
        return f"It looks for the models in {models}, which is not there."
    return None
