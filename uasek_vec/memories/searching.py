"""A search, from the query to the reply."""

from typing import Unpack

from uasek_vec.conflicts import backlog, inquiry
from uasek_vec.conflicts.findings import listed, undecided
from uasek_vec.engine.call import Call
from uasek_vec.engine.project_items import follow_project_state, foreign_items, public_id_of
from uasek_vec.memories.currency import Updates, current_first, mark
from uasek_vec.memories.journal import with_journal
from uasek_vec.memories.personal import with_personal
from uasek_vec.memories.unmerged import waiting_notice
from uasek_vec.memories.vanished import vanished_notices
from uasek_vec.notices import NOTHING_MATCHES
from uasek_vec.records import Limit, Query
from uasek_vec.results import Hit, SearchResult
from uasek_vec.search.retrieval import Mode, Retriever
from uasek_vec.storage.filters import (
    JOURNAL,
    JUDGED_KINDS,
    NO_JOURNAL,
    Filter,
    Filters,
    none_of,
    where,
)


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
    mode: Mode = "fast" if fast else "default"

    def answer(call: Call) -> SearchResult:
        hits = find_hits(call, query, limit, wanted, mode, explain, follow=True)
        return with_what_is_current(call, hits, wanted, limit, judge=judge and not fast)

    result = answer(call)
    if personal := call.in_personal(answer):
        result.hits = with_personal(call, result.hits, personal.hits)[:limit]
        result.unchecked_pairs += personal.unchecked_pairs
        shown = {hit.memory.content for hit in result.hits}
        both = result.conflicts + personal.conflicts
        result.conflicts = [each for each in both if shown & {m.content for m in each.memories}]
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
    """The journal is searched apart, so that however long it grows it displaces few notes."""
    follow_project_state(call)
    with call.finding() as finder:
        retriever = Retriever(call.embedder(), call.models, finder)
        wanted += none_of(foreign_items(call))
        hits = retriever.hits(
            query, limit, (*wanted, NO_JOURNAL), mode, explain=explain, follow=follow
        )
        quick: Mode = "fast" if mode == "default" else mode
        entries = retriever.hits(
            query, limit, (*wanted, JOURNAL), quick, explain=explain, follow=False
        )
        hits = with_journal(query, hits, entries, limit)
    for hit in hits:
        hit.memory.id, hit.personal = public_id_of(hit.memory), call.place.is_personal
    return hits


def with_what_is_current(
    call: Call, hits: list[Hit], wanted: Filter, limit: int, *, judge: bool
) -> SearchResult:
    """Reorder and mark the hits, and add their conflicts. Without `judge`, run no model."""
    result, findings = SearchResult(), None
    notes = [hit.memory for hit in hits if not hit.memory.is_journal]
    judged = [each for each in notes if each.is_active and each.kind in JUDGED_KINDS]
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
    notices = [*call.take_notices(), *vanished_notices(call), *filter(None, [waiting_notice(call)])]
    return [*notices, _nothing_matches(call, hits)] if all(hit.weak for hit in hits) else notices


def count_as_used(call: Call, hits: list[Hit]) -> None:
    used = [hit for hit in hits if hit.memory.is_active and not (hit.weak or hit.outdated_by)]

    def record(call: Call) -> None:
        ids = [hit.memory.id for hit in used if hit.personal == call.place.is_personal]
        if ids and call.role == "main":
            call.db.try_write(lambda: call.memories.record_use(ids))

    record(call)
    if any(hit.personal for hit in used):
        call.in_personal(record)


def _nothing_matches(call: Call, hits: list[Hit]) -> str:
    if hits:
        return f"{NOTHING_MATCHES} well. These are only the nearest memories."
    if call.passages.count():
        return f"{NOTHING_MATCHES}: the filters leave no memory, or all are archived."
    return f"{NOTHING_MATCHES}: there are no memories in {call.store_name} yet."
