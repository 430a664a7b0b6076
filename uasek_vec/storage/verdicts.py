"""What was found about pairs of texts, kept by their hashes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from uasek_vec.records import content_hash
from uasek_vec.storage.database import Table

Hashes = tuple[bytes, bytes]
"""The `content_hash` of two texts, sorted."""


class Verdict(NamedTuple):
    finding: Literal["conflict", "doubt", "duplicate", "compatible"]
    """A doubt is too weak to trouble the user with. It only puts the newer first."""
    confidence: float = 1.0
    spans: Sequence[Sequence[int]] = ()
    """Where each text's clashing sentence is. No text is kept here, so none can linger."""
    reason: str | None = None
    """Of a conflict that was declared, not judged."""
    judge: str = ""


# A text paired with itself records that it was compared with its neighbours.
_SURVEYED = "surveyed"
# Either text may have been purged while it was being judged.
_IF_BOTH_REMAIN = """INTO verdicts SELECT ?1, ?2, ?3, ?4, ?5
                     WHERE EXISTS (SELECT 1 FROM memories WHERE content_hash = ?1)
                     AND EXISTS (SELECT 1 FROM memories WHERE content_hash = ?2)"""


class Surveyed(NamedTuple):
    judge: str
    last_passage: int
    """Later memories up to this passage were looked at too."""


class Known(NamedTuple):
    verdicts: dict[Hashes, Verdict]
    surveyed: dict[bytes, Surveyed]


class VerdictTable(Table):
    def about(self, hashes: Sequence[bytes]) -> Known:
        return self._select(_either_among(hashes), hashes)

    def findings_about(self, hashes: Sequence[bytes]) -> dict[Hashes, Verdict]:
        is_finding = "verdict IN ('conflict', 'doubt', 'duplicate')"
        return self._select(f"({_either_among(hashes)}) AND {is_finding}", hashes).verdicts

    def survey_of(self, digest: bytes) -> Surveyed | None:
        return self._select("first_hash = ?1 AND second_hash = ?1", [digest]).surveyed.get(digest)

    def findings(self) -> dict[Hashes, Verdict]:
        """Every conflict and duplicate."""
        return self._select("verdict IN ('conflict', 'duplicate')", []).verdicts

    def add(self, verdicts: Mapping[Hashes, Verdict]) -> None:
        """In place of any earlier ones, but a judge never overrules a declared conflict."""
        sql = f"""INSERT {_IF_BOTH_REMAIN} ON CONFLICT DO UPDATE
                  SET verdict = ?3, detail = ?4, judge = ?5
                  WHERE json_extract(detail, '$[2]') IS NULL
                  OR json_extract(?4, '$[2]') IS NOT NULL"""
        rows = ([*pair, v.finding, json.dumps(v[1:4]), v.judge] for pair, v in verdicts.items())
        self._db.execute_many(sql, rows)

    def carry_over(self, texts: Mapping[str, str]) -> None:
        """Have what was found of these texts stand for the same lines under other headings."""
        moves = {content_hash(a): (content_hash(b), len(b) - len(a)) for a, b in texts.items()}
        carried: dict[Hashes, Verdict] = {}
        for digest in moves:
            for hashes, verdict in self.findings_about([digest]).items():
                one, other = (moves.get(each, (each, 0)) for each in hashes)
                spans = {
                    new: (start and max(start + shift, 0), max(stop + shift, 1))
                    for (new, shift), (start, stop) in zip(
                        (one, other), verdict.spans, strict=False
                    )
                }
                if one[0] != other[0]:
                    pair = min(one[0], other[0]), max(one[0], other[0])
                    carried[pair] = verdict._replace(spans=[spans[each] for each in sorted(spans)])
        self.add(carried)

    def mark_surveyed(self, hashes: Iterable[bytes], judge: str, last_passage: int) -> None:
        rows = ([each, each, _SURVEYED, str(last_passage), judge] for each in hashes)
        self._db.execute_many(f"INSERT OR REPLACE {_IF_BOTH_REMAIN}", rows)

    def remove(self, hashes: Iterable[bytes]) -> None:
        sql = "DELETE FROM verdicts WHERE first_hash = ?1 OR second_hash = ?1"
        self._db.execute_many(sql, ([each] for each in hashes))

    def _select(self, where: str, values: Sequence[bytes]) -> Known:
        known = Known({}, {})
        rows = self._db.execute(f"SELECT * FROM verdicts WHERE {where}", values)
        for first, second, finding, detail, judge in rows:
            if finding == _SURVEYED:
                known.surveyed[first] = Surveyed(judge, int(detail))
            elif finding == "compatible":
                known.verdicts[first, second] = Verdict(finding, judge=judge)
            else:
                confidence, spans, reason = json.loads(detail)
                known.verdicts[first, second] = Verdict(finding, confidence, spans, reason, judge)
        return known


def _either_among(hashes: Sequence[bytes]) -> str:
    places = ", ".join(f"?{number}" for number in range(1, len(hashes) + 1))
    return f"first_hash IN ({places}) OR second_hash IN ({places})"
