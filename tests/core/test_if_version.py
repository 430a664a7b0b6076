"""A change that carries the version its caller saw never undoes what others did since."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from tests.panel.sample import captured
from tests.serving.conftest import Api, client_of, serving
from uasek_vec import ChangedError, InvalidInputError, MemoryStore, NotFoundError
from uasek_vec.engine import writing
from uasek_vec.versions import Version, moments_in


def conflict_in(store, thing="kiln"):
    store.save(f"The {thing} logs every 30 seconds.")
    return store.save(f"The {thing} logs every 5 seconds.").conflicts[0]


def ids_of(conflict):
    return [each.id for each in conflict.memories]


@pytest.mark.parametrize(
    ("meanwhile", "news"),
    [
        (lambda s, id: s.edit(id, content="Lunch is at two."), "its text and title edited"),
        (lambda s, id: s.edit(id, tags="food", importance=1), "its tags and importance edited"),
        (lambda s, id: s.forget(id), "been archived"),
        (lambda s, id: s.save("Lunch is off.", replaces=id), "been replaced by"),
        (lambda s, id: (s.forget(id), s.restore(id)), "changed back"),
    ],
)
def test_a_memory_that_has_changed_is_left_alone(store, meanwhile, news):
    seen = store.save("Lunch is at one.").memory
    meanwhile(store, seen.id)
    now = store.get(seen.id)
    for change in (store.forget, store.restore, lambda id, **k: store.edit(id, source="x", **k)):
        with pytest.raises(ChangedError, match=news) as refusal:
            change(seen.id, if_version=seen.updated_at)
        assert store.get(seen.id) == now
    offered = str(refusal.value).rpartition(" ")[2].rstrip(".")
    assert offered == now.model_dump(mode="json")["updated_at"]
    assert store.edit(seen.id, source="x", if_version=offered).changes == ["source"]


def test_use_is_no_change_and_a_bad_version_is_no_version(store):
    seen = store.save("Lunch is at one.").memory
    store.search("when is lunch?")
    for bad in ("", "yesterday", 3, f"{seen.updated_at}/{seen.updated_at}"):
        with pytest.raises(InvalidInputError, match="if_version"):
            store.forget(seen.id, if_version=bad)
    (archived,) = store.forget(seen.id, if_version=seen.updated_at).archived
    assert archived.access_count == 1
    assert store.restore(seen.id, if_version=archived.updated_at).memory.is_active


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("0123456789-:TZ+./ ", max_size=40) | st.datetimes().map(str) | st.text())
def test_any_text_is_a_version_or_is_refused(text):
    try:
        assert moments_in(TypeAdapter(Version).validate_python(text))
    except ValidationError as error:
        assert "exactly as it came" in str(error) or error.errors()[0]["type"] == "string_unicode"


def test_a_change_that_lands_while_the_edit_is_embedded_is_seen(store, monkeypatch):
    seen, real = store.save("Lunch is at one.").memory, writing.prepare

    def prepare(*arguments):
        real(*arguments)
        store.edit(seen.id, importance=0.9)

    monkeypatch.setattr(writing, "prepare", prepare)
    with pytest.raises(ChangedError, match="importance"):
        store.edit(seen.id, content="Lunch is at two.", if_version=seen.updated_at)


def test_of_those_who_saw_one_version_only_one_wins(store):
    seen = store.save("Lunch is at one.").memory
    with ThreadPoolExecutor(6) as pool:
        edits = [
            pool.submit(store.edit, seen.id, source=f"agent {n}", if_version=seen.updated_at)
            for n in range(6)
        ]
    assert sorted(type(each.exception()).__name__ for each in edits) == [
        *["ChangedError"] * 5,
        "NoneType",
    ]


def test_no_decision_is_overruled(store):
    conflicts, (older, newer) = store.conflicts, ids_of(seen := conflict_in(store))
    first = conflicts.resolve(both=[older, newer], if_version=seen.version)
    with pytest.raises(ChangedError, match="both been kept"):
        conflicts.resolve(keep=newer, over=older, if_version=seen.version)
    reopened = conflicts.undo(older, newer, if_version=first.version)
    with pytest.raises(ChangedError, match="undone"):
        conflicts.undo(older, newer, if_version=first.version)
    conflicts.resolve(keep=older, over=newer, if_version=reopened.version)
    with pytest.raises(ChangedError, match=r"30 seconds.* kept over .*5 seconds"):
        conflicts.undo(older, newer, if_version=first.version)
    with pytest.raises(ChangedError, match="kept over"):
        conflicts.resolve(keep=newer, over=older, if_version=seen.version)
    again = conflicts.undo(newer, older, if_version=conflicts.decided().decisions[0].decided_at)
    store.edit(older, store="vault")
    with pytest.raises(ChangedError, match="its store edited"):
        conflicts.resolve(keep=newer, over=older, if_version=again.version)
    assert store.stats().archived == 0


def test_only_conflicts_that_were_seen_are_dismissed(store):
    conflicts, seen = store.conflicts, conflict_in(store)
    later = conflict_in(store, "weather station")
    with pytest.raises(ChangedError, match="weather station"):
        conflicts.dismiss(all=True, if_version=[seen.version])
    first = conflicts.dismiss(ids_of(seen), if_version=seen.version)
    second = conflicts.dismiss(
        all=True, if_version=[each.version for each in conflicts.list().conflicts]
    )
    with pytest.raises(ChangedError, match="another has followed"):
        conflicts.reopen(if_version=first.version)
    assert tuple(sorted(ids_of(later))) in conflicts.reopen(if_version=second.version).reopened


def test_a_candidate_covers_what_it_would_replace(store, root):
    old, other = (store.save(text).memory for text in ("Lunch is at one.", "Owls hunt mice."))
    with MemoryStore(root, role="sub") as sub:
        seen = sub.save("Lunch is at two.", replaces=old.id).memory
        whole = store.candidates.list().versions[seen.id]
        store.edit(old.id, content="Lunch is at one, and the canteen takes no cash.")
        with pytest.raises(ChangedError, match="its text"):
            store.candidates.accept(seen.id, if_version=whole)
        now = sub.save("Lunch is at two.", replaces=other.id).memory
    for change in (store.candidates.accept, store.candidates.reject):
        with pytest.raises(ChangedError, match="not the proposal"):
            change(seen.id, if_version=seen.updated_at)
    assert len(store.candidates.accept(seen.id, if_version=now.updated_at).replaced) == 2
    with pytest.raises(ChangedError, match="accepted meanwhile"):
        store.candidates.reject(seen.id, if_version=now.updated_at)


def test_a_reflection_that_is_no_longer_pending(store):
    def commit(draft, version=None):
        version = version or draft.created_at
        store.reflections.commit(draft.reflection_id, "approved", None, "Yes.", if_version=version)

    first, second = store.reflections.draft(), store.reflections.draft()
    with pytest.raises(ChangedError, match="newer draft"):
        commit(first)
    with pytest.raises(ChangedError, match="not at that version"):
        commit(second, first.created_at)
    commit(second)
    with pytest.raises(ChangedError, match="approved meanwhile"):
        commit(second)


def test_a_refusal_creates_no_store(store, root):
    with pytest.raises(NotFoundError):
        store.restore("a", if_version="2026-01-01T00:00:00Z")
    with pytest.raises(ChangedError):
        store.conflicts.reopen(if_version="2026-01-01T00:00:00Z")
    assert list(root.iterdir()) == []


def test_the_commands_take_it(memory, store):
    id = store.save("Lunch is at one.").memory.id
    seen = memory.json("show", id)["memory"]["updated_at"]
    memory("edit", id, "--importance", "0.9", "--if-version", seen)
    assert "importance edited" in memory("forget", id, "--if-version", seen, status=1).stderr


def test_over_http_it_is_a_409_of_its_own_kind(memory, store):
    id, token = store.save("Lunch is at one.").memory.id, store.tokens.add("ann").token
    with serving(store) as url, client_of(url, token) as http:
        seen = {"id": id, "if_version": Api(http)("get", {"id": id})["updated_at"]}
        Api(http)("edit", {**seen, "tags": "food"})
        assert Api(http)("forget", seen, 409)["kind"] == "ChangedError"
        server = {"UASEK_SERVER": url, "UASEK_TOKEN": token}
        done = memory("forget", id, "--if-version", seen["if_version"], status=1, env=server)
        assert "tags edited" in done.stderr


def test_what_was_captured_is_kept_or_dropped_only_as_it_was_seen(store):
    def version(*memories):
        return "/".join(each.updated_at.isoformat() for each in memories)

    store.save_many([captured("Always use tabs.", 2), captured("Never use floats.", 1)])
    floats, tabs = store.list().memories
    with pytest.raises(ChangedError, match="More has been captured"):
        store.capture.drop(conversation="c1", if_version=tabs.updated_at)
    edited = store.edit(tabs.id, content="Always use spaces.").memory
    for change in (store.capture.keep, store.capture.drop):
        with pytest.raises(ChangedError, match=r"spaces.* its text"):
            change([tabs.id, floats.id], if_version=version(tabs, floats))
    assert store.list(private=True).total == 2
    store.capture.keep(tabs.id, if_version=edited.updated_at)
    with pytest.raises(ChangedError, match="been kept"):
        store.capture.drop(tabs.id, if_version=edited.updated_at)
    assert store.capture.drop(conversation="c1", if_version=version(floats)).purged == [floats.id]
