"""`uasek-vec task` and `uasek-vec checkpoint`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from uasek_vec.interfaces.cli.commands import plain_app
from uasek_vec.interfaces.cli.kit_base import JsonCommand, opened, report

task_app = plain_app(no_args_is_help=True, help="List, add and update the project's tasks.")
checkpoint_app = plain_app(no_args_is_help=True, help="Take, verify and restore snapshots.")

CheckpointId = Annotated[str, typer.Option("--id", metavar="ID", help="From `checkpoint list`.")]
# Lets `--evidence a b` mean `--evidence a --evidence b`.
_MORE_VALUES = {"allow_extra_args": True}


@task_app.command("list", cls=JsonCommand)
def list_tasks(ctx: typer.Context) -> None:
    """List all tasks."""
    report(opened(ctx).tasks.list())


@task_app.command(cls=JsonCommand)
def ready(ctx: typer.Context) -> None:
    """List the tasks that can be started."""
    report(opened(ctx).tasks.ready())


@task_app.command(cls=JsonCommand, context_settings=_MORE_VALUES)
def add(
    ctx: typer.Context,
    title: Annotated[str, typer.Option(help="What is to be done.")],
    agent: Annotated[str, typer.Option(help="Who is to do it.")],
    acceptance: Annotated[str, typer.Option(help="How to tell that it is done.")],
    depends_on: Annotated[
        list[str] | None, typer.Option(metavar="ID...", help="Tasks that come first.")
    ] = None,
) -> None:
    """Add a task."""
    ids = " ".join(_values(ctx, depends_on)).replace(",", " ").split()
    report(opened(ctx).tasks.add(title, agent, acceptance, ids))


@task_app.command(cls=JsonCommand, context_settings=_MORE_VALUES)
def update(
    ctx: typer.Context,
    task_id: Annotated[str, typer.Option("--id", metavar="ID", help="Such as T0001.")],
    status: Annotated[Literal["todo", "in_progress", "blocked", "done"], typer.Option()],
    evidence: Annotated[
        list[str] | None, typer.Option(metavar="FILE...", help="Files, from the root.")
    ] = None,
) -> None:
    """Change a task's status.

    It can be done only when its dependencies are done and its evidence files exist.
    """
    report(opened(ctx).tasks.update(task_id, status, _values(ctx, evidence)))


@checkpoint_app.command(cls=JsonCommand)
def create(
    ctx: typer.Context, label: Annotated[str | None, typer.Option(help="What it marks.")] = None
) -> None:
    """Take a snapshot of the state and the memories."""
    report(opened(ctx).checkpoints.create(label or None))


@checkpoint_app.command("list", cls=JsonCommand)
def list_checkpoints(ctx: typer.Context) -> None:
    """List the checkpoints, oldest first."""
    report(opened(ctx).checkpoints.list())


@checkpoint_app.command(cls=JsonCommand)
def show(ctx: typer.Context, checkpoint: CheckpointId) -> None:
    """Print a checkpoint, with its state."""
    report(opened(ctx).checkpoints.show(checkpoint))


@checkpoint_app.command(cls=JsonCommand)
def verify(ctx: typer.Context, checkpoint: CheckpointId) -> None:
    """Check a checkpoint's files against their digests."""
    verification = opened(ctx).checkpoints.verify(checkpoint)
    report(verification, verification.problems)


@checkpoint_app.command(cls=JsonCommand)
def restore(
    ctx: typer.Context,
    checkpoint: CheckpointId,
    destination: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Restore a checkpoint into another folder."""
    report(opened(ctx).checkpoints.restore(checkpoint, destination))


def _values(ctx: typer.Context, given: list[str] | None) -> list[str]:
    if ctx.args and not given:
        ctx.fail(f"Got an unexpected argument: {ctx.args[0]}. Put quotes around text with spaces.")
    return [*(given or ()), *ctx.args]
