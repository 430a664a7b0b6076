"""The UASEK v1 context file, and the companion that holds memories too many for it."""

import hashlib
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.project import documents
from uasek_vec.project.lineage import SharedMemory
from uasek_vec.project.state import Closed, State, timestamp
from uasek_vec.storage.context_file import (
    COMPANION_FILE,
    ENTRY_KIND,
    GIT_CONFLICT,
    is_memories_entry,
)
from uasek_vec.storage.decisions import Decision

FORMAT = "uasek.project-context"
FORMAT_VERSION = 1
MOST_BYTES = 2_000_000

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

_Reader = Callable[[Path, int], bytes]


class ProjectContextFile(Closed):
    """project-memory/PROJECT_CONTEXT.json. Memories are one entry of `state.audits`."""

    format: Literal["uasek.project-context"]
    format_version: Literal[1]
    exported_at: str
    state: State
    state_sha256: Sha256


class Companion(Closed):
    """A JSON Lines file in the same folder, with one memory a line."""

    file: Annotated[str, Field(pattern=r"^[\w-][\w. -]{0,200}$")]
    count: Annotated[int, Field(ge=0)]
    sha256: Sha256


class MemoriesEntry(Closed):
    """The entry of `state.audits` that carries the memories, itself or in a companion."""

    kind: Literal["uasek-vec.memories"]
    version: Literal[1]
    memories: list[SharedMemory] = Field(default=[])
    companion: Companion | None = Field(default=None, exclude_if=lambda named: named is None)
    decisions: list[Decision] = Field(default=[])


class Contents(NamedTuple):
    state: State
    memories: list[SharedMemory]
    decisions: list[Decision]


class Rendered(NamedTuple):
    text: str
    companion: str | None
    state_sha256: str


def render(
    facts: dict[str, Any], memories: list[SharedMemory], decided: list[Decision]
) -> Rendered:
    """The files for a state and memories that are already redacted."""
    entry = MemoriesEntry.model_validate({"kind": ENTRY_KIND, "version": 1, "decisions": decided})
    lines = "".join(memory.model_dump_json() + "\n" for memory in memories)
    data = lines.encode()
    if len(data) <= MOST_BYTES:
        inline = _rendered(facts, entry.model_copy(update={"memories": memories}))
        # Leave room for a checkout that adds a CR to each line.
        if (
            len(inline.text.encode()) + inline.text.count("\n") + len("\ufeff".encode())
            < MOST_BYTES
        ):
            return inline
    if memories:
        sha256 = hashlib.sha256(data).hexdigest()
        entry.companion = Companion(file=COMPANION_FILE.name, count=len(memories), sha256=sha256)
    rendered = _rendered(facts, entry)._replace(companion=lines or None)
    if len(rendered.text.encode()) > MOST_BYTES:
        raise RefusedError(
            f"Even without its memories the file would be over {MOST_BYTES:,} bytes, the format's "
            "limit. Shorten the history or the audits in state.json."
        )
    if len(data) > limits.DOCUMENT_BYTES:
        raise RefusedError(
            f"The memories come to over {limits.DOCUMENT_BYTES:,} bytes, the limit of a context "
            "file's companion. Move them with `memory export`, which has no limit."
        )
    return rendered


def read_context(path: Path) -> Contents:
    return _read(path, _from_disk, str(path))


def read_sides(path: Path) -> list[Contents]:
    """The file; or, while git has it in conflict, our version and theirs."""
    if not GIT_CONFLICT.search(_from_disk(path, limits.DOCUMENT_BYTES).decode(errors="replace")):
        return [read_context(path)]
    return [
        _read(path, _from_git(stage), f"{whose} side of {path}")
        for stage, whose in ((2, "Our"), (3, "Their"))
    ]


def _rendered(facts: dict[str, Any], entry: MemoriesEntry) -> Rendered:
    if entry.memories or entry.companion:
        facts = facts | {"audits": [*facts["audits"], entry.model_dump(mode="json")]}
    sha256 = documents.digest(facts)
    envelope = {"format": FORMAT, "format_version": FORMAT_VERSION, "exported_at": timestamp()}
    text = documents.formatted(envelope | {"state": facts, "state_sha256": sha256})
    return Rendered(text, None, sha256)


