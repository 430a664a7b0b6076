"""Stores of other versions, and dependencies of other versions."""

import signal
import tomllib
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement

from tests.conftest import REPOSITORY
from tests.maintenance.stores import database_of, everything, notes, python, quick_search, run_sql
from uasek_vec import MemoryStore, StorageError
from uasek_vec.storage.connections import backups
from uasek_vec.storage.migrations import MIGRATIONS


@pytest.mark.parametrize("already_open", [False, True])
def test_a_newer_store_is_refused_and_untouched(root, store, already_open):
    store.save_many(notes(2))
    if not already_open:
        store.close()
    run_sql(root, "PRAGMA user_version = 99; PRAGMA wal_checkpoint(TRUNCATE)")
    before = database_of(root).stat().st_mtime_ns
    for use in (
        lambda: quick_search(store, "violin"),
        lambda: store.save("More."),
        store.care.repair,
        store.care.compact,
    ):
        with pytest.raises(StorageError, match=r"newer version.*Upgrade"):
            use()
    store.close()
    assert database_of(root).stat().st_mtime_ns == before


def test_a_migration_is_backed_up_first_and_survives_a_kill(root, store):
    store.save_many(notes(20))
    before, format_now = everything(store), len(MIGRATIONS)
    store.close()
    code = """if True:
        import os, sys, uasek_vec
        from uasek_vec.storage import connections, migrations
        migrations.MIGRATIONS.append(("UPDATE memories SET source = 'migrated'",))

        def apply_and_die(connection):
            connection.execute("PRAGMA cache_size = 1")  # So that the changes reach the log.
            migrations.apply_migrations(connection)
            os.kill(os.getpid(), 9)

        if sys.argv[2] == "killed":
            connections.apply_migrations = apply_and_die
        print({each.source for each in uasek_vec.MemoryStore(sys.argv[1]).export()})"""

    python(code, root, "killed", status=-signal.SIGKILL)
    assert {memory.source for memory in store.export()} == {"manual"}
    assert python(code, root, "whole") == "{'migrated'}\n"

    made = backups(database_of(root))
    assert [each.stem.endswith(f"format-{format_now}") for each in made] == [True, True]
    with MemoryStore(root / "by-the-old-version") as old:
        old.care.restore_backup(made[-1])
        assert everything(old) == before


def test_every_dependency_is_bounded_around_the_tested_version():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    for line in [*project["dependencies"], *project["optional-dependencies"]["langgraph"]]:
        needed = Requirement(line)
        assert {">=", "<"} <= {bound.operator for bound in needed.specifier}, line
        assert needed.specifier.contains(version(needed.name), prereleases=True), line


@pytest.mark.parametrize("broken", ["onnxruntime", "chromadb"])
def test_a_broken_dependency_is_never_an_empty_result_or_a_healthy_store(root, store, broken):
    store.save_many(notes(2))
    code = """if True:
        import sys, types, uasek_vec
        sys.modules[sys.argv[2]] = types.ModuleType("with another API")
        store = uasek_vec.MemoryStore(sys.argv[1])
        assert not store.care.check().ok
        try:
            found = store.search("violin", fast=True, judge=False)
            print(len(found.hits), *found.notices)
        except uasek_vec.ModelError:
            print("refused")"""
    expected = {"onnxruntime": "refused", "chromadb": "2 The Chroma index cannot be used"}
    assert python(code, root, broken).startswith(expected[broken])
