"""What is offered to an agent unasked: as it starts, with a prompt, and as it opens a file."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple

from pydantic import Field

from uasek_vec import limits, times
from uasek_vec.engine.call import Call
from uasek_vec.errors import ModelError
from uasek_vec.governance.long_tasks import unfinished
from uasek_vec.memories.journal import asks_what_happened
from uasek_vec.memories.personal import with_personal
from uasek_vec.memories.searching import find_hits, with_what_is_current
from uasek_vec.memories.unmerged import waiting_notice
from uasek_vec.memories.vanished import vanished_notices
from uasek_vec.packs.choosing import core_memories, from_both_stores, material_of
from uasek_vec.packs.packing import ContextPack, Material, Offer, Packer, Why
from uasek_vec.records import CONVERSATION, Instant, Label, Memory, content_hash
from uasek_vec.results import Hit
from uasek_vec.search.offering import PERSONAL_WORTH_OFFERING, WORTH_OFFERING
from uasek_vec.search.retrieval import unranked
from uasek_vec.storage.filters import (
    ACTIVE,
    JOURNAL,
    NO_JOURNAL,
    PRIVATE,
    Condition,
    Filter,
    none_of,
    where,
)
from uasek_vec.text.passages import sentence_spans
from uasek_vec.text.paths import names_file, segments
from uasek_vec.text.redaction import redact
from uasek_vec.text.time_phrases import asked_periods

FilePath = Annotated[str, Field(max_length=limits.PATH_CHARACTERS)]

# At most 4 bytes a token, so each is under the 10,000 that Claude Code and Codex take from a hook.
_SESSION_TOKENS, _PROMPT_TOKENS = 2_200, 1_000
_PROMPT_HITS, _MOST_OFFERED, _WITH_THEIR_UPDATES = 3, 4, 5
_LATEST_ENTRIES, _ENTRIES_OF_A_PERIOD, _ENTRY_WORTH_OFFERING = 3, 8, 0.5
_MOST_CITING = 50
_PROMPT_CHARACTERS = 600


class _Agent(NamedTuple):
    """What it has in its context already."""

    known: frozenset[str]
    loaded: list[str]
    conversation: str | None
    since: Instant | None
    only_private: bool

    def wanted(self, call: Call) -> Filter:
        is_narrowed = self.only_private and not call.place.is_personal
        return (ACTIVE, *none_of(call.origins.lines_of(self.loaded)), *(PRIVATE,) * is_narrowed)

    def has(self, hit: Hit) -> bool:
        memory = hit.memory
        is_of_it = memory.private and memory.metadata.get(CONVERSATION, "") == self.conversation
        was_heard = is_of_it and (self.since is None or memory.created_at >= self.since)
        return was_heard or not self.known.isdisjoint([_key(memory), _key(memory, hit.passage)])


def recall(
    call: Call,
    prompt: str | None = None,
    *,
    file: FilePath | None = None,
    ids: list[Label] | None = None,
    known: list[Label] | None = None,
    loaded: list[FilePath] | None = None,
    conversation: Label | None = None,
    since: Instant | None = None,
    only_private: bool = False,
) -> ContextPack:
    """What is worth offering unasked, if anything, with its secrets masked: for a `prompt`, for a
    `file` that was opened, just these `ids`, or else as a session starts.

    It leaves out the offers whose keys are `known`, the lines of instruction files that the host
    has `loaded`, and what was captured from this `conversation` `since` its last compaction.
    """
    agent = _Agent(frozenset(known or ()), loaded or [], conversation, since, only_private)
    if prompt is not None:
        return _for_prompt(call, prompt, agent)
    if file is not None:
        return _pack_of(call, _citing(call, file, agent), agent, "cites the file")
    if ids is not None:
        hits = [
            *_by_id(call, ids, agent),
            *(call.in_personal(lambda p: _by_id(p, ids, agent)) or []),
        ]
        return _pack_of(call, hits, agent, "asked for")
    return _at_session_start(call, agent)


def _for_prompt(call: Call, prompt: str, agent: _Agent) -> ContextPack:
    personal = call.in_personal(lambda personal: _needed_by(personal, prompt, agent)) or []
    personal = [hit for hit in personal if hit.relevance >= PERSONAL_WORTH_OFFERING]
    own = _needed_by(call, prompt, agent)
    entries = [h for h in own if h.memory.is_journal and h.relevance >= _ENTRY_WORTH_OFFERING]
    notes = with_personal(call, [hit for hit in own if not hit.memory.is_journal], personal)
    # Only now, so that what it has is not made up for by worse.
    notes = [hit for hit in notes[:_PROMPT_HITS] if not agent.has(hit)]
    if not any(hit.relevance >= WORTH_OFFERING for hit in notes):
        notes = []
    room = _ENTRIES_OF_A_PERIOD if asks_what_happened(prompt) else _PROMPT_HITS - len(notes)
    return _pack_of(call, notes, agent, "relevant", entries[:room])


def _needed_by(call: Call, prompt: str, agent: _Agent) -> list[Hit]:
    """Notes; then entries of the journal, if it is one short query that names some days."""
    queries, wanted = _queries_in(prompt), agent.wanted(call)

    def find(query: str, among: Condition, limit: int) -> list[Hit]:
        return find_hits(call, query, limit, (*wanted, among), "unasked", follow=True)

    found = [hit for query in queries for hit in find(query, NO_JOURNAL, _PROMPT_HITS)]
    best: dict[str, Hit] = {}
    for hit in sorted((hit for hit in found if not hit.weak), key=lambda hit: -hit.score):
        best.setdefault(hit.memory.id, hit)
    names_days = len(queries) == 1 and asked_periods(queries[0], times.today())
    entries = find(queries[0], JOURNAL, _ENTRIES_OF_A_PERIOD) if names_days else []
    return [*list(best.values())[:_PROMPT_HITS], *entries]


def _queries_in(prompt: str) -> list[str]:
    """In a long prompt, the question is usually just before or just after what was pasted."""
    text = prompt.strip()
    if len(text) <= _PROMPT_CHARACTERS:
        return [text] if text else []
    head, tail = text[:_PROMPT_CHARACTERS], text[-_PROMPT_CHARACTERS:]
    return [head, head[slice(*sentence_spans(head)[0])], tail[slice(*sentence_spans(tail)[-1])]]


def _citing(call: Call, file: str, agent: _Agent) -> list[Hit]:
    """The important and the new first. The file's own lines are what the agent has just read."""
    agent = agent._replace(loaded=[*agent.loaded, file])
    wanted = (*agent.wanted(call), *where(file=file), NO_JOURNAL)
    found = sorted(call.memories.latest(wanted, _MOST_CITING), key=lambda each: -each.importance)
    hits, path = list(map(unranked, found)), "/".join(segments(file))
    for hit in (each for each in hits if each.passage != each.memory.content):
        text = hit.memory.content
        start = max(text.find(segments(file)[-1]) - _PROMPT_CHARACTERS, 0)
        nearby = text[start : start + 3 * _PROMPT_CHARACTERS]
        sentences = (nearby[slice(*span)] for span in sentence_spans(nearby))
        hit.passage = next((each for each in sentences if names_file(each, path)), hit.passage)
    return [hit for hit in hits if not agent.has(hit)][:_PROMPT_HITS]