def _read(path: Path, read: _Reader, name: str) -> Contents:
    value = documents.parse(documents.decode(read(path, MOST_BYTES), name, MOST_BYTES), name)
    if not isinstance(value, dict) or value.get("format") != FORMAT:
        raise InvalidInputError(
            f'{name} is not a context file: $.format should be "{FORMAT}". '
            "For a file of memories, use `memory import`."
        )
    documents.require_version(value, "format_version", name, "$")
    documents.require_version(value.get("state"), "schema_version", name, "$.state")
    file = documents.checked(ProjectContextFile, value, name)
    if documents.digest(value["state"]) != file.state_sha256:
        raise InvalidInputError(
            f"{name} has a wrong digest: $.state_sha256 does not match the state, so the file was "
            "edited or damaged after its export. Export it again."
        )
    places = [index for index, audit in enumerate(file.state.audits) if is_memories_entry(audit)]
    if not places:
        return Contents(file.state, [], [])
    at = f"$.state.audits[{places[-1]}]"
    if len(places) > 1:
        raise InvalidInputError(f"{name} is not valid at {at}: a duplicate entry of memories.")
    audit = file.state.audits.pop(places[0])
    documents.require_version(audit, "version", name, at)
    entry = documents.checked(MemoriesEntry, audit, name, at)
    memories = entry.memories
    if entry.companion:
        memories += _companion_memories(path.parent, entry.companion, read)
    if twice := documents.repeated(memory.id for memory in memories):
        raise InvalidInputError(f"{name} is not valid at {at}: duplicate memory id {twice!r}.")
    if other := next((memory for memory in memories if memory.kind != "memory"), None):
        raise InvalidInputError(f"{name} is not valid at {at}: {other.id!r} is not a `memory`.")
    return Contents(file.state, memories, entry.decisions)


def _companion_memories(folder: Path, companion: Companion, read: _Reader) -> list[SharedMemory]:
    path = documents.inside(folder, companion.file)
    name = f"The companion file {path}"
    try:
        data = read(path, limits.DOCUMENT_BYTES)
    except NotFoundError:
        raise NotFoundError(
            f"{name} is missing. It holds the memories: copy it beside the context file."
        ) from None
    # Git and editors change line ends and add a BOM, which alters no memory.
    lines = [line for line in documents.decode(data, name).replace("\r", "\n").split("\n") if line]
    as_written = "".join(line + "\n" for line in lines).encode()
    digests = (hashlib.sha256(each).hexdigest() for each in (data, as_written))
    if companion.sha256 not in digests or companion.count != len(lines):
        raise InvalidInputError(
            f"{name} differs from the one that was exported: its SHA-256 or its count does not "
            "match. Copy both files again, from one export."
        )
    places = (f"{name}, line {number}," for number in range(1, len(lines) + 1))
    return [
        documents.checked(SharedMemory, documents.parse(line, place), place)
        for line, place in zip(lines, places, strict=True)
    ]


def _from_disk(path: Path, most: int) -> bytes:
    if not path.exists():
        raise NotFoundError(
            f"There is no file {path}. Name one with --file; `uasek-vec context export` makes it."
        )
    return documents.read_bytes(path, most)


def _from_git(stage: int) -> _Reader:
    def read(path: Path, most: int) -> bytes:
        # A companion that git merged by itself has no stages, but each commit has its own.
        commits = ["HEAD"] if stage == 2 else ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD"]
        for source in (f":{stage}", *commits):
            command = ["git", "cat-file", "blob", f"{source}:./{path.name}"]
            try:
                done = subprocess.run(command, cwd=path.parent, capture_output=True, check=True)
            except (OSError, subprocess.CalledProcessError):
                continue
            return done.stdout[: most + 1]
        raise InvalidInputError(
            f"{path} has git conflict markers, but git cannot give its two sides. Save each "
            "side's version to a file, and merge each with --merge-memories --file."
        )

    return read
