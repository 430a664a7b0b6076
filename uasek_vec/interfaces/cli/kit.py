"""The `uasek-vec` command: the project's context, and `memory` as a sub-command."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from typer import Context, Option
from typer.core import TyperCommand

from uasek_vec.interfaces.cli.commands import PlainApp, RootOption, memory_app
from uasek_vec.interfaces.cli.options import DryRun, text_or_stdin
from uasek_vec.interfaces.cli.terminal import fail, print_json, progress_display, tell
from uasek_vec.interfaces.client import Client

if TYPE_CHECKING:  # The project is imported only when a command runs.
    from uasek_vec.context import ProjectContext

Result = Any  # A pydantic model. Typer evaluates annotations, and `--help` must stay quick.
CheckpointId = Annotated[str, Option("--id", metavar="ID", help="From `checkpoint list`.")]
# Lets `--evidence a b` mean `--evidence a --evidence b`.
_MORE_VALUES = {"allow_extra_args": True}
_Function = TypeVar("_Function", bound=Callable[..., Any])


class _JsonCommand(TyperCommand):
    """Prints what its function returns as JSON, and lets the memory commands' `--json` pass."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [each for each in args if each != "--json"])

    def invoke(self, ctx: Any) -> None:
        _report(super().invoke(ctx))


class _JsonApp(PlainApp):
    def command(self, name: str | None = None, **settings: Any) -> Callable[[_Function], _Function]:
        return super().command(name, cls=_JsonCommand, **settings)


kit_app = _JsonApp()
context_app = _JsonApp(help="Show, change, export and import the context.")
provider_app = _JsonApp(help="List the model providers, or change to one.")
task_app = _JsonApp(help="List, add and update the project's tasks.")
checkpoint_app = _JsonApp(help="Take, verify and restore snapshots.")
kit_app.add_typer(context_app, name="context")
kit_app.add_typer(provider_app, name="provider")
kit_app.add_typer(task_app, name="task")
kit_app.add_typer(checkpoint_app, name="checkpoint")
kit_app.add_typer(memory_app, name="memory")


@kit_app.callback()
def choose_project(ctx: Context, root: RootOption = None) -> None:
    """A project's state and memories, portable between machines and model providers."""
    ctx.obj = {"root": root}


@kit_app.command()
def init(
    ctx: Context,
    name: Annotated[str | None, Option(help="Default: the folder's name.")] = None,
    description: Annotated[str, Option(help="What the project is for.")] = "",
    destination: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to set up. Default: the root.")
    ] = None,
    existing: Annotated[
        bool, Option("--existing", help="It already has files. None is overwritten.")
    ] = False,
) -> Result:
    """Set a project up."""
    return _project(ctx, destination).init(name, description, existing=existing)


@kit_app.command()
def status(ctx: Context) -> Result:
    """Show how the project stands."""
    return _project(ctx).status()


@kit_app.command()
def doctor(ctx: Context) -> Result:
    """Check the project's files.

    It exits with 1 if a check fails. `memory doctor` checks the store.
    """
    diagnosis = _project(ctx).doctor()
    return _unless_failed(
        diagnosis, [check.detail for check in diagnosis.checks if check.result == "failed"]
    )


@kit_app.command()
def handoff(ctx: Context) -> Result:
    """Export, with instructions for the current provider."""
    return _project(ctx).handoff()


@context_app.command("show")
def show_state(ctx: Context) -> Result:
    """Print the project's state."""
    return _project(ctx).show()


@context_app.command("update")
def update_state(
    ctx: Context,
    file: Annotated[
        Path, Option(metavar="F", help="A JSON object of the keys to replace, or - for stdin.")
    ],
) -> Result:
    """Change some keys of the state."""
    from uasek_vec.project.documents import locate, parse, read_json

    project = _project(ctx)
    if str(file) == "-":
        return project.update(parse(text_or_stdin("-"), "The input"))
    return project.update(read_json(locate(project.root, file)))


@context_app.command()
def export(ctx: Context, dry_run: DryRun = False) -> Result:
    """Write the state and the memories to one file."""
    return _project(ctx).export(dry_run=dry_run)


@context_app.command("import")
def import_file(
    ctx: Context,
    file: Annotated[
        Path | None, Option(metavar="F", help="Default: the project's own context file.")
    ] = None,
    dry_run: DryRun = False,
    replace_memory: Annotated[
        bool, Option("--replace-memory", help="Take a checkpoint, then replace all that is here.")
    ] = False,
    merge_memories: Annotated[
        bool, Option("--merge-memories", help="Take only the memories, and keep yours.")
    ] = False,
) -> Result:
    """Bring in a context file."""
    if replace_memory and merge_memories:
        ctx.fail("Choose either --replace-memory or --merge-memories.")
    project = _project(ctx)
    with progress_display() as progress:
        result = project.import_file(
            file,
            dry_run=dry_run,
            replace_memory=replace_memory,
            merge_memories=merge_memories,
            progress=progress,
        )
    if (result.added or result.updated) and not dry_run:
        Client(project.root, local=True).start_background_work()
    return result


