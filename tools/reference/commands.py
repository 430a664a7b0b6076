"""docs/commands.md: what `--help` says, for both programs."""

from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from tools.reference.markdown import anchor, link, prose, table
from uasek_vec.interfaces.cli.commands import SECTIONS, memory_app
from uasek_vec.interfaces.cli.kit import kit_app

# Typer's own, whose wording changes with its version. docs/installing.md has them.
_COMPLETION = ("install_completion", "show_completion")
_SHARED = ("--json", "--personal")
_OPENING = """\
# Commands

There are two programs. [`memory`](#memory) works on the store, and [`uasek-vec`](#uasek-vec) \
on the [project's context](context.md). `uasek-vec memory` is the same as `memory`, and in a \
clone `python kit.py` is the same as `uasek-vec`.

The exit status is 0 for success (an empty result too), 1 for a refusal or failure, and 2 for \
wrong usage. Messages and progress go to stderr. With `--json`, stdout is one JSON object: for \
most commands, the [result](python.md#results) of their Python method."""


def page() -> Iterator[str]:
    memory: Any = get_command(memory_app)
    kit = get_command(kit_app)
    commands = {name: memory.get_command(None, name) for name in memory.list_commands(None)}
    project = dict(_leaves("uasek-vec", kit))

    yield _OPENING
    rows = [
        (title, ", ".join(f"[`{name}`](#{anchor(f'memory {name}')})" for name in section))
        for title, section in SECTIONS.items()
    ]
    yield table(("to", "use"), [*rows, ("Move a project", ", ".join(map(link, project)))])

    yield from _program("memory", memory)
    yield "These go after it, where its usage line has them:"
    yield _options([each for each in commands["save"].params if each.opts[0] in _SHARED])
    for name, command in commands.items():
        yield from _command(f"memory {name}", command)

    yield from _program("uasek-vec", kit)
    yield "Each command prints one JSON object."
    for name, command in project.items():
        yield from _command(name, command)


def _leaves(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        if word != "memory":
            yield from _leaves(f"{name} {word}", inner)


def _program(name: str, group: Any) -> Iterator[str]:
    yield f"## `{name}`"
    yield prose(group.help)
    yield "These options go before the command's name:"
    yield _options([each for each in group.params if each.name not in _COMPLETION])


def _command(name: str, command: Any) -> Iterator[str]:
    shared = [each for each in command.params if each.opts[0] in _SHARED]
    own = [each for each in command.params if each not in shared]
    in_usage = [each for each in own if each.required or _is_argument(each)]
    words = [_written(each) if each.required else f"[{_written(each)}]" for each in in_usage]
    words += ["[OPTIONS]"] * (own != in_usage) + [f"[{each.opts[0]}]" for each in shared]
    yield f"### `{name}`"
    yield f"    {' '.join([name, *words])}"
    yield prose(command.help)
    yield _options([each for each in own if each.help])


def _options(parameters: list[Any]) -> str:
    return table(("", "meaning"), [(f"`{_written(each)}`", _meaning(each)) for each in parameters])


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _written(parameter: Any) -> str:
    choices = "|".join(getattr(parameter.type, "choices", ()))
    value = (parameter.metavar or "").replace("[", "").replace("]", "") or choices
    if _is_argument(parameter):
        return value or parameter.name.upper()
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    by_type = {"int": "N", "flo": "X"}.get(parameter.type.name[:3], "TEXT")
    return names if parameter.is_flag else f"{names} {value or by_type}"


def _meaning(parameter: Any) -> str:
    default = f" Default: `{parameter.default}`." if parameter.default else ""
    return f"{parameter.help}{default}"
