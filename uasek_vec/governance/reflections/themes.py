"""Grouping memories into themes by their vectors, and naming each group by its own words."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uasek_vec.records import UNSPACED, Memory
from uasek_vec.storage.passages import Vectors
from uasek_vec.text.language import ALL_STOP_WORDS, CHINESE_STOP_CHARACTERS, fold

# Groups merge while the mean cosine between their members is this far above that of all pairs.
_LEAST_LIKENESS = 0.08
_NAMES = 3
_CHARACTERS_READ = 2_000
_WORD = re.compile(rf"[^\W\d_{UNSPACED}]{{3,30}}")
_PAIR = re.compile(rf"(?=([{UNSPACED}]{{2}}))")


class Theme(NamedTuple):
    names: list[str]
    """The tags and words that set it apart. Empty if its members share none."""
    members: list[Memory]
    """The most typical first."""


def find_themes(memories: Sequence[Memory], vectors: Vectors) -> list[Theme]:
    """The largest first. A memory that is like no other is a theme of one."""
    words = [_words(memory) for memory in memories]
    everywhere = Counter(word for each in words for word in each)
    themes = []
    for group in _groups(vectors):
        typical_first = group[np.argsort(-vectors[group] @ vectors[group].mean(0), kind="stable")]
        here = Counter(word for member in typical_first for word in words[member])
        shared = [word for word, count in here.items() if count > 1]
        shared.sort(key=lambda word: -(here[word] ** 2) / everywhere[word])
        names: dict[str, str] = {}
        for word in shared:
            names.setdefault(word.removesuffix("s"), word)  # A plural and its singular are one.
        themes.append(
            Theme([*names.values()][:_NAMES], [memories[member] for member in typical_first])
        )
    return sorted(themes, key=lambda theme: -len(theme.members))


def _groups(vectors: Vectors) -> list[np.ndarray]:
    if len(vectors) < 3:  # Too few to have a centre.
        return [np.array([place]) for place in range(len(vectors))]

    # A model's raw cosines are bunched together, each model's at its own level.
    centred = vectors - vectors.mean(0)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)
    cosines = (centred @ centred.T).astype(np.float64)
    usual = cosines[np.triu_indices(len(vectors), 1)].mean()
    return average_linkage(cosines, usual + _LEAST_LIKENESS)


def average_linkage(likeness: np.ndarray, least: float) -> list[np.ndarray]:
    """Merge the groups that are each other's nearest, while their members' mean reaches `least`."""
    likeness, members = likeness.copy(), {place: [place] for place in range(len(likeness))}
    np.fill_diagonal(likeness, -np.inf)
    chain, finished = list[int](), []
    while members:
        chain = chain or [next(iter(members))]
        last, nearest = chain[-1], int(likeness[chain[-1]].argmax())
        if likeness[last, nearest] < least:
            finished.append(members.pop(chain.pop()))
        elif len(chain) > 1 and likeness[last, chain[-2]] == likeness[last, nearest]:
            kept, gone = chain.pop(), chain.pop()
            sizes = len(members[kept]), len(members[gone])
            likeness[kept] = likeness[:, kept] = np.average(likeness[[kept, gone]], 0, sizes)
            likeness[gone] = likeness[:, gone] = -np.inf
            members[kept] += members.pop(gone)
        else:
            chain.append(nearest)
    return [np.array(each) for each in sorted(map(sorted, finished))]


def _words(memory: Memory) -> list[str]:
    """Each once, and tags first, so that a tag wins a tie."""
    text = f"{memory.title}\n{memory.content[:_CHARACTERS_READ]}".lower()
    words = [word for word in _WORD.findall(text) if fold(word) not in ALL_STOP_WORDS]
    pairs = [pair for pair in _PAIR.findall(text) if CHINESE_STOP_CHARACTERS.isdisjoint(pair)]
    return list(dict.fromkeys([*(tag.lower() for tag in memory.tags), *words, *pairs]))
