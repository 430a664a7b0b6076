"""The second stage: a cross-encoder reads the query together with each close contender."""

from collections.abc import Sequence

import numpy as np

from uasek_vec.inference.models import Models
from uasek_vec.inference.runtime import Floats
from uasek_vec.storage.catalog import Catalog
from uasek_vec.storage.passages import Ids
from uasek_vec.text.language import english_share, language_of
from uasek_vec.text.passages import passage_text

_MOST_CONTENDERS = 16
# A cross-encoder hardly ever makes up more points than this.
_REACH = 6.0
_CONTEXT_CHARACTERS = 160
_LONGEST_QUERY = 400
_LEAST_ENGLISH_SHARE = 0.12


def contenders(points: Floats) -> Ids:
    """The positions of those that could end first. Just one, if the first stage is sure."""
    best = np.argsort(-points, kind="stable")[:_MOST_CONTENDERS]
    return best[: np.count_nonzero(points[best] >= points[best[0]] - _REACH)]


def texts_in_context(ids: Ids, catalog: Catalog) -> list[str]:
    """Each passage, after the end of the one before it."""
    before = catalog.snapshot.runs.previous[ids]
    wanted = np.union1d(ids, before[before != 0])
    rows = catalog.rows[wanted][["memory", "start", "stop"]].tolist()
    texts = catalog.tables.memories.texts([seq for seq, _, _ in rows])
    text_of = {
        passage: passage_text(*texts[seq][:2], (start, stop)) if stop else texts[seq][2] or ""
        for passage, (seq, start, stop) in zip(wanted.tolist(), rows, strict=True)
    }
    return [
        f"{text_of.get(previous, '')[-_CONTEXT_CHARACTERS:]} {text_of[passage]}".strip()
        for passage, previous in zip(ids.tolist(), before.tolist(), strict=True)
    ]


def cross_encode(query: str, texts: Sequence[str], models: Models) -> tuple[str, Floats]:
    """The name of the model that was fit to read these, and its scores around their mean."""
    if _all_english(query, texts):
        name, model = "cross-encoder", models.reranker
    else:
        name, model = "multilingual cross-encoder", models.multilingual_reranker
    scores = model.logits([(query[:_LONGEST_QUERY], text) for text in texts])[:, 0]
    return name, scores - scores.mean()


def _all_english(query: str, texts: Sequence[str]) -> bool:
    """The English model is three times as quick, but would spoil any other language's order."""
    everything = [query, *texts]
    return (
        all(language_of(text) == "english" for text in everything)
        and all(character.isascii() for character in query if character.isalpha())
        and english_share(" ".join(everything)) >= _LEAST_ENGLISH_SHARE
    )
