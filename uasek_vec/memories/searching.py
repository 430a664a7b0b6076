"""A search, from the query to the reply."""

from uasek_vec.conflicts import check_hits
from uasek_vec.engine.workspace import Workspace
from uasek_vec.memories.project_items import follow_project_state
from uasek_vec.memories.unmerged import waiting_notice
from uasek_vec.results import Hit, SearchResult
from uasek_vec.search.retrieval import Retriever
from uasek_vec.storage.memories import Filter


def find_hits(
    workspace: Workspace, query: str, limit: int, wanted: Filter, fast: bool, explain: bool = False
) -> list[Hit]:
    follow_project_state(workspace)
    with workspace.db.read():
        return retriever(workspace).hits(query, limit, wanted, fast=fast, explain=explain)


def retriever(workspace: Workspace) -> Retriever:
    """For the read transaction that the caller holds."""
    embedder, catalog = workspace.embedder(), workspace.catalog
    catalog.refresh()
    index = workspace.index if workspace.db.on_disk else None
    return Retriever(embedder, workspace.models, catalog, workspace.memories, index)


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
