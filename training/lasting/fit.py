"""The examples and the fit.

`data/` has model-written sentences, a line each: `+` for lasting, and `-` for passing. The
benchmark's prompts, which people typed and a model labelled, are fitted on too.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from bench import data
from uasek_vec.capture.lasting import Model, candidates_in, runs_in, words_in
from uasek_vec.capture.words import own_words
from uasek_vec.inference.runtime import Embedder

THRESHOLD = 1.0
"""In log-odds. A third of the examples are lasting, and only a sixteenth of real prompts."""

_COMMON_FROM, _FEWEST_USES = 8, 3
_TYPED_WEIGHT, _LOOSENESS = 3, 5


class Example(NamedTuple):
    sentence: str
    is_lasting: bool
    repository: str
    """Empty for a model-written one."""
    vector: np.ndarray


def examples(embedder: Embedder) -> list[Example]:
    found = [*_written(), *_typed()]
    vectors = embedder.embed_passages([sentence for sentence, *_ in found])
    return [Example(*each, vector) for each, vector in zip(found, vectors, strict=True)]


def fit(taught: Sequence[Example]) -> Model:
    texts = [each.sentence for each in taught]
    # Only written sentences give the vocabulary, so that the model holds no text of the others.
    written = [each.sentence for each in taught if not each.repository]
    counts = Counter(word for text in written for word in set(words_in(text)))
    common = {word for word, count in counts.items() if count >= _COMMON_FROM}
    runs = TfidfVectorizer(analyzer=lambda text: runs_in(text, common), min_df=_FEWEST_USES)
    vectors = np.array([each.vector for each in taught])
    middle = vectors.mean(0)
    spread = np.linalg.norm(vectors - middle, axis=1).mean()
    features = sparse.hstack([(vectors - middle) / spread, runs.fit(written).transform(texts)])
    fitted = LogisticRegression(C=_LOOSENESS, max_iter=500).fit(
        features.tocsr(),
        [each.is_lasting for each in taught],
        sample_weight=[_TYPED_WEIGHT if each.repository else 1 for each in taught],
    )
    of_vector, of_runs = np.split(fitted.coef_[0], [len(middle)])
    return Model(
        (of_vector / spread).astype(np.float32),
        dict(zip(runs.get_feature_names_out(), zip(runs.idf_, of_runs, strict=True), strict=True)),
        float(fitted.intercept_[0] - middle @ of_vector / spread - THRESHOLD),
    )


def _written() -> Iterator[tuple[str, bool, str]]:
    for file in sorted(Path(__file__).with_name("data").glob("*.txt")):
        for line in filter(None, file.read_text("utf-8").splitlines()):
            yield line[2:], line[0] == "+", ""


def _typed() -> Iterator[tuple[str, bool, str]]:
    """A lasting prompt's other sentences have no label."""
    for row in data.labelled_prompts():
        quote = row.get("quote", "")
        for sentence in candidates_in(own_words(row["text"])):
            if not quote or sentence in quote or quote in sentence:
                yield sentence, bool(quote), row["repo"]
