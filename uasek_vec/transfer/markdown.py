"""Markdown: notes, agents' instruction and memory files, daily logs, and our own export."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError
from uasek_vec.memories.bulk import Located
from uasek_vec.records import derive_title, split_tags, without_hashes
from uasek_vec.storage.origins import Sighting
from uasek_vec.transfer import front_matter
from uasek_vec.transfer.fields import TIMES
from uasek_vec.transfer.front_matter import Note
from uasek_vec.transfer.outline import Outline, Piece
from uasek_vec.transfer.reading import Reading
from uasek_vec.transfer.recutting import Recut

_DAY = r"\d{4}-\d\d-\d\d"
_SESSION = re.compile(rf"Session: ({_DAY} \d\d:\d\d(?::\d\d)?) UTC")
_SAYS_NOTHING = re.compile(rf"(?i)|{_DAY}|{_SESSION.pattern}|[\w.]+\.md|memory")
_SESSION_DETAIL = re.compile(r"\*\*(?:Session Key|Session ID|Source):?\*\*")
_LINK_TO_TOPIC = re.compile(r"\[[^]\n]*\]\([^):\n]*\.md\)[^\n]*")
_INCLUDES = re.compile(r"(?:@(?=\S*[./])\S*+\s*+)++")
_OUR_INDEX = re.compile(rf"\s*---\s*{front_matter.MARK}: \"?index")
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\{\{.*\}\}|<%.*%>")
_NO_PROSE = ("```", "~~~", "|", "<")


class _Cut(NamedTuple):
    record: Located
    lines: range
    lead_ins: Iterable[int] = ()


def read_markdown(reading: Reading) -> Iterator[Located]:
    source = reading.source
    if _OUR_INDEX.match(source.head):  # It only links to the pages, and can be over the limit.
        return

    def unread(line: int) -> None:
        reading.report.warn(
            f"{source.place(line + 1)} is in the front matter but is no field, so it was left "
            "out. Write it as `name: value`, or move it below."
        )

    text = source.text(limits.LINE_BYTES, "Split it into several.")
    if page := front_matter.read_page(text, unread):
        yield reading.fields_of(page, source.name)
        return
    outline = lru_cache(maxsize=1)(Outline)
    earlier = _first_cuts(reading.unreported(), text, outline)
    for note in front_matter.notes_in(_tidy(text), unread):
        note = note._replace(fields=_filled_in(reading, note))
        for record, lines, lead_ins in _cuts(reading, note, outline(note.text).pieces()):
            forms = {id(x): x for at in (*lead_ins, *lines) if (x := earlier.get(at)) is not None}
            is_same = record["content"] in (each["content"] for each in forms.values())
            yield record if is_same or not forms else Recut(record, [*forms.values()])


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", "\n".join(line.rstrip() for line in text.split("\n")))


def _first_cuts(
    reading: Reading, text: str, outline: Callable[[str], Outline]
) -> dict[int, Located]:
    """By line, what release 0.1 made of it."""
    fields, text, _ = front_matter.split(text)
    note = Note(fields, _tidy(text))
    with suppress(InvalidInputError):  # Then it refused the file.
        cuts = _cuts(reading, note, outline(note.text).first_pieces())
        return {at: cut.record for cut in cuts for at in cut.lines}
    return {}


def _cuts(reading: Reading, note: Note, pieces: Iterable[Piece]) -> Iterator[_Cut]:
    source, (fields, text, start) = reading.source, note
    is_topic = "name" in fields and bool(fields.keys() & {"description", "type", "metadata"})
    shared = _shared_fields(reading, _of_topic(fields) if is_topic else fields)
    title = shared.pop("title", None)
    title = title.strip()[: limits.TITLE_CHARACTERS] if isinstance(title, str) else ""
    if is_topic and not _HEADING.search(text):
        # A rule is of little use without the reasons that follow it.
        if content := text.strip() or title:
            whole = _line(source.name, {**shared, "title": title, "content": content}, content)
            yield _Cut(whole, range(start, start + text.count("\n") + 1))
        return
    for piece in pieces:
        lines = range(start + piece.lines.start, start + piece.lines.stop)
        where = source.place(lines.start + 1)
        if reason := _reason_to_skip(piece, source.label):
            reading.report.skip(reason, where)
            continue
        dated = _when_it_happened(piece, source.label)
        day = str(dated["created_at"].date()) if dated else ""
        record = _line(where, {**dated, **shared, **_in_context(piece, title)}, piece.text, day)
        yield _Cut(record, lines, [start + at for at in piece.lead_ins])


def _filled_in(reading: Reading, note: Note) -> dict[str, Any]:
    """Its fields, without a template's blanks, and with whatever among its tags can be one."""
    fields = dict(note.fields)
    for key, value in note.fields.items():
        field = reading.names.known([key])
        if field == {"title"} and _PLACEHOLDER.fullmatch(str(value)[: limits.TITLE_CHARACTERS]):
            reading.report.ignore([key])
            del fields[key]
        elif field == {"tags"}:
            given = listed if isinstance(listed := split_tags(value), list) else [value]
            texts = [each for each in given if _is_tag(each)]
            fields[key] = [tag for each in texts for tag in without_hashes(each)]
            if len(texts) < len(given):
                reading.report.warn(
                    f"{reading.source.place(_line_of(key, reading, note))}: a part of `{key}` is "
                    "no tag, and was left out. Write them as `tags: [one, two]`."
                )
    return fields


