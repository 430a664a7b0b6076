"""Archiving by a query, which must leave no doubt about what is meant."""

from uasek_vec.engine.workspace import Workspace
from uasek_vec.memories.searching import find_hits
from uasek_vec.records import Memory
from uasek_vec.storage.memories import Filter

_CONSIDERED = 5
_SURE_RELEVANCE = 0.6
_CLEAR_LEAD = 0.25


def meant_by(workspace: Workspace, query: str) -> tuple[Memory | None, list[Memory]]:
    """The one memory that `query` clearly means; or None, and those that it might."""
    found = find_hits(workspace, query, _CONSIDERED, Filter(), fast=False)
    hits = sorted((h for h in found if h.memory.kind == "memory"), key=lambda h: -h.relevance)
    quoted = [
        hit.memory
        for hit in hits
        if _plain(query) in (_plain(hit.memory.content), _plain(hit.memory.title))
    ]
    if len(quoted) == 1:
        return quoted[0], []
    if hits and not hits[0].weak and hits[0].relevance >= _SURE_RELEVANCE:
        best, *others = hits
        if all(hit.weak and best.relevance - hit.relevance >= _CLEAR_LEAD for hit in others):
            return best.memory, []
    return None, [hit.memory for hit in hits]


def _plain(text: str) -> str:
    return text.strip().rstrip(".。").casefold()