def _by_id(call: Call, ids: list[str], agent: _Agent) -> list[Hit]:
    wanted = agent.wanted(call)
    passing = (each for each in ids if call.memories.passes(each, wanted))
    hits = [unranked(memory) for memory in map(call.memories.get, passing) if memory]
    for hit in hits:
        hit.personal = call.place.is_personal
    return [hit for hit in hits if not agent.has(hit)]


def _pack_of(
    call: Call, notes: list[Hit], agent: _Agent, why: Why, entries: list[Hit] | None = None
) -> ContextPack:
    """Each note brings its updates and what it outdates, so the last may have to go."""
    entries = [hit for hit in entries or () if not agent.has(hit)]
    if not notes and not entries:
        return ContextPack(text="")

    def gather(call: Call) -> Material:
        own = [hit for hit in notes if hit.personal == call.place.is_personal]
        reply = with_what_is_current(call, own, where(), _WITH_THEIR_UPDATES, judge=False)
        return material_of(call, [], reply.hits, reply.conflicts)

    while True:
        material = from_both_stores(call, gather)
        is_sure = why != "relevant" or all(hit.relevance >= WORTH_OFFERING for hit in notes[-1:])
        if len(material.marked) <= (_MOST_OFFERED if is_sure else _PROMPT_HITS) or len(notes) == 1:
            break
        notes.pop()
    reasons = {hit.memory.id: why for hit in [*material.hits, *entries]}
    return _packed(_with_entries(material, entries), _PROMPT_TOKENS, reasons, _PROMPT_TOKENS // 2)


def _at_session_start(call: Call, agent: _Agent) -> ContextPack:
    def gather(call: Call) -> Material:
        core = core_memories(call, [], agent.wanted(call))
        return material_of(call, [each for each in core if not agent.has(unranked(each))], [], [])

    latest = call.memories.latest((PRIVATE, JOURNAL, ACTIVE), _LATEST_ENTRIES)
    entries = [hit for hit in map(unranked, latest) if not agent.has(hit)]
    material = _with_entries(from_both_stores(call, gather), entries)
    material = material._replace(tasks=[] if agent.only_private else unfinished(call).tasks)
    reasons: dict[str, Why] = {each.id: "core" for each in material.core}
    reasons |= {hit.memory.id: "recent work" for hit in entries}
    pack = ContextPack(text="")
    if reasons or material.tasks:
        pack = _packed(material, _SESSION_TOKENS, reasons)
    try:
        if call.db.on_disk:
            call.embedder()  # Loaded for the first prompt; or, if it cannot be, say so now.
    except ModelError as error:
        pack.notices.append(str(error))
    pack.notices += call.take_notices() + vanished_notices(call)
    pack.notices += filter(None, [waiting_notice(call)])
    return pack


def _with_entries(material: Material, entries: list[Hit]) -> Material:
    """After the notes, so that they get only the room that is left."""
    marked = {**material.marked, **{hit.memory.id: hit for hit in entries}}
    return material._replace(marked=marked, hits=[*material.hits, *entries])


def _packed(
    material: Material, tokens: int, reasons: Mapping[str, Why], longest: int | None = None
) -> ContextPack:
    packer = Packer(material, tokens)
    pack = packer.pack(longest)
    for memory_id, text in packer.shown.items():
        hit, why = material.marked[memory_id], reasons.get(memory_id, "conflict")
        is_part = len(hit.memory.content) > _PROMPT_CHARACTERS and text != hit.memory.content
        key = _key(hit.memory, hit.passage if is_part and why != "core" else "")
        chance = round(hit.relevance, 3) if why == "relevant" else None
        pack.offers.append(Offer(id=memory_id, key=key, why=why, chance=chance))
    pack.text = redact(pack.text, eagerly=True)[0]
    return pack


def _key(memory: Memory, part: str = "") -> str:
    """An edit makes it new, and so does another part of a long text."""
    return content_hash(f"{memory.id}\0{memory.content}\0{part}")[:6].hex()
