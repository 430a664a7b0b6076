"""Choosing the memories to reflect on, and what to say of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uasek_vec import times
from uasek_vec.conflicts.findings import known
from uasek_vec.engine.call import Call
from uasek_vec.governance.reflections.entries import Entry, Quote, theme_heading
from uasek_vec.governance.reflections.themes import Theme, find_themes
from uasek_vec.memories.searching import find_hits
from uasek_vec.records import Memory
from uasek_vec.results import Conflict, Duplicate
from uasek_vec.search import weighting
from uasek_vec.storage.filters import ACTIVE, NO_PROJECT_ITEMS, where

_QUOTED_CHARACTERS = 240
_REPRESENTATIVES = 5


class Survey(NamedTuple):
    themes: list[Theme]
    others: list[Memory]
    """Those that fit no theme."""
    conflicts: list[Conflict]
    duplicates: list[Duplicate]
    fading: list[Memory]

    def counts(self) -> dict[str, int]:
        fresh = len(self.others) + sum(len(theme.members) for theme in self.themes)
        listed = ("themes", "conflicts", "duplicates", "fading")
        return {"memories": fresh, **{name: len(getattr(self, name)) for name in listed}}

    def ids(self) -> set[str]:
        """Of all the memories whose words it may hold."""
        in_themes = (memory.id for theme in self.themes for memory in theme.members)
        return {*in_themes, *(quote.id for entry in self.entries() for quote in entry.quotes)}

    def entries(self) -> list[Entry]:
        """The sections take turns, so that a small budget has the best of each."""
        return [entry for _, entry in sorted(self._with_turns(), key=lambda pair: pair[0])]

    def _with_turns(self) -> Iterator[tuple[float, Entry]]:
        for place, conflict in enumerate(self.conflicts):
            quotes = list(map(_quote, conflict.memories, conflict.sentences))
            yield place / 3, Entry(section="conflicts", quotes=quotes, note=conflict.reason)
        for place, theme in enumerate(self.themes):
            heading = theme_heading(place + 1, theme.names, len(theme.members))
            for depth, memory in enumerate(theme.members[:_REPRESENTATIVES]):
                entry = Entry(section="themes", quotes=[_quote(memory)], theme=heading)
                yield (place + depth * len(self.themes)) / 3, entry
        for place, pair in enumerate(self.duplicates):
            yield place + 1, Entry(section="duplicates", quotes=list(map(_quote, pair.memories)))
        for place, memory in enumerate(self.fading):
            note = f"last used {times.day_of(memory.last_accessed_at)}"
            yield place + 1, Entry(section="fading", quotes=[_quote(memory)], note=note)
        for place, memory in enumerate(self.others):
            yield place + 2, Entry(section="others", quotes=[_quote(memory)])


def survey(call: Call, query: str | None, limit: int, least_decay: float) -> Survey:
    """Of the memories about `query`; without one, of the most important and freshest.

    Private ones are left out, since whoever reads the store's server can read a draft.
    """
    about = None if query is None else _about(call, query, limit)
    with call.db.without_private(), call.finding() as finder:
        catalog, pairs = finder.catalog, known(call)
        rows = catalog.rows[catalog.allowed((ACTIVE, NO_PROJECT_ITEMS)).ids]
        if about is not None:
            rows = rows[np.isin(rows["memory"], list(map(call.memories.seq_of, about)))]
        # A memory stands here for its first passage, which is also what gets quoted.
        rows = rows[np.unique(rows["memory"], return_index=True)[1]]
        decay = weighting.decay_of_rows(rows)
        order = np.argsort(-rows["importance"] * decay, kind="stable")
        is_fresh = decay[order] >= least_decay
        fresh, fading = rows[order[is_fresh][:limit]], rows[order[~is_fresh][:limit]]
        found = call.memories.by_seq([*fresh["memory"].tolist(), *fading["memory"].tolist()])
        memories = [found[seq] for seq in fresh["memory"]]
        groups = find_themes(memories, catalog.vectors(fresh["id"])) if memories else []

    def concerned(pair: Sequence[Memory]) -> bool:
        return about is None or any(memory.id in about for memory in pair)

    return Survey(
        themes=[group for group in groups if len(group.members) > 1],
        others=[group.members[0] for group in groups if len(group.members) == 1],
        conflicts=[each for each in pairs.conflicts if concerned(each.memories)],
        duplicates=[each for each in pairs.duplicates if concerned(each.memories)],
        fading=[found[seq] for seq in fading["memory"]],
    )


def _about(call: Call, query: str, limit: int) -> set[str]:
    """The ids of the hits that are not weak; failing those, of the few nearest."""
    hits = find_hits(call, query, limit, where(private=False), "fast")
    good = [hit for hit in hits if not hit.weak] or hits[:_REPRESENTATIVES]
    return {hit.memory.id for hit in good if hit.memory.kind == "memory"}


def _quote(memory: Memory, sentence: str | None = None) -> Quote:
    text = " ".join((sentence or memory.content).lstrip()[: 4 * _QUOTED_CHARACTERS].split())
    if len(text) > _QUOTED_CHARACTERS:
        text = text[:_QUOTED_CHARACTERS].rstrip() + "…"
    return Quote(id=memory.id, text=text)
