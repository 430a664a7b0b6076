import json

import pytest

from tests.agents.test_hooks import run_hook
from tests.conftest import contents, engine_of, snapshot
from tests.maintenance.stores import everything, overwrite
from uasek_vec import InvalidInputError, MemoryStore, NotFoundError, ProjectContext, RefusedError

TABS, SPACES = "I prefer tabs for indentation.", "Code here is indented with two spaces."
NUTS = "I am allergic to peanuts."


@pytest.fixture
def both(root, store):
    store.personal().save_many(
        [{"id": "tabs", "content": TABS, "store": "core"}, {"id": "nuts", "content": NUTS}]
    )
    store.save_many([{"content": SPACES}, {"content": "Deploys go out on Tuesdays."}])
    with MemoryStore(root, personal=True) as opened:
        yield opened


def test_its_hits_are_marked_and_the_projects_word_comes_first(both):
    hits = both.search("do I prefer tabs for indentation?", 2).hits
    assert [(hit.memory.content, hit.personal) for hit in hits] == [(SPACES, False), (TABS, True)]
    assert contents(both.search("what am I allergic to?", 1)) == [NUTS]
    assert both.get("nuts").access_count == 1
    for pack in (both.context("indentation"), both.recall("Should I indent with tabs or spaces?")):
        assert pack.text.index(SPACES) < pack.text.index("Personal") < pack.text.index(TABS)


def test_python_scopes_and_exports_leave_it_out(root, store, both):
    for handle in (store, both.scoped("ann")):
        assert NUTS not in contents(handle.search("peanuts")) and not handle.recall().text
        with pytest.raises(NotFoundError):
            handle.get("nuts")
    with pytest.raises(RefusedError):
        both.scoped("ann").save("Likes tea.", personal=True)
    assert len(everything(both)) == ProjectContext(root).export().memories == 2


def test_an_id_from_a_hit_can_be_acted_on(root, both):
    with pytest.raises(InvalidInputError, match="personal memory"):
        both.save("I prefer spaces.", replaces="tabs")
    assert both.save("I prefer spaces.", replaces="tabs", personal=True).replaced
    assert both.forget(query="allergic to peanuts").candidates[-1].id == "nuts"
    assert both.forget("nuts").archived and both.restore("nuts").memory.is_active
    proposed = MemoryStore(root, role="sub").save("I like tea.", personal=True).memory
    assert both.candidates.list().candidates == [proposed]
    both.candidates.accept(proposed.id)
    assert both.care.purge("nuts").purged == ["nuts"]
    assert sorted(everything(both.personal()).values()) == ["I like tea.", "I prefer spaces.", TABS]


def test_damage_to_it_is_a_notice(store, both):
    store.close()
    engine_of(both.personal()).close()
    overwrite(engine_of(both.personal()).path, 0, bytes(100))
    found = both.search("indentation", 1)
    assert contents(found) == [SPACES] and "personal store was left out" in found.notices[0]


def test_it_reaches_a_project_that_has_no_store(root, memory):
    memory("save", TABS, "--personal", "--store", "core")
    assert "personal" in memory("search", "tabs or spaces?").stdout
    assert TABS in json.dumps(run_hook("--root", root, "hook", "session-start"))
    assert memory.json("list", "--personal")["total"] == 1 and snapshot(root) == {}
