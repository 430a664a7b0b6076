"""Looking for conflicts around some memories, within a budget, and keeping what is found.

Each memory answers for its pairs with those that were stored before it, so it is surveyed once.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from uasek_vec import pacing
from uasek_vec.conflicts.judging.events import both_happened, clashing_events, may_be_event
from uasek_vec.conflicts.judging.judge import Case, Judge
from uasek_vec.conflicts.judging.reading import Texts
from uasek_vec.conflicts.neighbours import Neighbour, Neighbourhood, worth_reading
from uasek_vec.conflicts.pairs import hashes_of, in_stated_order, written_together
from uasek_vec.engine.call import Call
from uasek_vec.errors import ModelError
from uasek_vec.inference.models import FIRST_JUDGE_NOTICE
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.meta import JUDGE
from uasek_vec.storage.verdicts import Hashes, Verdict
from uasek_vec.text.passages import Span

_MOST_EXAMINED = 25
_PRIORITY_PER_RANK = 0.1


class Effort(NamedTuple):
    work: float
    """How much of `Judge.work` may be spent."""
    passages: int | None = None
    """How many of a long memory's passages are looked up."""
    index_from: int = 0
    """With fewer passages than this in the store, vectors are compared without the index."""
    needs_judge: bool = False
    """Whether a missing model is an error, and not only a notice."""
    just_stated: bool = False
    """All others came before the memory, and it is surveyed even if it has been."""
    for_hits: bool = False
    """Later memories that wait their turn are looked at too, and chat is not looked around."""


# A save should not wait for Chroma to load, and a search of a chat history must stay instant.
SAVE = Effort(work=200, index_from=20_000, just_stated=True)
SEARCH = Effort(work=60, passages=32, for_hits=True)
BACKGROUND = Effort(work=80, passages=256, index_from=20_000, needs_judge=True)
SCAN = Effort(work=float("inf"), needs_judge=True)


class _Pair(NamedTuple):
    """Two texts that are worth a model's time."""

    priority: float
    case: Case
    focus: tuple[Span, Span] | None = None
    """None for two events, whose sentences were picked by their words alone."""


