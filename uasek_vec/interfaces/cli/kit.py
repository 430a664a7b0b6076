"""The `uasek-vec` command: the project's context, and `memory` as a sub-command."""

from pathlib import Path
from typing import Annotated

import typer

from uasek_vec.interfaces.cli.commands import RootOption, memory_app, plain_app
from uasek_vec.interfaces.cli.kit_base import JsonCommand, opened, report
from uasek_vec.interfaces.cli.kit_context import context_app, provider_app
from uasek_vec.interfaces.cli.kit_tasks import checkpoint_app, task_app

kit_app = plain_app(no_args_is_help=True)
kit_app.add_typer(context_app, name="context")
kit_app.add_typer(provider_app, name="provider")
kit_app.add_typer(task_app, name="task")
kit_app.add_typer(checkpoint_app, name="checkpoint")
kit_app.add_typer(memory_app, name="memory")


@kit_app.callback()
def choose_project(ctx: typer.Context, root: RootOption = None) -> None:
    """A project's state and memories, portable between machines and model providers."""
    ctx.obj = {"root": root}


@kit_app.command(cls=JsonCommand)
def init(
    ctx: typer.Context,
    name: Annotated[str | None, typer.Option(help="Default: the folder's name.")] = None,
    description: Annotated[str, typer.Option(help="What the project is for.")] = "",
    destination: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to set up. Default: the root.")
    ] = None,
    existing: Annotated[
        bool, typer.Option("--existing", help="It already has files. None is overwritten.")
    ] = False,
) -> None:
    """Set a project up."""
    report(opened(ctx, destination).init(name, description, existing=existing))


@kit_app.command(cls=JsonCommand)
def status(ctx: typer.Context) -> None:
    """Show how the project stands."""
    report(opened(ctx).status())


@kit_app.command(cls=JsonCommand)
def doctor(ctx: typer.Context) -> None:
    """Check the project's files.

    It exits with 1 if a check fails. `memory doctor` checks the store.
    """
    diagnosis = opened(ctx).doctor()
    report(diagnosis, [check.detail for check in diagnosis.checks if check.result == "failed"])


@kit_app.command(cls=JsonCommand)
def handoff(ctx: typer.Context) -> None:
    """Export, with instructions for the current provider."""
    report(opened(ctx).handoff())
