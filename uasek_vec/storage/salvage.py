"""The records that are still sound among the rows of a damaged database, of any format."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress

from uasek_vec.records import Memory, content_hash
from uasek_vec.storage import connections, meta
from uasek_vec.storage.database import Database
from uasek_vec.storage.decisions import Decision
from uasek_vec.storage.memories import from_columns
from uasek_vec.storage.migrations import MIGRATIONS
from uasek_vec.storage.origins import Origin
from uasek_vec.storage.pages import PageRow, Pages
from uasek_vec.storage.tables import Tables
from uasek_vec.storage.verdicts import Verdict

RECORDS = {
    "memories": "Memories",
    "versions": "Earlier versions",
    "candidates": "Candidates",
    "decisions": "Conflict decisions",
}
"""The tables that nothing else can rebuild, and what a user calls their rows."""


class Salvage:
    """Held in a temporary database, so that a store of any size fits."""

    def __init__(self) -> None:
        self._spool = sqlite3.connect("")
        self._spool.execute(
            "CREATE TABLE found (name, key, owner, position, record, PRIMARY KEY (name, key))"
        )
        self._layouts = list(_layouts_of_memories())

    def close(self) -> None:
        self._spool.close()

    def add(self, pages: Pages, only: Collection[str] | None = None) -> None:
        """With `only`, the pages are a backup's: it fills gaps in those tables, but never with a
        memory that has been purged since."""
        for row in pages.rows():
            with suppress(ValueError, TypeError, OverflowError):
                if found := self._recognise(row):
                    table, key, owner, record = found
                    if only is None or self._fills_gap(table, key, owner, only):
                        values = [table, key, owner, row.rowid, record]
                        self._spool.execute("REPLACE INTO found VALUES (?, ?, ?, ?, ?)", values)

    def note_purged(self, ids: Collection[str]) -> None:
        sql = "INSERT OR IGNORE INTO found VALUES ('meta', ?, NULL, NULL, '')"
        self._spool.executemany(sql, ([meta.PURGED + each] for each in ids))

    def counts(self) -> dict[str, int]:
        sql = "SELECT count(*) FROM found WHERE name = ?"
        return {table: self._spool.execute(sql, [table]).fetchone()[0] for table in RECORDS}

    def embedder(self) -> str | None:
        return self._record("meta", meta.EMBEDDER)

    def memories(self, table: str = "memories") -> Iterator[Memory]:
        """Without the items of the project's state, which come from its file."""
        found = (Memory.model_validate_json(record) for _, record in self._rows(table))
        return (each for each in found if each.kind == "memory")

    def copy_the_rest(self, tables: Tables) -> None:
        """Inside a write transaction, once the memories are there."""
        for version in self.memories("versions"):
            tables.memories.add_version(version)
        for candidate in self.memories("candidates"):
            tables.candidates.add(candidate)
        for _, record in self._rows("decisions"):
            tables.decisions.put(Decision.model_validate_json(record))
        for key, detail in self._rows("verdicts"):
            hashes = key[: len(key) // 2], key[len(key) // 2 :]
            tables.verdicts.add({hashes: Verdict("conflict", *json.loads(detail))})
        for _, record in self._rows("origins"):
            file, owner, digest, *rest = json.loads(record)
            tables.origins.put(Origin(file, owner, bytes.fromhex(digest), *rest))
        for key, value in self._rows("meta"):
            # An entry of the index `origins_by_memory` is two texts too.
            is_origin = self._record("origins", json.dumps([value, key])) is not None
            if not is_origin and not key.startswith(meta.OF_THIS_FILE):
                tables.meta.set(key, value)

    def _recognise(self, row: PageRow) -> tuple[str, str | bytes, str | None, str] | None:
        """Its table, by its first columns; then its key, whose it is, and its record."""
        match row.rowid, row.values:
            case int(), [None, str(), *_] if memory := self._memory_in(row):
                return "memories", memory.id, memory.id, memory.model_dump_json()
            case int(number), [None, int(), str(record), *_]:
                owner = Memory.model_validate_json(record).id
                return "versions", f"{owner} {number}", owner, record
            case int(), [str(key), str(record), *_] if Memory.model_validate_json(record).id == key:
                return "candidates", key, key, record
            case None, [str(first), str(second), str(record), *_]:
                Decision.model_validate_json(record)
                return "decisions", json.dumps([first, second]), None, record
            case None, [bytes(first), bytes(second), "conflict", str(detail), *_]:
                Verdict("conflict", *json.loads(detail))
                return "verdicts", first + second, None, detail
            case None, [str(file), str(owner), bytes(digest), _, _, int(), int(), 0 | 1]:
                record = json.dumps([file, owner, digest.hex(), *row.values[3:]])
                return "origins", json.dumps([file, owner]), owner, record
            case None, [str(key), str(value)]:
                return "meta", key, None, value
        return None

    def _memory_in(self, row: PageRow) -> Memory | None:
        """SQLite leaves a row as long as it was written, whatever columns have been added since."""
        for layout in self._layouts:
            with suppress(ValueError, TypeError, OverflowError):
                columns = dict(zip(layout, row.values, strict=True))
                memory = from_columns(columns)
                if content_hash(memory.content) == columns["content_hash"]:
                    return memory
        return None

    def _fills_gap(
        self, table: str, key: str | bytes, owner: str | None, incomplete: Collection[str]
    ) -> bool:
        if table == "meta":
            wanted = key == meta.EMBEDDER or str(key).startswith((meta.PURGED, meta.ERASED))
        else:
            wanted = table in incomplete and self._record("meta", f"{meta.PURGED}{owner}") is None
        return wanted and self._record(table, key) is None

    def _record(self, table: str, key: str | bytes) -> str | None:
        sql = "SELECT record FROM found WHERE name = ? AND key = ?"
        row = self._spool.execute(sql, [table, key]).fetchone()
        return str(row[0]) if row else None

    def _rows(self, table: str) -> sqlite3.Cursor:
        sql = "SELECT key, record FROM found WHERE name = ? ORDER BY position"
        return self._spool.execute(sql, [table])


def hold_writers_and_count(database: Database) -> dict[str, int]:
    """Until it is closed. Returns how many rows each table should have, if SQLite can tell."""
    counts = {}
    with _despite_damage():
        database.execute("BEGIN IMMEDIATE")
        for table in RECORDS:
            with _despite_damage():
                counts[table] = database.value(f"SELECT count(*) FROM {table}")
    return counts


@contextmanager
def _despite_damage() -> Iterator[None]:
    try:
        with suppress(connections.DamagedError, UnicodeDecodeError):
            yield
    except sqlite3.DatabaseError as error:
        if connections.primary_code(error) in connections.CANNOT_WRITE_NOW:
            raise


def _layouts_of_memories() -> Iterator[list[str]]:
    """The table's columns in each format."""
    with closing(sqlite3.connect(":memory:")) as blank:
        for step in MIGRATIONS:
            for statement in step:
                blank.execute(statement)
            yield [row[1] for row in blank.execute("PRAGMA table_info(memories)")]
