"""Looking for conflicts around some memories, within a budget, and keeping what is found."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from uasek_vec import pacing
from uasek_vec.conflicts.judging import cues
from uasek_vec.conflicts.judging.events import clashing_events
from uasek_vec.conflicts.judging.judge import Case, Judge
from uasek_vec.conflicts.judging.subjects import share_wording
from uasek_vec.conflicts.neighbours import Neighbour, Neighbourhood
from uasek_vec.engine.call import Call
from uasek_vec.errors import ModelError
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.verdicts import COMPATIBLE, Hashes, Verdict
from uasek_vec.text.passages import Span

_MOST_EXAMINED = 25
_LEAST_SIMILARITY = 0.3
_PRIORITY_PER_RANK = 0.1


class Effort(NamedTuple):
    work: float
    """How much of `Judge.work` may be spent."""
    passages: int | None = None
    """How many of a long memory's passages are looked up."""
    index_from: int = 0
    """With fewer passages than this in the store, vectors are compared without the index."""
    looks_around_events: bool = True
    needs_judge: bool = False
    """Whether a missing model is an error, and not only a notice."""


# A save should not wait for Chroma to load, and a search of a chat history must stay instant.
SAVE = Effort(work=200, index_from=20_000)
SEARCH = Effort(work=80, passages=32, looks_around_events=False)
BACKGROUND = Effort(work=80, passages=256, index_from=20_000, needs_judge=True)
SCAN = Effort(work=float("inf"), needs_judge=True)


class _Pair(NamedTuple):
    """Two texts that are worth a model's time, in the order of their hashes."""

    priority: float
    texts: tuple[str, str]
    focus: tuple[Span, Span] = ((0, 0), (0, 0))
    case: Case | None = None
    """For two events, whose sentences are picked by their words alone."""


class Inquiry:
    """After `pursue`, `verdicts` has all that is known about the memories, new or not."""

    def __init__(self, call: Call, memories: Sequence[Memory]) -> None:
        self._call, self._memories = call, memories[:_MOST_EXAMINED]
        hashes = [content_hash(memory.content) for memory in memories]
        self.verdicts, self._surveyed = self._call.verdicts.about(hashes)
        self._pairs: dict[Hashes, _Pair] = {}
        self._fresh: dict[Hashes, Verdict] = {}
        self.is_kept = True
        """False if the store could not take what was found."""

    def pursue(self, effort: Effort) -> int:
        """Judge the likeliest pairs. Returns how many others were left unchecked."""
        events = [memory for memory in self._memories if _is_event(memory)]
        for one, other in combinations(events, 2):
            self._consider_events(one, other)
        surveyed, last_passage = list[bytes](), 0
        if effort.looks_around_events or len(events) < len(self._memories):
            with self._call.finding(effort.index_from) as finder:
                last_passage = self._call.passages.last_id()
                neighbourhood = Neighbourhood(finder, self._call.embedder(), effort.passages)
                found = list(self._survey(neighbourhood, effort, last_passage, surveyed))
            # Reading long texts is slow, and a purge would wait for the transaction.
            for rank, neighbour in pacing.giving_way(found):
                self._consider(self._memories[rank], neighbour, rank)
        if self._pairs:
            self._judge(effort)

        unchecked = self._pairs.keys() - self._fresh.keys()
        finished = set(surveyed).difference(*unchecked)

        def keep() -> None:
            self._call.verdicts.add(self._fresh)
            self._call.verdicts.mark_surveyed(finished, last_passage)

        if self._fresh or finished:
            self.verdicts |= self._fresh
            self.is_kept = self._call.db.try_write(keep)
        return len(unchecked)

    def _survey(
        self, neighbourhood: Neighbourhood, effort: Effort, last_passage: int, surveyed: list[bytes]
    ) -> Iterator[tuple[int, Neighbour]]:
        """Pair each memory, by its rank, with the rest and with its neighbours.

        Those that were looked around in full are added to `surveyed`.
        """
        for rank, memory in enumerate(self._memories):
            later = [each for each in self._memories[rank + 1 :] if self._is_new(memory, each)]
            neighbours = neighbourhood.among(memory, later) if later else []
            digest = content_hash(memory.content)
            is_due = self._surveyed.get(digest) != last_passage
            if is_due and (effort.looks_around_events or not _is_event(memory)):
                neighbours += neighbourhood.around(memory)
                if neighbourhood.reads_all_of(memory):
                    surveyed.append(digest)
            yield from ((rank, neighbour) for neighbour in neighbours)

    def _is_new(self, one: Memory, other: Memory) -> bool:
        hashes = hashes_of(one, other)
        is_known = hashes in self.verdicts or hashes in self._pairs or hashes in self._fresh
        return not is_known and hashes[0] != hashes[1]

    def _consider(self, memory: Memory, neighbour: Neighbour, rank: int) -> None:
        other, similarity, focus = neighbour
        if _is_event(memory) and _is_event(other):
            self._consider_events(memory, other)
        elif self._is_new(memory, other):
            hashes, texts = hashes_of(memory, other), _texts_of(memory, other)
            if similarity >= _LEAST_SIMILARITY or share_wording(*texts):
                focus = focus if texts[0] == memory.content else (focus[1], focus[0])
                self._pairs[hashes] = _Pair(similarity - _PRIORITY_PER_RANK * rank, texts, focus)
            else:
                self._fresh[hashes] = COMPATIBLE

    def _consider_events(self, one: Memory, other: Memory) -> None:
        if clashing_events(one.content, other.content) and self._is_new(one, other):
            texts = _texts_of(one, other)
            case = Case(texts, clashing_events(*texts))
            self._pairs[hashes_of(one, other)] = _Pair(1.0, texts, case=case)

    def _judge(self, effort: Effort) -> None:
        judge = Judge(self._call.models)
        cases: dict[Hashes, Case] = {}
        try:
            for hashes, pair in sorted(self._pairs.items(), key=lambda item: -item[1].priority):
                if judge.work >= effort.work:
                    break
                pacing.give_way()
                case = judge.take(pair.case) if pair.case else judge.prepare(pair.texts, pair.focus)
                cases[hashes] = case
            self._fresh.update(zip(cases, judge.decide(list(cases.values())), strict=True))
        except ModelError as error:
            if effort.needs_judge:
                raise
            self._call.notify(f"Conflicts were not checked. {error}")


def hashes_of(one: Memory, other: Memory) -> Hashes:
    first, second = sorted(content_hash(memory.content) for memory in (one, other))
    return first, second


def _texts_of(one: Memory, other: Memory) -> tuple[str, str]:
    first, second = sorted([one.content, other.content], key=content_hash)
    return first, second


def _is_event(memory: Memory) -> bool:
    return memory.store == "episodic" or cues.is_chat(memory.content)
