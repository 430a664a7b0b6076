"""placeholder"""

from collections.abc import Sequence
from typing import NamedTuple

SURE_OF_NOTES, SURE_OF_SENTENCES, IN_DOUBT = 0.6, 0.7, 0.3


_MOST_READ = 3
LEAST_SIMILARITY, _MOST_BEHIND = 0.5, 0.25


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


def version() -> str:
    return "0"


def confidence(clash: float, texts: tuple[str, str], nearness: Nearness) -> float:
    return clash
