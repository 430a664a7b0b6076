"""`uasek-vec context` and `uasek-vec provider`."""

from pathlib import Path
from typing import Annotated

import typer

from uasek_vec.interfaces.cli.commands import plain_app
from uasek_vec.interfaces.cli.kit_base import JsonCommand, opened, report
from uasek_vec.interfaces.cli.options import text_or_stdin
from uasek_vec.interfaces.cli.terminal import progress_display

context_app = plain_app(no_args_is_help=True, help="Show, change, export and import the context.")
provider_app = plain_app(no_args_is_help=True, help="List the model providers, or change to one.")

DryRun = Annotated[bool, typer.Option("--dry-run", help="Do every check, and write nothing.")]


@context_app.command(cls=JsonCommand)
def show(ctx: typer.Context) -> None:
    """Print the project's state."""
    report(opened(ctx).show())


@context_app.command(cls=JsonCommand)
def update(
    ctx: typer.Context,
    file: Annotated[
        Path,
        typer.Option(metavar="F", help="A JSON object of the keys to replace, or - for stdin."),
    ],
) -> None:
    """Change some keys of the state."""
    from uasek_vec.project.documents import locate, parse, read_json

    project = opened(ctx)
    if str(file) == "-":
        report(project.update(parse(text_or_stdin("-"), "The input")))
    else:
        report(project.update(read_json(locate(project.root, file))))


@context_app.command(cls=JsonCommand)
def export(ctx: typer.Context, dry_run: DryRun = False) -> None:
    """Write the state and the memories to one file."""
    report(opened(ctx).export(dry_run=dry_run))


@context_app.command("import", cls=JsonCommand)
def import_file(
    ctx: typer.Context,
    file: Annotated[
        Path | None, typer.Option(metavar="F", help="Default: the project's own context file.")
    ] = None,
    dry_run: DryRun = False,
    replace_memory: Annotated[
        bool,
        typer.Option("--replace-memory", help="Take a checkpoint, then replace all that is here."),
    ] = False,
    merge_memories: Annotated[
        bool, typer.Option("--merge-memories", help="Take only the memories, and keep yours.")
    ] = False,
) -> None:
    """Bring in a context file."""
    if replace_memory and merge_memories:
        ctx.fail("Choose either --replace-memory or --merge-memories.")
    with progress_display() as progress:
        result = opened(ctx).import_file(
            file,
            dry_run=dry_run,
            replace_memory=replace_memory,
            merge_memories=merge_memories,
            progress=progress,
        )
    report(result)


@provider_app.command("list", cls=JsonCommand)
def list_providers(ctx: typer.Context) -> None:
    """List the providers, and the one in use."""
    report(opened(ctx).providers())


@provider_app.command(cls=JsonCommand)
def switch(
    ctx: typer.Context,
    provider: Annotated[str, typer.Option(metavar="P", help="A name from `provider list`.")],
    mode: Annotated[str, typer.Option(metavar="M", help="How it is used.")] = "assistant",
) -> None:
    """Change provider, export, and write its instructions."""
    report(opened(ctx).switch_provider(provider, mode))
