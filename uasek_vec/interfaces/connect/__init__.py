"""Connecting a host: registering the MCP server and the hooks, for a project or for the user."""

from contextlib import suppress
from pathlib import Path

from uasek_vec import git
from uasek_vec.capture import choice
from uasek_vec.config import Role, Settings
from uasek_vec.errors import InvalidInputError, NotFoundError
from uasek_vec.interfaces.client import Reply
from uasek_vec.interfaces.connect import editing, entries
from uasek_vec.interfaces.connect.carried import SERVER, Carried, adopted
from uasek_vec.interfaces.connect.checking import is_connected
from uasek_vec.interfaces.connect.hosts import CLAUDES_LOCAL_FILE, HOSTS, SERVER_NAMES, paths_of
from uasek_vec.interfaces.connect.settings_file import SettingsFile
from uasek_vec.interfaces.connected import SCOPE_OF, apply_settings, save_settings, saved_settings
from uasek_vec.places import Place


def configure(
    root: Path,
    name: str,
    *,
    main: bool = True,
    sub: bool = False,
    remove: bool = False,
    dry_run: bool = False,
    scope: str | None = None,
    user: bool = False,
    capture: bool | None = None,
) -> Reply:
    """Add or remove the main server with its hooks, and the sub-agents' server.

    The latter is kept up to date once it is there, and is removed along with the main one.
    Unless `capture` says otherwise, it is turned on if the user has never chosen.
    """
    carried, host = Carried.from_environment(), HOSTS[name]
    if not root.is_dir():
        raise NotFoundError(f"There is no folder {root}. Give the project's folder with --root.")
    if user and carried.values.get(SERVER) and not remove:
        raise InvalidInputError(
            f"{SERVER} is set, and a server holds one project's memory. Leave out --user, or "
            f"unset {SERVER}."
        )
    own = None if user else root
    paths = paths_of(name, own)
    if not main:
        paths = paths[:1]  # Only the main server comes with hooks.
    elif name == "claude-code" and not user:
        paths.append(root / CLAUDES_LOCAL_FILE)
    opened = {path: SettingsFile(path) for path in paths}
    servers, *hook_files = (opened[path] for path in paths)
    earlier_env = servers.get((host.servers, SERVER_NAMES["main"], "env"))
    program = entries.own_program() if user and not remove else entries.PROGRAM

    has_sub = sub or SERVER_NAMES["sub"] in servers.get((host.servers,))
    roles: dict[Role, bool] = {"main": main, "sub": has_sub}
    for role in filter(roles.get, roles):
        if remove:
            editing.remove_server(servers, name, role)
        else:
            entry = entries.server_entry(name, program, role, scope, carried)
            editing.set_server(servers, name, role, entry, carried)
    for file in hook_files:
        for hook in host.hooks:
            command = entries.hook_entry(name, program, hook, carried.secrets)
            editing.set_hook(file, name, hook, None if remove else command)
    if main:
        editing.set_extras(servers, hook_files[0], name, wanted=not remove)

    changes = [{"path": str(f.path), "action": f.action, "diff": f.diff()} for f in opened.values()]
    reply: Reply = {"host": name, "dry_run": dry_run, "files": changes, "next_step": None}
    reply |= {"capture": None, "warnings": []}
    if dry_run:
        return reply
    if not remove:  # Before the files, which a running host may act on at once.
        of_hooks = {SCOPE_OF + name: scope or ""} if main else {}
        settings = saved_settings(own) | adopted(earlier_env, root) | carried.values | of_hooks
        save_settings(own, {each: value for each, value in settings.items() if value})
        reply["capture"] = _choose_capture(own, capture) if main else None
        reply["next_step"] = host.users_next_step if user else host.next_step
        reply["warnings"] = _warnings(own, earlier_env, carried)
    _save(list(opened.values()), root)
    if remove and not any(is_connected(each, own) for each in HOSTS):
        save_settings(own, {})
    return reply


def _save(files: list[SettingsFile], root: Path) -> None:
    """Only once every one is known to be usable."""
    for file in files:
        file.save()
        if file.path == root / CLAUDES_LOCAL_FILE and file.action == "created":
            git.ignore_locally(root, CLAUDES_LOCAL_FILE)
        if file.action == "deleted" and file.path.parent not in (root, Path.home()):
            with suppress(OSError):  # The folder holds other things.
                file.path.parent.rmdir()


def _choose_capture(root: Path | None, wanted: bool | None) -> bool:
    apply_settings(root)
    place, settings = Place.of_project(root) if root else None, Settings.from_environment()
    chosen = choice.chosen(place, settings)
    if wanted is None and chosen is not None:
        return chosen
    choice.choose(place, settings, on=wanted is not False)
    return wanted is not False


def _warnings(root: Path | None, earlier_env: dict[str, object], carried: Carried) -> list[str]:
    warnings = [advice] if root and (advice := entries.path_advice()) else []
    if carried.secrets:
        names = " and ".join(carried.secrets)
        warnings.append(f"The host's environment must have {names}: secrets are never written.")
    is_unset = SERVER not in carried.values and SERVER not in saved_settings(root)
    if is_unset and (url := earlier_env.get(SERVER)):
        warnings.append(
            f"The tools use the server {url}, but your hooks do not. If you trust it, set "
            f"{SERVER} and UASEK_TOKEN, and connect again."
        )
    return warnings
