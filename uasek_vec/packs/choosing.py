"""Choosing the memories that are to become text for a prompt."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from uasek_vec.conflicts.findings import check_hits, known, known_about
from uasek_vec.engine.call import Call
from uasek_vec.errors import ModelError
from uasek_vec.governance.long_tasks import unfinished
from uasek_vec.memories.searching import count_as_used, find_hits, reply_with
from uasek_vec.memories.unmerged import waiting_notice
from uasek_vec.packs.packing import ContextPack, Material, Packer, ids_of
from uasek_vec.records import Memory, Query
from uasek_vec.results import Conflict, Hit, SearchResult
from uasek_vec.storage.filters import where
from uasek_vec.text.passages import sentence_spans

TokenBudget = Annotated[int, Field(ge=50, le=10_000_000)]

_FEWEST_HITS, _MOST_HITS = 20, 200
_TOKENS_A_HIT = 50
_WEAK_HITS_AMONG_FIRST = 5

# At most 4 characters a token, so both are under the 10,000 that Claude Code takes from a hook.
_SESSION_TOKENS, _PROMPT_TOKENS = 2_200, 1_000
_PROMPT_HITS = 5
_PROMPT_CHARACTERS = 600


def context(
    call: Call, query: Query, tokens: TokenBudget = 2_000, *, touch: bool = True
) -> ContextPack:
    """Text for a prompt, within `tokens`: open conflicts, core memories, then the best hits."""
    limit = min(max(tokens // _TOKENS_A_HIT, _FEWEST_HITS), _MOST_HITS)
    found = find_hits(call, query, limit, where(), fast=False)
    hits = [hit for rank, hit in enumerate(found) if not hit.weak or rank < _WEAK_HITS_AMONG_FIRST]
    reply = reply_with(call, hits, judge=True)
    pack = Packer(_gather(call, _core(call, hits), hits, reply.conflicts), tokens).pack()
    pack.notices = reply.notices
    if touch:
        count_as_used(call, [hit for hit in hits if hit.memory.id in pack.ids])
    return pack


def recall(call: Call, prompt: str | None = None) -> ContextPack:
    """What is worth offering unasked, if anything: for a prompt, or else as a session starts."""
    return _at_session_start(call) if prompt is None else _for_prompt(call, prompt)


def _for_prompt(call: Call, prompt: str) -> ContextPack:
    found = (
        hit
        for query in _queries_in(prompt)
        for hit in find_hits(call, query, _PROMPT_HITS, where(), fast=True)
        if not hit.weak
    )
    best: dict[str, Hit] = {}
    for hit in sorted(found, key=lambda hit: -hit.score):
        best.setdefault(hit.memory.id, hit)
    if not (hits := list(best.values())[:_PROMPT_HITS]):
        return ContextPack(text="")
    check_hits(call, result := SearchResult(hits=hits), judge=False)
    twins = known_about(call, [hit.memory for hit in hits]).duplicates
    material = Material(conflicts=result.conflicts, hits=hits, duplicates=twins)
    return Packer(material, _PROMPT_TOKENS).pack()


def _at_session_start(call: Call) -> ContextPack:
    core, tasks = _core(call, []), unfinished(call).tasks
    material = _gather(call, core, [], [])._replace(tasks=tasks, other_conflicts=())
    pack = Packer(material, _SESSION_TOKENS).pack() if core or tasks else ContextPack(text="")
    try:
        if call.db.on_disk:
            call.embedder()  # Loaded for the first prompt; or, if it cannot be, say so now.
    except ModelError as error:
        pack.notices.append(str(error))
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


def _gather(call: Call, core: list[Memory], hits: list[Hit], of_hits: list[Conflict]) -> Material:
    """With the conflicts and duplicates that are already known."""
    pairs, core_ids = known(call), {memory.id for memory in core}
    taken = set(map(ids_of, of_hits))
    rest = [conflict for conflict in pairs.conflicts if ids_of(conflict) not in taken]
    return Material(
        conflicts=of_hits + [conflict for conflict in rest if ids_of(conflict) & core_ids],
        other_conflicts=[conflict for conflict in rest if not ids_of(conflict) & core_ids],
        core=core,
        hits=hits,
        duplicates=pairs.duplicates,
    )
