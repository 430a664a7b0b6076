"""What the project commands share. They import the project only when they run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperCommand

from uasek_vec.interfaces.cli.terminal import print_json, tell

if TYPE_CHECKING:
    from pydantic import BaseModel

    from uasek_vec.context import ProjectContext


class JsonCommand(TyperCommand):
    """Always prints JSON, but lets the `--json` of the memory commands pass."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [each for each in args if each != "--json"])


def opened(ctx: typer.Context, root: Path | None = None) -> "ProjectContext":
    """The chosen project. It is closed when the command ends."""
    from uasek_vec.context import ProjectContext

    project = ProjectContext(root or ctx.obj["root"])
    ctx.call_on_close(project.close)
    return project


def report(result: "BaseModel", failures: Sequence[str] = ()) -> None:
    print_json(result.model_dump())
    for warning in vars(result).get("warnings", []):  # Not from a task's extra keys.
        tell(f"Note: {warning}")
    if failures:
        tell(f"Error: {' '.join(failures)}", "red")
        raise typer.Exit(1)
