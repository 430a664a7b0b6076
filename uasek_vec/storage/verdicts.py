"""What was found about pairs of texts, kept by their hashes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from uasek_vec.storage.database import Table

Hashes = tuple[bytes, bytes]
"""The `content_hash` of two texts, sorted."""


class Verdict(NamedTuple):
    finding: Literal["conflict", "duplicate", "compatible"]
    confidence: float = 1.0
    spans: Sequence[Sequence[int]] = ()
    """Where each text's clashing sentence is. No text is kept here, so none can linger."""
    reason: str | None = None
    """Of a conflict that was declared, not judged."""


COMPATIBLE = Verdict("compatible")

# A text paired with itself records that it was compared with its neighbours, and when.
_SURVEYED = "surveyed"
# Either text may have been purged while it was being judged.
_IF_BOTH_REMAIN = """INTO verdicts SELECT ?1, ?2, ?3, ?4
                     WHERE EXISTS (SELECT 1 FROM memories WHERE content_hash = ?1)
                     AND EXISTS (SELECT 1 FROM memories WHERE content_hash = ?2)"""


class Known(NamedTuple):
    verdicts: dict[Hashes, Verdict]
    surveyed: dict[bytes, int]
    """The store's last passage id at the time: while that stands, there is no new neighbour."""


class VerdictTable(Table):
    def about(self, hashes: Sequence[bytes]) -> Known:
        places = ", ".join(f"?{number}" for number in range(1, len(hashes) + 1))
        return self._select(f"first_hash IN ({places}) OR second_hash IN ({places})", hashes)

    def findings(self) -> dict[Hashes, Verdict]:
        """Every conflict and duplicate."""
        return self._select("verdict IN ('conflict', 'duplicate')", []).verdicts

    def add(self, verdicts: Mapping[Hashes, Verdict], *, overrule: bool = False) -> None:
        rows = ([*pair, each.finding, json.dumps(each[1:])] for pair, each in verdicts.items())
        on_clash = "REPLACE" if overrule else "IGNORE"
        self._db.execute_many(f"INSERT OR {on_clash} {_IF_BOTH_REMAIN}", rows)

    def mark_surveyed(self, hashes: Iterable[bytes], last_passage: int) -> None:
        rows = ([each, each, _SURVEYED, str(last_passage)] for each in hashes)
        self._db.execute_many(f"INSERT OR REPLACE {_IF_BOTH_REMAIN}", rows)

    def remove(self, hashes: Iterable[bytes]) -> None:
        sql = "DELETE FROM verdicts WHERE first_hash = ?1 OR second_hash = ?1"
        self._db.execute_many(sql, ([each] for each in hashes))

    def _select(self, where: str, values: Sequence[bytes]) -> Known:
        known = Known({}, {})
        rows = self._db.execute(f"SELECT * FROM verdicts WHERE {where}", values)
        for first, second, finding, detail in rows:
            if finding == _SURVEYED:
                known.surveyed[first] = int(detail)
            elif finding == COMPATIBLE.finding:
                known.verdicts[first, second] = COMPATIBLE
            else:
                known.verdicts[first, second] = Verdict(finding, *json.loads(detail))
        return known
