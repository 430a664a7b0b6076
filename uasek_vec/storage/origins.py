"""Which file each imported memory came from, and in which of its versions it was."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.database import AMONG, Table


class Origin(NamedTuple):
    file: str
    """From the project's root if it is inside, else absolute."""
    memory: str
    content_hash: bytes
    """Of what the file said. If the memory's differs, it has been edited here since."""
    heading_length: int
    """How much of that content is the headings that were put before the line."""
    part: str | None
    """Lines of one part of a document were written together. A table's rows have no part."""
    first_seen: int
    last_seen: int
    """The first and the last import that found the line so, in microseconds."""
    has_left: bool = False
    """A sync has found the line gone. It may come back, as with a switch of branches."""

    def was_written_with(self, other: "Origin") -> bool:
        in_one_part = self.part is not None and (self.file, self.part) == (other.file, other.part)
        latest_arrival = max(self.first_seen, other.first_seen)
        return in_one_part and latest_arrival <= min(self.last_seen, other.last_seen)


class Sighting(NamedTuple):
    """Where an import has just read a memory."""

    file: str
    """Empty for one that cannot be followed: a pipe, a transcript, or a very large file."""
    heading_length: int = 0
    part: str | None = None

    def origin_of(self, memory: Memory, now: int) -> Origin:
        return Origin(self.file, memory.id, content_hash(memory.content), *self[1:], now, now)


class OriginTable(Table):
    def of(self, memory_ids: Sequence[str]) -> list[Origin]:
        return self._select(f"memory {AMONG}", json.dumps(memory_ids))

    def in_file(self, file: str) -> list[Origin]:
        return self._select("file = ?", file)

    def lines_of(self, files: Sequence[str]) -> list[str]:
        """The ids of what came from these, and is still as they have it."""
        sql = f"""SELECT id FROM origins JOIN memories ON id = memory WHERE file {AMONG}
                  AND origins.content_hash = memories.content_hash AND NOT has_left"""
        return self._db.column(sql, [json.dumps(files)]) if files else []

    def active_in(self, file: str) -> int:
        sql = """SELECT count(*) FROM origins JOIN memories ON id = memory
                 WHERE file = ? AND archived_at IS NULL AND NOT has_left"""
        return int(self._db.value(sql, [file]))

    def version(self) -> tuple[object, ...]:
        """Changes when any file gains or loses a memory."""
        return tuple(self._db.execute("SELECT count(*), max(last_seen) FROM origins").fetchone())

    def put(self, origin: Origin) -> None:
        """A line that is as it was keeps the time when it was first seen."""
        sql = """INSERT INTO origins SELECT ?1, id, ?3, ?4, ?5, ?6, ?7, ?8
                 FROM memories WHERE id = ?2
                 ON CONFLICT DO UPDATE SET
                     first_seen = iif(content_hash = ?3, first_seen, ?6),
                     content_hash = ?3, heading_length = ?4, part = ?5, last_seen = ?7,
                     has_left = ?8"""
        self._db.execute(sql, origin)

    def _select(self, condition: str, value: str) -> list[Origin]:
        rows = self._db.execute(f"SELECT * FROM origins WHERE {condition}", [value])
        return [Origin(*row) for row in rows]
