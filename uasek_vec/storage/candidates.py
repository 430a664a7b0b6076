"""Rows of what sub-agents have proposed."""

import json
from collections.abc import Sequence

from uasek_vec.records import Memory
from uasek_vec.storage.database import Table
from uasek_vec.storage.meta import REPLACING, MetaTable


class CandidateTable(Table):
    def starting_with(self, typed_id: str = "") -> list[Memory]:
        """Oldest first."""
        return self._select("instr(id, ?) = 1", typed_id)

    def with_title(self, title: str) -> list[Memory]:
        return self._select("json_extract(record, '$.title') = ?", title)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM candidates"))

    def add(self, memory: Memory) -> None:
        row = [memory.id, memory.model_dump_json()]
        self._db.execute("INSERT OR IGNORE INTO candidates VALUES (?, ?)", row)

    def update(self, memory: Memory) -> None:
        row = [memory.model_dump_json(), memory.id]
        self._db.execute("UPDATE candidates SET record = ? WHERE id = ?", row)

    def replacing(self, candidate_id: str) -> list[str]:
        return list(json.loads(MetaTable(self._db).get(REPLACING + candidate_id) or "[]"))

    def set_replacing(self, candidate_id: str, memory_ids: Sequence[str]) -> None:
        listed = json.dumps(memory_ids) if memory_ids else None
        MetaTable(self._db).set(REPLACING + candidate_id, listed)

    def remove(self, candidate_id: str) -> None:
        self.set_replacing(candidate_id, [])
        self._db.execute("DELETE FROM candidates WHERE id = ?", [candidate_id])

    def _select(self, condition: str, value: str) -> list[Memory]:
        sql = f"SELECT record FROM candidates WHERE {condition} ORDER BY rowid"
        return list(map(Memory.model_validate_json, self._db.column(sql, [value])))
