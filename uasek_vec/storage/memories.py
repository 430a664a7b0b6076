"""Rows of memories, with their tags and earlier versions. Writers hold the transaction."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from uasek_vec import times
from uasek_vec.config import Store
from uasek_vec.errors import InvalidInputError, NotFoundError
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.database import Database

_FIELDS = tuple(Memory.model_fields)
_TIME_FIELDS = ("created_at", "updated_at", "last_accessed_at", "archived_at")
_COLUMNS = ", ".join(_FIELDS)
_SELECT = f"SELECT {_COLUMNS} FROM memories"
_PLACES = ", ".join("?" * (len(_FIELDS) + 1))
_LAST_CHARACTER = "\U0010ffff"


class Filter(NamedTuple):
    """Which memories a search or a list may return."""

    store: Store | None = None
    tags: tuple[str, ...] = ()
    since: datetime | None = None
    until: datetime | None = None
    include_archived: bool = False


class MemoryTable:
    """Unless a method says otherwise, it leaves out the items of the project's state."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, memory_id: str) -> Memory | None:
        """By its exact id; a project item too."""
        return next(self._select("WHERE id = ?", [memory_id]), None)

    def find(self, typed_id: str) -> Memory:
        """By an id as a person typed it: an exact match, else a unique prefix."""
        if exact := self.get(typed_id):
            return exact
        prefixed = "WHERE id > ? AND id < ? ORDER BY id LIMIT 6"
        matches = list(self._select(prefixed, [typed_id, typed_id + _LAST_CHARACTER]))
        if not matches or not typed_id:
            raise NotFoundError(
                f"No memory has the id {typed_id!r}. Find it with `memory search` or `memory list`."
            )
        if len(matches) > 1:
            ids = ", ".join(memory.id for memory in matches[:5])
            raise InvalidInputError(
                f"Several ids start with {typed_id!r}, such as {ids}. Type more."
            )
        return matches[0]

    def by_seq(self, seqs: Sequence[int]) -> dict[int, Memory]:
        """By row number, as passages refer to them; project items too."""
        sql = f"SELECT seq, {_COLUMNS} FROM memories WHERE seq IN (SELECT value FROM json_each(?))"
        return {row[0]: _from_row(row[1:]) for row in self._db.execute(sql, [json.dumps(seqs)])}

    def texts(self, seqs: Sequence[int]) -> dict[int, tuple[str, str]]:
        """The title and the content of each, by row number."""
        sql = (
            "SELECT seq, title, content FROM memories WHERE seq IN (SELECT value FROM json_each(?))"
        )
        return {row[0]: row[1:] for row in self._db.execute(sql, [json.dumps(seqs)])}

    def seq_of(self, memory_id: str) -> int:
        return int(self._db.value("SELECT seq FROM memories WHERE id = ?", [memory_id]))

    def with_hash(self, digest: bytes) -> list[Memory]:
        """Those with that `content_hash`, archived ones included, oldest first."""
        return list(
            self._select("WHERE content_hash = ? AND kind = 'memory' ORDER BY seq", [digest])
        )

    def matching(self, wanted: Filter) -> Iterator[Memory]:
        """Oldest first, in an order that an export and an import preserve."""
        where, values = _where(wanted)
        return self._select(f"{where} ORDER BY created_at, seq", values)

    def everything(self) -> Iterator[Memory]:
        return self.matching(Filter(include_archived=True))

    def newest(self, wanted: Filter, limit: int, offset: int = 0) -> list[Memory]:
        where, values = _where(wanted)
        page = f"{where} ORDER BY created_at DESC, seq DESC LIMIT ? OFFSET ?"
        return list(self._select(page, [*values, limit, offset]))

    def count(self, wanted: Filter) -> int:
        where, values = _where(wanted)
        return int(self._db.value(f"SELECT count(*) FROM memories {where}", values))

    def project_items(self) -> list[Memory]:
        return list(self._select("WHERE kind != 'memory'", []))

    def tag_counts(self, limit: int) -> dict[str, int]:
        """The commonest tags of active memories."""
        sql = """SELECT tag, count(*) FROM tags WHERE memory NOT IN
                     (SELECT seq FROM memories WHERE archived_at IS NOT NULL OR kind != 'memory')
                 GROUP BY tag ORDER BY count(*) DESC, tag LIMIT ?"""
        return dict(self._db.execute(sql, [limit]))

    def versions(self, memory_id: str) -> list[Memory]:
        """What the memory was before each change, oldest first."""
        sql = """SELECT record FROM versions JOIN memories ON seq = memory
                 WHERE memories.id = ? ORDER BY versions.id"""
        return [Memory.model_validate_json(row[0]) for row in self._db.execute(sql, [memory_id])]

    def insert(self, memory: Memory) -> int:
        """Returns the row number. The memory cannot be found until it has passages."""
        sql = f"INSERT INTO memories ({_COLUMNS}, content_hash) VALUES ({_PLACES})"
        seq = self._db.execute(sql, _to_row(memory)).lastrowid or 0
        self._add_tags(seq, memory)
        return seq

    def update(self, memory: Memory) -> int:
        """Replace the row with that id, and keep what it held as a version."""
        seq = self.seq_of(memory.id)
        before = self.by_seq([seq])[seq].model_dump_json()
        self._db.execute("INSERT INTO versions (memory, record) VALUES (?, ?)", [seq, before])
        sql = f"UPDATE memories SET ({_COLUMNS}, content_hash) = ({_PLACES}) WHERE seq = ?"
        self._db.execute(sql, [*_to_row(memory), seq])
        self._db.execute("DELETE FROM tags WHERE memory = ?", [seq])
        self._add_tags(seq, memory)
        return seq

    def delete(self, memory_ids: Iterable[str]) -> None:
        """For good, with their tags, versions and passages."""
        self._db.execute_many("DELETE FROM memories WHERE id = ?", ([each] for each in memory_ids))

    def record_use(self, memory_ids: Iterable[str]) -> None:
        sql = """UPDATE memories
                 SET access_count = access_count + 1, last_accessed_at = max(last_accessed_at, ?)
                 WHERE id = ? AND kind = 'memory'"""
        moment = times.to_microseconds(times.now())
        self._db.execute_many(sql, ([moment, each] for each in memory_ids))

    def _add_tags(self, seq: int, memory: Memory) -> None:
        rows = ([tag.casefold(), seq] for tag in memory.tags)
        self._db.execute_many("INSERT INTO tags VALUES (?, ?)", rows)

    def _select(self, clauses: str, values: Sequence[Any]) -> Iterator[Memory]:
        return map(_from_row, self._db.execute(f"{_SELECT} {clauses}", values))


