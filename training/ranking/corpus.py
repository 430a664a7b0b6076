"""The model-written prompts in `data/`, with the judge's projects as their memories.

notes/         `22,4 | prompt` needs notes 22 and 4 of its project. `- | prompt` needs none.
instructions/  `quote && quote ¦ prompt` needs the lines that have those quotes.
idle.txt       Prompts that need no note of any project.
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from bench.data import Corpus, Record, fold_of
from training.judge import corpus as judged
from training.projects import projects

DATA = Path(__file__).parent / "data"
_STORES = {"c": "core", "s": "semantic", "p": "procedural", "e": "episodic"}
_IDLE_IN_EACH = 8


def idle() -> list[Record]:
    prompts = (DATA / "idle.txt").read_text("utf-8").splitlines()
    return [{"query": each, "relevant": []} for each in prompts]


def written() -> Iterator[Corpus]:
    for folder, suite, read in (
        ("notes", "Written notes", _of_notes),
        ("instructions", "Written instructions", _of_instructions),
    ):
        for file in sorted((DATA / folder).glob("*.txt")):
            both = projects([judged.DATA / folder / file.name]), projects([file])
            for (_, lines), (name, prompts) in zip(*both, strict=True):
                memories, queries = read(lines, prompts)
                queries += random.Random(name).sample(idle(), _IDLE_IN_EACH)
                yield Corpus(f"{file.stem}-{name}", memories, {suite: queries}, fold_of(name))


def _of_notes(lines: list[str], prompts: list[str]) -> tuple[list[Record], list[Record]]:
    notes = [
        {
            "id": note.number,
            "content": note.text,
            "store": _STORES[note.store],
            "outdates": note.linked if note.mark == ">" else [],
        }
        for note in map(judged.read_note, lines)
    ]
    split = (prompt.split(" | ", 1) for prompt in prompts)
    return notes, [{"query": text, "relevant": re.findall(r"\d+", ids)} for ids, text in split]


def _of_instructions(lines: list[str], prompts: list[str]) -> tuple[list[Record], list[Record]]:
    heading, rules = "", []
    for line in lines:
        if line.startswith("## "):
            heading = line[3:]
        elif line[:2] not in ("! ", "~ ", "= "):
            rules.append({"id": str(len(rules)), "content": f"{heading}: {line}"})

    def quoted(quotes: str) -> list[str]:
        wanted = quotes.split(" && ") if quotes != "-" else []
        return [each["id"] for each in rules if any(q in each["content"] for q in wanted)]

    split = (prompt.split(" ¦ ", 1) for prompt in prompts)
    return rules, [{"query": text, "relevant": quoted(quotes)} for quotes, text in split]
