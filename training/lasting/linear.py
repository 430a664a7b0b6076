"""Logistic regression over a sentence's vector and its runs of common words."""

from collections import Counter

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from uasek_vec.capture.lasting import runs_in, words_in

_COMMON_FROM, _FEWEST_USES = 8, 3
_RUN_SIZE = 0.2  # Beside a vector of length 1.
_LOOSENESS = 3


def fit(
    sentences: list[str], vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, dict[str, float]]:
    """The bias, the weights of a vector, and that of each run."""
    counts = Counter(word for each in sentences for word in set(words_in(each)))
    common = {word for word, count in counts.items() if count >= _COMMON_FROM}
    runs = CountVectorizer(analyzer=lambda text: runs_in(text, common), min_df=_FEWEST_USES)
    middle = vectors.mean(0)
    spread = np.linalg.norm(vectors - middle, axis=1).mean()
    parts = [(vectors - middle) / spread, runs.fit_transform(sentences) * _RUN_SIZE]
    fitted = LogisticRegression(C=_LOOSENESS, max_iter=500)
    fitted.fit(sparse.hstack(parts).tocsr(), labels, sample_weight=weights)
    of_vector, of_runs = np.split(fitted.coef_[0], [len(middle)])
    by_run = dict(zip(runs.get_feature_names_out(), of_runs * _RUN_SIZE, strict=True))
    return fitted.intercept_[0] - middle @ of_vector / spread, of_vector / spread, by_run
