"""Any sequence of operations, on two open stores, leaves what a dictionary would hold."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tests.maintenance.stores import quick_search
from uasek_vec import MemoryStore
from uasek_vec.config import MEMORY_FOLDER

TEXTS = [
    "The project uses pnpm.",
    "我们周五把数据库迁移到杭州机房",
    "La llave está bajo la maceta azul.",
    '\'); DROP TABLE memories; -- "quoted" AND (NEAR*',
    "  Đà Nẵng → Łódź 🎉\r\n\tkept as it is ",
    "Mulch the roses in autumn. " * 60 + "The kayak is in the shed.",
]
texts, sides, picks = st.sampled_from(TEXTS), st.integers(0, 1), st.integers(0, 50)
with_memories = precondition(lambda self: self.model)


class StoreAndModel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.stores = [MemoryStore(self.root), MemoryStore(self.root)]
        self.model = {}  # id -> (content, is it active)
        self.backups, self.purged = [], set()

    def teardown(self):
        for store in self.stores:
            store.close()
        shutil.rmtree(self.root)

    def chosen(self, pick):
        return list(self.model)[pick % len(self.model)]

    def active_with(self, text):
        return {key for key, state in self.model.items() if state == (text, True)}

    @rule(side=sides, text=texts)
    def save(self, side, text):
        twins, saved = self.active_with(text), self.stores[side].save(text)
        assert saved.created == (not twins)
        assert saved.memory.id in twins or saved.memory.id not in self.model
        self.model[saved.memory.id] = (text, True)

    @rule(side=sides, batch=st.lists(texts, max_size=3))
    def save_many(self, side, batch):
        used = len(self.model) + len(self.purged)
        records = {f"bulk-{used + number}": text for number, text in enumerate(batch)}
        records = {key: text for key, text in records.items() if key not in self.model}
        self.stores[side].save_many({"id": key, "content": text} for key, text in records.items())
        self.model |= {key: (text, True) for key, text in records.items()}
        self.purged -= set(records)

    @with_memories
    @rule(side=sides, pick=picks, text=texts)
    def edit(self, side, pick, text):
        key = self.chosen(pick)
        self.stores[side].edit(key, content=text)
        self.model[key] = (text, self.model[key][1])

    @with_memories
    @rule(side=sides, pick=picks, active=st.booleans())
    def forget_or_restore(self, side, pick, active):
        key, store = self.chosen(pick), self.stores[side]
        (store.restore if active else store.forget)(key)
        self.model[key] = (self.model[key][0], active)

    @with_memories
    @rule(side=sides, pick=picks)
    def purge(self, side, pick):
        key = self.chosen(pick)
        self.stores[side].care.purge(key)
        del self.model[key]
        self.purged.add(key)

    @with_memories
    @rule(side=sides)
    def back_up(self, side):
        self.backups.append((self.stores[side].care.backup().path, dict(self.model)))

    @precondition(lambda self: self.backups)
    @rule(side=sides, pick=picks)
    def restore_backup(self, side, pick):
        path, then = self.backups[pick % len(self.backups)]
        self.stores[side].care.restore_backup(path)
        self.model = {key: state for key, state in then.items() if key not in self.purged}

    @rule(side=sides, upset=st.sampled_from(["close", "compact", "lose the index"]))
    def change_nothing(self, side, upset):
        if upset == "close":
            self.stores[side].close()
        elif upset == "compact":
            self.stores[side].care.compact()
        else:
            shutil.rmtree(self.root / MEMORY_FOLDER / "chroma", ignore_errors=True)

    @rule(side=sides, text=texts)
    def search(self, side, text):
        hits = quick_search(self.stores[side], text[:200], limit=100).hits
        active = {key for key, (_, is_active) in self.model.items() if is_active}
        assert sorted(hit.memory.id for hit in hits) == sorted(active)
        if self.active_with(text):
            assert hits[0].memory.content == text

    @invariant()
    def both_hold_the_model(self):
        for store in self.stores:
            listed = store.list(1_000, include_archived=True).memories
            assert {each.id: (each.content, each.is_active) for each in listed} == self.model


TestStoreAndModel = StoreAndModel.TestCase
TestStoreAndModel.settings = settings(
    max_examples=12, stateful_step_count=25, deadline=None, derandomize=True, database=None
)
