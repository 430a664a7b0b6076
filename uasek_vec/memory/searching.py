"""A search, from the query to the reply."""

from uasek_vec.memory.conflicts import check_hits
from uasek_vec.memory.project_items import follow_project_state
from uasek_vec.memory.waiting import waiting_notice
from uasek_vec.memory.workspace import Workspace
from uasek_vec.results import Hit, SearchResult
from uasek_vec.search.retrieval import retrieve
from uasek_vec.storage.memories import Filter


def find_hits(
    workspace: Workspace, query: str, limit: int, wanted: Filter, fast: bool
) -> list[Hit]:
    follow_project_state(workspace)
    with workspace.db.read():
        embedder, catalog = workspace.embedder(), workspace.catalog
        catalog.refresh()
        index = workspace.index if workspace.db.on_disk else None
        ranked = retrieve(query, limit, wanted, embedder, catalog, index)
        memories = workspace.memories.by_seq([each.memory_seq for each in ranked])
    return [
        Hit(
            memory=memories[each.memory_seq],
            score=each.score,
            relevance=each.relevance,
            decay=each.decay,
            weak=each.weak,
            passage=memories[each.memory_seq].content[each.start : each.stop],
            factors=each.factors,
        )
        for each in ranked
    ]


def reply_with(workspace: Workspace, hits: list[Hit], *, judge: bool) -> SearchResult:
    result = SearchResult(hits=hits)
    check_hits(workspace, result, judge=judge)
    result.notices += workspace.take_notices()
    if waiting := waiting_notice(workspace):
        result.notices.append(waiting)
    if all(hit.weak for hit in hits):
        result.notices.append(_nothing_matches(workspace, hits))
    return result


def count_as_used(workspace: Workspace, hits: list[Hit]) -> None:
    used = [hit.memory.id for hit in hits if not hit.weak and hit.memory.is_active]
    if used and workspace.role == "main":
        workspace.db.try_write(lambda: workspace.memories.record_use(used))


def _nothing_matches(workspace: Workspace, hits: list[Hit]) -> str:
    if hits:
        return "Nothing matches well. These are only the nearest memories."
    if workspace.catalog.size:
        return "Nothing matches: the filters leave no memory, or all are archived."
    return f"Nothing matches: there are no memories in {workspace.root} yet."
