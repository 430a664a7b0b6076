"""Writing every memory out. Only an earlier export is ever replaced, and never by a part."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal

from pydantic import BaseModel

from uasek_vec import limits, times
from uasek_vec.config import absolute
from uasek_vec.errors import InvalidInputError, RefusedError
from uasek_vec.files import explained, replacing, sync_folder
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import Memory
from uasek_vec.store import MemoryStore
from uasek_vec.transfer import front_matter
from uasek_vec.transfer.carrying import Elsewhere

_INDEX = "README.md"
_FIRST_FIELDS = [
    *("id", "kind", "title", "content", "tags", "store", "source", "importance", "created_at"),
    *("updated_at", "last_accessed_at", "access_count", "archived_at", "archive_reason"),
    "replaced_by",
]
_PROGRESS_STEP = 500
_LEFT_BY_FILE_MANAGERS = {".DS_Store", "Thumbs.db"}
_MARKUP = re.compile(r"[][\\`*_<>&!~$|]")


class Scoped(Memory):
    scope: str


class ExportResult(BaseModel):
    path: str
    format: str
    exported: int


def export_path(
    memories: MemoryStore | Elsewhere,
    path: str | os.PathLike[str],
    *,
    format: Literal["jsonl", "markdown"] = "jsonl",
    all_scopes: bool = False,
    include_private: bool = False,
    progress: OnProgress = silent,
) -> ExportResult:
    """Write every memory to a JSON Lines file or a Markdown folder, as `memory export` does."""
    if format not in ("jsonl", "markdown"):
        raise InvalidInputError(f"The format cannot be {format!r}. Use jsonl or markdown.")
    if all_scopes and format != "jsonl":
        raise InvalidInputError("Only JSON Lines can hold every scope. Leave out the format.")
    with explained(f"write {path}"):
        destination = absolute(path)
        is_taken = _is_taken(destination, format)
        remaining = _reported(exported(memories, all_scopes, include_private), progress)
        first = next(remaining, None)
        if is_taken and first is None:
            raise RefusedError(
                f"{name_of(memories)} has no memories, so the export in {destination} was kept. "
                "Check --root, or remove that export first."
            )
        everything = chain([first] if first else [], remaining)
        if format == "markdown":
            count = _write_folder(everything, destination)
        else:
            with replacing(destination, private=True) as file:
                count = write_json_lines(everything, file)
    return ExportResult(path=str(destination), format=format, exported=count)


def exported(
    memories: MemoryStore | Elsewhere, all_scopes: bool, include_private: bool
) -> Iterator[Memory]:
    if not isinstance(memories, MemoryStore):
        yield from memories.export()
        return
    names = memories.scopes().scopes if all_scopes else []
    yield from memories.export(include_private=include_private)
    for name in names:
        scoped = memories.scoped(name).export(include_private=include_private)
        yield from (Scoped(**dict(each), scope=name) for each in scoped)


def name_of(memories: MemoryStore | Elsewhere) -> str:
    if memories.scope:
        return f"The scope {memories.scope!r}"
    return str(memories.root) if isinstance(memories, MemoryStore) else "The server's store"


def write_json_lines(memories: Iterable[Memory], file: BinaryIO) -> int:
    count = 0
    for memory in memories:
        file.write(memory.model_dump_json().encode() + b"\n")
        count += 1
    return count


def _reported(memories: Iterable[Memory], progress: OnProgress) -> Iterator[Memory]:
    for done, memory in enumerate(memories, start=1):
        if done % _PROGRESS_STEP == 0:
            progress("Writing", done, None)
        yield memory


def _is_taken(destination: Path, format: str) -> bool:
    """Whether an export with memories in it is there. Anything else that is there is refused."""
    if not destination.exists():
        return False
    if format == "jsonl" and destination.is_dir():
        raise RefusedError(f"{destination} is a folder. Name a file, or add --format markdown.")
    if format == "markdown" and destination.is_dir():
        if Path.cwd().is_relative_to(destination):
            raise RefusedError(f"You are inside {destination}. Name a new folder to export to.")
        if _is_untouched(destination):
            return any(path.is_dir() for path in destination.iterdir())
    elif format == "jsonl" and destination.is_file():
        if not destination.stat().st_size:
            return False
        if _holds_only_memories(destination):
            return True
    what = "folder" if format == "markdown" else "file"
    raise RefusedError(
        f"{destination} is not a {what} as `memory export --format {format}` left it, so it was "
        f"not replaced. Name a new {what}, or remove that one first."
    )


def _holds_only_memories(path: Path) -> bool:
    with path.open("rb") as file:
        lines = iter(lambda: file.readline(limits.LINE_BYTES), b"")
        try:
            return all(_is_exported(list(json.loads(line))) for line in lines)
        except (ValueError, TypeError, RecursionError):
            return False


def _is_exported(keys: list[str]) -> bool:
    """Every export has the first release's fields, in order, and may have those added since."""
    has_first = [key for key in keys if key in _FIRST_FIELDS] == _FIRST_FIELDS
    return has_first and set(keys) <= Scoped.model_fields.keys()


def _is_untouched(folder: Path) -> bool:
    if not any(folder.iterdir()):
        return True
    if not (folder / _INDEX).is_file():
        return False
    fields, index, _ = front_matter.split((folder / _INDEX).read_text("utf-8", "replace"))
    return "checksum" in fields and fields["checksum"] == _checksum(folder, index)


def _checksum(folder: Path, index: str) -> str:
    """Of the index's text and every other file, to notice edits and additions."""
    digest = hashlib.sha256(index.strip().encode())
    for path in sorted(folder.rglob("*")):
        if path != folder / _INDEX and path.name not in _LEFT_BY_FILE_MANAGERS:
            digest.update(os.fsencode(path.relative_to(folder).as_posix()))
            digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()[:16]


def _write_folder(memories: Iterable[Memory], destination: Path) -> int:
    destination.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=f".{destination.name}.", dir=destination.parent))
    earlier = draft.with_name(f"{draft.name}.old")
    try:
        count = _write_pages(memories, draft)
        if destination.exists():
            destination.rename(earlier)
        draft.rename(destination)
        sync_folder(destination.parent)
    finally:
        if earlier.exists() and not destination.exists():
            earlier.rename(destination)
        for leftover in (draft, earlier):
            shutil.rmtree(leftover, ignore_errors=True)
    return count


def _write_pages(memories: Iterable[Memory], folder: Path) -> int:
    links: dict[str, list[str]] = {}
    count = 0
    for count, memory in enumerate(memories, start=1):
        section: str = memory.store if memory.is_active else "archived"
        if section not in links:
            (folder / section).mkdir()
        # The number keeps names apart and in order, whatever the titles and the file system.
        words = re.findall(r"[^\W_]+", memory.title.lower())
        name = f"{section}/{count:06}-{'-'.join(words)[:50].rstrip('-') or 'memory'}.md"
        (folder / name).write_bytes(front_matter.page_of(memory).encode())
        title = _MARKUP.sub(r"\\\g<0>", " ".join(memory.title.split()))
        links.setdefault(section, []).append(
            f"- [{title}]({name}) · {times.day_of(memory.created_at)}"
        )
    parts = ["# Memories", "One file for each. `memory import` reads this folder back."]
    for section in sorted(links, key=lambda name: (name == "archived", name)):
        parts += [f"## {section.title()}", "\n".join(links[section])]
    index = "\n\n".join(parts)
    fields = {front_matter.MARK: "index", "checksum": _checksum(folder, index)}
    (folder / _INDEX).write_bytes(front_matter.join(fields, index).encode())
    return count