class Inquiry:
    """After `pursue`, `verdicts` has all that is known about the memories, new or not."""

    def __init__(self, call: Call, memories: Sequence[Memory]) -> None:
        self._call, self._memories = call, memories[:_MOST_EXAMINED]
        self._judge = Judge(call.models)
        hashes = [content_hash(memory.content) for memory in memories]
        self.verdicts, self._surveys = call.verdicts.about(hashes)
        self._pairs: dict[Hashes, _Pair] = {}
        self._fresh: dict[Hashes, Verdict] = {}
        self.neighbours: list[Neighbour] = []
        self.is_kept = True
        """False if the store could not take what was found."""

    @property
    def has_judged(self) -> bool:
        return self._judge.work > 0

    def pursue(self, effort: Effort) -> int:
        """Judge the likeliest pairs. Returns how many others were left unchecked.

        With no work to spend it looks around nothing, and each memory that is due counts as one.
        """
        call, surveyed, last_passage = self._call, list[bytes](), 0
        events = [memory for memory in self._memories if may_be_event(memory)]
        for one, other in combinations(events, 2):
            if both_happened(one, other):
                self._consider_events(one, other)
        due = self._due(effort)
        if not effort.work:
            return len(self._pairs) + len(due)
        if due:
            with call.finding(effort.index_from) as finder:
                if effort.for_hits or effort.just_stated:
                    last_passage = call.passages.last_id()
                neighbourhood = Neighbourhood(finder, call.embedder(), effort.passages)
                found = list(self._survey(due, neighbourhood, effort, surveyed))
            # Reading long texts is slow, and a purge would wait for the transaction.
            for rank, neighbours in pacing.giving_way(found):
                self._consider(self._memories[rank], neighbours, rank)
        if self._pairs:
            self._decide(effort)

        unchecked = self._pairs.keys() - self._fresh.keys()
        finished = set(surveyed).difference(*unchecked)

        def keep() -> None:
            call.verdicts.add(self._fresh)
            call.verdicts.mark_surveyed(finished, self._judge.name, last_passage)
            if self._judge.is_first or call.meta.get(JUDGE) is None:
                call.meta.set(JUDGE, self._judge.name)

        if self._fresh or finished:
            self.verdicts |= self._fresh
            self.is_kept = call.db.try_write(keep)
        return len(unchecked)

    def _due(self, effort: Effort) -> list[int]:
        """The ranks of the memories to look around."""
        if not effort.for_hits:
            is_always = effort.just_stated or effort is SCAN
            return [n for n, m in enumerate(self._memories) if is_always or self._is_unsurveyed(m)]
        notes = [(n, m) for n, m in enumerate(self._memories) if not may_be_event(m)]
        waiting = self._call.passages.last_id() if notes and self._call.jobs.all() else 0
        return [
            rank
            for rank, memory in notes
            if self._is_unsurveyed(memory)
            or self._surveys[content_hash(memory.content)].last_passage < waiting
        ]

    def _is_unsurveyed(self, memory: Memory) -> bool:
        digest = content_hash(memory.content)
        survey = self._surveys.get(digest) or self._call.verdicts.survey_of(digest)
        return not (survey and self._judge.stands_by(survey.judge))

    def _survey(
        self, ranks: list[int], neighbourhood: Neighbourhood, effort: Effort, surveyed: list[bytes]
    ) -> Iterator[tuple[int, list[Neighbour]]]:
        """Those that were looked around in full are added to `surveyed`."""
        for rank in ranks:
            memory = self._memories[rank]
            near = neighbourhood.around(memory, "all" if effort.just_stated else "earlier")
            self.neighbours += near
            yield rank, near + neighbourhood.among(memory, self._found_by_other_judges(memory))
            if effort.for_hits:
                later = neighbourhood.around(memory, "later")
                yield rank, [each for each in later if self._is_unsurveyed(each.memory)]
            if neighbourhood.reads_all_of(memory):
                surveyed.append(content_hash(memory.content))

    def _found_by_other_judges(self, memory: Memory) -> list[Memory]:
        digest = content_hash(memory.content)
        others = (
            self._call.memories.latest_with_hash(hashes[hashes[0] == digest])
            for hashes, verdict in self.verdicts.items()
            if digest in hashes and verdict.finding != "compatible" and not self._stands(verdict)
        )
        return list(filter(None, others))

    def _stands(self, verdict: Verdict) -> bool:
        return verdict.reason is not None or self._judge.stands_by(verdict.judge)

    def _is_new(self, hashes: Hashes) -> bool:
        is_known = hashes in self.verdicts and self._stands(self.verdicts[hashes])
        is_taken = hashes in self._pairs or hashes in self._fresh
        return not (is_known or is_taken) and hashes[0] != hashes[1]

    def _consider(self, memory: Memory, neighbours: list[Neighbour], rank: int) -> None:
        notes = []
        for neighbour in neighbours:
            if both_happened(memory, neighbour.memory):
                self._consider_events(memory, neighbour.memory)
            else:
                notes.append(neighbour)
        for (other, similarity, focus, _), nearness in worth_reading(memory, notes):
            hashes = hashes_of(memory, other)
            if self._is_new(hashes) and not written_together(self._call, memory, other):
                texts = self._texts_of(memory, other)
                focus = focus if texts[0] == memory.content else (focus[1], focus[0])
                priority = similarity - _PRIORITY_PER_RANK * rank
                self._pairs[hashes] = _Pair(priority, Case(texts, nearness), focus)
        # What another judge found, and this one would not even read.
        for hashes in (hashes_of(memory, each.memory) for each in neighbours):
            if hashes in self.verdicts and self._is_new(hashes):
                self._fresh[hashes] = Verdict("compatible", judge=self._judge.name)

    def _consider_events(self, one: Memory, other: Memory) -> None:
        if not clashing_events(one.content, other.content):
            return
        hashes = hashes_of(one, other)
        if self._is_new(hashes) and not written_together(self._call, one, other):
            texts = self._texts_of(one, other)
            self._pairs[hashes] = _Pair(1.0, Case(texts, claims=clashing_events(*texts)))

    def _texts_of(self, one: Memory, other: Memory) -> Texts:
        older, newer = in_stated_order(self._call, one, other)
        return older.content, newer.content

    def _decide(self, effort: Effort) -> None:
        judge, cases = self._judge, dict[Hashes, Case]()
        by_priority = sorted(self._pairs.items(), key=lambda item: -item[1].priority)
        try:
            for hashes, (_, case, focus) in by_priority:
                if judge.work >= effort.work:
                    break
                pacing.give_way()
                cases[hashes] = judge.prepare(case, focus) if focus else judge.take(case)
            self._fresh.update(zip(cases, judge.decide(list(cases.values())), strict=True))
        except ModelError as error:
            if effort.needs_judge:
                raise
            self._call.notify(f"Conflicts were not checked. {error}")
        if judge.is_first:
            self._call.notify(FIRST_JUDGE_NOTICE)
