"""Choosing the memories that are to become text for a prompt."""

from collections.abc import Callable, Sequence
from typing import Annotated

from pydantic import Field

from uasek_vec.conflicts import backlog
from uasek_vec.conflicts.findings import listed
from uasek_vec.engine.call import Call
from uasek_vec.errors import ModelError
from uasek_vec.governance.long_tasks import unfinished
from uasek_vec.memories.currency import Updates, mark
from uasek_vec.memories.personal import with_personal
from uasek_vec.memories.searching import count_as_used, find_hits, notices_on, with_what_is_current
from uasek_vec.memories.unmerged import waiting_notice
from uasek_vec.memories.vanished import vanished_notices
from uasek_vec.packs.packing import ContextPack, Material, Packer, ids_of
from uasek_vec.records import Memory, Query
from uasek_vec.results import Conflict, Hit
from uasek_vec.search.offering import PERSONAL_WORTH_OFFERING, WORTH_OFFERING
from uasek_vec.search.retrieval import unranked
from uasek_vec.storage.filters import where
from uasek_vec.text.passages import sentence_spans

TokenBudget = Annotated[int, Field(ge=50, le=10_000_000)]

_FEWEST_HITS, _MOST_HITS = 20, 200
_TOKENS_A_HIT = 50
_WEAK_HITS_AMONG_FIRST = 5

# At most 4 characters a token, so both are under the 10,000 that Claude Code takes from a hook.
_SESSION_TOKENS, _PROMPT_TOKENS = 2_200, 1_000
_PROMPT_HITS, _MOST_OFFERED, _WITH_THEIR_UPDATES = 3, 4, 5
_PROMPT_CHARACTERS = 600


