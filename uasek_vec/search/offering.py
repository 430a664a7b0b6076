"""The chance that a prompt needs a memory, for offering it unasked.

A prompt is a task and not a question: it seldom has the words of the note that it needs, and most
prompts need none. Two small fitted maps of the prompt's vector tell of each.
"""

import json
from functools import cache
from typing import NamedTuple

import numpy as np

from uasek_vec.config import bundled
from uasek_vec.inference.manifest import manifest
from uasek_vec.inference.runtime import Embedder, Floats
from uasek_vec.search import ranking
from uasek_vec.search.evidence import Evidence
from uasek_vec.storage.catalog import Catalog, Mask
from uasek_vec.storage.passages import Ids

MAPS_FILE = bundled("models") / "offering.npz"
WEIGHTS_FILE = bundled("models") / "offering.json"
WORTH_OFFERING = 0.15
"""It is low, since a note that was needed and missed costs more than a needless line."""
WORTH_ADDING = WORTH_OFFERING / 2
"""Beside one that is worth offering."""
POINTS_SHARE = 0.85

_NEAREST, _MANY = 10, 32


class Maps(NamedTuple):
    """For the default embedder's vectors."""

    usual_prompt: Floats
    usual_note: Floats
    task_to_note: Floats
    """From what sets a prompt apart, to what sets apart the notes that it needs."""
    needs_notes: Floats
    """Parts tasks from "go on" and from questions that no project's notes would answer."""

    def signs(self, prompt: Floats, passages: Floats) -> dict[str, Floats]:
        apart = prompt - self.usual_prompt
        wanted = np.vecdot(self.task_to_note.T, apart)  # BLAS would have to wake its threads.
        return {
            "suits the task": np.vecdot(passages - self.usual_note, wanted),
            "needs notes": np.full(len(passages), apart @ self.needs_notes, np.float32),
        }


@cache
def maps() -> Maps:
    with np.load(MAPS_FILE) as saved:
        return Maps(*(saved[name].astype(np.float32) for name in Maps._fields))


@cache
def weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes())["weights"])


def chances(evidence: Evidence, embedder: Embedder, catalog: Catalog) -> Floats:
    """For each passage."""
    if evidence.vector is None:  # Only a period was asked about, so the order stands.
        return ranking.relevance(ranking.points(evidence))
    mapped, ids = {}, evidence.passages
    if embedder.card.name == manifest()["embedder"].name:
        mapped = maps().signs(evidence.vector, catalog.vectors(ids))
    found = signs(evidence, mapped, catalog.rows["memory"][ids], catalog.snapshot.runs.is_talk[ids])
    points = np.sum([weights()[name] * sign for name, sign in found.items()], axis=0)
    result: Floats = 1 / (1 + np.exp(-points))
    return result


def signs(
    evidence: Evidence, mapped: dict[str, Floats], memories: Ids, is_talk: Mask
) -> dict[str, Floats]:
    """`memories` has the row number of each passage's. The maps know nothing of conversations."""
    mapped = {name: sign * ~is_talk for name, sign in mapped.items()}
    points = POINTS_SHARE * ranking.points(evidence) + mapped.get("suits the task", 0)
    order = np.argsort(-points)
    best_of_each = points[order[np.unique(memories[order], return_index=True)[1]]]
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
