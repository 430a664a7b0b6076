"""Which line of a file, as it now is, each of the file's memories stands for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from uasek_vec.records import Memory
from uasek_vec.storage.origins import Origin, Sighting
from uasek_vec.storage.spool import Incoming
from uasek_vec.text.keywords import passage_terms

_LEAST_ALIKE = 0.5
_COMMON_TERM = 200


@dataclass(eq=False)
class Line:
    """What is in the files now. Several may hold it."""

    record: Incoming
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def content(self) -> str:
        return self.record.memory.content

    @property
    def own_text(self) -> str:
        return self.content[self.sightings[0].heading_length :]


@dataclass(eq=False)
class Held:
    """A memory that came from the files."""

    memory: Memory
    imported: Memory
    """Its version that the file last gave it."""
    origins: list[Origin]

    @property
    def own_text(self) -> str:
        return self.imported.content[self.origins[0].heading_length :]

    @property
    def has_left(self) -> bool:
        return all(origin.has_left for origin in self.origins)

    @property
    def is_edited(self) -> bool:
        """In the store, since the file last gave it."""
        return self.memory.content != self.imported.content


class Matching:
    """Each step pairs off some of what the surer steps before it have left."""

    def __init__(self, lines: Sequence[Line], held: Sequence[Held]) -> None:
        self.pairs: dict[Line, Held] = {}
        self.lines = list(lines)
        self.held = sorted(held, key=lambda each: (each.has_left, each.is_edited))

    def pair_the_unchanged(self) -> None:
        self._by(lambda line: line.record.memory.id, lambda held: held.memory.id)
        self._by(
            lambda line: (line.content, line.record.memory.created_at),
            lambda held: (held.imported.content, held.imported.created_at),
        )
        self._by(
            lambda line: (line.content, line.sightings[0].part),
            lambda held: (held.imported.content, held.origins[0].part),
        )

    def pair_the_changed(self) -> None:
        """Lines under other headings, then lines with other words. The most alike go first."""
        by_text = defaultdict[Hashable, list[Held]](list)
        for held in self.held:
            by_text[tuple(held.own_text.split())].append(held)
        self._best_first(
            (_likeness(line.content, held.imported.content), line, held)
            for line in self.lines
            for held in by_text[tuple(line.own_text.split())][:_COMMON_TERM]
        )
        self._best_first(self._worded_alike())

    def _by(self, of_line: Callable[[Line], Hashable], of_held: Callable[[Held], Hashable]) -> None:
        by_key = {of_held(held): held for held in reversed(self.held)}
        self._take((x, by_key[of_line(x)]) for x in self.lines if of_line(x) in by_key)

    def _worded_alike(self) -> Iterator[tuple[float, Line, Held]]:
        terms = {held: set(passage_terms(held.own_text)) for held in self.held if not held.has_left}
        holders = defaultdict[str, list[Held]](list)
        for held, its_terms in terms.items():
            for term in its_terms:
                holders[term].append(held)
        for line in self.lines:
            own = set(passage_terms(line.own_text))
            rare = (term for term in sorted(own) if len(holders[term]) <= _COMMON_TERM)
            for held, _ in Counter(each for term in rare for each in holders[term]).most_common(20):
                is_alike = _share(own, terms[held]) >= _LEAST_ALIKE
                if is_alike and line.sightings[0].file in (each.file for each in held.origins):
                    yield _likeness(line.content, held.imported.content), line, held

    def _best_first(self, scored: Iterator[tuple[float, Line, Held]]) -> None:
        ranked = sorted(scored, key=lambda each: -each[0])
        self._take(
            (line, held)
            for _, line, held in ranked
            if line.sightings[0].part == held.origins[0].part
        )

    def _take(self, pairs: Iterator[tuple[Line, Held]]) -> None:
        taken = set[Held]()
        for line, held in pairs:
            is_its_own = not line.record.has_id or line.record.memory.id == held.memory.id
            if is_its_own and line not in self.pairs and held not in taken:
                self.pairs[line] = held
                taken.add(held)
        self.lines = [line for line in self.lines if line not in self.pairs]
        self.held = [held for held in self.held if held not in taken]


def _likeness(one: str, other: str) -> float:
    return _share(set(passage_terms(one)), set(passage_terms(other)))


def _share(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / max(len(one) + len(other), 1)
