import json
import shutil

import pytest

from tests.conftest import meta_of
from tests.release.make_store import QUERIES, SCOPE, STATE, STORES, SYNCED, TOKEN, held_by
from tests.serving.conftest import Api, client_of, serving
from uasek_vec import ProjectContext, __version__, import_path
from uasek_vec.config import MEMORY_FOLDER

RELEASES = sorted(folder.name for folder in STORES.iterdir())


def includes(actual, expected):
    """A later version may add fields, but not lose or change one."""
    if isinstance(expected, dict):
        return all(includes(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(includes, actual, expected))
    return actual == expected


def held_in(release):
    return json.loads((STORES / release / "held.json").read_bytes())


def put_in(root, release):
    shutil.copytree(STORES / release / "memory", root / MEMORY_FOLDER)


def test_this_release_is_among_them():
    assert __version__ in RELEASES


@pytest.mark.parametrize("release", RELEASES)
def test_a_store_of_each_release_opens_whole(root, store, release):
    put_in(root, release)

    assert includes(held_by(store), held_in(release))
    assert meta_of(store, "purged:gone") is not None
    assert store.care.check().checks[0].ok
    for query, wanted in QUERIES.items():
        assert store.search(query).hits[0].memory.id == wanted
    assert store.save("A later version can write to it too.", metadata={"new": 1}).created
    assert store.list(where={"new": 1}).total == 1 and store.scoped("ann").list().total == 0


@pytest.mark.parametrize("release", RELEASES)
def test_a_context_file_of_each_release_imports_whole(root, store, release):
    with ProjectContext(root) as project:
        project.init()
        project.import_file(STORES / release / "PROJECT_CONTEXT.json")
    state = json.loads((root / "project-memory" / "state.json").read_bytes())
    held, arrived = held_in(release), held_by(store)

    shared = [each["memory"] for each in held["memories"] if not each["memory"].get("private")]
    assert includes([each["memory"] for each in arrived["memories"]], shared)
    assert includes(arrived["decisions"], held["decisions"])
    assert includes(state, STATE)


@pytest.mark.parametrize("backup", ["0.1.0/memory/memory.sqlite3", "0.2.0/backup.sqlite3"])
def test_a_backup_of_each_release_restores_whole(tmp_path, store, backup):
    store.care.restore_backup(shutil.copy(STORES / backup, tmp_path))
    held = held_in(backup.split("/")[0])
    held.pop("tasks", None)  # Those are files beside the database.
    assert includes(held_by(store), held)


def test_the_first_releases_verdicts_stand_until_they_are_judged_again(root, store):
    put_in(root, "0.1.0")
    before, decisions = store.conflicts.list(), store.conflicts.decided()
    assert before.conflicts and before.unchecked
    after = store.conflicts.scan()
    assert [each.memories for each in after.conflicts] == [
        each.memories for each in before.conflicts
    ]
    assert (store.conflicts.list().unchecked, store.conflicts.decided()) == (0, decisions)


def test_a_file_that_an_earlier_release_synced_is_still_followed(root, store):
    put_in(root, "0.2.0")
    before = store.search("how do we release?").hits[0].memory
    (root / "NOTES.md").write_text(SYNCED.replace("publish", "deploy"))
    import_path(store, root / "NOTES.md", sync=True)
    assert "deploy job" in store.get(before.id).content


def test_an_earlier_releases_token_still_reaches_its_scope(root, store):
    put_in(root, "0.2.0")
    with serving(store) as url, client_of(url, TOKEN) as http:
        found = Api(http)("get", {"id": "pnpm"})
    assert found["content"] == store.scoped(SCOPE).get("pnpm").content == "Prefers aisle seats."
