"""Many memories at once: all or none, in bounded memory, and without keeping writers waiting.

Records are checked and embedded into a temporary database, and copied over in one transaction.
"""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from uasek_vec import times
from uasek_vec.engine.workspace import Workspace
from uasek_vec.engine.writing import make_passages
from uasek_vec.errors import InvalidInputError, RefusedError, StorageError
from uasek_vec.inference.runtime import Embedder
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import Memory, content_hash, new_memory
from uasek_vec.results import BulkResult
from uasek_vec.storage.passages import Passage
from uasek_vec.text.redaction import looks_secret

_BATCH_RECORDS = 512
_BATCH_BYTES = 1_000_000
_SECRETS_NAMED = 10


class Located(dict[str, Any]):
    """A memory's fields, with where they were read, for error messages."""

    def __init__(self, where: str, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self.where = where


class Batch:
    """Call `add`, then `embed`, then `write` inside a transaction."""

    def __init__(self, workspace: Workspace, spool: sqlite3.Connection, replacing: bool) -> None:
        self._workspace, self._spool, self._replacing = workspace, spool, replacing
        self._embedder: Embedder | None = None
        self._secrets: list[str] = []
        self.result = BulkResult()
        spool.executescript(
            """CREATE TABLE records (id UNIQUE, hash, event_time, has_id, place, memory);
               CREATE INDEX records_by_hash ON records (hash, event_time);
               CREATE TABLE embedded (record INTEGER PRIMARY KEY, passages);"""
        )

    def add(self, records: Iterable[Mapping[str, Any]], progress: OnProgress = silent) -> None:
        """Check every record, and keep those that are new."""
        for number, record in enumerate(records, start=1):
            place = record.where if isinstance(record, Located) else f"Record {number}"
            if not isinstance(record, Mapping):
                raise InvalidInputError(f"{place}: expected a dict of a memory's fields.")
            try:
                self._add(record, place)
            except InvalidInputError as error:
                raise InvalidInputError(f"{place}: {error} Nothing was saved.") from None
            if number % _BATCH_RECORDS == 0:
                progress("Reading", number, None)
        if self._secrets:
            self.result.warnings = [
                f"Text that looks like a secret is in: {', '.join(self._secrets)}. "
                "`memory purge` erases a memory for good."
            ]

    def embed(self, embedder: Embedder, progress: OnProgress = silent) -> None:
        self._embedder, done = embedder, 0
        for rows, memories in self._batches():
            progress("Embedding", done, self.result.added)
            passages = map(pickle.dumps, make_passages(memories, embedder))
            self._spool.executemany(
                "INSERT INTO embedded VALUES (?, ?)", zip(rows, passages, strict=True)
            )
            done += len(rows)
        progress("Embedding", done, self.result.added)

    def write(self, progress: OnProgress = silent) -> None:
        """Each record is checked again, since others may have written in the meantime."""
        workspace = self._workspace
        if self._embedder is not None:
            workspace.claim_for(self._embedder)
        sql = """SELECT has_id, event_time, place, memory, passages
                 FROM records JOIN embedded ON record = records.rowid ORDER BY record"""
        before = workspace.db.value("SELECT max(seq) FROM memories") or 0
        for done, (has_id, event_time, place, record, passages) in enumerate(
            self._spool.execute(sql)
        ):
            memory = Memory.model_validate_json(record)
            if self._in_store(memory, has_id, event_time, place, up_to=before):
                self.result.added -= 1
                self.result.already_there += 1
            else:
                made: list[Passage] = pickle.loads(passages)
                workspace.passages.add(workspace.memories.insert(memory), made)
            if done % _BATCH_RECORDS == 0:
                progress("Storing", done, self.result.added)

    def _add(self, record: Mapping[str, Any], place: str) -> None:
        memory, has_id = new_memory(record), record.get("id") is not None
        digest = content_hash(memory.content)
        # The same event at another time is another memory.
        is_event = memory.store == "episodic" and record.get("created_at") is not None
        event_time = times.to_microseconds(memory.created_at) if is_event else None
        if has_id:
            sql = "SELECT hash, place FROM records WHERE id = ?"
            earlier = self._spool.execute(sql, [memory.id]).fetchone()
            if earlier and earlier[0] != digest:
                raise InvalidInputError(
                    f"the id {memory.id!r} has other text at {earlier[1]}. Give each its own id."
                )
        else:
            sql = "SELECT 1 FROM records WHERE hash = ? AND (?2 IS NULL OR event_time = ?2)"
            earlier = self._spool.execute(sql, [digest, event_time]).fetchone()
        if earlier or (not self._replacing and self._in_store(memory, has_id, event_time, place)):
            self.result.already_there += 1
            return
        row = [memory.id, digest, event_time, has_id, place, memory.model_dump_json()]
        self._spool.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", row)
        self.result.added += 1
        if len(self._secrets) < _SECRETS_NAMED and looks_secret(memory.content):
            self._secrets.append(memory.id if has_id else place)

    def _in_store(
        self, memory: Memory, has_id: bool, event_time: int | None, place: str, up_to: int = 2**62
    ) -> bool:
        """Archived memories count, so that importing again does not bring them back."""
        database, digest = self._workspace.db, content_hash(memory.content)
        if not has_id:
            sql = """SELECT 1 FROM memories WHERE content_hash = ?1 AND kind = 'memory'
                     AND (?2 IS NULL OR created_at = ?2) AND seq <= ?3"""
            return bool(database.value(sql, [digest, event_time, up_to]))
        stored = database.value("SELECT content_hash FROM memories WHERE id = ?", [memory.id])
        if stored not in (None, digest):
            raise RefusedError(
                f"{place}: the id {memory.id!r} is already here with other text, so nothing was "
                "saved. To keep both, import with --id-prefix."
            )
        return stored is not None

    def _batches(self) -> Iterator[tuple[list[int], list[Memory]]]:
        rows, memories, size = [], [], 0
        for row, record in self._spool.execute("SELECT rowid, memory FROM records ORDER BY rowid"):
            rows.append(row)
            memories.append(Memory.model_validate_json(record))
            size += len(record)
            if len(rows) == _BATCH_RECORDS or size > _BATCH_BYTES:
                yield rows, memories
                rows, memories, size = [], [], 0
        if rows:
            yield rows, memories


@contextmanager
def new_batch(workspace: Workspace, *, replacing: bool = False) -> Iterator[Batch]:
    """With `replacing`, the caller deletes the store's memories before it calls `write`."""
    # SQLite unlinks an unnamed database as it opens it, so not even a kill leaves it behind.
    with closing(sqlite3.connect("")) as spool:
        yield Batch(workspace, spool, replacing)


def save_all(
    workspace: Workspace,
    records: Iterable[Mapping[str, Any]],
    *,
    dry_run: bool = False,
    progress: OnProgress = silent,
) -> BulkResult:
    with new_batch(workspace) as batch:
        batch.add(records, progress)
        if dry_run or not batch.result.added:
            return batch.result
        batch.embed(workspace.embedder(), progress)
        with workspace.db.write():
            batch.write(progress)
    batch.result.warnings += update_index(workspace, progress)
    return batch.result


def update_index(workspace: Workspace, progress: OnProgress = silent) -> list[str]:
    """After a commit, which a failing index must not seem to undo. Returns any warnings."""
    try:
        workspace.index.catch_up(progress)
    except StorageError as error:
        workspace.notify(str(error))
    return workspace.take_notices()
