"""Commands that bring memories in from files, and write them out."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from uasek_vec.app.cli import options
from uasek_vec.app.cli.terminal import emit, progress_display, say
from uasek_vec.files import explained


def import_memories(
    ctx: typer.Context,
    path: Path,
    id_prefix: Annotated[str, typer.Option(help="Put this before every id.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Preview; save nothing.")] = False,
    as_json: options.Json = False,
) -> None:
    from uasek_vec.importers.importing import read_json_lines

    with explained(f"read {path}"), path.open("rb") as file, progress_display() as progress:
        records = read_json_lines(file, str(path), id_prefix)
        result = options.client(ctx).store.save_many(records, dry_run=dry_run, progress=progress)
    emit(
        result.model_dump(),
        as_json,
        lambda reply: say(f"Added {reply['added']:,}; {reply['already_there']:,} already there."),
    )


def export_memories(ctx: typer.Context) -> None:
    from uasek_vec.importers.exporting import write_json_lines

    write_json_lines(options.client(ctx).store, sys.stdout.buffer)
