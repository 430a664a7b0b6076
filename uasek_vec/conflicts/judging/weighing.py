"""How sure we are that a note outdates another: the judge's answer, and what it cannot see."""

import hashlib
import json
import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from uasek_vec.config import bundled
from uasek_vec.conflicts.judging import cues
from uasek_vec.conflicts.judging.reading import Texts, are_terse, differences, plain

WEIGHTS_FILE = bundled("models") / "judge.json"

SURE, IN_DOUBT = 0.5, 0.2
WORTH_A_SECOND_READING = 0.03
LEAST_SIMILARITY = 0.5

_MOST_READ = 3
_LONGEST_HEADINGS = 500
_MOST_BEHIND = 0.25


class Nearness(NamedTuple):
    """Of one memory, among the neighbours of another."""

    similarity: float = 1.0
    behind: float = 0.0
    """How much nearer the nearest is."""
    rank: int = 0

    @classmethod
    def of_ranked(cls, similarities: Sequence[float]) -> list["Nearness"]:
        return [cls(each, similarities[0] - each, n) for n, each in enumerate(similarities)]

    @property
    def is_among_first(self) -> bool:
        return self.rank < _MOST_READ

    @property
    def is_promising(self) -> bool:
        """The note that an update outdates is nearly always its nearest, or close behind."""
        is_close = self.similarity >= LEAST_SIMILARITY and self.behind <= _MOST_BEHIND
        return is_close and self.is_among_first


def confidence(clash: float, texts: Texts, nearness: Nearness, whole: Texts | None = None) -> float:
    """`clash` is the judge's own probability. If the texts are sentences, `whole` is of what."""
    found = signs(clash, texts, nearness, whole)
    points = sum(weights()[name] * value for name, value in found.items())
    return 1 / (1 + math.exp(-points))


def signs(
    clash: float, texts: Texts, nearness: Nearness, whole: Texts | None = None
) -> dict[str, float]:
    """An edit of a line and a new note on its subject have different signs."""
    common = {
        "judge": math.log((clash + 1e-4) / (1 - clash + 1e-4)),
        "not nearest": nearness.rank > 0,
    }
    if (changed := differences(*texts)) is not None:
        only_numbers = all(cues.differ_in_figures(*each) for each in changed)
        return common | {
            "an edit": 1,
            "of numbers only": only_numbers and any(cues.has_figure(old) for old, _ in changed),
        }
    older, newer = (text[:_LONGEST_HEADINGS] for text in whole or texts)
    (heading, colon, _), (other_heading, _, _) = (x.partition(": ") for x in plain(older, newer))
    is_under_one = bool(colon) and heading == other_heading  # In a few words, that is a subject.
    return common | {
        "a note": 1,
        "similarity": min(nearness.similarity, 1.2) - 1,
        "tells of a change": cues.tells_of_change(texts[1]),
        "under the same heading": is_under_one and not are_terse((older, newer)),
    }


@cache
def weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes())["weights"])


@cache
def version() -> str:
    """Changes with the weights and the thresholds, so that a store is then judged again."""
    settings = [weights(), SURE, IN_DOUBT]
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:4]
