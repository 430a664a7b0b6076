"""Capture: what it takes for lasting, what a long conversation leaves, and what that displaces."""

import random
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from bench import current_fact, data
from bench.data import DATA, Record, print_table, read
from uasek_vec import MemoryStore, Settings
from uasek_vec.capture.conversations import Conversation
from uasek_vec.capture.lasting import candidates_in, model
from uasek_vec.capture.words import own_words, sentences
from uasek_vec.inference.models import Models
from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.hooks.capturing import capture
from uasek_vec.interfaces.hooks.events import Event

NATURAL_SHARE = 0.06
ACKNOWLEDGEMENTS = (
    "ok",
    "thanks!",
    "yes, that's right",
    "looks good",
    "好的",
    "谢谢",
    "vale, gracias",
)


class Scripted(NamedTuple):
    prompt: str
    reply: str
    files: list[str]


def run(scratch: Path) -> None:
    lasting()
    long_conversation()


def lasting() -> None:
    """The model was fitted on none of these prompts."""
    embedder, scored = Models(Settings.from_environment().models).embedder, []
    for row in data.labelled_prompts():
        scores = (model().score(each, embedder) for each in candidates_in(own_words(row["text"])))
        scored.append((max(scores, default=-99), row["label"] == "lasting"))
    totals, table = Counter(is_lasting for _, is_lasting in scored), []
    for threshold in (-1, -0.5, -0.25, 0, 0.25, 0.5, 1):
        taken = Counter(is_lasting for score, is_lasting in scored if score > threshold)
        recall, alarms = (taken[label] / totals[label] for label in (True, False))
        right, wrong = NATURAL_SHARE * recall, (1 - NATURAL_SHARE) * alarms
        counts = (f"{taken[label]} of {totals[label]}" for label in (True, False))
        name = f"{threshold:+}" if threshold else "as shipped"
        table.append([name, 100 * right / (right + wrong or 1), 100 * recall, *counts])
    header = ["threshold", "precision", "recall", "lasting taken", "passing taken"]
    print_table("Lasting statements, at the natural 6% of prompts", header, table)


def long_conversation() -> None:
    """A month's figures before and after 200 turns about the same project."""
    before, after, left = Counter[str](), Counter[str](), Counter[str]()
    for project, notes in current_fact.month_notes():
        queries = read(DATA / "months" / f"{project}.queries.jsonl")
        with current_fact.fresh_store(project) as store:
            names = {
                store.save(note["content"], tags=note["tags"], store=note["store"]).memory.id: name
                for name, note in notes.items()
            }
            store.conflicts.scan()
            before += sum((current_fact.ask(store, each, names) for each in queries), Counter())
            left.update(_talk(store, list(_turns(list(notes.values()), queries))))
            conflicts = store.conflicts.scan().conflicts
            left["conflicts"] += sum(any(m.private for m in each.memories) for each in conflicts)
            after += sum((current_fact.ask(store, each, names) for each in queries), Counter())
    print_table("Three conversations of 200 turns", list(left), [left.values()])
    rows = (
        [name, *(current_fact.share(n[x], n[of]) for x, of in current_fact.FIGURES.items())]
        for name, n in (("before", before), ("after", after))
    )
    print_table("Months of notes, around them", ["", *current_fact.FIGURES], rows)


def _turns(notes: list[Record], queries: list[Record]) -> Iterator[Scripted]:
    """Many entries resemble a note or a later prompt, as they would in one project."""
    chance, by_id = random.Random(0), {note["id"]: note for note in notes}

    def work(prompt: str, note: Record) -> Scripted:
        return Scripted(prompt, note["content"], note.get("files") or ["src/app.py"])

    asked = chance.sample([each for each in queries if each["relevant"]], 20)
    turns = [work(each["query"], by_id[each["relevant"][0]]) for each in asked]
    for note in chance.sample(notes, 50):
        turns.append(work(f"can you look into this? {sentences(note['content'])[0][:50]}?", note))
    for number, prompt in enumerate(chance.sample(data.typed_prompts(), 80)):
        turns.append(Scripted(prompt, "That is done, and the tests pass.", ["a.py"] * (number % 2)))
    turns += [Scripted(chance.choice(ACKNOWLEDGEMENTS), "Glad to help.", []) for _ in range(50)]
    yield from chance.sample(turns, len(turns))


def _talk(store: MemoryStore, turns: list[Scripted]) -> Counter[str]:
    """Through the hooks' own code, as Claude Code would call it."""
    conversation, counts = Conversation(id="long", host="claude-code"), Counter[str]()
    with closing(Client(store.root)) as client:
        client.start_capture = lambda: None  # The next call takes the turn in, with no resident.
        for turn in turns:
            entries = store.capture.status().journal
            edits = ({"tool_name": "Edit", "tool_input": {"file_path": f}} for f in turn.files)
            for name, payload in [
                ("prompt", {"prompt": turn.prompt}),
                *(("file", each) for each in edits),
                ("stop", {"last_assistant_message": turn.reply}),
            ]:
                capture(Event(name, payload | {"session_id": "long"}), client, conversation)
            added = store.capture.status().journal - entries
            counts["turns that changed files"] += bool(turn.files)
            counts["with one entry"] += bool(turn.files) and added == 1
            counts["entries of other turns"] += 0 if turn.files else added
    counts["statements"] = store.capture.status().statements
    return counts