def context(
    call: Call, query: Query, tokens: TokenBudget = 2_000, *, touch: bool = True
) -> ContextPack:
    """Text for a prompt, within `tokens`: conflicts that bear on it, core memories, then hits."""
    limit = min(max(tokens // _TOKENS_A_HIT, _FEWEST_HITS), _MOST_HITS)

    def gather(call: Call) -> Material:
        found = enumerate(find_hits(call, query, limit, where(), "default", follow=True))
        hits = [hit for rank, hit in found if not hit.weak or rank < _WEAK_HITS_AMONG_FIRST]
        reply = with_what_is_current(call, hits, where(), limit, judge=True)
        hits = [hit for hit in reply.hits if not (hit.weak and hit.outdated_by)]
        return _gather(call, _core(call, hits), hits, reply.conflicts)

    material = _from_both_stores(call, gather)
    hits, pack = list(material.hits), Packer(material, tokens).pack()
    pack.notices = notices_on(call, hits)
    backlog.take_turn(call)
    if touch:
        count_as_used(call, [hit for hit in hits if hit.memory.id in pack.ids])
    return pack


def recall(call: Call, prompt: str | None = None) -> ContextPack:
    """What is worth offering unasked, if anything: for a prompt, or else as a session starts."""
    return _at_session_start(call) if prompt is None else _for_prompt(call, prompt)


def _for_prompt(call: Call, prompt: str) -> ContextPack:
    personal = call.in_personal(lambda personal: _needed_by(personal, prompt)) or []
    personal = [hit for hit in personal if hit.relevance >= PERSONAL_WORTH_OFFERING]
    hits = with_personal(call, _needed_by(call, prompt), personal)[:_PROMPT_HITS]
    if not any(hit.relevance >= WORTH_OFFERING for hit in hits):
        return ContextPack(text="")

    def gather(call: Call) -> Material:
        own = [hit for hit in hits if hit.personal == call.place.is_personal]
        reply = with_what_is_current(call, own, where(), _WITH_THEIR_UPDATES, judge=False)
        return _gather(call, [], reply.hits, reply.conflicts)

    while True:  # Each may bring its updates and what it outdates.
        material = _from_both_stores(call, gather)
        most = _MOST_OFFERED if hits[-1].relevance >= WORTH_OFFERING else _PROMPT_HITS
        if len(material.marked) <= most or len(hits) == 1:
            return Packer(material, _PROMPT_TOKENS).pack(longest=_PROMPT_TOKENS // 2)
        hits.pop()


def _needed_by(call: Call, prompt: str) -> list[Hit]:
    found = (
        hit
        for query in _queries_in(prompt)
        for hit in find_hits(call, query, _PROMPT_HITS, where(), "unasked", follow=True)
        if not hit.weak
    )
    best: dict[str, Hit] = {}
    for hit in sorted(found, key=lambda hit: -hit.score):
        best.setdefault(hit.memory.id, hit)
    return list(best.values())[:_PROMPT_HITS]


def _at_session_start(call: Call) -> ContextPack:
    material = _from_both_stores(call, lambda call: _gather(call, _core(call, []), [], []))
    material = material._replace(tasks=unfinished(call).tasks)
    pack = ContextPack(text="")
    if material.core or material.tasks:
        pack = Packer(material, _SESSION_TOKENS).pack()
    try:
        if call.db.on_disk:
            call.embedder()  # Loaded for the first prompt; or, if it cannot be, say so now.
    except ModelError as error:
        pack.notices.append(str(error))
    pack.notices += call.take_notices() + vanished_notices(call)
    pack.notices += filter(None, [waiting_notice(call)])
    return pack


def _queries_in(prompt: str) -> list[str]:
    """In a long prompt, the question is usually just before or just after what was pasted."""
    text = prompt.strip()
    if len(text) <= _PROMPT_CHARACTERS:
        return [text] if text else []
    head, tail = text[:_PROMPT_CHARACTERS], text[-_PROMPT_CHARACTERS:]
    return [head, head[slice(*sentence_spans(head)[0])], tail[slice(*sentence_spans(tail)[-1])]]


def _core(call: Call, hits: Sequence[Hit]) -> list[Memory]:
    """In the order to keep them in: those that bear on the query, the important, the new."""
    rank = {hit.memory.id: place for place, hit in enumerate(hits) if not hit.weak}
    newest_first = reversed(list(call.memories.matching(where(store="core"))))
    return sorted(newest_first, key=lambda m: (rank.get(m.id, len(hits)), -m.importance))


def _from_both_stores(call: Call, gather: Callable[[Call], Material]) -> Material:
    """The project's, then the personal one's if it is read."""
    own = gather(call)
    if (personal := call.in_personal(gather)) is None:
        return own
    return Material(
        marked={**personal.marked, **own.marked},
        conflicts=[*own.conflicts, *personal.conflicts],
        core=[*own.core, *(each for each in personal.core if each.id not in own.marked)],
        hits=with_personal(call, own.hits, [hit for hit in personal.hits if not hit.weak]),
        duplicates=[*own.duplicates, *personal.duplicates],
    )


def _gather(call: Call, core: list[Memory], hits: list[Hit], of_hits: list[Conflict]) -> Material:
    """With the conflicts that bear on the task: those of core memories, and of hits not weak."""
    by_id = {hit.memory.id: hit for hit in hits}
    updates = Updates(call, [*core, *(hit.memory for hit in hits)])
    strong = {hit.memory.content for hit in hits if not hit.weak}
    bearing = [each for each in of_hits if any(side.content in strong for side in each.memories)]
    of_core = updates.among([each for one in core for each in [*updates.chain_from(one)[1:], one]])
    conflicts = {ids_of(each): each for each in [*bearing, *listed(of_core).conflicts]}
    sides = (side for conflict in conflicts.values() for side in conflict.memories)
    others = {each.id: unranked(each) for each in [*core, *sides] if each.id not in by_id}
    mark(call, list(others.values()), updates)
    return Material(
        conflicts=list(conflicts.values()),
        core=core,
        hits=hits,
        duplicates=listed(updates.among([*core, *(hit.memory for hit in hits)])).duplicates,
        marked=by_id | others,
    )
