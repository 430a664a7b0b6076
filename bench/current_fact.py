"""Whether real updates are caught, and nothing else: months of notes, edits, instruction files.

Each project is scored with weights that were fitted without it: see training/judge/weigh.py.
"""

import statistics
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from bench.data import DATA, Record, print_table, read, typed_prompts
from uasek_vec import MemoryStore, import_path
from uasek_vec.conflicts.judging import weighing
from uasek_vec.text.language import language_of

FOLDS_FILE = Path(__file__).with_name("judge_folds.jsonl")
ALL = "all"
FIGURES = {
    "current first": "stale",
    "top hit": "answerable",
    "offered": "answerable",
    "noise": "unanswerable",
}
"""Each is a share of the prompts of that kind."""
Tally = defaultdict[str, Counter[str]]
"""Counts, for all of a set and for each of its parts."""


def run(scratch: Path) -> None:
    months()
    updates()
    instructions()


def months() -> None:
    """Each month's notes are saved in order and scanned, and no conflict is resolved."""
    tally, seconds = Tally(Counter), []
    for project, notes in month_notes():
        with fresh_store(project) as store:
            names = {}
            for name, note in notes.items():
                start = time.perf_counter()
                saved = store.save(note["content"], tags=note["tags"], store=note["store"])
                seconds.append(time.perf_counter() - start)
                names[saved.memory.id] = name
            flagged = {
                frozenset(names[memory.id] for memory in conflict.memories)
                for conflict in store.conflicts.scan().conflicts
            }
            true = {frozenset((old, name)) for name in notes for old in notes[name]["outdates"]}
            for pair in flagged | true:
                language = language_among(notes[name]["content"] for name in pair)
                for part in (ALL, project, language):
                    tally[part].update(_outcome(pair in flagged, pair in true))
            for query in read(DATA / "months" / f"{project}.queries.jsonl"):
                outcome = ask(store, query, names)
                texts = (notes[name]["content"] for name in query["relevant"] + query["stale"])
                for part in (ALL, project, language_among(texts)):
                    tally[part].update(outcome)
            for prompt in typed_prompts():
                tally[ALL].update(typed=1, stray=bool(store.recall(prompt).ids))
    rows = (
        [part, *_precision_and_recall(n), *(share(n[x], n[of]) for x, of in FIGURES.items())]
        for part, n in _in_order(tally)
    )
    print_table("Months of notes", ["", "precision", "recall", *FIGURES], rows)
    median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    print(f"\nA save, judge included: median {median * 1000:.0f} ms, p95 {slow * 1000:.0f} ms.")
    counts = tally[ALL]
    print(f"Notes in an offer, on average: {counts['notes'] / counts['offers']:.2f}.")
    print(f"Prompts of other projects that get one: {share(counts['stray'], counts['typed'])}.")


def ask(store: MemoryStore, query: Record, names: dict[str, str]) -> Counter[str]:
    relevant, stale = set(query["relevant"]), set(query["stale"])
    offered = {names.get(each, each) for each in store.recall(query["query"]).ids}
    size = Counter(offers=bool(offered), notes=len(offered))
    if not relevant:
        return size + Counter(unanswerable=1, noise=bool(offered))
    hits = [names.get(hit.memory.id) for hit in store.search(query["query"], 10, touch=False).hits]
    first = next((name for name in hits if name in relevant | stale), None)
    return size + Counter(
        {
            "answerable": 1,
            "top hit": hits[0] in relevant,
            "offered": bool(offered & relevant),
            "stale": bool(stale),
            "current first": bool(stale) and first in relevant,
        }
    )


def updates() -> None:
    """Each pair in a store of its own, since lines of other pairs have no label."""
    tally = Tally(Counter)
    for pair in read(DATA / "updates" / "dev.jsonl"):
        with fresh_store(pair["repo"]) as store:
            store.save(pair["a"])
            is_flagged = bool(store.save(pair["b"]).conflicts)
        for part in (ALL, language_among([pair["a"] + pair["b"]])):
            tally[part].update(_outcome(is_flagged, pair["label"] == "conflict"))
    rows = ([part, *_precision_and_recall(n)] for part, n in _in_order(tally))
    print_table("Edits to instruction files", ["", "precision", "recall"], rows)


