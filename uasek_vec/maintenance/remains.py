"""The records that are still sound among the rows of a damaged database."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from typing import Any

from uasek_vec import times
from uasek_vec.maintenance.purging import PURGED
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.connections import open_blank
from uasek_vec.storage.database import Database
from uasek_vec.storage.decisions import Decision, DecisionTable
from uasek_vec.storage.salvage import Pages, Row

RECORDS = {
    "memories": "Memories",
    "versions": "Earlier versions",
    "candidates": "Candidates",
    "decisions": "Conflict decisions",
}
"""The tables that nothing else can rebuild, and what a user calls their rows."""

# These describe the old file's passages. The new file gets its own.
_OWN_META = ("epoch", "embedder", "embedder_fingerprint", "state_signature")


class Remains:
    """Held in a temporary database, so that a store of any size fits."""

    def __init__(self) -> None:
        self._spool = sqlite3.connect("")
        self._spool.execute(
            "CREATE TABLE found (name, key, owner, position, record, PRIMARY KEY (name, key))"
        )
        with closing(open_blank()) as blank:
            self._columns = [row[1] for row in blank.execute("PRAGMA table_info(memories)")]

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
        sql = "REPLACE INTO found VALUES ('meta', ?, NULL, NULL, '')"
        self._spool.executemany(sql, ([PURGED + each] for each in ids))

    def counts(self) -> dict[str, int]:
        sql = "SELECT count(*) FROM found WHERE name = ?"
        return {table: self._spool.execute(sql, [table]).fetchone()[0] for table in RECORDS}

    def embedder(self) -> str | None:
        return self._record("meta", "embedder")

    def memories(self) -> Iterator[dict[str, Any]]:
        """Without the items of the project's state, which come from its file."""
        fields = (json.loads(record) for _, _, record in self._rows("memories"))
        return (each for each in fields if each["kind"] == "memory")

    def copy_the_rest(self, database: Database) -> None:
        """Inside a write transaction, once the memories are there."""
        database.execute_many(
            "INSERT INTO versions (memory, record) SELECT seq, ?2 FROM memories WHERE id = ?1",
            (row[1:] for row in self._rows("versions")),
        )
        database.execute_many(
            "INSERT INTO candidates VALUES (?, ?)", (row[1:] for row in self._rows("candidates"))
        )
        for *_, record in self._rows("decisions"):
            DecisionTable(database).put(Decision.model_validate_json(record))
        for key, _, detail in self._rows("verdicts"):
            sql = "INSERT INTO verdicts VALUES (?, ?, 'conflict', ?)"
            database.execute(sql, [key[: len(key) // 2], key[len(key) // 2 :], detail])
        for key, _, value in self._rows("meta"):
            if key not in _OWN_META:
                database.set_meta(key, value)

    def _recognise(self, row: Row) -> tuple[str, str | bytes, str | None, str] | None:
        """Its table, by its shape; then its key, the memory that it is about, and its record."""
        match row.rowid, row.values:
            case int(), [None, *values] if len(row.values) == len(self._columns):
                memory = _checked_memory(dict(zip(self._columns[1:], values, strict=True)))
                return "memories", memory.id, memory.id, memory.model_dump_json()
            case int(number), [None, int(), str(record)]:
                owner = Memory.model_validate_json(record).id
                return "versions", f"{owner} {number}", owner, record
            case int(), [str(key), str(record)] if Memory.model_validate_json(record).id == key:
                return "candidates", key, key, record
            case None, [str(first), str(second), str(record)]:
                Decision.model_validate_json(record)
                return "decisions", json.dumps([first, second]), None, record
            case None, [bytes(first), bytes(second), "conflict", str(detail)] if json.loads(detail):
                return "verdicts", first + second, None, detail
            case None, [str(key), str(value)]:
                return "meta", key, None, value
        return None

    def _fills_gap(
        self, table: str, key: str | bytes, owner: str | None, incomplete: Collection[str]
    ) -> bool:
        if table == "meta":
            wanted = key == "embedder" or str(key).startswith(PURGED)
        else:
            wanted = table in incomplete and self._record("meta", f"{PURGED}{owner}") is None
        return wanted and self._record(table, key) is None

    def _record(self, table: str, key: str | bytes) -> str | None:
        sql = "SELECT record FROM found WHERE name = ? AND key = ?"
        row = self._spool.execute(sql, [table, key]).fetchone()
        return str(row[0]) if row else None

    def _rows(self, table: str) -> sqlite3.Cursor:
        sql = "SELECT key, owner, record FROM found WHERE name = ? ORDER BY position"
        return self._spool.execute(sql, [table])


def _checked_memory(fields: dict[str, Any]) -> Memory:
    stored_hash = fields.pop("content_hash")
    for name, value in fields.items():
        if name.endswith("_at") and value is not None:
            fields[name] = times.from_microseconds(value)
    memory = Memory.model_validate(fields)
    if content_hash(memory.content) != stored_hash:
        raise ValueError("the text is not as it was written")
    return memory
