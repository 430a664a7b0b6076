"""Commands that bring memories in from files, and write them out."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from uasek_vec.files import explained
from uasek_vec.interfaces.cli.options import DryRun
from uasek_vec.interfaces.cli.running import Run
from uasek_vec.interfaces.cli.terminal import (
    counted,
    paragraph,
    print_json,
    progress_display,
    say,
    styled,
    tell,
)
from uasek_vec.interfaces.cli.views import details
from uasek_vec.interfaces.client import Reply

_MARKDOWN_FOLDER = Path("memory-export")
_FORMATS = (
    "json, csv, markdown, mcp-memory, mem0, mcp-memory-service, chatgpt, claude-ai or "
    "claude-transcript"
)


def import_memories(
    run: Run,
    path: Annotated[
        str | None, Argument(metavar="PATH", help="A file, a folder, or - for stdin.")
    ] = None,
    dry_run: DryRun = False,
    sync: Annotated[
        bool, Option("--sync", help="Also edit and archive what came from it, to match it.")
    ] = False,
    id_prefix: Annotated[str, Option(help="Put this before every imported id.")] = "",
    store: Annotated[str | None, Option(help="For memories that name no store.")] = None,
    tags: Annotated[list[str] | None, Option("--tag", help="Add it to every memory.")] = None,
    format: Annotated[str | None, Option(help=f"{_FORMATS}.")] = None,
    encoding: Annotated[str | None, Option(help="Such as cp1252 or gb18030.")] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None,
        Option(case_sensitive=False, help="Whether 01/02/2026 starts with a day or a month."),
    ] = None,
    delimiter: Annotated[str | None, Option(help="A table's: a character, or tab.")] = None,
    columns: Annotated[
        list[str] | None, Option("--column", metavar="FIELD=NAME", help="Such as content=Remarks.")
    ] = None,
    as_scopes: Annotated[
        bool, Option("--as-scopes", help="Each into its owner's scope: `scope`, or mem0's user.")
    ] = False,
    capture: Annotated[
        bool,
        Option(
            "--capture",
            help="Of coding agents' transcripts, keep only what their hooks would have. With no "
            "PATH, it finds this project's.",
        ),
    ] = False,
) -> None:
    """It reads JSON Lines, JSON, CSV, TSV, Markdown, the chats of Claude Code, ChatGPT and
    claude.ai, and the files of mem0, mcp-memory-service and the MCP reference server, and tells
    them apart by their content. Either all of it is saved or none, and importing twice adds
    nothing."""
    if run.options.pop("capture"):
        _import_conversations(run, path, dry_run)
        return
    if path is None:
        raise BadParameter("name a file or a folder, or give --capture.", param_hint="PATH")

    from uasek_vec.transfer.importing import import_path

    pairs = [column.partition("=") for column in columns or []]
    if not all(name for _, _, name in pairs):
        raise BadParameter("write it as content=Remarks.", param_hint="--column")
    options: Reply = run.options | {
        "path": sys.stdin.buffer if path == "-" else path,
        "columns": {field.strip().lower(): name for field, _, name in pairs},
    }
    with progress_display() as progress:
        result = import_path(run.client.server or run.client.store, **options, progress=progress)
    run.emit(result.model_dump(), _show_imported)
    if (result.added or sync) and not dry_run:
        run.client.start_background_work()


def _import_conversations(run: Run, path: str | None, dry_run: bool) -> None:
    from uasek_vec.transfer.conversations import import_conversations

    others = (value for name, value in run.options.items() if name not in ("path", "dry_run"))
    if any(others) or path == "-" or run.client.place.is_personal:
        raise BadParameter(
            "it takes only a file or a folder, and --dry-run.", param_hint="--capture"
        )
    local = run.client.local
    with progress_display() as progress:
        result = import_conversations(local.store, path, dry_run=dry_run, progress=progress)
    run.emit(result.model_dump(), _show_imported)
    if result.added and not dry_run:
        local.start_background_work()
        tell("They are private. `memory list --private` shows them.")


def export_memories(
    run: Run,
    path: Annotated[
        Path | None, Argument(help=f"Default: standard output; for Markdown, ./{_MARKDOWN_FOLDER}.")
    ] = None,
    format: Annotated[
        Literal["jsonl", "markdown"],
        Option(case_sensitive=False, help="A JSON Lines file, or a folder to read."),
    ] = "jsonl",
    all_scopes: Annotated[
        bool, Option("--all-scopes", help="Every scope too. Each line then names its own.")
    ] = False,
    include_private: Annotated[
        bool, Option("--include-private", help="Also what was captured and has not been kept.")
    ] = False,
) -> None:
    """Archived ones too, with every field; `memory import` reads them back. An earlier export
    at the same path is replaced. Any other file is left alone."""
    from uasek_vec.transfer.exporting import export_path, exported, name_of, write_json_lines

    is_local = all_scopes or include_private
    store = run.client.local_store if is_local else run.client.server or run.client.store
    to_stdout = path == Path("-")
    if format == "markdown" and to_stdout:
        raise BadParameter("Markdown is written as a folder. Name one.")
    if format == "markdown" or (path and not to_stdout):
        with progress_display() as progress:
            result = export_path(
                store,
                path or _MARKDOWN_FOLDER,
                format=format,
                all_scopes=all_scopes,
                include_private=include_private,
                progress=progress,
            )
        run.emit(result.model_dump(), _show_exported)
    elif run.as_json:
        memories = [
            memory.model_dump(mode="json")
            for memory in exported(store, all_scopes, include_private)
        ]
        print_json({"memories": memories})
    else:
        with explained("write the export"):
            count = write_json_lines(
                exported(store, all_scopes, include_private), sys.stdout.buffer
            )
            sys.stdout.flush()
        if not count:
            tell(f"{name_of(store)} has no memories.")


def _show_imported(reply: Reply) -> None:
    for memory in reply["preview"]:
        say(paragraph(memory["content"][:600], indent=0, most_lines=3))
        say(f"  {details({**memory, 'kind': 'memory', 'archived_at': None})}\n")
    verb = styled("Would add" if reply["dry_run"] else "Added", fg="green")
    say(
        f"{verb} {counted(reply['added'])} "
        f"({', '.join(reply['formats'])}); {reply['already_there']:,} already there; "
        f"{reply['skipped']:,} skipped."
    )
    if changes := reply.get("synced"):
        counts = ", ".join(f"{count:,} {change}" for change, count in changes.items() if count)
        say(
            f"{'Would be synced' if reply['dry_run'] else 'Synced'}: {counts or 'no other change'}."
        )
    for skipped in reply["skipped_reasons"]:
        first = f"({'first: ' if skipped['count'] > 1 else ''}{skipped['first']})"
        say(f"  {skipped['count']:,} × {skipped['reason']} {styled(first, dim=True)}")
    if scopes := reply.get("scopes"):
        say(f"Into {counted(scopes, 'scope')}.")
    if reply["ignored_fields"]:
        say(f"Ignored fields: {styled(', '.join(reply['ignored_fields']))}.")
    if reply["dry_run"]:
        say("This was a dry run: nothing was saved.")


def _show_exported(reply: Reply) -> None:
    count = counted(reply["exported"])
    say(f"{styled('Exported', fg='green')} {count} to {styled(reply['path'])}")
