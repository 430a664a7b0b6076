"""What one call has made ready to write: in a temporary database, so that any amount fits."""

import pickle
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.origins import Sighting
from uasek_vec.storage.passages import Passage


class Incoming(NamedTuple):
    memory: Memory
    has_id: bool
    """Whether it came with one."""
    event_time: int | None
    """If it came with one: the same event at another time is another memory."""
    place: str


class Spool:
    def __init__(self) -> None:
        # SQLite unlinks an unnamed database as it opens it, so not even a kill leaves it behind.
        self._db = sqlite3.connect("")
        self._db.executescript(
            """CREATE TABLE passages (source BLOB PRIMARY KEY, passages);
               CREATE TABLE records (id UNIQUE, hash, memory, has_id, event_time, place);
               CREATE INDEX records_by_hash ON records (hash, event_time);
               CREATE TABLE sightings (sighting);"""
        )

    def close(self) -> None:
        self._db.close()

    def add_passages(self, source: bytes, passages: list[Passage]) -> None:
        self._db.execute("REPLACE INTO passages VALUES (?, ?)", [source, pickle.dumps(passages)])

    def has_passages(self, source: bytes) -> bool:
        return any(self._db.execute("SELECT 1 FROM passages WHERE source = ?", [source]))

    def passages(self, source: bytes) -> list[Passage] | None:
        row = self._db.execute(
            "SELECT passages FROM passages WHERE source = ?", [source]
        ).fetchone()
        return pickle.loads(row[0]) if row else None

    def add_record(self, record: Incoming) -> None:
        memory = record.memory
        row = [memory.id, content_hash(memory.content), memory.model_dump_json(), *record[1:]]
        self._db.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", row)

    def records(self) -> Iterator[Incoming]:
        return self._select("ORDER BY rowid")

    def add_sighting(self, record: Incoming, sighting: Sighting) -> None:
        self._db.execute("INSERT INTO sightings VALUES (?)", [pickle.dumps((record, sighting))])

    def sightings(self) -> Iterator[tuple[Incoming, Sighting]]:
        return (pickle.loads(row[0]) for row in self._db.execute("SELECT * FROM sightings"))

    def record_like(self, record: Incoming) -> Incoming | None:
        """The one with its id; or, if it came with none, with its text."""
        if record.has_id:
            return next(self._select("WHERE id = ?", record.memory.id), None)
        same = "WHERE hash = ?1 AND (?2 IS NULL OR event_time = ?2) LIMIT 1"
        return next(
            self._select(same, content_hash(record.memory.content), record.event_time), None
        )

    def _select(self, clauses: str, *values: object) -> Iterator[Incoming]:
        sql = f"SELECT memory, has_id, event_time, place FROM records {clauses}"
        for memory, *rest in self._db.execute(sql, values):
            yield Incoming(Memory.model_validate_json(memory), *rest)
