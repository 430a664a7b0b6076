import json
import os
import shutil
import sys

import pytest

from tests.conftest import engine_of
from tests.maintenance.stores import database_of, notes, quick_search
from uasek_vec import MemoryStore, Settings
from uasek_vec.config import MEMORY_FOLDER
from uasek_vec.inference.manifest import CARD_FILE, manifest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")


def failures(checkup):
    return {check.name: check.message for check in checkup.checks if not check.ok}


def test_an_empty_project_is_well_and_stays_empty(root, memory):
    reply = memory.json("doctor", "--repair")
    assert (reply["ok"], reply["repairs"]) == (True, [])
    assert "temporary store" in reply["checks"][4]["message"]
    assert list(root.iterdir()) == []


def test_a_host_that_no_longer_works_fails_the_command(root, memory):
    server = {"command": str(root / "gone" / "memory"), "args": ["mcp"]}
    (root / ".mcp.json").write_text(json.dumps({"mcpServers": {"uasek-vec": server}}))
    done = memory("doctor", status=1, env={"UASEK_MODELS": str(root / "no-models")})
    assert "Run `memory connect claude-code` again" in done.stdout
    assert "Not well: models, search, claude-code." in done.stderr


def test_a_checkup_is_no_use_of_a_memory(store):
    store.save_many(notes(3))
    before = list(store.export())
    assert store.care.check().ok
    assert list(store.export()) == before


@pytest.mark.parametrize("cards", [False, True], ids=["missing", "unloadable"])
def test_broken_models_are_not_healthy(root, store, tmp_path, cards):
    store.save_many(notes(1))
    models, real = tmp_path / "models", engine_of(store).models.folder
    for spec in manifest().values() if cards else []:
        spec.folder(models).mkdir(parents=True)
        shutil.copy(spec.folder(real) / CARD_FILE, spec.folder(models))
    with MemoryStore(root, settings=Settings(models=str(models))) as broken:
        failed = failures(broken.care.check())
    assert list(failed) == ["models", "search"]
    assert "memory models" in failed["models"]


def test_a_lost_database_with_a_backup_is_pointed_out(root, store):
    store.save_many(notes(1))
    store.care.backup()
    store.close()
    database_of(root).unlink()
    assert "backup --restore 000001-" in failures(store.care.check())["database"]


@posix_only
def test_every_file_is_private(root, store):
    previous = os.umask(0)
    try:
        store.save_many(notes(3))
        store.care.restore_backup(store.care.backup().path)
        store.reflections.draft()
        quick_search(store, "violin")
    finally:
        os.umask(previous)
    folder = root / MEMORY_FOLDER
    assert [each for each in [folder, *folder.rglob("*")] if each.stat().st_mode & 0o077] == []


@posix_only
def test_repair_closes_an_open_folder_and_clears_drafts(root, store):
    store.save_many(notes(1))
    folder = root / MEMORY_FOLDER
    folder.chmod(0o755)
    (folder / ".gitignore").unlink()
    (draft := folder / ".memory.sqlite3.0123abcd.tmp").mkdir()
    os.utime(draft, (0, 0))
    assert list(failures(store.care.check())) == ["files"]
    result = store.care.repair()
    assert (result.ok, len(result.repairs), draft.exists()) == (True, 2, False)
