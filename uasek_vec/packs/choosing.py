"""Choosing the memories that are to become text for a prompt."""

from collections.abc import Callable, Sequence
from typing import Annotated

from pydantic import Field

from uasek_vec.config import FEWEST_PACK_TOKENS, PACK_TOKENS
from uasek_vec.conflicts import backlog
from uasek_vec.conflicts.findings import listed
from uasek_vec.engine.call import Call
from uasek_vec.memories.currency import Updates, mark
from uasek_vec.memories.personal import with_personal
from uasek_vec.memories.searching import count_as_used, find_hits, notices_on, with_what_is_current
from uasek_vec.packs.packing import ContextPack, Material, Packer, ids_of
from uasek_vec.records import Memory, Query
from uasek_vec.results import Conflict, Hit
from uasek_vec.search.retrieval import unranked
from uasek_vec.storage.filters import Filter, where

TokenBudget = Annotated[int, Field(ge=FEWEST_PACK_TOKENS, le=10_000_000)]

_FEWEST_HITS, _MOST_HITS = 20, 200
_TOKENS_A_HIT = 50
_WEAK_HITS_AMONG_FIRST = 5


def context(
    call: Call, query: Query, tokens: TokenBudget = PACK_TOKENS, *, touch: bool = True
) -> ContextPack:
    """Text for a prompt, within `tokens`: conflicts that bear on it, core memories, then hits."""
    limit = min(max(tokens // _TOKENS_A_HIT, _FEWEST_HITS), _MOST_HITS)

    def gather(call: Call) -> Material:
        found = enumerate(find_hits(call, query, limit, where(), "default", follow=True))
        hits = [hit for rank, hit in found if not hit.weak or rank < _WEAK_HITS_AMONG_FIRST]
        reply = with_what_is_current(call, hits, where(), limit, judge=True)
        hits = [hit for hit in reply.hits if not (hit.weak and hit.outdated_by)]
        return material_of(call, core_memories(call, hits), hits, reply.conflicts)

    material = from_both_stores(call, gather)
    hits, pack = list(material.hits), Packer(material, tokens).pack()
    pack.notices = notices_on(call, hits)
    backlog.take_turn(call)
    if touch:
        count_as_used(call, [hit for hit in hits if hit.memory.id in pack.ids])
    return pack


def core_memories(call: Call, hits: Sequence[Hit], wanted: Filter = ()) -> list[Memory]:
    """In the order to keep them in: those that bear on the query, the important, the new."""
    rank = {hit.memory.id: place for place, hit in enumerate(hits) if not hit.weak}
    newest_first = reversed(list(call.memories.matching(where(store="core") + wanted)))
    return sorted(newest_first, key=lambda m: (rank.get(m.id, len(hits)), -m.importance))


def from_both_stores(call: Call, gather: Callable[[Call], Material]) -> Material:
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


def material_of(
    call: Call, core: list[Memory], hits: list[Hit], of_hits: list[Conflict]
) -> Material:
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
