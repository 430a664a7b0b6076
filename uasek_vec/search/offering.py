"""The chance that a prompt needs a memory, for offering it unasked."""

import json
from functools import cache

import numpy as np

from uasek_vec.config import bundled
from uasek_vec.inference.runtime import Floats
from uasek_vec.search import ranking
from uasek_vec.search.evidence import Evidence
from uasek_vec.search.tasks import SUITS
from uasek_vec.storage.catalog import Catalog, Mask
from uasek_vec.storage.passages import Ids

WEIGHTS_FILE = bundled("models") / "offering.json"
WORTH_OFFERING = 0.115
"""It is low, since a note that was needed and missed costs more than a needless line."""
WORTH_ADDING = WORTH_OFFERING / 3
"""Beside one that is worth offering."""
PERSONAL_WORTH_OFFERING = 0.2
"""Higher, since most of a user's prompts have nothing to do with any one preference."""

_NEAREST, _MANY = 10, 32


@cache
def weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes())["weights"])


def chances(evidence: Evidence, mapped: dict[str, Floats], catalog: Catalog) -> Floats:
    """For each passage. `mapped` has the task's signs."""
    if evidence.vector is None:  # Only a period was asked about, so the order stands.
        return ranking.relevance(ranking.points(evidence))
    ids = evidence.passages
    found = signs(evidence, mapped, catalog.rows["memory"][ids], catalog.snapshot.runs.is_talk[ids])
    points = np.sum([weights()[name] * sign for name, sign in found.items()], axis=0)
    result: Floats = 1 / (1 + np.exp(-points))
    return result


def signs(
    evidence: Evidence, mapped: dict[str, Floats], memories: Ids, is_talk: Mask
) -> dict[str, Floats]:
    """`memories` has the row number of each passage's."""
    points = ranking.points(evidence) + mapped.get(SUITS, 0)
    best_of_each = points[ranking.best_of_each_memory(points, memories)]
    meaning, same = evidence.signs["meaning"], np.ones_like(points)
    share = points - np.logaddexp.reduce(best_of_each)
    return mapped | {
        "a memory": same,
        "a turn": same * is_talk,
        "share of the odds": share,
        "a turn's share": share * is_talk,
        "meaning": meaning,
        "lead": meaning - np.sort(meaning)[-_NEAREST:].mean(),
        "words": evidence.signs.get("words", 0 * same),
        "memories to choose from": same * np.log(min(len(best_of_each), _MANY)),
    }