def instructions() -> None:
    """No two rules of a file conflict, so every conflict is false."""
    tally, offers = Tally(Counter), Counter[str]()
    prompts = read(DATA / "instructions" / "prompts.jsonl")
    for (project, pieces), file in zip(instruction_pieces(), _instruction_files(), strict=True):
        with fresh_store(project) as store:
            import_path(store, file)
            imported = store.conflicts.scan().conflicts
            for row in prompts:
                if row["file"] == file.name:
                    text, rule = (
                        " ".join(store.recall(row["prompt"]).text.split()),
                        row["must_contain"],
                    )
                    offers.update(["rule" if rule else "none"])
                    offers.update(found=bool(rule) and rule in text, noise=bool(text) and not rule)
        with fresh_store(project) as store:
            for piece in pieces:
                store.save(piece)
            saved = store.conflicts.scan().conflicts
        for part in (ALL, language_among([" ".join(pieces)])):
            tally[part].update(pieces=len(pieces), imported=len(imported), saved=len(saved))
    print_table(
        "False conflicts in instruction files",
        ["", "pieces", "imported", "each piece saved by itself"],
        ([part, n["pieces"], n["imported"], n["saved"]] for part, n in _in_order(tally)),
    )
    shares = share(offers["found"], offers["rule"]), share(offers["noise"], offers["none"])
    print_table("Offers from instruction files", ["rule offered", "noise"], [shares])


def language_among(texts: Iterable[str]) -> str:
    languages = {
        "chinese" if any("\u4e00" <= each <= "\u9fff" for each in text) else language_of(text)
        for text in texts
    }
    return languages.pop().title() if len(languages) == 1 else "Two languages" if languages else ""


def month_notes() -> Iterator[tuple[str, dict[str, Record]]]:
    """Each project's, by id, in the order that they were written."""
    for file in sorted((DATA / "months").glob("*.memories.jsonl")) or [DATA / "months.jsonl"]:
        yield file.name.split(".")[0], {note["id"]: note for note in read(file)}


def instruction_pieces() -> Iterator[tuple[str, list[str]]]:
    """Each repository's, as an import cuts them."""
    for file in _instruction_files():
        with TemporaryDirectory() as root, MemoryStore(root) as store:
            import_path(store, file)
            yield file.stem.replace("--", "/"), [each.content for each in store.export()]


def fold_of(project: str) -> str:
    return f"{zlib.crc32(project.encode()):08x}"


@contextmanager
def fresh_store(project: str) -> Iterator[MemoryStore]:
    folds = {fold.pop("without"): fold for fold in read(FOLDS_FILE)}
    weights = folds.get(fold_of(project), weighing.weights())
    with (
        mock.patch.object(weighing, "weights", lambda: weights),
        TemporaryDirectory() as root,
        MemoryStore(root) as store,
    ):
        yield store


def _instruction_files() -> list[Path]:
    return sorted((DATA / "instructions").glob("*.md"))


def _outcome(is_flagged: bool, is_true: bool) -> Counter[str]:
    return Counter(flagged=is_flagged, true=is_true, found=is_flagged and is_true)


def _precision_and_recall(counts: Counter[str]) -> list[str]:
    return [share(counts["found"], counts[of]) for of in ("flagged", "true")]


def share(count: int, total: int) -> str:
    return f"{100 * count / total:.0f} ({count:d}/{total:d})" if total else "-"


def _in_order(tally: Tally) -> list[tuple[str, Counter[str]]]:
    """All, then the projects, then the languages."""
    parts = sorted(filter(None, tally), key=lambda part: (part != ALL, part[0].isupper(), part))
    return [(part, tally[part]) for part in parts]
