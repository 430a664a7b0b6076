"""What ranking needs to know about every passage, as arrays that follow the database.

A passage's id is its position in each array, so filters are masks and scoring is arithmetic.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uasek_vec.config import STORES
from uasek_vec.storage.array_cache import ArrayCache
from uasek_vec.storage.database import Database
from uasek_vec.storage.filters import DERIVED
from uasek_vec.storage.meta import EPOCH
from uasek_vec.storage.passages import Ids
from uasek_vec.storage.tables import Tables
from uasek_vec.storage.vector_cache import VectorCache
from uasek_vec.text.speech import CHAT_CHARACTERS

EPISODE_GAP_SECONDS = 30 * 60
"""Episodic memories from one source belong to one episode until a pause longer than this."""
_LEAST_SAID = 0.3  # Of the memories of a conversation: many a turn has nothing personal in it.
_DERIVED_BYTES, _DERIVED_BYTES_A_PASSAGE = 64_000_000, 250

_ROW = np.dtype(
    [
        ("store", "i1"),
        ("source", "i4"),
        ("kind", "i4"),
        ("id", "i8"),
        ("memory", "i8"),
        ("start", "i4"),
        ("stop", "i4"),
        ("term_count", "f4"),
        *((name, "?") for name in DERIVED),
        ("is_said", "?"),
        ("created_at", "i8"),
        ("updated_at", "i8"),
        ("last_used", "i8"),
        ("uses", "f4"),
        ("importance", "f4"),
    ],
    align=True,
)
_SELECT = f"""
    SELECT store, source, kind, passages.id, seq, start, stop, term_count,
           {", ".join(DERIVED.values())},
           iif(store = 'episodic' AND start = 0 AND stop AND NOT private,
               is_chat(substr(content, 1, {CHAT_CHARACTERS})), 0),
           created_at, updated_at, last_accessed_at, access_count, importance
    FROM passages JOIN memories ON seq = passages.memory"""
# Use aside, a change to a row outdates what was derived from the rows.
_STRUCTURE = ["memory", "store", "source", *DERIVED, "created_at", "updated_at"]


class Runs(NamedTuple):
    """By passage id. A run is a conversation, or else the passages of one memory."""

    run: Ids
    previous: Ids
    """Its neighbour in the run; 0 if there is none."""
    next: Ids
    opening: Ids
    """The first passage of its own memory."""
    lateness: NDArray[np.float32]
    """From 0 at the start of a conversation, towards 1. Elsewhere 0."""
    is_talk: NDArray[np.bool_]
    """Whether its run is a conversation."""


class Snapshot:
    """The passages of one moment, shared by all threads that read it. Only their use changes."""

    def __init__(self, rows: NDArray[Any], codes: dict[str, int], vectors: VectorCache) -> None:
        self.rows = rows
        """One for each passage id. A row whose `memory` is 0 stands for no passage."""
        self.codes = codes
        """The number that stands for each text in the rows."""
        self.vectors = vectors
        self.ids: Ids = np.flatnonzero(rows["memory"])
        self.derived = ArrayCache(max(_DERIVED_BYTES, _DERIVED_BYTES_A_PASSAGE * len(self.ids)))

    @cached_property
    def relative_length(self) -> NDArray[np.float32]:
        """Each passage's number of terms, over the mean."""
        counts: NDArray[np.float32] = self.rows["term_count"]
        return counts / np.float32(max(counts.sum() / max(len(self.ids), 1), 1))

    @cached_property
    def by_time(self) -> tuple[Ids, Ids]:
        """Passage ids in order of creation, and their times."""
        ids = self.ids[np.argsort(self.rows["created_at"][self.ids], kind="stable")]
        return ids, self.rows["created_at"][ids]

    @cached_property
    def runs(self) -> Runs:
        ids = self.ids
        memory, created = self.rows["memory"][ids], self.rows["created_at"][ids]
        is_event = (self.rows["active"] & (self.rows["store"] == STORES.index("episodic")))[ids]
        source = np.where(is_event, self.rows["source"][ids], -1)
        order = np.lexsort((memory, created, source))
        ids, memory, created, source = ids[order], memory[order], created[order], source[order]

        is_soon = np.diff(created) <= EPISODE_GAP_SECONDS * 1_000_000
        opens = np.diff(memory, prepend=0) != 0
        follows = np.concatenate([[False], (source[1:] >= 0) & (np.diff(source) == 0) & is_soon])
        episode = np.cumsum(opens & ~follows[: len(ids)])
        said, turns = np.bincount(episode, self.rows["is_said"][ids]), np.bincount(episode, opens)
        is_talk = (said > _LEAST_SAID * turns)[episode]

        starts = opens & ~(follows[: len(ids)] & is_talk)
        run, linked = np.cumsum(starts), ~starts[1:]
        position = np.arange(len(ids)) - np.flatnonzero(starts)[run - 1]

        size = len(self.rows)
        runs = Runs._make(np.zeros(size, kind) for kind in (*[np.int64] * 4, np.float32, bool))
        runs.run[ids], runs.is_talk[ids] = run, is_talk
        runs.previous[ids[1:][linked]] = ids[:-1][linked]
        runs.next[ids[:-1][linked]] = ids[1:][linked]
        runs.opening[ids] = ids[opens][np.cumsum(opens) - 1]
        runs.lateness[ids] = (is_talk & (turns > 1)[episode]) * position / (3 + position)
        return runs


class Snapshots:
    """Keeps the latest, and makes the next from what has changed. For one thread at a time."""

    def __init__(self) -> None:
        self._origin: object = None
        self._revision = 0
        self._latest = _empty()

    def of(self, tables: Tables) -> Snapshot:
        """Inside a read transaction."""
        origin, revision = (tables.meta.get(EPOCH), tables.db.file_id), tables.memories.revision()
        if origin != self._origin or revision < self._revision:
            self._latest = _followed(_empty(), tables.db, "", [])
        elif revision > self._revision:
            since = f"WHERE seq IN (SELECT memory FROM changes WHERE revision > {self._revision})"
            changed = tables.memories.changed_since(self._revision)
            self._latest = _followed(self._latest, tables.db, since, changed)
        self._origin, self._revision = origin, revision
        return self._latest


def _empty() -> Snapshot:
    codes: dict[str, int] = {store: code for code, store in enumerate(STORES)}
    return Snapshot(np.zeros(1, _ROW), codes, VectorCache())


def _followed(old: Snapshot, database: Database, where: str, changed: list[int]) -> Snapshot:
    def coded(text: str) -> int:
        return old.codes.setdefault(text, len(old.codes))

    found = database.execute(f"{_SELECT} {where}")
    fresh = np.fromiter(
        ((STORES.index(row[0]), coded(row[1]), coded(row[2]), *row[3:]) for row in found), _ROW
    )
    ids = fresh["id"]
    growth = max(ids.max(initial=0) + 1 - len(old.rows), 0)
    none_went = not growth and len(changed) == len(np.unique(fresh["memory"]))
    if none_went and np.array_equal(old.rows[ids][_STRUCTURE], fresh[_STRUCTURE]):
        old.rows[ids] = fresh
        return old
    rows = np.concatenate([old.rows, np.zeros(growth, _ROW)])
    rows[np.isin(rows["memory"], changed)] = 0
    rows[ids] = fresh
    return Snapshot(rows, old.codes, old.vectors)
