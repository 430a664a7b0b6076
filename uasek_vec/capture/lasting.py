"""Telling a sentence that should still hold later from one that is about the task in hand.

Two small models vote, both fitted by `python -m training.lasting`. One is linear, over the
sentence's vector and its runs of common words. The other reads the embedder's inner layers, three
tokens at a time: the vector tells mostly of the subject, and those tell how it was put.
"""

import re
from collections.abc import Container
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from uasek_vec.capture.words import is_item, sentences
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
    """For the default embedder. Each of the last six has a row for each reader of the layers."""

    bias: Floats
    """Less the threshold, so that a sentence is lasting above 0."""
    of_vector: Floats
    of_runs: dict[str, float]
    layer: Floats
    narrowing: Floats
    narrowing_bias: Floats
    of_three: Floats
    of_three_bias: Floats
    of_pooled: Floats

    def score(self, sentence: str, embedder: Embedder) -> float:
        vector, states = embedder.read(sentence)
        of_runs = sum(self.of_runs.get(each, 0) for each in runs_in(sentence, self.of_runs))
        narrow = states[self.layer.astype(int)] @ self.narrowing + self.narrowing_bias[:, None]
        padded = np.pad(np.maximum(narrow, 0), ((0, 0), (1, 1), (0, 0)))
        threes = np.concatenate([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], axis=2)
        found = np.maximum(threes @ self.of_three + self.of_three_bias[:, None], 0)
        pooled = np.concatenate([found.max(1), found.mean(1)], axis=1)
        return float(
            self.bias + vector @ self.of_vector + of_runs + np.vdot(pooled, self.of_pooled)
        )


@cache
def model() -> Model:
    with np.load(MODEL_FILE) as saved:
        arrays: dict[str, Any] = {name: saved[name].astype(np.float32) for name in Model._fields}
        runs = saved["runs"].tobytes().decode().split("\n")
    arrays["of_runs"] = dict(zip(runs, arrays["of_runs"].tolist(), strict=True))
    return Model(**arrays)


def lasting_in(words: str, embedder: Embedder) -> list[str]:
    """The few surest, as they were written."""
    scores = {each: model().score(each, embedder) for each in candidates_in(words)}
    return sorted((each for each in scores if scores[each] > 0), key=scores.__getitem__)[
        -_MOST_KEPT:
    ]


def candidates_in(words: str) -> list[str]:
    """An item has its list's lead-in, which may say not to do it. A quotation is someone else's."""
    found, lead_in = [], ""
    for line in words.splitlines():
        parts = sentences(line)
        if lead_in and is_item(line):
            found += [f"{lead_in} {each}" for each in parts]
        else:
            lead_in = parts.pop() if line.endswith((":", "：")) and parts else ""
            found += parts

    def is_whole_and_own(sentence: str) -> bool:
        is_own = 2 * len(_QUOTED.sub("", sentence)) > len(sentence)
        return is_own and REDACTED not in sentence and count_words(sentence) in _WORDS

    return list(filter(is_whole_and_own, dict.fromkeys(found)))[:_MOST_READ]


def words_in(sentence: str) -> list[str]:
    return _WORD.findall(sentence.lower().replace("’", "'"))


def runs_in(sentence: str, common: Container[str]) -> set[str]:
    """Rare words name its subject, which says nothing of whether it lasts. Each stands as `_`."""
    masked = (word if word in common else RARE for word in words_in(sentence))
    words = ["^", *(word for word, _ in groupby(masked)), "$"]
    return {" ".join(words[at : at + size]) for size in (1, 2, 3) for at in range(len(words))}
