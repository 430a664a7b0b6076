"""Markdown: notes, agents' instruction and memory files, daily logs, and our own export."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from uasek_vec import limits
from uasek_vec.memories.bulk import Located
from uasek_vec.records import derive_title, split_tags
from uasek_vec.storage.origins import Sighting
from uasek_vec.transfer import front_matter
from uasek_vec.transfer.fields import TIMES
from uasek_vec.transfer.outline import Piece, pieces
from uasek_vec.transfer.reading import Reading

_DAY = r"\d{4}-\d\d-\d\d"
_SESSION = re.compile(rf"Session: ({_DAY} \d\d:\d\d(?::\d\d)?) UTC")
_SAYS_NOTHING = re.compile(rf"(?i)|{_DAY}|{_SESSION.pattern}|[\w.]+\.md|memory")
_SESSION_DETAIL = re.compile(r"\*\*(?:Session Key|Session ID|Source):?\*\*")
_LINK_TO_TOPIC = re.compile(r"\[[^]\n]*\]\([^):\n]*\.md\)[^\n]*")
_INCLUDES = re.compile(r"(?:@(?=\S*[./])\S*+\s*+)++")
_OUR_INDEX = re.compile(rf"\s*---\s*{front_matter.MARK}: \"?index")
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)


def read_markdown(reading: Reading) -> Iterator[Located]:
    source = reading.source
    if _OUR_INDEX.match(source.head):  # It only links to the pages, and can be over the limit.
        return
    fields, text = front_matter.split(source.text(limits.LINE_BYTES, "Split it into several."))
    if fields.pop(front_matter.MARK, None) == "memory":
        yield reading.fields_of({**fields, "content": front_matter.content_of(text)}, source.name)
    else:
        yield from _notes(reading, fields, text)


def _notes(reading: Reading, fields: dict[str, Any], text: str) -> Iterator[Located]:
    source = reading.source
    text = unicodedata.normalize("NFC", "\n".join(line.rstrip() for line in text.split("\n")))
    is_topic = "name" in fields and bool(fields.keys() & {"description", "type", "metadata"})
    shared = _shared_fields(reading, _of_topic(fields) if is_topic else fields)
    title = shared.pop("title", None)
    title = title.strip()[: limits.TITLE_CHARACTERS] if isinstance(title, str) else ""
    if is_topic and not _HEADING.search(text):
        # A rule is of little use without the reasons that follow it.
        if content := text.strip() or title:
            yield _line(source.name, {**shared, "title": title, "content": content}, content)
        return
    for piece in pieces(text):
        where = source.place(piece.line)
        if reason := _reason_to_skip(piece, source.label):
            reading.report.skip(reason, where)
            continue
        dated = _when_it_happened(piece, source.label)
        day = str(dated["created_at"].date()) if dated else ""
        yield _line(where, {**dated, **shared, **_in_context(piece, title)}, piece.text, day)


def _line(where: str, fields: dict[str, Any], own_text: str, day: str = "") -> Located:
    """The days of a log were not written together, as the lines of a document are."""
    line = Located(where, fields)
    line.sighting = Sighting("", len(fields["content"]) - len(own_text), day)
    return line


def _of_topic(fields: dict[str, Any]) -> dict[str, Any]:
    """Claude Code's topic files have their details flat, or nested under `metadata`."""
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
    return {
        "title": derive_title(f"{context[-1]}: {piece.text}"),
        "content": f"{' > '.join(context)}:{gap}{piece.text}",
    }
