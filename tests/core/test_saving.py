import math
from datetime import UTC, datetime, timedelta

import pytest

from tests.conftest import contents, snapshot
from uasek_vec import (
    InvalidInputError,
    MemoryStore,
    NotFoundError,
    RefusedError,
    import_path,
    limits,
)


def test_every_field_is_kept_across_processes_opening_the_store(store, root):
    text = "  Đà Nẵng → Łódź 🎉\r\nsecond line\x00 "
    saved = store.save(
        text, title="A far trip", tags=["a", "b"], store="Vault", source="notes", importance=0.3
    )
    with MemoryStore(root) as other:
        found = other.get(saved.memory.id[:8])
    assert saved.created
    assert found == saved.memory
    assert (found.content, found.store, found.source, found.importance) == (
        text,
        "vault",
        "notes",
        0.3,
    )


def test_defaults(store):
    plain = store.save("Deploys go out on Tuesdays and Thursdays, never after four.").memory
    assert (plain.store, plain.source, plain.importance) == ("semantic", "manual", 0.6)
    assert plain.title == "Deploys go out on Tuesdays and Thursdays, never"
    assert store.save("Answer briefly.", store="core").memory.importance == 0.8


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ({"title": "Short"}, "3 to 8 words"),
        ({"title": "数据库每天凌晨三点自动备份到杭州机房并且加密保存"}, "3 to 8 words"),
        ({"tags": ["one"]}, "Two tags"),
        ({"store": "core", "importance": 0.5}, "at least 0.8"),
        ({"title": "数据库备份时间"}, None),
    ],
)
def test_advice_does_not_stop_a_save(store, fields, warning):
    saved = store.save("Backups run at three.", **{"tags": "ops, db", **fields})
    assert saved.created
    assert [warning in each for each in saved.warnings] == ([True] if warning else [])


@pytest.mark.parametrize("tags", [["ops", "db"], "ops, db", '["ops","db"]', ["ops", "OPS", " db"]])
def test_tags_in_every_form_are_the_same_two(store, tags):
    assert store.save("The replica lags at night.", tags=tags).memory.tags == ["ops", "db"]
    store.save("The pipeline is green.", tags=["devops"])
    assert contents(store.search("pipeline", tag="Ops")) == ["The replica lags at night."]


def test_saving_again_strengthens_and_never_weakens(store):
    first = store.save("The project uses pnpm.", tags=["tooling"], importance=0.7).memory
    again = store.save("The project uses pnpm.", tags=["pnpm"], importance=0.9, store="vault")
    assert (again.created, again.memory.id) == (False, first.id)
    assert sorted(again.changes) == ["importance", "store", "tags"]
    assert again.memory.tags == ["tooling", "pnpm"]
    assert store.save("The project uses pnpm.", importance=0.1).memory == again.memory


def test_an_event_in_another_episode_is_a_new_memory(store):
    yesterday = datetime.now(UTC) - timedelta(days=1)
    store.save_many([{"content": "Build failed.", "store": "episodic", "created_at": yesterday}])
    assert store.save("Build failed.", store="episodic").created
    assert not store.save("Build failed.", store="episodic").created
    assert store.save("Build failed.", store="episodic", source="nightly").created


def test_archived_content_can_be_saved_anew(store):
    store.forget(store.save("Port 8123.").memory.id)
    assert store.save("Port 8123.").created


@pytest.mark.parametrize(
    ("content", "fields", "named"),
    [
        ("", {}, "content"),
        (" \n", {}, "content"),
        ("\ud800", {}, "content"),
        (None, {}, "content"),
        pytest.param("x" * (limits.CONTENT_BYTES + 1), {}, "content", id="too long"),
        ("text", {"importance": 7}, "importance"),
        ("text", {"importance": math.nan}, "importance"),
        ("text", {"importance": True}, "importance"),
        ("text", {"store": "attic"}, "'procedural' or 'vault'"),
        ("text", {"tags": [str(n) for n in range(limits.TAGS + 1)]}, "tags"),
    ],
)
def test_bad_input_is_named_and_creates_nothing(store, root, content, fields, named):
    with pytest.raises(InvalidInputError, match=named):
        store.save(content, **fields)
    assert snapshot(root) == {}


def test_save_many_keeps_ids_and_times_and_equal_texts_apart(store):
    records = [
        {"id": i, "content": "Same.", "created_at": "2023-05-08T13:56:00+02:00"} for i in "ab"
    ]
    assert store.save_many(records).added == 2
    assert store.save_many(records).already_there == 2
    found = store.get("b")
    assert found.created_at == found.last_accessed_at == datetime(2023, 5, 8, 11, 56, tzinfo=UTC)


