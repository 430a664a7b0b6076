"""Which files a call to one of a host's tools opens or changes."""

import os
import re
from pathlib import Path
from typing import NamedTuple

# Claude Code's names, then Gemini CLI's and Cursor's.
_READING = {"Read", "read_file", "ReadFile"}
_CHANGING = {
    *("Edit", "MultiEdit", "Write", "NotebookEdit", "write_file", "replace"),
    *("StrReplace", "Delete", "EditNotebook", "edit_file", "search_replace", "delete_file"),
}
_PATCHING = {"apply_patch", "ApplyPatch"}
_RUNNING = {
    *("Bash", "PowerShell", "exec_command", "shell", "shell_command", "run_shell_command"),
    *("Shell", "run_terminal_cmd"),
}
_DELEGATING = {"Agent", "Task", "spawn_agent", "invoke_agent"}
_PATH_KEYS = ("file_path", "path", "notebook_path", "absolute_path", "target_file")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.MULTILINE)
_WORD_WITH_A_SUFFIX = re.compile(r"[\w./\\-]{1,300}\.\w{1,10}\b")
_LONGEST_COMMAND = 2_000


class ToolUse(NamedTuple):
    """Its paths are as the agent wrote them."""

    opened: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    may_change_more: bool = False
    """A command or a sub-agent can change files without naming them."""
    task: str = ""
    """What a sub-agent was asked to do."""


def tool_use(name: object, arguments: object) -> ToolUse:
    given = arguments if isinstance(arguments, dict) else {"command": arguments}
    texts = {key: value for key, value in given.items() if isinstance(value, str)}
    paths = tuple(texts[key] for key in _PATH_KEYS if key in texts)[:1]
    command = texts.get("command") or texts.get("cmd") or texts.get("input", "")
    match str(name):
        case tool if tool in _READING:
            return ToolUse(opened=paths)
        case tool if tool in _CHANGING:
            return ToolUse(changed=paths)
        case tool if tool in _PATCHING:
            return ToolUse(changed=tuple(_PATCHED.findall(command)))
        case tool if tool in _RUNNING:
            named = _WORD_WITH_A_SUFFIX.findall(command[:_LONGEST_COMMAND])
            return ToolUse(opened=tuple(named), may_change_more=True)
        case tool if tool in _DELEGATING:
            return ToolUse(
                may_change_more=True, task=texts.get("prompt") or texts.get("message", "")
            )
    return ToolUse()


def in_project(paths: list[str], folder: str, root: Path) -> list[str]:
    """Those under `root`, relative to it, each once. `folder` is where the agent works."""
    named = (root / folder / each for each in paths if (folder + each).isprintable())
    whole = (Path(os.path.realpath(each)) for each in named)
    inside = (each.relative_to(root).as_posix() for each in whole if root in each.parents)
    return list(dict.fromkeys(inside))
