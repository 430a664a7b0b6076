"""Rows of memories, with their tags and earlier versions. The columns follow from `Memory`."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from uasek_vec import times
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.records import Memory, content_hash, fields_holding
from uasek_vec.storage.database import AMONG, Table
from uasek_vec.storage.filters import (
    ACTIVE,
    JUDGED,
    NO_PROJECT_ITEMS,
    SHARED,
    Condition,
    Filter,
    metadata_entry,
)
from uasek_vec.storage.meta import STATED, MetaTable

_FIELDS = tuple(Memory.model_fields)
_TIME_FIELDS, _JSON_FIELDS = fields_holding(datetime), fields_holding(list, dict)
_COLUMNS = ", ".join(f'"{name}"' for name in _FIELDS)
_PLACES = ", ".join("?" * (len(_FIELDS) + 1))
_LAST_CHARACTER = "\U0010ffff"


class MemoryTable(Table):
    """Unless a method says otherwise, or its filter is `JUDGED`, it leaves out the items of the
    project's state. While the database hides private memories, a lookup by id or by filter finds
    and counts none. Row numbers, `absent` and `edited_ids` still take them in."""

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

    def find_to_change(self, typed_id: str) -> Memory:
        memory = self.find(typed_id)
        if memory.kind != "memory":
            raise RefusedError(
                f"{memory.id} is part of the project's state, not a memory. "
                "Change it with `uasek-vec context update` or `uasek-vec task update`."
            )
        return memory

    def by_seq(self, seqs: Sequence[int]) -> dict[int, Memory]:
        """By row number, as passages refer to them; project items too."""
        sql = f"SELECT seq, {_COLUMNS} FROM memories WHERE seq {AMONG}"
        return {row[0]: _from_row(row[1:]) for row in self._db.execute(sql, [json.dumps(seqs)])}

    def texts(self, seqs: Sequence[int]) -> dict[int, tuple[str, str, str | None]]:
        """The title, the content and the `when` of each, by row number."""
        sql = f'SELECT seq, title, content, "when" FROM memories WHERE seq {AMONG}'
        return {row[0]: row[1:] for row in self._db.execute(sql, [json.dumps(seqs)])}

    def seq_of(self, memory_id: str) -> int:
        """0 if it has gone."""
        return int(self._db.value("SELECT seq FROM memories WHERE id = ?", [memory_id]) or 0)

    def last_seq(self) -> int:
        """The highest row number ever given."""
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'memories'") or 0)

    def with_hash(self, digest: bytes) -> list[Memory]:
        """The active ones with that `content_hash`, oldest first."""
        return list(self.matching((ACTIVE, Condition("content_hash", "=", digest))))

    def latest_with_hash(self, digest: bytes) -> Memory | None:
        """The active memory or decision that stands for all copies of a text."""
        same = (ACTIVE, JUDGED, Condition("content_hash", "=", digest))
        return next(iter(self.latest(same, 1, by="updated_at")), None)

    def passes(self, memory_id: str, wanted: Filter) -> bool:
        return self.has_any((JUDGED, Condition("id", "=", memory_id), *wanted))

    def heir_of(self, memory: Memory) -> Memory | None:
        """The active memory at the end of its chain of replacements."""
        seen, heir = {memory.id}, self.get(memory.replaced_by or "")
        while heir and not heir.is_active and heir.id not in seen:
            seen.add(heir.id)
            heir = self.get(heir.replaced_by or "")
        return heir if heir and heir.is_active else None

    def stated_at(self, memory: Memory) -> int:
        """When its text was last written or saved again, in microseconds. Labels do not count."""
        if noted := MetaTable(self._db).get(STATED + memory.id):
            return int(noted)
        if memory.updated_at != memory.created_at:
            sql = """SELECT record FROM versions JOIN memories ON seq = memory
                     WHERE memories.id = ? ORDER BY versions.id DESC"""
            for (record,) in self._db.execute(sql, [memory.id]):
                if (version := Memory.model_validate_json(record)).content != memory.content:
                    break
                memory = version
        return times.to_microseconds(memory.updated_at)

    def set_stated(self, memory_id: str, microseconds: int | None) -> None:
        moment = None if microseconds is None else str(microseconds)
        MetaTable(self._db).set(STATED + memory_id, moment)

    def matching(self, wanted: Filter = ()) -> Iterator[Memory]:
        """Oldest first, in an order that an export and an import preserve."""
        where, values = self._where(wanted)
        return self._select(f"{where} ORDER BY created_at, seq", values)

    def latest(
        self, wanted: Filter, limit: int, offset: int = 0, *, by: str = "created_at"
    ) -> list[Memory]:
        where, values = self._where(wanted)
        page = f"{where} ORDER BY {by} DESC, seq DESC LIMIT ? OFFSET ?"
        return list(self._select(page, [*values, limit, offset]))

    def column(self, name: str, wanted: Filter = (), limit: int = -1) -> list[Any]:
        """Just one column of each, in the order that they were stored."""
        where, values = self._where(wanted)
        sql = f"SELECT {name} FROM memories {where} ORDER BY seq LIMIT ?"
        return self._db.column(sql, [*values, limit])

    def count(self, wanted: Filter = ()) -> int:
        where, values = self._where(wanted)
        return int(self._db.value(f"SELECT count(*) FROM memories {where}", values))

    def has_any(self, wanted: Filter = ()) -> bool:
        return bool(self.column("seq", wanted, limit=1))

    def absent(self, memory_ids: Iterable[str]) -> set[str]:
        """Those that no memory or project item has."""
        sql = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM memories)"
        return set(self._db.column(sql, [json.dumps(list(memory_ids))]))

    def project_items(self) -> list[Memory]:
        return list(self._select("WHERE kind != 'memory'", []))

    def project_item_ids(self) -> list[str]:
        return self._db.column("SELECT id FROM memories WHERE kind != 'memory'")

    def edited_ids(self) -> set[str]:
        """Of those that have earlier versions."""
        sql = "SELECT id FROM memories WHERE seq IN (SELECT memory FROM versions)"
        return set(self._db.column(sql))

    def revision(self) -> int:
        """Goes up with every change or use of a memory."""
        return int(self._db.value("SELECT max(revision) FROM changes") or 0)

    def changed_since(self, revision: int) -> list[int]:
        """Row numbers, of project items and of memories that have gone too."""
        return self._db.column("SELECT memory FROM changes WHERE revision > ?", [revision])

    def active_by_store(self) -> dict[str, int]:
        where, values = self._where((ACTIVE,))
        sql = f"SELECT store, count(*) FROM memories {where} GROUP BY store"
        return dict(self._db.execute(sql, values))

    def tag_counts(self, limit: int) -> dict[str, int]:
        """The commonest tags of active memories."""
        sql = """SELECT tag, count(*) FROM tags WHERE memory NOT IN
                     (SELECT seq FROM memories
                      WHERE archived_at IS NOT NULL OR kind != 'memory' OR (private AND ?))
                 GROUP BY tag ORDER BY count(*) DESC, tag LIMIT ?"""
        return dict(self._db.execute(sql, [self._db.hides_private, limit]))

    def versions(self, memory_id: str) -> list[Memory]:
        """What the memory was before each change, oldest first."""
        sql = """SELECT record FROM versions JOIN memories ON seq = memory
                 WHERE memories.id = ? ORDER BY versions.id"""
        versions = map(Memory.model_validate_json, self._db.column(sql, [memory_id]))
        return [each for each in versions if not (each.private and self._db.hides_private)]

    def insert(self, memory: Memory) -> int:
        """Returns the row number. The memory cannot be found until it has passages."""
        if self._db.hides_private and (memory.private or self.seq_of(memory.id)):
            raise RefusedError(
                f"{memory.id} is private, or has the id of a private memory, so nothing was saved. "
                "Share it with `memory capture keep` first, or leave it out."
            )
        sql = f"INSERT INTO memories ({_COLUMNS}, content_hash) VALUES ({_PLACES})"
        seq = self._db.execute(sql, _to_row(memory)).lastrowid or 0
        self._add_labels(seq, memory)
        return seq

    def update(self, memory: Memory) -> int:
        """Replace the row with that id, and keep what it held as a version."""
        seq = self.seq_of(memory.id)
        self.add_version(before := self.find(memory.id))
        if before.content != memory.content:
            self.set_stated(memory.id, None)
        sql = f"UPDATE memories SET ({_COLUMNS}, content_hash) = ({_PLACES}) WHERE seq = ?"
        self._db.execute(sql, [*_to_row(memory), seq])
        for table in ("tags", "metadata_entries"):
            self._db.execute(f"DELETE FROM {table} WHERE memory = ?", [seq])
        self._add_labels(seq, memory)
        return seq

    def add_version(self, version: Memory) -> None:
        """To the history of the memory with its id, if there is one."""
        sql = "INSERT INTO versions (memory, record) SELECT seq, ? FROM memories WHERE id = ?"
        self._db.execute(sql, [version.model_dump_json(include=set(_FIELDS)), version.id])

    def delete(self, memory_ids: Iterable[str]) -> None:
        """For good, with their tags, versions and passages."""
        for memory_id in memory_ids:
            self._db.execute("DELETE FROM memories WHERE id = ?", [memory_id])
            self.set_stated(memory_id, None)

    def record_use(self, memory_ids: Iterable[str]) -> None:
        sql = """UPDATE memories
                 SET access_count = access_count + 1, last_accessed_at = max(last_accessed_at, ?)
                 WHERE id = ? AND kind = 'memory'"""
        moment = times.to_microseconds(times.now())
        self._db.execute_many(sql, ([moment, each] for each in memory_ids))

    def set_use(self, memory: Memory) -> None:
        sql = "UPDATE memories SET access_count = ?, last_accessed_at = ? WHERE id = ?"
        last_used = times.to_microseconds(memory.last_accessed_at)
        self._db.execute(sql, [memory.access_count, last_used, memory.id])

    def _add_labels(self, seq: int, memory: Memory) -> None:
        rows = ([tag.casefold(), seq] for tag in memory.tags)
        self._db.execute_many("INSERT INTO tags VALUES (?, ?)", rows)
        rows = ([metadata_entry(*each), seq] for each in memory.metadata.items())
        self._db.execute_many("INSERT INTO metadata_entries VALUES (?, ?)", rows)

    def _select(self, clauses: str, values: Sequence[Any]) -> Iterator[Memory]:
        table = (
            "(SELECT * FROM memories WHERE NOT private) AS memories"
            if self._db.hides_private
            else "memories"
        )
        return map(_from_row, self._db.execute(f"SELECT {_COLUMNS} FROM {table} {clauses}", values))

    def _where(self, wanted: Filter) -> tuple[str, list[Any]]:
        conditions = wanted if JUDGED in wanted else (NO_PROJECT_ITEMS, *wanted)
        conditions += (SHARED,) * self._db.hides_private
        tests = " AND ".join(each.sql for each in conditions)
        return f"WHERE {tests}", [each.value for each in conditions]


def from_columns(columns: Mapping[str, Any]) -> Memory:
    """Of a row in any format. A field that is absent or NULL has its default."""
    fields = {name: value for name in _FIELDS if (value := columns.get(name)) is not None}
    for names, decode in ((_TIME_FIELDS, times.from_microseconds), (_JSON_FIELDS, json.loads)):
        fields |= {name: decode(fields[name]) for name in names if name in fields}
    return Memory.model_validate(fields)


def _from_row(row: Sequence[Any]) -> Memory:
    return from_columns(dict(zip(_FIELDS, row, strict=True)))


def _to_row(memory: Memory) -> list[Any]:
    fields: dict[str, Any] = dict(memory.__dict__)
    fields |= {name: times.to_microseconds(fields[name]) for name in _TIME_FIELDS if fields[name]}
    fields |= {name: json.dumps(fields[name], ensure_ascii=False) for name in _JSON_FIELDS}
    return [*(fields[name] for name in _FIELDS), content_hash(memory.content)]
