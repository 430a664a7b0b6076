"""What was captured reaches no tracked file, no server and no default export."""

import json

import pytest

from tests.capture.conftest import RULE, TASK, Talk, tagged
from tests.conftest import snapshot
from tests.places.test_isolation import IDS, TEXTS, Arguments
from tests.serving import conftest as serving
from uasek_vec import MemoryStore, ProjectContext, UasekError, export_path, import_path
from uasek_vec.capture import choice
from uasek_vec.engine.caller import Caller
from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.http.service import served_operations

PRIVATE = "The salary is 55,555 euros."
laptop, url = serving.laptop, serving.url


@pytest.fixture
def rule(talk, store, capturing):
    talk.turn(f"Add the refunds table. {RULE}", "Added it.", ["refunds.sql"])
    return tagged(store, "captured")[0]


def test_no_file_that_git_tracks_has_it_until_it_is_kept(rule, store, root):
    store.edit(rule.id, store="core")
    shared = store.save("Always edit a migration that has been merged.").memory
    store.conflicts.resolve(both=[rule.id, shared.id])

    def tracked():
        with ProjectContext(root) as project:
            project.init(existing=True), project.handoff(), project.checkpoints.create()
        return b"".join(snapshot(root / "project-memory").values()).decode()

    assert not any(each in tracked() for each in ("Never edit", "refunds", rule.id))
    store.capture.keep(rule.id)
    assert "Never edit" in tracked()


def test_a_context_import_neither_minds_nor_removes_it(rule, store, root, tmp_path):
    (tmp_path / "team").mkdir()
    with MemoryStore(tmp_path / "team") as team, ProjectContext(team.root) as theirs:
        team.save("Owls hunt mice.")
        theirs.init()
        file = theirs.export().path
    with ProjectContext(root) as ours:
        ours.init(), ours.import_file(file), ours.import_file(file, replace_memory=True)
    assert (store.get(rule.id), store.stats().memories) == (rule, 3)


@pytest.mark.parametrize("format", ["jsonl", "markdown"])
def test_an_export_has_it_only_if_asked_and_it_stays_private(rule, store, tmp_path, format):
    assert export_path(store, tmp_path / "default", format=format).exported == 0
    export_path(store, tmp_path / "all", format=format, include_private=True)
    with MemoryStore(tmp_path / "laptop") as other:
        import_path(other, tmp_path / "all")
        assert list(other.export(include_private=True)) == list(store.export(include_private=True))


def test_another_tools_private_and_expiry_mean_nothing_here(store, tmp_path):
    (file := tmp_path / "notes.json").write_text(
        json.dumps([{"content": "Owls hunt mice.", "private": True, "expires_at": "soon"}])
    )
    assert import_path(store, file).ignored_fields == ["private", "expires_at"]
    assert len(list(store.export())) == 1


def test_saving_or_importing_its_text_is_not_lost_in_it(rule, store):
    store.save_many([{"content": RULE}])
    assert [each.content for each in store.export()] == [RULE]


def test_no_operation_of_a_server_shows_or_changes_it(store):
    """Each is called with drawn arguments, among them the ids of the private memories."""
    hidden = {"content": PRIVATE, "private": True, "tags": ["hush"], "store": "core"}
    store.save_many([{"id": IDS[0], **hidden}, {"id": IDS[1], "content": TEXTS[0]}])
    assert len(store.conflicts.scan().conflicts) == 1
    before, drawn = store.get(IDS[0]), Arguments(3)
    visitor = Caller(store._caller.place, "main", None, is_remote=True)
    replies = []
    for name, operation in sorted(served_operations(visitor).items()):
        schema = operation.arguments_model().model_json_schema()
        for _ in range(12):
            if store.list(private=False).total == 0:
                store.save(TEXTS[0])
            try:
                reply = operation.run(visitor, (), drawn.of(schema, schema.get("$defs")))
                replies.append(reply.model_dump_json())
            except UasekError as error:
                replies.append(str(error))
            assert "55,555" not in replies[-1] and "hush" not in replies[-1], name
    assert sum(TEXTS[0] in each for each in replies) > 20
    assert store.get(IDS[0]) == before


def test_beside_a_teams_server_it_stays_here_and_is_still_offered(laptop, store, capfd):
    client = Client(laptop)
    choice.choose(client.place, client.settings, on=True)
    store.save(team := "Migrations are reviewed by the platform team.")
    Talk(laptop, capfd).turn(RULE)
    assert RULE in Talk(laptop, capfd, "second").turn(TASK)
    found = client.call("search", query="migrations")["hits"]
    assert {hit["memory"]["content"] for hit in found} == {RULE, team}
    rule, _ = client.call("list")["memories"]
    assert client.call("edit", id=rule["id"], title="Leave merged migrations alone")["changes"]
    assert [each.content for each in store.export(include_private=True)] == [team]
    client.call("capture.keep", ids=[rule["id"]])
    assert (store.get(rule["id"]).content, client.call("list")["total"]) == (RULE, 2)
    client.close()
