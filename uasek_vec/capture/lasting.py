"""Telling a sentence that should still hold later from one that is about the task in hand.

It is a linear model over the sentence's vector and its runs of one to three common words, fitted
by `python -m training.lasting`.
"""

import re
from collections.abc import Container
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from uasek_vec.capture.words import sentences
from uasek_vec.config import bundled
from uasek_vec.inference.runtime import Embedder, Floats
from uasek_vec.records import count_words
from uasek_vec.text.redaction import REDACTED

MODEL_FILE = bundled("models") / "lasting.npz"
RARE = "_"

_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+(?:'\w+)?|[?？!`:,]")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」')
_WORDS = range(3, 70)
_MOST_READ, _MOST_KEPT = 20, 3


class Model(NamedTuple):
    """For the default embedder's vectors."""

    of_vector: Floats
    of_runs: dict[str, tuple[float, float]]
    """By run: its rarity and its weight."""
    bias: float
    """Less the threshold, so that a sentence is lasting above 0."""

    def score(self, sentence: str, vector: Floats) -> float:
        runs = runs_in(sentence, self.of_runs)
        rarities, weights = np.array([self.of_runs.get(each, (0, 0)) for each in runs]).T
        of_runs = rarities @ weights / (np.linalg.norm(rarities) or 1)
        return float(vector @ self.of_vector + of_runs + self.bias)


@cache
def model() -> Model:
    with np.load(MODEL_FILE) as saved:
        runs = saved["runs"].tobytes().decode().split("\n")
        numbers = map(tuple, saved["of_runs"].astype(float).tolist())
        return Model(
            saved["of_vector"], dict(zip(runs, numbers, strict=True)), float(saved["bias"])
        )


def lasting_in(words: str, embedder: Embedder) -> list[str]:
    """The few surest, as they were written."""
    found = candidates_in(words)
    scores = dict(
        zip(found, map(model().score, found, embedder.embed_passages(found)), strict=True)
    )
    return sorted((each for each in found if scores[each] > 0), key=lambda s: -scores[s])[
        :_MOST_KEPT
    ]


def candidates_in(words: str) -> list[str]:
    """A lead-in says nothing alone, and a quotation is someone else's."""

    def stands_alone(sentence: str) -> bool:
        is_own = 2 * len(_QUOTED.sub("", sentence)) > len(sentence) and REDACTED not in sentence
        return is_own and count_words(sentence) in _WORDS and not sentence.endswith((":", "："))

    return list(filter(stands_alone, dict.fromkeys(sentences(words))))[:_MOST_READ]


def words_in(sentence: str) -> list[str]:
    return _WORD.findall(sentence.lower().replace("’", "'"))


def runs_in(sentence: str, common: Container[str]) -> set[str]:
    """Rare words name its subject, which says nothing of whether it lasts. Each stands as `_`."""
    masked = (word if word in common else RARE for word in words_in(sentence))
    words = ["^", *(word for word, _ in groupby(masked)), "$"]
    return {" ".join(words[at : at + size]) for size in (1, 2, 3) for at in range(len(words))}
