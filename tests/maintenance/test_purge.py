import json
import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.conftest import Command, contents, engine_of, meta_of
from tests.maintenance.stores import (
    database_of,
    everything,
    files_holding,
    notes,
    quick_search,
)
from uasek_vec import MemoryStore, NotFoundError, RefusedError, StorageError
from uasek_vec.config import MEMORY_FOLDER
from uasek_vec.engine.caller import Caller
from uasek_vec.engine.operations import Request, perform
from uasek_vec.storage import rewriting

OLD = 'The "side" door code is zq7731xk.\nTell nobody.'
NEW = "The side door code is vw9042pj. 侧门的密码别告诉别人。"
SECRETS = ["zq7731xk", "vw9042pj", "hushtag", "侧门", "密码"]


def test_no_file_of_the_store_keeps_a_trace(root, store):
    store.save_many(notes(150))
    saved = perform(
        store, "save", {"content": OLD, "tags": ["hushtag"]}, request=Request("sent-once")
    )
    secret = json.loads(saved)["memory"]["id"]
    store.save_many(notes(300))
    rival = store.save("The side door code is 1234.").memory.id
    store.edit(secret, content=NEW)
    store.conflicts.resolve(keep=secret, over=rival)
    with MemoryStore(root, role="sub") as agent:
        agent.save(OLD)
    for decide in (True, False):
        draft = store.reflections.draft("door code")
        if decide:
            store.reflections.commit(draft.reflection_id, "approved", None, "Fine.")
    with MemoryStore(root) as other:
        assert NEW in contents(other.search("door code"))
        assert len(files_holding(root, *SECRETS)) > 2

        result = store.care.purge(secret[:8])

        assert (result.purged, result.still_in, result.warnings) == ([secret], [], [])
        assert files_holding(root, *SECRETS) == []
        assert NEW not in contents(other.search("door code", include_archived=True))
        assert files_holding(root, *SECRETS) == []  # Nor in the index that was just built.
    assert len(everything(store)) == 301
    assert store.get(rival).replaced_by is None
    assert store.conflicts.decided().decisions == []
    assert meta_of(store, f"purged:{secret}") is not None
    assert store.care.check().ok


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no resident")
def test_a_resident_neither_keeps_it_nor_writes_it_again(root, store, memory):
    from tests.torture.run import kill_resident

    store.save_many(notes(3))
    with tempfile.TemporaryDirectory() as scratch:
        resident = {"UASEK_RESIDENT": "1", "TMPDIR": scratch}
        try:
            secret = memory.json("save", OLD, env=resident)["memory"]["id"]
            assert secret in memory("search", "door code", "--fast", env=resident).stdout
            memory("purge", secret, "--yes", env=resident)
            assert secret not in memory("search", "door code", "--fast", env=resident).stdout
            assert files_holding(root, *SECRETS) == []
        finally:
            assert kill_resident(Path(scratch))


def test_chroma_writes_none_of_the_process_memory_to_disk(root, store):
    freed = [b"zq7731xk" * 21_000 for _ in range(50)]
    del freed[::2]
    store.save_many(notes(5))
    assert not any(next(root.rglob("data_level0.bin")).read_bytes())
    store.save_many(notes(1_100))  # The blanked files serve for the first flush.
    store.close()
    assert quick_search(store, "Ana left the violin in Lima.").notices == []
    assert engine_of(store).index.catch_up(print) == 1_100


def test_copies_are_named_and_left_alone(root, store):
    store.save_many(notes(3))
    clean = store.care.backup().path
    store.save_many([{"id": "door", "content": OLD}, {"id": "quote", "content": f"Bo: {OLD}"}])
    backup = store.care.backup().path
    kit = Command("uasek-vec", root)
    kit("init", "--existing")
    kit("context", "export")
    kit("checkpoint", "create")
    draft = root / MEMORY_FOLDER / "backups" / ".killed.sqlite3.0123abcd.tmp"
    draft.write_text(OLD)

    result = store.care.purge("door")

    assert backup in result.still_in
    assert clean not in result.still_in
    assert str(root / "project-memory" / "PROJECT_CONTEXT.json") in result.still_in
    assert "quote" in result.warnings[0]
    assert not draft.exists()
    store.care.purge("quote")
    assert set(files_holding(root, "zq7731xk")) == set(result.still_in)


