"""The UASEK v1 context file, and the companions that hold what is too much for it."""

import hashlib
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, Field

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.project import documents
from uasek_vec.project.additions import Addition
from uasek_vec.project.lineage import SharedMemory
from uasek_vec.project.state import Closed, State, timestamp
from uasek_vec.storage.context_file import (
    ADDITIONS_FILE,
    ADDITIONS_KIND,
    COMPANION_FILE,
    ENTRY_KIND,
    GIT_CONFLICT,
    is_additions_entry,
    is_memories_entry,
)
from uasek_vec.storage.decisions import Decision

FORMAT = "uasek.project-context"
FORMAT_VERSION = 1
MOST_BYTES = 2_000_000

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

_Reader = Callable[[Path, int], bytes]
_Line = TypeVar("_Line", bound=BaseModel)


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


class AdditionsEntry(BaseModel):
    """The entry that carries the memories' later fields, itself or in a companion of its own."""

    kind: Literal["uasek-vec.additions"]
    memories: list[Addition] = Field(default=[])
    companion: Companion | None = Field(default=None, exclude_if=lambda named: named is None)


class Contents(NamedTuple):
    state: State
    memories: list[SharedMemory]
    decisions: list[Decision]
    additions: dict[str, Addition]
    warnings: list[str]


class Rendered(NamedTuple):
    text: str
    companions: dict[Path, str]
    state_sha256: str


def render(
    facts: dict[str, Any],
    memories: list[SharedMemory],
    decided: list[Decision],
    additions: list[Addition],
) -> Rendered:
    """The files for what is already redacted. The memories move out first, then the additions."""
    entry = MemoriesEntry.model_validate({"kind": ENTRY_KIND, "version": 1, "decisions": decided})
    added = AdditionsEntry.model_validate({"kind": ADDITIONS_KIND, "memories": additions})
    companions: dict[Path, str] = {}
    if len((lines := _as_lines(memories)).encode()) <= MOST_BYTES:
        inline = _rendered(facts, added, entry.model_copy(update={"memories": memories}))
        if _fits_any_checkout(inline.text):
            return inline
    if memories:
        companions[COMPANION_FILE], entry.companion = lines, _companion(COMPANION_FILE, lines)
    if additions and not _fits_any_checkout(_rendered(facts, added, entry).text):
        companions[ADDITIONS_FILE] = lines = _as_lines(additions)
        added.memories, added.companion = [], _companion(ADDITIONS_FILE, lines)
    rendered = _rendered(facts, added, entry)._replace(companions=companions)
    if len(rendered.text.encode()) > MOST_BYTES:
        raise RefusedError(
            f"Even without its memories the file would be over {MOST_BYTES:,} bytes, the format's "
            "limit. Shorten the history or the audits in state.json."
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


def _as_lines(items: Sequence[BaseModel]) -> str:
    return "".join(each.model_dump_json() + "\n" for each in items)


def _fits_any_checkout(text: str) -> bool:
    """Even one that adds a BOM, and a CR to each line."""
    return len(f"\ufeff{text}".encode()) + text.count("\n") < MOST_BYTES


def _companion(file: Path, lines: str) -> Companion:
    if len(data := lines.encode()) > limits.DOCUMENT_BYTES:
        raise RefusedError(
            f"The memories come to over {limits.DOCUMENT_BYTES:,} bytes, the limit of a context "
            "file's companion. Move them with `memory export`, which has no limit."
        )
    sha256 = hashlib.sha256(data).hexdigest()
    return Companion(file=file.name, count=lines.count("\n"), sha256=sha256)


def _rendered(facts: dict[str, Any], *entries: AdditionsEntry | MemoriesEntry) -> Rendered:
    filled = (each.model_dump(mode="json") for each in entries if each.memories or each.companion)
    facts = facts | {"audits": [*facts["audits"], *filled]}
    sha256 = documents.digest(facts)
    envelope = {"format": FORMAT, "format_version": FORMAT_VERSION, "exported_at": timestamp()}
    text = documents.formatted(envelope | {"state": facts, "state_sha256": sha256})
    return Rendered(text, {}, sha256)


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
        return Contents(file.state, [], [], {}, [])
    at = f"$.state.audits[{places[-1]}]"
    if len(places) > 1:
        raise InvalidInputError(f"{name} is not valid at {at}: a duplicate entry of memories.")
    additions, warnings = _additions(file.state, path.parent, read, name)
    audit = file.state.audits.pop(places[0])
    documents.require_version(audit, "version", name, at)
    entry = documents.checked(MemoriesEntry, audit, name, at)
    memories = entry.memories
    if entry.companion:
        memories += _companion_lines(SharedMemory, path.parent, entry.companion, read)
    if twice := documents.repeated(memory.id for memory in memories):
        raise InvalidInputError(f"{name} is not valid at {at}: duplicate memory id {twice!r}.")
    if other := next((memory for memory in memories if memory.kind != "memory"), None):
        raise InvalidInputError(f"{name} is not valid at {at}: {other.id!r} is not a `memory`.")
    return Contents(file.state, memories, entry.decisions, additions, warnings)


def _additions(
    state: State, folder: Path, read: _Reader, name: str
) -> tuple[dict[str, Addition], list[str]]:
    found, warnings = list[Addition](), []
    for index, audit in enumerate(state.audits):
        if is_additions_entry(audit):
            entry = documents.checked(AdditionsEntry, audit, name, f"$.state.audits[{index}]")
            found += entry.memories
            try:
                if entry.companion:
                    found += _companion_lines(Addition, folder, entry.companion, read)
            except (NotFoundError, InvalidInputError):
                # The first release may pass the entry on, and knows nothing of its companion.
                warnings.append(
                    f"{ADDITIONS_FILE.name} is missing or from another export, so no `when` was "
                    "imported, and no metadata. Copy it beside the context file, and merge again."
                )
    return {each.id: each for each in found}, warnings


def _companion_lines(
    kind: type[_Line], folder: Path, companion: Companion, read: _Reader
) -> list[_Line]:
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
        documents.checked(kind, documents.parse(line, place), place)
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
