"""The model-written projects in `data/`, as labelled pairs of an older and a newer text.

notes/         `# project: …`, then a note a line, oldest first: `7 s >2,3 | text` is note 7, of
               the semantic store, and makes notes 2 and 3 wrong. `=2` restates note 2.
instructions/  `# project: …`, `## Heading`, and lines that all hold together. A line may be
               followed by later versions: `! ` makes it wrong, `~ ` does not, `= ` restates it.
pairs/         Short statements, a pair a line.
"""

import json
import random
import re
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from training.projects import projects
from uasek_vec.conflicts.judging.weighing import Nearness
from uasek_vec.inference.runtime import Embedder
from uasek_vec.text.glossary import glossed

DATA = Path(__file__).parent / "data"
_NOTE = re.compile(r"(\d+) ([cspe]) (?:([>=])([\d, ]+))?\| (.+)", re.DOTALL)
_MARKS = {">": "conflict", "!": "conflict", "~": "compatible", "=": "duplicate"}
_HELD_OUT_ONE_IN = 8


class Note(NamedTuple):
    number: str
    store: str
    mark: str | None
    linked: list[str]
    text: str


class Example(NamedTuple):
    older: str
    newer: str
    label: str
    kind: str
    project: str
    nearness: Nearness

    @property
    def is_held_out(self) -> bool:
        return zlib.crc32(self.project.encode()) % _HELD_OUT_ONE_IN == 0


def examples(embedder: Embedder) -> list[Example]:
    found = list(statements(embedder))
    for project, lines in projects(DATA.glob("notes/*.txt")):
        found += _of_notes(project, lines, embedder)
    for project, lines in projects(DATA.glob("instructions/*.txt")):
        found += _of_instructions(project, lines, embedder)
    return found


def read_note(line: str) -> Note:
    number, store, mark, linked, text = _NOTE.fullmatch(line).groups()
    return Note(number, store, mark, re.findall(r"\d+", linked or ""), text)


def _of_notes(project: str, lines: list[str], embedder: Embedder) -> Iterator[Example]:
    notes = list(map(read_note, lines))
    place = {number: at for at, (number, *_) in enumerate(notes)}
    texts = [text for *_, text in notes]
    outdated: set[int] = set()
    for at, nearest in enumerate(earlier_neighbours(texts, embedder)):
        _, _, mark, numbers, newer = notes[at]
        linked = [place[number] for number in numbers]
        for older, nearness in nearest:
            if older in linked:
                yield Example(texts[older], newer, _MARKS[mark], "note", project, nearness)
            # A later note may clash with one that is outdated already, and has no label for that.
            elif nearness.is_promising and older not in outdated:
                yield Example(texts[older], newer, "compatible", "note", project, nearness)
        outdated.update(linked if mark == ">" else ())


def _of_instructions(project: str, lines: list[str], embedder: Embedder) -> Iterator[Example]:
    """With the headings in front in the ways that an import, or an agent, would put them."""
    chance = random.Random(project)
    title, heading, rules = re.split("[,，]", project)[0], "", list[tuple[str, str]]()

    def under_headings(*pair: tuple[str, str]) -> list[str]:
        form = chance.choice(("{line}", "{heading}: {line}", "{heading}: {line}", "{path}: {line}"))
        return [form.format(line=x, heading=h, path=f"{title} > {h}") for h, x in pair]

    def in_paragraph(at: int, other: int) -> tuple[str, str]:
        """Real rules run to several sentences, so prose is at times joined to the next line."""
        heading, line = rules[at]
        if line.endswith((".", "。")) and other != at + 1 < len(rules) and chance.random() < 0.5:
            return heading, f"{line} {rules[at + 1][1]}"
        return heading, line

    for line in lines:
        if line.startswith("## "):
            heading = line[3:]
        elif line[:2] in ("! ", "~ ", "= "):
            older, newer = under_headings(rules[-1], (heading, line[2:]))
            yield Example(
                older, newer, _MARKS[line[0]], "edit", project, alone(older, newer, embedder)
            )
        else:
            rules.append((heading, line))
    texts = [": ".join(rule) for rule in rules]
    for at, nearest in enumerate(earlier_neighbours(texts, embedder)):
        for earlier, nearness in nearest:
            if nearness.is_promising:
                older, newer = under_headings(in_paragraph(earlier, at), in_paragraph(at, earlier))
                nearness = nearness._replace(similarity=alone(older, newer, embedder).similarity)
                yield Example(older, newer, "compatible", "sibling", project, nearness)


def statements(embedder: Embedder) -> Iterator[Example]:
    for file in sorted((DATA / "pairs").glob("*.jsonl")):
        for row in map(json.loads, file.read_bytes().splitlines()):
            older, newer = row["a"], row["b"]
            nearness = alone(older, newer, embedder)._replace(rank=2 * (row["kind"] == "neighbour"))
            # Several pairs share a first text, and are held out together.
            yield Example(older, newer, row["label"], "statement", older, nearness)


def earlier_neighbours(
    texts: list[str], embedder: Embedder
) -> Iterator[list[tuple[int, Nearness]]]:
    vectors = np.array([_vector(text, embedder) for text in texts])
    for at, vector in enumerate(vectors):
        similarities = embedder.similarity(vectors[:at] @ vector).tolist()
        places = sorted(range(at), key=lambda place: -similarities[place])
        yield list(zip(places, Nearness.of_ranked([similarities[n] for n in places]), strict=True))


def alone(older: str, newer: str, embedder: Embedder) -> Nearness:
    return Nearness(float(embedder.similarity(_vector(older, embedder) @ _vector(newer, embedder))))


@cache
def _vector(text: str, embedder: Embedder) -> np.ndarray:
    return embedder.embed_passages([glossed(text)])[0]