@provider_app.command("list")
def list_providers(ctx: Context) -> Result:
    """List the providers, and the one in use."""
    return _project(ctx).providers()


@provider_app.command()
def switch(
    ctx: Context,
    provider: Annotated[str, Option(metavar="P", help="A name from `provider list`.")],
    mode: Annotated[str, Option(metavar="M", help="How it is used.")] = "assistant",
) -> Result:
    """Change provider, export, and write its instructions."""
    return _project(ctx).switch_provider(provider, mode)


@task_app.command("list")
def list_tasks(ctx: Context) -> Result:
    """List all tasks."""
    return _project(ctx).tasks.list()


@task_app.command()
def ready(ctx: Context) -> Result:
    """List the tasks that can be started."""
    return _project(ctx).tasks.ready()


@task_app.command(context_settings=_MORE_VALUES)
def add(
    ctx: Context,
    title: Annotated[str, Option(help="What is to be done.")],
    agent: Annotated[str, Option(help="Who is to do it.")],
    acceptance: Annotated[str, Option(help="How to tell that it is done.")],
    depends_on: Annotated[
        list[str] | None, Option(metavar="ID...", help="Tasks that come first.")
    ] = None,
) -> Result:
    """Add a task."""
    ids = " ".join(_values(ctx, depends_on)).replace(",", " ").split()
    return _project(ctx).tasks.add(title, agent, acceptance, ids)


@task_app.command("update", context_settings=_MORE_VALUES)
def update_task(
    ctx: Context,
    task_id: Annotated[str, Option("--id", metavar="ID", help="Such as T0001.")],
    status: Annotated[Literal["todo", "in_progress", "blocked", "done"], Option()],
    evidence: Annotated[
        list[str] | None, Option(metavar="FILE...", help="Files, from the root.")
    ] = None,
) -> Result:
    """Change a task's status.

    It can be done only when its dependencies are done and its evidence files exist.
    """
    return _project(ctx).tasks.update(task_id, status, _values(ctx, evidence))


@checkpoint_app.command()
def create(
    ctx: Context, label: Annotated[str | None, Option(help="What it marks.")] = None
) -> Result:
    """Take a snapshot of the state and the memories."""
    return _project(ctx).checkpoints.create(label or None)


@checkpoint_app.command("list")
def list_checkpoints(ctx: Context) -> Result:
    """List the checkpoints, oldest first."""
    return _project(ctx).checkpoints.list()


@checkpoint_app.command("show")
def show_checkpoint(ctx: Context, checkpoint: CheckpointId) -> Result:
    """Print a checkpoint, with its state."""
    return _project(ctx).checkpoints.show(checkpoint)


@checkpoint_app.command()
def verify(ctx: Context, checkpoint: CheckpointId) -> Result:
    """Check a checkpoint's files against their digests."""
    verification = _project(ctx).checkpoints.verify(checkpoint)
    return _unless_failed(verification, verification.problems)


@checkpoint_app.command()
def restore(
    ctx: Context,
    checkpoint: CheckpointId,
    destination: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
) -> Result:
    """Restore a checkpoint into another folder."""
    return _project(ctx).checkpoints.restore(checkpoint, destination)


def _project(ctx: Context, root: Path | None = None) -> "ProjectContext":
    """The chosen project. It is closed when the command ends."""
    from uasek_vec.context import ProjectContext

    if os.environ.get("UASEK_SERVER"):
        tell("Note: these commands use the project's local store, and not UASEK_SERVER's.")
    return ctx.with_resource(closing(ProjectContext(root or ctx.obj["root"])))


def _report(result: Result) -> None:
    print_json(result.model_dump())
    for warning in vars(result).get("warnings", []):  # Not from a task's extra keys.
        tell(f"Note: {warning}")


def _unless_failed(result: Result, failures: list[str]) -> Result:
    """With failures, the result is still printed, and then the command exits with 1."""
    if failures:
        _report(result)
        fail(f"Error: {' '.join(failures)}")
    return result


def _values(ctx: Context, given: list[str] | None) -> list[str]:
    if ctx.args and not given:
        ctx.fail(f"Got an unexpected argument: {ctx.args[0]}. Put quotes around text with spaces.")
    return [*(given or ()), *ctx.args]