def _where(wanted: Filter) -> tuple[str, list[Any]]:
    conditions: list[tuple[str, Any]] = [("kind = ?", "memory")]
    if wanted.store:
        conditions.append(("store = ?", wanted.store))
    if wanted.since:
        conditions.append(("created_at >= ?", times.to_microseconds(wanted.since)))
    if wanted.until:
        conditions.append(("created_at <= ?", times.to_microseconds(wanted.until)))
    if not wanted.include_archived:
        conditions.append(("archived_at IS ?", None))
    for tag in wanted.tags:
        conditions.append(("seq IN (SELECT memory FROM tags WHERE tag = ?)", tag.casefold()))
    return "WHERE " + " AND ".join(sql for sql, _ in conditions), [v for _, v in conditions]


def _to_row(memory: Memory) -> list[Any]:
    fields: dict[str, Any] = memory.__dict__ | {"tags": json.dumps(memory.tags, ensure_ascii=False)}
    for name in _TIME_FIELDS:
        fields[name] = fields[name] and times.to_microseconds(fields[name])
    return [*(fields[name] for name in _FIELDS), content_hash(memory.content)]


def _from_row(row: Sequence[Any]) -> Memory:
    fields = dict(zip(_FIELDS, row, strict=True))
    for name in _TIME_FIELDS:
        if fields[name] is not None:
            fields[name] = times.from_microseconds(fields[name])
    fields["tags"] = json.loads(fields["tags"])
    return Memory.model_validate(fields)
