"""The `uasek-vec` command: the project's context, and `memory` as a sub-command."""

import typer

from uasek_vec.app.cli.commands import RootOption, memory_app, plain_app

kit_app = plain_app(no_args_is_help=True)
kit_app.add_typer(memory_app, name="memory")


@kit_app.callback()
def choose_project(ctx: typer.Context, root: RootOption = None) -> None:
    """A project's state and memories, portable between machines and model providers."""
    ctx.obj = {"root": root}
