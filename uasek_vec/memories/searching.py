"""A search, from the query to the reply."""

from typing import Unpack

from uasek_vec.conflicts import backlog
from uasek_vec.conflicts.findings import check_hits
from uasek_vec.engine.call import Call
from uasek_vec.memories.project_items import follow_project_state
from uasek_vec.memories.unmerged import waiting_notice
from uasek_vec.records import Limit, Query
from uasek_vec.results import Hit, SearchResult
from uasek_vec.search.retrieval import Retriever
from uasek_vec.storage.filters import Filter, Filters, where


def search(
    call: Call,
    query: Query,
    limit: Limit = 5,
    *,
    fast: bool = False,
    explain: bool = False,
    touch: bool = True,
    judge: bool = True,
    **filters: Unpack[Filters],
) -> SearchResult:
    """The best memories for `query`, and any open conflicts that they are part of.

    With `judge=False` only conflicts that are already known are reported. `fast` implies
    that, and leaves out the reranker too. With `touch=False` the hits do not count as used.
    """
    hits = find_hits(call, query, limit, where(**filters), fast, explain)
    result = reply_with(call, hits, judge=judge and not fast)
    if touch:
        count_as_used(call, hits)
    return result


def find_hits(
    call: Call, query: str, limit: int, wanted: Filter, fast: bool, explain: bool = False
) -> list[Hit]:
    follow_project_state(call)
    with call.finding() as finder:
        retriever = Retriever(call.embedder(), call.models, finder)
        return retriever.hits(query, limit, wanted, fast=fast, explain=explain)


def reply_with(call: Call, hits: list[Hit], *, judge: bool) -> SearchResult:
    result = SearchResult(hits=hits)
    check_hits(call, result, judge=judge)
    result.notices += call.take_notices()
    if waiting := waiting_notice(call):
        result.notices.append(waiting)
    if all(hit.weak for hit in hits):
        result.notices.append(_nothing_matches(call, hits))
    if judge:
        backlog.take_turn(call)
    return result


def count_as_used(call: Call, hits: list[Hit]) -> None:
    used = [hit.memory.id for hit in hits if not hit.weak and hit.memory.is_active]
    if used and call.role == "main":
        call.db.try_write(lambda: call.memories.record_use(used))


def _nothing_matches(call: Call, hits: list[Hit]) -> str:
    if hits:
        return "Nothing matches well. These are only the nearest memories."
    if call.passages.count():
        return "Nothing matches: the filters leave no memory, or all are archived."
    return f"Nothing matches: there are no memories in {call.root} yet."
