"""Putting the current fact first among some hits, and marking what may no longer hold."""

from collections import defaultdict
from collections.abc import Sequence

from uasek_vec.conflicts.findings import Finding, known_about, listed
from uasek_vec.conflicts.judging.reading import is_note
from uasek_vec.engine.call import Call
from uasek_vec.memories.citations import missing_from
from uasek_vec.memories.synced_files import left_their_files
from uasek_vec.records import Memory
from uasek_vec.results import Hit
from uasek_vec.search.retrieval import standing_in
from uasek_vec.storage.filters import Filter

# A false conflict must not bury the hit that was asked for.
_MOST_PUT_ABOVE = 2
_LONGEST_CHAIN = 30
_CLEAR_LEAD = 0.12  # In relevance.


class Updates:
    """The findings about some memories, and about those that follow from them. Runs no model."""

    def __init__(
        self, call: Call, memories: Sequence[Memory], findings: Sequence[Finding] | None = None
    ) -> None:
        self._call = call
        self._by_text = defaultdict[str, list[Finding]](list)
        self._read: set[str] = set()
        self._take(memories, known_about(call, memories) if findings is None else findings)

    def about(self, memory: Memory) -> list[Finding]:
        if memory.content not in self._read:
            self._take([memory], known_about(self._call, [memory]))
        return self._by_text[memory.content] if memory.is_active else []

    def among(self, memories: Sequence[Memory]) -> list[Finding]:
        """Each once, in the order of the memories."""
        findings = (finding for memory in memories for finding in self.about(memory))
        return list({(each.older.id, each.newer.id): each for each in findings}.values())

    def newer_than(self, memory: Memory, finding: str = "conflict") -> list[Memory]:
        """The last stated first."""
        if not memory.is_active:
            heir = self._call.memories.heir_of(memory) if finding == "conflict" else None
            return [heir] if heir else []
        newer = [
            each.newer
            for each in self.about(memory)
            if each.verdict.finding == finding and each.older.content == memory.content
        ]
        return sorted(newer, key=self._call.memories.stated_at)[::-1]

    def successors(self, memory: Memory) -> list[Memory]:
        """What belongs above it: the end of its chain of updates, then its own updates."""
        own = [*self.newer_than(memory), *self.newer_than(memory, "doubt")][:_MOST_PUT_ABOVE]
        return [*self.chain_from(own[0])[:1], *own] if own else []

    def refutes(self, hit: Hit) -> bool:
        """Whether a conflict is about what matched, and not about another part of a long text."""
        content = hit.memory.content
        against = [each for each in self.about(hit.memory) if each.older.content == content]
        sentences = [each.sentences[0] for each in listed(against).conflicts]
        return any(is_note(content) or s in hit.passage or hit.passage in s for s in sentences)

    def chain_from(self, memory: Memory) -> list[Memory]:
        """Its update, that one's update and so on, from the last backwards."""
        chain = [memory]
        while len(chain) < _LONGEST_CHAIN and (newer := self.newer_than(chain[-1])):
            chain.append(newer[0])
        return chain[:0:-1]

    def _take(self, memories: Sequence[Memory], findings: Sequence[Finding]) -> None:
        texts = {memory.content for memory in memories} - self._read
        for finding in findings:
            for text in texts.intersection((finding.older.content, finding.newer.content)):
                self._by_text[text].append(finding)
        self._read |= texts


def current_first(call: Call, hits: Sequence[Hit], wanted: Filter, updates: Updates) -> list[Hit]:
    """Each hit with its updates above it, though they were no hits.

    One in the vault keeps its rank, and so does an archived one, which was asked for. So does one
    that matches far better than its update, unless that refutes what matched.
    """
    by_id, ordered = {hit.memory.id: hit for hit in hits}, dict[str, Hit]()
    by_text = {hit.memory.content: hit for hit in reversed(hits) if hit.memory.is_active}
    for hit in hits:
        among_hits = [each for each in updates.newer_than(hit.memory) if each.content in by_text]
        above = [*updates.successors(hit.memory), *among_hits]
        rivals = (by_text[each.content].relevance for each in above if each.content in by_text)
        leads = above and hit.relevance - max(rivals, default=0) > _CLEAR_LEAD
        is_kept = hit.memory.store == "vault" or not hit.memory.is_active
        if is_kept or (leads and not updates.refutes(hit)):
            ordered.setdefault(hit.memory.id, hit)
        for newer in above:
            own = by_id.get(newer.id) or by_text.get(newer.content)
            newer = own.memory if own else newer
            if placed := ordered.get(newer.id):
                placed.weak &= hit.weak
            elif own or call.memories.passes(newer.id, wanted):
                ordered[newer.id] = standing_in(newer, hit, own)
        ordered.setdefault(hit.memory.id, hit)
    return list(ordered.values())


def mark(call: Call, hits: Sequence[Hit], updates: Updates) -> None:
    left = left_their_files(call, [hit.memory for hit in hits])
    for hit in hits:
        hit.personal = call.place.is_personal
        hit.outdated_by = next((each.id for each in updates.newer_than(hit.memory)), None)
        hit.left_file = left.get(hit.memory.id)
        missing = missing_from(call, hit.memory.content)
        hit.missing_files = list(missing)
        hit.renamed_files = {old: new for old, new in missing.items() if new}
