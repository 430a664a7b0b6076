"""Filling a context pack: what matters most goes in first, and what is left out is counted."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from uasek_vec.governance.long_tasks import TaskSummary
from uasek_vec.packs.repeats import Wording
from uasek_vec.packs.text import PackText, Section, in_a_line, memory_entry, task_entry
from uasek_vec.records import USERS_OWN_STORES, Memory
from uasek_vec.results import Conflict, Duplicate, Hit
from uasek_vec.text.passages import sentence_spans
from uasek_vec.text.tokens import clip_to_tokens, estimate_tokens, fits_in

# The most of the budget that each may take, so that none crowds out the rest.
_FURTHER_CONFLICTS_SHARE = 1 / 3  # After the first, which may take any.
_TASKS_SHARE = 1 / 3
_ONE_CORE_SHARE = 1 / 2
_ONE_HIT_SHARE = 1 / 4

_SHORTEST_EXCERPT_TOKENS, _MOST_WITH_SURROUNDINGS = 10, 250
_LONGEST_COMPARED = 4_000
_MOST_COMPARED = 300
_LONGEST_NOTE = 640


Why = Literal["core", "relevant", "cites the file", "recent work", "asked for", "conflict"]


class Offer(BaseModel):
    """A memory that was put before an agent unasked."""

    id: str
    key: str
    """Of the memory as it was shown. Give it back in `known`, and that is not offered again."""
    why: Why
    """With `conflict`, it is the other side of one that was offered for another reason."""
    chance: float | None = None
    """Of a `relevant` one: that the prompt needs it."""


class ContextPack(BaseModel):
    text: str
    tokens: int = 0
    """An estimate of what `text` costs, on the high side."""
    ids: list[str] = []
    """Of the memories in it."""
    left_out: dict[str, int] = {}
    """How many `conflicts`, `tasks`, `core` memories and `hits` did not fit, and `repeats`."""
    notices: list[str] = []
    offers: list[Offer] = Field(default=[], exclude_if=lambda offers: not offers)
    """From `recall`: why each is in it."""


class Material(NamedTuple):
    """What a pack may hold, each list best first."""

    marked: Mapping[str, Hit]
    """By id, of every memory in it: its passage, and what may no longer hold of it."""
    conflicts: Sequence[Conflict] = ()
    tasks: Sequence[TaskSummary] = ()
    core: Sequence[Memory] = ()
    hits: Sequence[Hit] = ()
    duplicates: Sequence[Duplicate] = ()


class _Item(NamedTuple):
    section: Section
    memory: Memory
    passage: str
    """What to show if the memory is too long to show whole."""
    kind: Literal["core", "hits"]


class Packer:
    def __init__(self, material: Material, tokens: int) -> None:
        self._material, self._tokens = material, tokens
        self._core, self._hits = _items(material)
        self._excerpts: list[tuple[_Item, str]] = []
        self._disputed = {memory.id for each in material.conflicts for memory in each.memories}
        self._duplicates = {ids_of(each) for each in material.duplicates}
        self.shown: dict[str, str] = {}
        """By id, the text that stands for each memory."""
        self._repeated: set[str] = set()
        self._wordings = deque[Wording](maxlen=_MOST_COMPARED)
        self._left_out = Counter[str]()
        totals = Counter(conflicts=len(material.conflicts), tasks=len(material.tasks))
        totals.update(item.kind for item in self._core + self._hits)
        self._text = PackText(tokens, totals)

    def pack(self, longest: int | None = None) -> ContextPack:
        """A memory of over `longest` tokens stays an excerpt, even if there is room for it."""
        conflicts = _current_first(self._material)
        self._add_conflicts(conflicts[:1], leaving=0)
        self._add_conflicts(conflicts[1:], self._all_but(_FURTHER_CONFLICTS_SHARE))
        leaving = self._all_but(_TASKS_SHARE)
        for task in self._material.tasks:
            self._left_out["tasks"] += not self._text.add("tasks", task_entry(task), leaving)
        for item in self._core + self._hits:
            self._add_memory(item)
        self._complete_excerpts(longest or self._tokens)
        text = self._text.finish(self._left_out)
        return ContextPack(
            text=text, tokens=estimate_tokens(text), ids=list(self.shown), left_out=+self._left_out
        )

    def _all_but(self, share: float) -> int:
        return max(self._text.room - int(share * self._tokens), 0)

    def _add_conflicts(self, conflicts: Iterable[Conflict], leaving: int) -> None:
        for conflict in conflicts:
            ids = [memory.id for memory in conflict.memories]
            sides = [Wording(sentence[:_LONGEST_COMPARED]) for sentence in conflict.sentences]
            if all(any(map(side.repeats, self._wordings)) for side in sides):
                self._left_out["repeats"] += 1
                self._repeated.update(set(ids) - self.shown.keys())
            elif any(self._add_sides(conflict, texts, leaving) for texts in self._forms(conflict)):
                self._wordings += sides
            else:
                self._left_out["conflicts"] += 1

    def _forms(self, conflict: Conflict) -> Iterator[tuple[str, str]]:
        """What to show of the newer and of the older, longest first."""
        (older, newer), (old, new) = conflict.memories, conflict.sentences
        newest_id = self._material.marked[newer.id].outdated_by
        if newest_id and newest_id not in self.shown:
            return
        line = in_a_line(older.content, old)
        is_wanted_whole = newer.id not in self.shown and not newest_id
        if is_wanted_whole and fits_in(newer.content, int(_ONE_CORE_SHARE * self._tokens)):
            yield newer.content, line
        yield new, line
        yield new, in_a_line(old, old)

    def _add_sides(self, conflict: Conflict, texts: tuple[str, str], leaving: int) -> bool:
        sides = list(zip(reversed(conflict.memories), texts, strict=True))
        entries = (memory_entry(self._material.marked[side.id], text) for side, text in sides)
        if is_added := self._text.add("conflicts", "\nversus ".join(entries), leaving):
            for side, text in sides:
                self.shown.setdefault(side.id, text)
        return is_added

    def _is_withheld(self, item: _Item) -> bool:
        """An outdated note has its line beside the newer. Only the user's own rules, and other
        passages of a long text, are worth more; and none is offered without the newer."""
        memory, newer_id = item.memory, self._material.marked[item.memory.id].outdated_by
        if newer_id is None:
            return False
        if newer_id not in self.shown:
            return True
        is_long = len(memory.content) > _LONGEST_NOTE
        is_other_passage = is_long and self.shown.get(memory.id, "") not in item.passage
        return not (memory.store in USERS_OWN_STORES or is_other_passage)

    def _add_memory(self, item: _Item) -> None:
        memory = item.memory
        if memory.id in self._repeated and memory.content == item.passage:
            return  # Counted with its conflict.
        if self._is_withheld(item):
            self._left_out[item.kind] += memory.id not in self.shown
            return
        for text in self._versions(item):
            if text.split() == self.shown.get(memory.id, "").split():
                return  # As one side of a conflict.
            if not fits_in(text, self._text.room):
                continue
            wording = Wording(text) if len(text) <= _LONGEST_COMPARED else None
            if self._is_repeat(memory, wording):
                self._left_out["repeats"] += 1
                return
            if self._text.add(item.section, self._entry(memory, text)):
                self.shown[memory.id] = text
                self._wordings += filter(None, [wording])
                if text != memory.content:
                    self._excerpts.append((item, text))
                return
        self._left_out[item.kind] += memory.id not in self.shown

    def _complete_excerpts(self, longest: int) -> None:
        """With the room that is left once everything has had its turn."""
        for (section, memory, *_), excerpt in self._excerpts:
            swap = partial(self._text.swap, section, self._entry(memory, excerpt))
            if not (fits_in(memory.content, longest) and swap(self._entry(memory, memory.content))):
                tokens = min(int(_ONE_HIT_SHARE * self._tokens), _MOST_WITH_SURROUNDINGS)
                swap(self._entry(memory, _with_surroundings(excerpt, memory.content, tokens)))

    def _entry(self, memory: Memory, text: str) -> str:
        return memory_entry(
            self._material.marked[memory.id], text, disputed=memory.id in self._disputed
        )

    def _versions(self, item: _Item) -> Iterator[str]:
        """Longest first. Only the best hit is worth cutting in the middle of a passage."""
        share = _ONE_CORE_SHARE if item.kind == "core" else _ONE_HIT_SHARE
        if fits_in(item.memory.content, int(share * self._tokens)):
            yield item.memory.content
        yield item.passage
        if item.kind == "hits" and item.section != "weak" and item is self._hits[0]:
            for tokens in range(self._text.room, _SHORTEST_EXCERPT_TOKENS, -5):
                yield clip_to_tokens(item.passage, tokens)

    def _is_repeat(self, memory: Memory, wording: Wording | None) -> bool:
        if memory.id in self._disputed or memory.id in self.shown:
            return False
        twins = (pair - {memory.id} for pair in self._duplicates if memory.id in pair)
        if any(twin <= self.shown.keys() for twin in twins):
            return True
        return wording is not None and any(map(wording.repeats, self._wordings))


def _with_surroundings(excerpt: str, content: str, tokens: int) -> str:
    """Whole sentences on both sides, nearest first: a heading or a row says little by itself."""
    if (start := content.find(excerpt)) < 0:
        return excerpt
    stop = start + len(excerpt)
    offset = max(start - _LONGEST_COMPARED, 0)
    nearby = sentence_spans(content[offset : stop + _LONGEST_COMPARED])
    before = [offset + first for first, _ in reversed(nearby) if offset + first < start]
    after = [offset + last for _, last in nearby if offset + last > stop]
    for first, last in zip_longest(before, after):
        if last is not None and fits_in(content[start:last], tokens):
            stop = last
        if first is not None and fits_in(content[first:stop], tokens):
            start = first
    return content[start:stop]


def ids_of(pair: Conflict | Duplicate) -> frozenset[str]:
    return frozenset(memory.id for memory in pair.memories)


def _current_first(material: Material) -> list[Conflict]:
    """In order, but those between two outdated notes wait for the one that gives the fact."""
    return sorted(
        material.conflicts, key=lambda c: material.marked[c.memories[1].id].outdated_by is not None
    )


def _items(material: Material) -> tuple[list[_Item], list[_Item]]:
    """The core memories, and the other hits."""

    def item(memory: Memory, hit: Hit, kind: Literal["core", "hits"]) -> _Item:
        section: Section = "personal" if hit.personal else "journal" if memory.is_journal else kind
        return _Item("weak" if hit.weak and kind == "hits" else section, memory, hit.passage, kind)

    core = [item(each, material.marked[each.id], "core") for each in material.core]
    core_ids = {each.id for each in material.core}
    others = _varied(hit for hit in material.hits if hit.memory.id not in core_ids)
    return core, [item(hit.memory, hit, "hits") for hit in others]


def _varied(hits: Iterable[Hit]) -> list[Hit]:
    """In order, but one that resembles a better one waits for those that say something else."""
    seen: list[Wording] = []

    def place(hit: Hit) -> tuple[bool, bool]:
        wording = Wording(hit.passage)
        is_familiar = any(map(wording.resembles, seen))
        seen.append(wording)
        return hit.weak, is_familiar

    return sorted(hits, key=place)