def test_a_servers_client_is_not_told_of_private_memories_that_quote_it(store):
    quote = {"content": f"Bo: {OLD}"}
    store.save_many([{"id": "door", "content": OLD}, {"id": "shared", **quote}])
    store.save_many({"id": id, "private": True, **quote} for id in ("captured", "edited"))
    store.edit("edited", content="Bo knows the code.")
    client = MemoryStore._of(Caller(store._caller.place, "main", None, is_remote=True))
    assert client.care.purge("door").warnings[0].endswith("were kept: shared.")
    assert store.care.purge("shared").warnings[0].endswith("were kept: captured, edited.")


def test_a_long_read_is_reported_and_compact_finishes_the_purge(root, store, monkeypatch):
    monkeypatch.setattr(rewriting, "_READERS_SECONDS", 0)
    store.save_many([{"id": "door", "content": OLD}, *notes(3)])
    with closing(sqlite3.connect(database_of(root))) as reader:
        reader.executescript("BEGIN; SELECT * FROM memories")
        with pytest.raises(StorageError, match=r"traces of it stay.*long read"):
            store.care.purge("door")
    assert "purge was interrupted" in store.care.check().checks[0].message
    assert store.care.repair().ok
    assert files_holding(root, "zq7731xk") == []


def test_nothing_is_erased_unless_every_id_is_good(root, store):
    store.save_many(notes(2))
    with pytest.raises(NotFoundError):
        store.care.purge(["n0", "absent"])
    with MemoryStore(root, role="sub") as agent, pytest.raises(RefusedError):
        agent.care.purge("n0")
    assert len(everything(store)) == 2


def test_the_command_asks_first(store, memory):
    store.save_many(notes(3))
    for answer in ("", "no\n"):
        assert "--yes" in memory("purge", "n0", stdin=answer, status=1).stderr
    assert "violin" in memory("purge", "n0", stdin="yes\n").stderr
    assert memory.json("purge", "n1", "--yes")["purged"] == ["n1"]
    assert list(everything(store)) == ["n2"]


def test_rounds_of_adding_and_purging_leave_a_small_store(store):
    store.save_many(notes(1))
    store.care.compact()
    empty = store.stats().disk_bytes
    for round_number in range(5):
        ids = [os.urandom(6).hex() for _ in range(1_000)]
        # A text is embedded once a batch, so few distinct ones keep this quick.
        texts = (f"Note {number % 20} of round {round_number}." for number in range(1_000))
        store.save_many({"id": i, "content": text} for i, text in zip(ids, texts, strict=True))
        assert store.stats().disk_bytes > empty + 3_000_000
        store.care.purge(ids)
    store.care.compact()
    assert store.stats().disk_bytes < empty + 5_000 * 30  # Each purged id is kept.


def test_compact_keeps_everything_and_clears_abandoned_drafts(filled, store):
    store.edit("n1", content="Bo sold the violin.")
    before, folder = everything(store), filled / MEMORY_FOLDER
    abandoned, in_use = folder / ".a.0123abcd.tmp", folder / ".b.0123abcd.tmp"
    users_own = folder / ".notes.tmp"
    for file in (abandoned, in_use, users_own):
        file.write_text("draft")
        if file != in_use:
            os.utime(file, (0, 0))
    store.care.compact()
    assert [file.exists() for file in (abandoned, in_use, users_own)] == [False, True, True]
    assert everything(store) == before
    assert len(store.history("n1").versions) == 1
    found = quick_search(store, "who sold the violin?")
    assert (contents(found)[0], found.notices) == ("Bo sold the violin.", [])
