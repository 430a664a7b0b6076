"""What the user decided about conflicts. Kept by memory id, so it can travel with the memories."""

from pydantic import BaseModel, ConfigDict

from uasek_vec.records import Instant, Label, Memory, content_hash
from uasek_vec.storage.database import Table


class Decision(BaseModel):
    """About one pair of memories. It stands until either text changes."""

    model_config = ConfigDict(extra="forbid")

    memories: tuple[Label, Label]
    """Their ids, sorted."""
    texts: tuple[str, str]
    """The `text_digest` of each at the time, in the same order."""
    kept: Label | None
    """The id of the one that was kept, or None if both were."""
    decided_at: Instant


def text_digest(memory: Memory) -> str:
    return content_hash(memory.content).hex()


class DecisionTable(Table):
    def get(self, one_id: str, other_id: str) -> Decision | None:
        sql = "SELECT record FROM decisions WHERE first_id = ? AND second_id = ?"
        record = self._db.value(sql, sorted([one_id, other_id]))
        return Decision.model_validate_json(record) if record else None

    def has_kept_both(self, one: Memory, other: Memory) -> bool:
        """Whether the user accepted these two as they now read, or copies of them."""
        sql = """SELECT record FROM decisions WHERE first_id IN
                     (SELECT id FROM memories WHERE content_hash IN (?, ?))"""
        hashes = sorted(content_hash(each.content) for each in (one, other))
        decisions = map(Decision.model_validate_json, self._db.column(sql, hashes))
        texts = [each.hex() for each in hashes]
        return any(each.kept is None and sorted(each.texts) == texts for each in decisions)

    def everything(self) -> list[Decision]:
        rows = self._db.execute("SELECT record FROM decisions ORDER BY first_id, second_id")
        return [Decision.model_validate_json(record) for (record,) in rows]

    def put(self, decision: Decision) -> None:
        row = [*sorted(decision.memories), decision.model_dump_json()]
        self._db.execute("INSERT OR REPLACE INTO decisions VALUES (?, ?, ?)", row)

    def carry_over(self, before: Memory, after: Memory) -> None:
        """Have the decisions on a memory stand, though its text has changed in form."""
        sql = """UPDATE decisions SET record = replace(record, ?2, ?3)
                 WHERE ?1 IN (first_id, second_id)"""
        self._db.execute(sql, [after.id, text_digest(before), text_digest(after)])

    def remove(self, one_id: str, other_id: str) -> None:
        sql = "DELETE FROM decisions WHERE first_id = ? AND second_id = ?"
        self._db.execute(sql, sorted([one_id, other_id]))

    def clear(self) -> None:
        self._db.execute("DELETE FROM decisions")
