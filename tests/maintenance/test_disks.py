"""Full and read-only disks. Each is real, and made for the one process that meets it."""

import os
import shutil
import subprocess

import pytest

from tests.maintenance.stores import database_of, everything, notes, python, quick_search
from uasek_vec import StorageError
from uasek_vec.engine.operations import Request, perform
from uasek_vec.memories import saving

OWN_MOUNTS = ["unshare", "--mount", "--map-root-user"]
# Root too obeys file modes once it has given up this capability.
OBEYING_MODES = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]

PRELUDE = """
import contextlib, os, pathlib, shutil, subprocess, sys
import pytest
from tests.maintenance.stores import everything, notes, quick_search
from uasek_vec import MemoryStore, StorageError
root = pathlib.Path(sys.argv[1])

def run(*words):
    subprocess.run(words, check=True)

def finds(store, text):
    return store.search(text, fast=True, judge=False).hits[0].memory.content == text

def refuses(store, message):
    for write in (
        lambda: store.save("One more. " * 200),
        lambda: store.save_many([{"content": "One more. " * 200}]),
        lambda: store.care.backup(),
    ):
        with pytest.raises(StorageError, match=message):
            write()
"""


def require(prefix, *trial):
    if not shutil.which(prefix[0]) or subprocess.run([*prefix, *trial], check=False).returncode:
        pytest.skip(f"{prefix[0]} cannot be used here")
    return prefix


@pytest.fixture
def own_mounts(tmp_path):
    return require(OWN_MOUNTS, "mount", "-t", "tmpfs", "none", tmp_path)


def test_a_full_disk_refuses_writes_and_loses_nothing(root, own_mounts):
    code = """
run("mount", "-t", "tmpfs", "-o", "size=40m", "none", root)

def fill():
    with contextlib.suppress(OSError), open(root / "filler", "ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))

with MemoryStore(root) as store:
    fill()
    with pytest.raises(StorageError, match="space"):
        store.save("The very first.")
    (root / "filler").unlink()
    store.save_many(notes(50))
    before = everything(store)
    fill()
    refuses(store, "disk is full|free space")  # While it is open...
    assert finds(store, before["n7"])
    store.close()
    fill()
    assert finds(store, before["n8"])  # ...and when it is opened with no room for a log.
    refuses(store, "disk is full|free space")
    for needs_room in (store.care.compact, lambda: store.care.purge("n9")):
        with pytest.raises(StorageError, match="disk is full"):
            needs_room()
    assert everything(store) == before
    (root / "filler").unlink()
    assert store.save("There is room again.").created
    assert store.care.check().ok
"""
    python(PRELUDE + code, root, prefix=own_mounts)


def test_a_read_only_mount_can_be_searched(filled, own_mounts):
    code = """
run("mount", "--bind", "-o", "ro", root, root)
with MemoryStore(root) as store:
    assert finds(store, notes(9)[8]["content"])
    assert store.search("Who left a kayak in Lima?").notices == []
    assert len(everything(store)) == 1_100
    refuses(store, "cannot be written|Read-only")
"""
    python(PRELUDE + code, filled, prefix=own_mounts)


@pytest.mark.parametrize("in_use", [False, True], ids=["closed", "with a log"])
def test_a_store_without_write_permission_can_be_searched(filled, store, in_use):
    if not hasattr(os, "geteuid"):
        pytest.skip("Windows has no file modes")
    if in_use:
        store.edit("n0", importance=1)
    code = """
run("chmod", "-R", "a-w", root)
try:
    store = MemoryStore(root)
    assert finds(store, notes(9)[8]["content"])
    refuses(store, "permissions")
finally:
    run("chmod", "-R", "u+w", root)
assert store.edit("n1", importance=1).changes
"""
    python(PRELUDE + code, filled, prefix=[] if os.geteuid() else require(OBEYING_MODES, "true"))


def test_a_save_is_not_acknowledged_if_a_cache_filled_the_disk_after_it(store, monkeypatch):
    store.save_many(notes(1))
    put = saving.put

    def put_and_fill_with_a_cache(call, memory):
        put(call, memory)
        call.db.execute("PRAGMA max_page_count = 1")
        call.db.try_write(lambda: call.meta.set("cache", "x" * 100_000))

    monkeypatch.setattr(saving, "put", put_and_fill_with_a_cache)
    with pytest.raises(StorageError, match="disk is full"):
        perform(store, "save", {"content": "Rolled back."}, request=Request("through-a-resident"))
    assert list(everything(store)) == ["n0"]


def test_a_store_deleted_under_an_open_process_starts_afresh(root, store):
    store.save_many(notes(3))
    quick_search(store, "violin")
    shutil.rmtree(database_of(root).parent)
    assert quick_search(store, "violin").hits == []
    store.save("A new start.")
    assert [hit.passage for hit in quick_search(store, "start").hits] == ["A new start."]
