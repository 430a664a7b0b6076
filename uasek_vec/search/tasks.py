"""What a query's vector says of it as a task, by two small fitted maps.

A task is not a question: it seldom has the words of the note that it needs, and many need none.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from uasek_vec.config import bundled
from uasek_vec.inference.manifest import manifest
from uasek_vec.inference.runtime import Embedder, Floats
from uasek_vec.search.evidence import Evidence
from uasek_vec.storage.catalog import Catalog, Mask

MAPS_FILE = bundled("models") / "tasks.npz"
SUITS, NEEDS_NOTES = "suits the task", "needs notes"


class Maps(NamedTuple):
    """For the default embedder's vectors."""

    usual_prompt: Floats
    usual_note: Floats
    task_to_note: Floats
    """From what sets a prompt apart, to what sets apart the notes that it needs."""
    needs_notes: Floats
    """Parts tasks from "go on" and from questions that no project's notes would answer."""

    def signs(self, prompt: Floats, passages: Floats, is_talk: Mask) -> dict[str, Floats]:
        """The maps know nothing of conversations."""
        apart = prompt - self.usual_prompt
        wanted = np.vecdot(self.task_to_note.T, apart)  # BLAS would have to wake its threads.
        return {
            SUITS: np.vecdot(passages - self.usual_note, wanted) * ~is_talk,
            NEEDS_NOTES: np.vecdot(apart, self.needs_notes) * ~is_talk,
        }


@cache
def maps() -> Maps:
    with np.load(MAPS_FILE) as saved:
        return Maps(*(saved[name].astype(np.float32, order="F") for name in Maps._fields))


def task_signs(evidence: Evidence, embedder: Embedder, catalog: Catalog) -> dict[str, Floats]:
    is_talk = catalog.snapshot.runs.is_talk[evidence.passages]
    is_fitted_on = embedder.card.name == manifest()["embedder"].name
    if evidence.vector is None or is_talk.all() or not is_fitted_on:
        return {}
    return maps().signs(evidence.vector, catalog.vectors(evidence.passages), is_talk)
