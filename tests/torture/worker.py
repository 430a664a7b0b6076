"""One process that is there to be killed: `python -m tests.torture.worker KIND ROOT SEED`.

It prints each write before it tries it, and again once the store has acknowledged it.
"""

import json
import random
import sys
import time
from contextlib import suppress
from pathlib import Path

from tests.torture.doors import DOORS, found_ids
from uasek_vec import NotFoundError
from uasek_vec.conflicts import backlog
from uasek_vec.interfaces.client import Client

IMPORTED = 200
RESTORED, JUDGED = "restored", "judged"
"""Stores of their own, inside the root: a restore would undo what other workers count on."""

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aeiou"]
_OPERATIONS = {"save": 45, "search": 25, "edit": 15, "forget": 12, "purge": 2, "compact": 1}
_NOT_OFFERED = {"mcp": ("edit", "purge", "compact"), "cli": ("purge", "compact")}
_ENDLESS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


def sentence(chance):
    """Made-up words, so that no two memories are alike."""
    return " ".join("".join(chance.choices(_SYLLABLES, k=3)) for _ in range(5))


def report(event, **facts):
    print(json.dumps({"event": event, **facts}), flush=True)


def use_the_store(kind, root, chance):
    """Each worker changes only its own memories, so it knows what they must be."""
    door, mine = DOORS[kind](root), {}
    offered = {name: w for name, w in _OPERATIONS.items() if name not in _NOT_OFFERED.get(kind, ())}
    while True:
        (operation,) = chance.choices(list(offered), list(offered.values())) if mine else ["save"]
        key, text = chance.choice(list(mine) or [None]), sentence(chance)
        if operation == "save":
            # An event is saved without the judge, so more writes fit between two kills.
            store = chance.choice(["semantic", *["episodic"] * 7])
            key = door.call("save", content=text, store=store)["memory"]["id"]
            mine[key] = text
            report("done", id=key, state=[text, "active"])
        elif operation == "search":
            assert key in found_ids(door.call("search", query=mine[key])), f"{key} was not found"
        elif operation == "compact":
            door.call("care.compact")
        else:
            state, name, arguments = {
                "edit": ([text, "active"], "edit", {"id": key, "content": text}),
                "forget": ([mine[key], "archived"], "forget", {"id": key}),
                "purge": (None, "care.purge", {"ids": key}),
            }[operation]
            report("trying", id=key, state=state)
            door.call(name, **arguments)
            report("done", id=key, state=state)
            mine[key] = text
            if operation != "edit":
                del mine[key]
        time.sleep(chance.uniform(0, 0.6))


def import_many(root, chance):
    source = f"import-{chance.getrandbits(32)}"
    records = [{"content": sentence(chance), "source": source} for _ in range(IMPORTED)]

    def progress(stage, done, total):
        if stage == "Storing":
            report("aim")

    Client(root).call("save_many", records=records, progress=progress)
    report("imported", source=source)


def rebuild_index(root, chance):
    index = Client(root).store._caller.engine.index
    index.discard()
    index.catch_up(print, lambda stage, done, total: report("aim") if done < total else None)


def migrate(root, chance):
    """As a newer version would, but this one never gets to the end."""
    from uasek_vec.storage.migrations import MIGRATIONS

    MIGRATIONS.append(("DELETE FROM memories", "DROP TABLE tags", _ENDLESS))
    store = Client(root).store
    report("aim")
    store.stats()


def save_and_purge(root, chance):
    store = Client(root).store
    while True:
        text = sentence(chance)
        key = store.save(text, store="episodic").memory.id
        report("done", id=key, state=[text, "active"])
        report("aim")
        report("trying", id=key, state=None)
        store.care.purge(key)
        report("done", id=key, state=None)


def compact(root, chance):
    while True:
        Client(root).call("care.compact", progress=lambda *_: report("aim"))


def write_beside_restores(root, chance):
    """A restore may take a memory away at any moment, so all that it knows is what it was told."""
    store = Client(root / RESTORED).store
    while True:
        text = sentence(chance)
        key = store.save(text, store="episodic").memory.id
        report("saved", id=key)
        if chance.random() < 0.1:
            store.care.backup()
            report("purging", id=key)
            with suppress(NotFoundError):
                store.care.purge(key)
                report("purged", id=key, text=text)
        time.sleep(chance.uniform(0, 0.3))


def restore(root, chance):
    store = Client(root / RESTORED).store
    while True:
        backup = chance.choice(store.care.list_backups().backups[-10:]).path
        store.care.restore_backup(backup, progress=lambda *_: report("aim"))


def judge_in_the_background(root, chance):
    store = Client(root / JUDGED).store
    while True:
        name = sentence(chance).split()[0]
        facts = [f"The {name} service listens on port {port}." for port in (8080, 9090)]
        store.save_many({"content": each} for each in facts)
        report("to judge", texts=facts)
        with store._caller.call() as call:
            while backlog.take_step(call):
                report("aim")


AIMED = {
    "import": (import_many, 0.08),
    "flush": (rebuild_index, 0.002),
    "migration": (migrate, 0.3),
    "purge": (save_and_purge, 0.4),
    "compaction": (compact, 0.6),
    "restore": (restore, 0.3),
    "background job": (judge_in_the_background, 0.5),
}
"""What each does, and the most seconds from its `aim` to its kill."""

if __name__ == "__main__":
    kind, root, chance = sys.argv[1], Path(sys.argv[2]), random.Random(sys.argv[3])
    if kind in AIMED:
        AIMED[kind][0](root, chance)
        report("finished")
    elif kind == "beside restores":
        write_beside_restores(root, chance)
    else:
        use_the_store(kind, root, chance)
