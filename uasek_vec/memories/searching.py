"""A search, from the query to the reply."""

from typing import Unpack

from uasek_vec.conflicts import backlog, inquiry
from uasek_vec.conflicts.findings import listed, undecided
from uasek_vec.engine.call import Call
from uasek_vec.engine.project_items import follow_project_state
from uasek_vec.memories.currency import Updates, current_first, mark
from uasek_vec.memories.unmerged import waiting_notice
from uasek_vec.records import Limit, Query
from uasek_vec.results import Hit, SearchResult
from uasek_vec.search.retrieval import Mode, Retriever
from uasek_vec.storage.filters import JUDGED_KINDS, Filter, Filters, where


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
    """The best memories for `query`, each below any that outdates it, and their open conflicts.

    With `judge=False` only conflicts that are already known are reported. `fast` implies
    that, and leaves out the reranker too. With `touch=False` the hits do not count as used.
    """
    wanted = where(**filters)
    hits = find_hits(
        call, query, limit, wanted, "fast" if fast else "default", explain, follow=True
    )
    result = with_what_is_current(call, hits, wanted, limit, judge=judge and not fast)
    result.notices = notices_on(call, result.hits)
    if judge and not fast:
        backlog.take_turn(call)
    if touch:
        count_as_used(call, result.hits)
    return result


def find_hits(
    call: Call,
    query: str,
    limit: int,
    wanted: Filter,
    mode: Mode,
    explain: bool = False,
    *,
    follow: bool = False,
) -> list[Hit]:
    follow_project_state(call)
    with call.finding() as finder:
        retriever = Retriever(call.embedder(), call.models, finder)
        return retriever.hits(query, limit, wanted, mode, explain=explain, follow=follow)


def with_what_is_current(
    call: Call, hits: list[Hit], wanted: Filter, limit: int, *, judge: bool
) -> SearchResult:
    """Reorder and mark the hits, and add their conflicts. Without `judge`, run no model."""
    result, findings = SearchResult(), None
    judged = [h.memory for h in hits if h.memory.is_active and h.memory.kind in JUDGED_KINDS]
    if judge and judged:
        asked = inquiry.Inquiry(call, judged)
        result.unchecked_pairs = backlog.check_hits(call, asked)
        findings = undecided(call, asked.verdicts)
    updates = Updates(call, [hit.memory for hit in hits], findings)
    result.hits = current_first(call, hits, wanted, updates)[:limit]
    mark(call, result.hits, updates)
    result.conflicts = listed(updates.among([hit.memory for hit in result.hits])).conflicts
    return result


def notices_on(call: Call, hits: list[Hit]) -> list[str]:
    notices = [*call.take_notices(), *filter(None, [waiting_notice(call)])]
    return [*notices, _nothing_matches(call, hits)] if all(hit.weak for hit in hits) else notices


def count_as_used(call: Call, hits: list[Hit]) -> None:
    used = [
        hit.memory.id for hit in hits if hit.memory.is_active and not (hit.weak or hit.outdated_by)
    ]
    if used and call.role == "main":
        call.db.try_write(lambda: call.memories.record_use(used))


def _nothing_matches(call: Call, hits: list[Hit]) -> str:
    if hits:
        return "Nothing matches well. These are only the nearest memories."
    if call.passages.count():
        return "Nothing matches: the filters leave no memory, or all are archived."
    return f"Nothing matches: there are no memories in {call.root} yet."