def _is_tag(value: object) -> bool:
    is_label = isinstance(value, str) and len(value) <= limits.LABEL_CHARACTERS
    return is_label and not _PLACEHOLDER.search(str(value))


def _line_of(key: str, reading: Reading, note: Note) -> int:
    lines = islice(enumerate(reading.source.lines(), start=1), note.start, None)
    return next((at for at, line in lines if line.lstrip(" \t\"'").startswith(key)), note.start + 1)


def _line(where: str, fields: dict[str, Any], own_text: str, day: str = "") -> Located:
    """The days of a log were not written together, as the lines of a document are."""
    line = Located(where, fields)
    line.sighting = Sighting("", len(fields["content"]) - len(own_text), day)
    return line


def _of_topic(fields: dict[str, Any]) -> dict[str, Any]:
    """Claude Code's topic files have their details flat, or nested under `metadata`."""
    fields = dict(fields)
    nested = fields.pop("metadata", None)
    fields = {**nested, **fields} if isinstance(nested, dict) else fields
    name, description = fields.pop("name"), fields.pop("description", None)
    tags = split_tags(fields.pop("tags", None))
    tags = [*(tags if isinstance(tags, list) else []), fields.pop("type", None), name]
    fields.pop("node_type", None)
    tags = [tag for tag in tags if isinstance(tag, str)]
    return {"title": description or name, **fields, "tags": tags}


def _shared_fields(reading: Reading, fields: dict[str, Any]) -> dict[str, Any]:
    """What the front matter says of every memory in the file."""
    given = reading.fields_of(fields, reading.source.name)
    shared: dict[str, Any] = {"source": reading.source.label}
    for field, value in given.items():
        # A template has `date: {{date}}`; and one id cannot serve many memories.
        is_time = field in TIMES and isinstance(value, str) and re.match(r"[^{<]*\d", value)
        if is_time or field in ("title", "tags", "store", "source", "importance", "when"):
            shared |= {field: value} if value else {}
        else:
            reading.report.ignore([field])
    return shared


def _reason_to_skip(piece: Piece, label: str) -> str | None:
    if not piece.text:
        return "heading or bullet with nothing under it"
    if _INCLUDES.fullmatch(piece.text):
        return "@include of another file, which is not followed"
    if label.lower().endswith("memory.md") and _LINK_TO_TOPIC.fullmatch(piece.text):
        return "link to a topic file, which is read when its folder is imported"
    if _SESSION_DETAIL.match(piece.text) and any(map(_SESSION.fullmatch, piece.context)):
        return "detail of a session"
    return None


def _when_it_happened(piece: Piece, label: str) -> dict[str, Any]:
    """A day in a heading, or else in the file's name, makes a note an event of that day."""
    for name in [*reversed(piece.context), PurePosixPath(label).name]:
        session, day = _SESSION.fullmatch(name), re.match(_DAY, name)
        if written := f"{session[1]}Z" if session else day and day[0]:
            with suppress(ValueError):
                return {"store": "episodic", "created_at": datetime.fromisoformat(written)}
    return {}


def _in_context(piece: Piece, title: str) -> dict[str, str]:
    """The headings go into the content: `Port 80` under two of them is two facts."""
    names = (name.strip("*_ \t").rstrip(":：*_") for name in [title, *piece.context])
    context = [name for name in dict.fromkeys(names) if not _SAYS_NOTHING.fullmatch(name)]
    if not context:
        return {"content": piece.text}
    gap = " " if piece.text[0].isalpha() or "\n" not in piece.text else "\n"
    is_prose = gap == " " or not piece.text.startswith(_NO_PROSE)
    return {
        "title": derive_title(f"{context[-1]}: {piece.text}" if is_prose else context[-1]),
        "content": f"{' > '.join(context)}:{gap}{piece.text}",
    }