def test_save_many_is_all_or_nothing(store):
    store.save_many([{"id": "a", "content": "First."}])
    with pytest.raises(InvalidInputError, match=r"Record 2.*importance"):
        store.save_many([{"content": "Fine."}, {"content": "Not fine.", "importance": 7}])
    with pytest.raises(RefusedError, match="--id-prefix"):
        store.save_many([{"content": "Fine."}, {"id": "a", "content": "Other."}])
    assert [memory.content for memory in store.export()] == ["First."]


def test_an_exact_id_wins_then_a_unique_prefix(store):
    store.save_many({"id": name, "content": name} for name in ("D1:1", "D1:10", "D1:11", "E%"))
    assert (store.get("D1:1").id, store.get("E").id) == ("D1:1", "E%")
    with pytest.raises(InvalidInputError, match="Several ids"):
        store.get("D1")
    with pytest.raises(NotFoundError):
        store.get("%")


def test_an_edit_keeps_the_earlier_version_and_moves_the_search(store):
    store.save("Lunch is at noon.")
    first = store.save("The spare key is under the flowerpot.").memory
    edited = store.edit(first.id, content="Invoices go to the finance inbox.")
    assert edited.memory.title == "Invoices go to the finance inbox"
    assert store.history(first.id).versions == [first]
    assert store.search("where do invoices go?").hits[0].memory.id == first.id
    assert all(hit.weak for hit in store.search("spare key flowerpot").hits)


def test_forget_archives_and_restore_brings_back(store):
    old, new = (store.save(text).memory for text in ("Lunch is at noon.", "The canteen is shut."))
    with pytest.raises(NotFoundError):
        store.forget(old.id, replaced_by="nothing")
    [archived] = store.forget(old.id, reason="closed", replaced_by=new.id[:6]).archived
    assert (archived.archive_reason, archived.replaced_by) == ("closed", new.id)
    assert old.content not in contents(store.search("lunch"))
    assert contents(store.search("lunch", include_archived=True))[0] == old.content
    assert store.restore(old.id).memory.replaced_by is None
    assert contents(store.search("lunch"))[0] == old.content


def test_forget_by_query_archives_only_what_is_unambiguous(store):
    texts = [
        "Staging runs on port 8001.",
        "Production runs on port 8002.",
        "The cat is called Miso.",
    ]
    store.save_many({"content": text} for text in texts)
    unsure = store.forget(query="which port does it run on")
    assert unsure.archived == []
    assert {memory.content for memory in unsure.candidates} >= set(texts[:2])
    assert store.forget(query="how to tune a banjo").archived == []
    assert [memory.content for memory in store.forget(query="the cat's name").archived] == texts[2:]


def test_list_and_stats(store):
    store.save_many(
        {
            "id": f"n{day}",
            "content": f"Note {day}",
            "created_at": f"2025-01-0{day}T12:00Z",
            "tags": "x",
        }
        for day in range(1, 5)
    )
    store.forget("n4")
    page = store.list(2, offset=1)
    assert ([memory.id for memory in page.memories], page.total) == (["n2", "n1"], 3)
    stats = store.stats()
    assert (stats.memories, stats.archived, stats.tags) == (3, 1, {"x": 3})


def test_reading_creates_nothing(store, root):
    assert store.search("anything").hits == []
    assert store.list().total == store.stats().memories == len(list(store.export())) == 0
    assert list(root.iterdir()) == []


def test_saving_a_vault_memory_again_leaves_it_in_the_vault(store):
    store.save("Never commit signing keys.", store="vault")
    again = store.save("Never commit signing keys.", store="core")
    assert again.memory.store == "vault" and "stays there" in again.warnings[0]


@pytest.mark.parametrize(
    "page",
    [
        "# Guide\n\n## Style\n\n- Always use tabs.\n",
        "# Guide\n\n## Note: style\n\n- Always use tabs.\n",
        "# Guide\n\n## Style\n\n`tabs` always\nand everywhere.\n",
        "# Guide\n\n## Style\n\n```sh\nfmt --tabs\n```\n",
    ],
)
def test_an_imported_title_follows_its_text(store, tmp_path, page):
    def imported(text, into):
        (file := tmp_path / "guide.md").write_text(text)
        import_path(into, file)
        return into.list().memories[0]

    before = imported(page, store)
    wanted = imported(page.replace("tabs", "spaces"), store.scoped("other"))
    assert store.edit(before.id, content=wanted.content).memory.title == wanted.title
    store.edit(before.id, title="How we indent")
    assert store.edit(before.id, content=before.content).memory.title == "How we indent"


def test_a_title_that_quotes_the_opening_follows_it(store):
    id = store.save("Always use tabs in this project.", title="Always use tabs in…").memory.id
    assert store.edit(id, content="Always use tabs in Go.").memory.title == "Always use tabs in…"
    assert store.edit(id, content="Never use tabs.").memory.title == "Never use tabs"
