"""The benchmark data, and scoring against it."""

import json
import os
import random
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(os.environ.get("UASEK_BENCH_DATA") or Path(__file__).parents[2] / "shared" / "data")
NOTES = Path(__file__).parent / "notes"
LANGUAGES = ("en", "es", "zh")
FOLDS = 5
LEFT_OUT_FILE = Path(__file__).with_name("left_out.json")
"""For each fold, the ranking's weights as fitted without it."""

Record = dict[str, Any]


class Corpus(NamedTuple):
    """Memories that get a store of their own, and the queries that are put to it, by suite."""

    name: str
    memories: list[Record]
    suites: dict[str, list[Record]]
    fold: int | None = None
    """Without one, each query is in that of the text that answers it."""

    def fold_of(self, query: Record) -> int:
        return fold_of("".join(query["relevant"][:1])) if self.fold is None else self.fold


def fold_of(text: str) -> int:
    return zlib.crc32(text.encode()) % FOLDS


def read(path: Path) -> list[Record]:
    if not path.exists():
        raise SystemExit(f"{path} is missing. Set UASEK_BENCH_DATA to the benchmark data's folder.")
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def locomo() -> list[Corpus]:
    return _corpora("locomo", "LoCoMo")


def history() -> list[Corpus]:
    """Commit messages, with later ones that refer to them as the queries."""
    return _corpora("history", "History")


def months() -> list[Corpus]:
    return _corpora("months", "Months")


def typed_prompts() -> list[str]:
    """A random sample of what people typed to coding agents, in other projects."""
    return [row["text"] for row in labelled_prompts() if row["sample"] == "random"]


def labelled_prompts() -> list[Record]:
    return read(DATA / "prompts" / "dev.jsonl")


def _corpora(folder: str, suite: str) -> list[Corpus]:
    files = sorted((DATA / folder).glob("*.memories.jsonl")) or [DATA / folder / "*.jsonl"]
    return [
        Corpus(
            f"{folder}-{file.name.split('.')[0]}",
            [{name: x[name] for name in x if name not in ("files", "day")} for x in read(file)],
            {suite: read(file.with_name(file.name.replace("memories", "queries")))},
            number % FOLDS,
        )
        for number, file in enumerate(files)
    ]


def xquad() -> list[Corpus]:
    """The text in each language, with all the questions in it and every third in the others."""
    questions = {each: read(DATA / "xquad" / f"{each}.queries.jsonl") for each in LANGUAGES}
    return [
        Corpus(
            f"xquad-{text}",
            read(DATA / "xquad" / f"{text}.memories.jsonl"),
            {
                f"XQuAD {asked}→{text}": questions[asked][:: 1 if asked == text else 3]
                for asked in LANGUAGES
            },
        )
        for text in LANGUAGES
    ]


def notes() -> list[Corpus]:
    queries = read(NOTES / "notes.queries.jsonl")
    return [Corpus("notes", read(NOTES / "notes.memories.jsonl"), {"Notes": queries})]


def many_memories(count: int) -> Iterator[Record]:
    """LoCoMo's turns, then more made of the halves of two turns each, so that all differ.

    One in ten is tagged `tenth` and one in a hundred `hundredth`, for searches with filters.
    """
    turns = [(corpus.name, memory) for corpus in locomo() for memory in corpus.memories]
    shuffler = random.Random(0)
    for number in range(count):
        copy, position = divmod(number, len(turns))
        conversation, memory = turns[position]
        words = memory["content"].split(" ")
        if copy:
            other = shuffler.choice(turns)[1]["content"].split(" ")[1:]
            half = (len(words) + 1) // 2
            words = [*words[:half], *other[len(other) // 2 :], f"({copy})"]
        created = datetime.fromisoformat(memory["created_at"]) - timedelta(days=copy)
        tags = [tag for tag, every in (("tenth", 10), ("hundredth", 100)) if number % every == 0]
        yield {
            "id": f"m{number}",
            "content": " ".join(words),
            "store": "episodic",
            "source": f"{conversation}-{memory['source']}-{copy}",
            "created_at": created.isoformat(),
            "tags": tags,
        }


def timing_queries(count: int) -> list[str]:
    """LoCoMo's questions in a fixed, mixed order."""
    queries = [each["query"] for corpus in locomo() for each in corpus.suites["LoCoMo"]]
    return random.Random(0).sample(sorted(set(queries)), count)


def recall(found: Sequence[str], query: Record, k: int) -> float:
    """The percentage of the query's relevant ids that are among the first k found."""
    return 100 * len(set(found[:k]) & set(query["relevant"])) / len(query["relevant"])


def keep_from_the_users_stores(scratch: Path) -> None:
    """For this process and those that it starts."""
    os.environ["UASEK_HOME"] = str(scratch / "home")
    os.environ.pop("UASEK_SERVER", None)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def label(system: str, mode: str) -> str:
    return system if mode == "default" else f"{system}, {mode}"
