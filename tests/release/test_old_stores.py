import json
import shutil

import pytest

from tests.conftest import meta_of
from tests.maintenance.stores import database_of
from tests.release.make_store import QUERIES, STORES, held_by


def includes(actual, expected):
    """A later version may add fields, but not lose or change one."""
    if isinstance(expected, dict):
        return all(includes(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(includes, actual, expected))
    return actual == expected


@pytest.mark.parametrize("expected", sorted(STORES.glob("*.json")), ids=lambda file: file.stem)
def test_a_store_of_each_release_opens_whole(root, store, expected):
    database_of(root).parent.mkdir(parents=True)
    shutil.copy(expected.with_suffix(".sqlite3"), database_of(root))

    assert includes(held_by(store), json.loads(expected.read_bytes()))
    assert meta_of(store, "purged:gone") is not None
    assert store.care.check().checks[0].ok
    for query, wanted in QUERIES.items():
        assert store.search(query).hits[0].memory.id == wanted
    assert store.save("A later version can write to it too.", metadata={"new": 1}).created
    assert store.list(where={"new": 1}).total == 1 and store.scoped("ann").list().total == 0


def test_the_first_releases_verdicts_stand_until_they_are_judged_again(root, store):
    database_of(root).parent.mkdir(parents=True)
    shutil.copy(STORES / "0.1.0.sqlite3", database_of(root))
    before, decisions = store.conflicts.list(), store.conflicts.decided()
    assert before.conflicts and before.unchecked
    after = store.conflicts.scan()
    assert [each.memories for each in after.conflicts] == [
        each.memories for each in before.conflicts
    ]
    assert (store.conflicts.list().unchecked, store.conflicts.decided()) == (0, decisions)
