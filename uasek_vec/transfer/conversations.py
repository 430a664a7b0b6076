"""Past conversations of coding agents, captured by the same rules as the hooks use."""

import os
from collections.abc import Iterator
from pathlib import Path

from uasek_vec import limits, times
from uasek_vec.capture import journal
from uasek_vec.capture.intake import take_in
from uasek_vec.capture.past import checkouts_of, transcripts_of
from uasek_vec.capture.transcripts import Transcript
from uasek_vec.capture.turns import Exchange, Turn
from uasek_vec.capture.words import gist, hidden_in, own_words
from uasek_vec.config import absolute
from uasek_vec.errors import InvalidInputError, NotFoundError
from uasek_vec.files import explained, files_under
from uasek_vec.pacing import paced
from uasek_vec.progress import OnProgress, silent
from uasek_vec.store import MemoryStore
from uasek_vec.text.decoding import printable
from uasek_vec.transfer.fields import Names
from uasek_vec.transfer.json_items import items
from uasek_vec.transfer.reading import ImportResult, Reading, Report
from uasek_vec.transfer.source import Source

_PREVIEWED = 20
_NO_TRANSCRIPT = "file that is no coding agent's transcript"


def import_conversations(
    memories: MemoryStore,
    path: str | os.PathLike[str] | None = None,
    *,
    dry_run: bool = False,
    progress: OnProgress = silent,
) -> ImportResult:
    """Capture a transcript, a folder of them, or all that the four hosts have of this project.

    If it is interrupted, what was captured stays, and running it again adds only the rest.
    """
    report, turns = Report(), list[Turn]()
    files = transcripts_of(memories.root) if path is None else _files_at(absolute(path))
    checkouts = checkouts_of(memories.root)
    for done, (file, folder) in enumerate(files.items()):
        progress("Reading", done, len(files))
        turns += _turns_in(file, folder or str(memories.root), checkouts, report)
    if not report.formats:
        raise NotFoundError(
            f"No conversation of Claude Code, Codex, Gemini CLI or Cursor was found "
            f"{f'in {path}' if path else f'for {memories.root}'}. Name a transcript, or a folder "
            "of them; for other files, leave out --capture."
        )

    def in_order() -> Iterator[Turn]:
        for done, turn in enumerate(sorted(turns, key=lambda each: each.started)):
            progress("Capturing", done, len(turns))
            yield turn

    with paced(), memories._caller.call("main") as call:
        taken = take_in(call, in_order(), "import", dry_run=dry_run)
        archived = 0
        while not dry_run and (more := journal.archive_the_old(call)):
            archived += more
    if archived:
        report.warn(f"Journal entries past their age or count were archived: {archived:,}.")
    added = [*taken.statements, *taken.entries]
    return report.result(
        added=len(added),
        already_there=taken.already_there + taken.strengthened,
        dry_run=dry_run,
        preview=[each.model_dump(mode="json") for each in added[: _PREVIEWED * dry_run]],
    )


def _files_at(path: Path) -> dict[Path, str]:
    if not path.exists():
        raise NotFoundError(f"There is no file or folder {str(path)!r}. Check the path.")
    with explained(f"read {path}"):
        inside = (
            each for each in files_under(path, "subagents") if each.suffix.startswith(".json")
        )
        return dict.fromkeys(sorted(inside) if path.is_dir() else [path], "")


def _turns_in(file: Path, folder: str, checkouts: list[Path], report: Report) -> list[Turn]:
    reading = Reading(Source(file, str(file), file.name), Names({}), report)
    transcript = Transcript(printable(file.stem))
    try:
        transcript.read(line for _, line in items(reading, lenient=True))
    except InvalidInputError as error:  # One damaged file must not keep out a year of others.
        report.warn(str(error))
    if not transcript.host:
        report.skip(_NO_TRANSCRIPT, reading.source.name)
        return []
    report.found(transcript.host)
    written_at = file.stat().st_mtime
    for each in transcript.exchanges:
        each.folder = each.folder or folder
        is_dated = 0 < each.started <= each.ended < times.now().timestamp() + times.DAY
        each.started, each.ended = (each.started, each.ended) if is_dated else (written_at,) * 2
    hidden = {trace for each in transcript.exchanges for trace in hidden_in(each.prompt)}
    return [_turn_of(each, checkouts, hidden) for each in transcript.exchanges]


def _turn_of(exchange: Exchange, checkouts: list[Path], hidden: set[int]) -> Turn:
    """One from another machine has that machine's paths."""
    folder = Path(os.path.realpath(printable(exchange.folder).replace("\0", "")))
    files = exchange.changed_files(next(filter(folder.is_relative_to, checkouts), folder))
    return Turn(
        host=exchange.host,
        conversation=printable(exchange.conversation)[: limits.LABEL_CHARACTERS],
        started=exchange.started,
        words=own_words(exchange.prompt),
        ended=exchange.ended,
        gist=gist(exchange.reply, hidden) if files else "",
        files=tuple(files),
    )
