"""Small facts about the store, by key. Every key that is in use is named here."""

import os

from uasek_vec.storage.database import Table

EPOCH = "epoch"
IDENTITY = "identity"
"""Tells this store from an earlier or a later one in the same place."""
EMBEDDER, FINGERPRINT = "embedder", "embedder_fingerprint"
UNSCRUBBED = "unscrubbed"
"""Set from a purge's commit until no trace of what it deleted is left."""
JUDGE = "judge"
"""The one for which every memory has been judged, or has a job."""

# In a linked worktree, each of these is followed by its root.
STAGED_STATE, STAGED_OVER = "pending_state", "pending_state_replaces"
"""What `state.json` is about to hold, and a digest of what it held."""
STATE_SIGNATURE = "state_signature"
"""Of the `state.json` whose items are searchable."""
ITEMS_OF = "items:"
"""The ids of those items. They are listed only while several checkouts have some."""
UNMERGED = "waiting"
"""What was last found in the context file and not in the store."""

# Families: each of these is followed by a name, which is a memory's id unless said otherwise.
PURGED = "purged:"
"""So that no merge, repair or restore brings it back. Holds the time of any reuse of the id."""
REPLACED = "replaced:"
"""The versions that the store had before a context import replaced them."""
LINEAGE = "lineage:"
"""The versions that it descends from in other copies of the project."""
STATED = "stated:"
"""When its present text was last stated, where its versions do not tell."""
REPLACING = "replacing:"
"""What a candidate is to replace, once it is accepted."""
ERASED = "erased:"
"""By a trace of a purged text, so that no sync or transcript brings it back."""
CITED = "cited:"
"""By a digest of a path that a memory named while the project had it."""
SYNCED = "synced:"
"""By the name of a file that the store follows: its signature at the last sync."""
DECISION_SEEN = "decided:"
"""By a digest of a decision that has been exported or imported."""
CAPTURED = "captured:"
"""By a digest of a turn's words, and its time: the route by which it was captured."""
DROPPED = "dropped:"
"""By a digest of a conversation's id: the time up to which nothing of it is to be captured."""
UNJUDGED = "unjudged:"
"""A background job, by the last row number that it covers."""


OF_THIS_FILE = (EPOCH, IDENTITY, EMBEDDER, FINGERPRINT, STATE_SIGNATURE, ITEMS_OF, UNJUDGED)
"""The starts of the keys that describe this database's rows, and would be wrong in another."""


class MetaTable(Table):
    def get(self, key: str) -> str | None:
        found: str | None = self._db.value("SELECT value FROM meta WHERE key = ?", [key])
        return found

    def set(self, key: str, value: str | None) -> None:
        self._db.execute("DELETE FROM meta WHERE key = ?", [key])
        if value is not None:
            self._db.execute("INSERT INTO meta VALUES (?, ?)", [key, value])

    def family(self, prefix: str) -> dict[str, str]:
        """Its values, by the rest of their keys."""
        rows = self._db.execute("SELECT key, value FROM meta WHERE key GLOB ?", [f"{prefix}*"])
        return {key.removeprefix(prefix): value for key, value in rows}

    def clear(self, prefix: str) -> None:
        self._db.execute("DELETE FROM meta WHERE key GLOB ?", [f"{prefix}*"])

    def start_epoch(self) -> None:
        """Tell every process that its caches and the index no longer describe this store."""
        self.set(EPOCH, os.urandom(8).hex())
