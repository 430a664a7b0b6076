"""The second stage: a cross-encoder reads the query together with each close contender."""

from collections.abc import Sequence

import numpy as np

from uasek_vec.inference.models import Models
from uasek_vec.inference.runtime import Floats
from uasek_vec.search.query import is_question
from uasek_vec.storage.catalog import Catalog
from uasek_vec.storage.passages import Ids
from uasek_vec.text.language import english_share, language_of
from uasek_vec.text.passages import passage_text

ENGLISH, MULTILINGUAL = "cross-encoder", "multilingual cross-encoder"
# Both learned from questions. On a task or on bare keywords, they have weights of their own.
_NO_QUESTION = "{}, on no question"
SIGNS = [ENGLISH, MULTILINGUAL, *map(_NO_QUESTION.format, (ENGLISH, MULTILINGUAL))]

_MOST_CONTENDERS = 16
# A cross-encoder hardly ever makes up more points than this.
_REACH = {ENGLISH: 1.5, MULTILINGUAL: 3.0}
# Its time goes with what it reads, and most of what it gains is between the first two. The first
# stage is less sure outside English, and least across languages, where no words match.
_MOST_BYTES_READ = {ENGLISH: 800, MULTILINGUAL: 4_000}
_MOST_CONTEXT, _ENOUGH_WITH_CONTEXT = 160, 260  # In characters.
_LONGEST_QUERY = 200
_LEAST_ENGLISH_SHARE = 0.12


def contenders(points: Floats) -> Ids:
    """The positions of those that could end first. Just one, if the first stage is sure."""
    best = np.argsort(-points, kind="stable")[:_MOST_CONTENDERS]
    return best[: np.count_nonzero(points[best] >= points[best[0]] - max(_REACH.values()))]


def texts_in_context(ids: Ids, catalog: Catalog) -> list[str]:
    """Each passage, after the end of the one before it: the shorter it is, the more of that."""
    before = catalog.snapshot.runs.previous[ids]
    wanted = np.union1d(ids, before[before != 0])
    rows = catalog.rows[wanted][["memory", "start", "stop"]].tolist()
    texts = catalog.tables.memories.texts([seq for seq, _, _ in rows])
    text_of = {
        passage: passage_text(*texts[seq][:2], (start, stop)) if stop else texts[seq][2] or ""
        for passage, (seq, start, stop) in zip(wanted.tolist(), rows, strict=True)
    }
    return [
        _after(text_of.get(previous, ""), text_of[passage])
        for passage, previous in zip(ids.tolist(), before.tolist(), strict=True)
    ]


def _after(previous: str, text: str) -> str:
    room = min(_MOST_CONTEXT, _ENOUGH_WITH_CONTEXT - len(text))
    return f"{previous[-room:]} {text}".strip() if room > 0 else text


def cross_encode(
    query: str, texts: Sequence[str], points: Floats, models: Models
) -> dict[str, Floats]:
    """One of `SIGNS`, with the scores around their mean; or nothing, if the first is out of reach.

    The texts and their points come best first. Those that were not worth the model's time get 0.
    """
    name = ENGLISH if _all_english(query, texts) else MULTILINGUAL
    if (within_reach := int(np.count_nonzero(points >= points[0] - _REACH[name]))) < 2:
        return {}
    pairs = [(query[:_LONGEST_QUERY], text) for text in texts[:within_reach]]
    if name == ENGLISH or language_of(query) == language_of(" ".join(texts)):
        sizes = np.cumsum([len("".join(pair).encode()) for pair in pairs])
        fitting = int(np.count_nonzero(sizes <= _MOST_BYTES_READ[name]))
        pairs = pairs[: max(2, fitting - fitting % 2)]  # Two are read side by side.
    model = models.reranker if name == ENGLISH else models.multilingual_reranker
    scores = model.logits(pairs)[:, 0]
    sign = name if is_question(query) else _NO_QUESTION.format(name)
    return {sign: np.pad(scores - scores.mean(), (0, len(texts) - len(pairs)))}


def _all_english(query: str, texts: Sequence[str]) -> bool:
    """The English model is three times as quick, but would spoil any other language's order."""
    everything = [query, *texts]
    return (
        all(language_of(text) == "english" for text in everything)
        and all(character.isascii() for character in query if character.isalpha())
        and english_share(" ".join(everything)) >= _LEAST_ENGLISH_SHARE
    )
