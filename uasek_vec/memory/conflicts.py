"""Contradictions between memories, and the user's decisions on them."""

from uasek_vec.memory.workspace import Operations, Workspace, operation
from uasek_vec.results import Conflict, Duplicate, SaveResult, SearchResult


def check_saved(workspace: Workspace, result: SaveResult) -> None:
    """Fill in `result.conflicts` and `result.duplicates` for a memory just saved or edited.

    The memory is already stored, so a missing judge must become a warning, not an error.
    """


def check_hits(workspace: Workspace, result: SearchResult, *, judge: bool) -> None:
    """Fill in `result.conflicts` and `result.unchecked_pairs`. Without `judge`, run no model."""


def open_conflicts(workspace: Workspace) -> list[Conflict]:
    """All that are known and undecided. Runs no model."""
    return []


def likely_duplicates(workspace: Workspace) -> list[Duplicate]:
    """All that are known, between active memories. Runs no model."""
    return []


def declare_conflict(workspace: Workspace, one_id: str, other_id: str, reason: str) -> None:
    """Inside a write transaction: have two memories shown as a conflict, without judging them."""


def forget_verdicts(workspace: Workspace, texts: list[str]) -> None:
    """Inside a write transaction: erase all that was stored about these contents."""


class Conflicts(Operations):
    """`MemoryStore.conflicts`."""

    @operation(writes=False)
    def open(self) -> list[Conflict]:
        return open_conflicts(self._workspace)
