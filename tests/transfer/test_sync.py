"""`import --sync`, and what else follows from knowing where a memory came from."""

import io
import json

import pytest

from tests.conftest import inside
from uasek_vec import import_path
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.maintenance import recovery

RULES = """# Gateway

## Limits
- The request timeout is 5s.
- Uploads are capped at 10 MB.

## Style
- Commit messages are in English.
- 日志里不要写手机号。
"""
TIMEOUT = "Gateway > Limits: The request timeout is 5s."


@pytest.fixture
def file(root):
    path = root / "AGENTS.md"
    path.write_text(RULES, "utf-8")
    return path


def change(file, old, new=""):
    assert old in file.read_text("utf-8")
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


def synced(store, path, **options):
    result = import_path(store, path, sync=True, **options)
    counts = {"added": result.added, **result.synced.model_dump()}
    return {name: count for name, count in counts.items() if count}


def active(store):
    return {each.id: each.content for each in store.export() if each.is_active}


def holding(store, words):
    (found,) = (each for each in store.export() if words in each.content)
    return found


@pytest.mark.parametrize("first", [{"sync": True}, {}, "an earlier release"])
def test_an_edited_line_edits_its_memory_and_a_deleted_one_archives_it(store, file, first):
    import_path(store, file, **first if isinstance(first, dict) else {})
    if not isinstance(first, dict):
        with inside(store) as call, call.db.write():
            call.db.execute("DELETE FROM origins WHERE file = 'AGENTS.md'")
    timeout, uploads = holding(store, "5s"), holding(store, "Uploads")
    change(file, "5s", "30s"), change(file, "- Uploads are capped at 10 MB.", "- Owls are welcome.")
    expected, before = {"added": 1, "edited": 1, "archived": 1}, list(store.export())
    assert synced(store, file, dry_run=True) == expected
    assert list(store.export()) == before
    assert synced(store, file) == expected
    assert store.get(timeout.id).content.endswith("30s.")
    assert store.history(timeout.id).versions[0].content == TIMEOUT
    assert store.get(uploads.id).archive_reason == "It is no longer in AGENTS.md."
    assert synced(store, file) == {}

    file.write_text(RULES, "utf-8")
    assert synced(store, file) == {"edited": 1, "archived": 1, "restored": 1}
    assert store.get(uploads.id).is_active


def test_a_renamed_heading_or_a_moved_line_changes_nothing_else(store, file):
    synced(store, file)
    newer = store.save("The gateway's request timeout is 60s.").memory.id
    timeout, ids = holding(store, "5s").id, active(store).keys()
    change(file, "# Gateway", "# The gateway")
    (
        change(file, "- Uploads are capped at 10 MB.\n"),
        change(file, "- 日", "- Uploads are capped at 10 MB.\n- 日"),
    )
    assert synced(store, file) == {"moved": 4}
    assert active(store).keys() == ids
    assert [[m.id for m in c.memories] for c in store.conflicts.scan().conflicts] == [
        [timeout, newer]
    ]
    store.conflicts.resolve(both=[timeout, newer])
    change(file, "## Limits", "## Bounds")
    assert synced(store, file) == {"moved": 1}
    assert store.conflicts.scan().conflicts == []


def test_like_lines_stay_with_their_headings(store, file):
    file.write_text("# Hosts\n## Staging\n- Port 80\n## Production\n- Port 80\n")
    synced(store, file)
    staging = holding(store, "Staging").id
    file.write_text("# Servers\n## Production\n- Port 80\n## Staging\n- Port 8080\n")
    assert synced(store, file) == {"edited": 1, "moved": 1}
    assert store.get(staging).content == "Servers > Staging: Port 8080"


def test_a_memory_that_the_user_edited_is_kept(store, file):
    synced(store, file)
    own = store.edit(holding(store, "5s").id, content="The timeout is 7s, whatever it says.").memory
    other = store.edit(holding(store, "Uploads").id, content="Uploads: ask first.").memory
    change(file, "# Gateway", "# Edge")
    assert synced(store, file) == {"moved": 2}
    change(file, "5s", "30s"), change(file, "- Uploads are capped at 10 MB.\n")
    result = import_path(store, file, sync=True)
    assert own.id in result.warnings[0] and other.id in result.warnings[0]
    assert (store.get(own.id), store.get(other.id)) == (own, other)
    (conflict,) = store.conflicts.list().conflicts
    assert [each.id for each in conflict.memories] == [own.id, holding(store, "30s").id]
    assert synced(store, file) == {}


def test_what_the_user_archived_stays_archived(store, file):
    synced(store, file)
    store.forget(forgotten := holding(store, "5s").id)
    change(file, "# Gateway", "# Edge")
    synced(store, file)
    assert forgotten not in active(store) and len(active(store)) == 3


def test_a_missing_file_archives_nothing_and_a_line_may_change_files(store, root):
    folder = root / "notes"
    folder.mkdir()
    (folder / "a.md").write_text("# A\n- Owls nest in barns.\n- Tea is at four.\n")
    (folder / "b.md").write_text("# B\n- The ferry leaves at noon.\n")
    synced(store, folder)
    ids = active(store).keys()
    (
        change(folder / "a.md", "- Tea is at four.\n"),
        change(folder / "b.md", "B\n", "B\n- Tea is at four.\n"),
    )
    assert synced(store, folder) == {"moved": 1}
    assert holding(store, "Tea").source == "b.md"
    (folder / "b.md").unlink()
    assert synced(store, folder) == {}
    with pytest.raises(NotFoundError):
        synced(store, folder / "b.md")
    assert active(store).keys() == ids


def test_a_line_that_another_file_holds_too_is_left_to_that_file(store, file):
    twin = file.with_name("CLAUDE.md")
    twin.write_text(RULES, "utf-8")
    synced(store, file), synced(store, twin)
    change(file, "5s", "30s"), change(file, "- Uploads are capped at 10 MB.\n")
    assert synced(store, file) == {"added": 1}
    twin.write_bytes(file.read_bytes())
    assert synced(store, twin) == {"archived": 2}


def test_a_file_of_the_same_name_elsewhere_is_another_file(store, file, root):
    import_path(store, file)
    (root / "web").mkdir()
    (root / "web/AGENTS.md").write_text("- Buttons are blue.\n")
    assert synced(store, root / "web/AGENTS.md") == {"added": 1}


def test_rows_are_followed_by_their_ids(store, root):
    table = root / "notes.csv"
    table.write_text("id,content\na,Tea is at four.\nb,Owls nest in barns.\n")
    import_path(store, table)
    table.write_text("id,content\na,Nothing alike.\nc,Owls nest in sheds.\n")
    assert synced(store, table) == {"added": 1, "edited": 1, "archived": 1}
    store.edit("a", content="Mine.")
    change(table, "Nothing alike", "Theirs")
    assert synced(store, table) == {"added": 1}
    assert synced(store, table) == {}
    assert sorted(active(store).values()) == ["Mine.", "Owls nest in sheds.", "Theirs."]


def test_a_bad_file_changes_nothing(store, root, file):
    synced(store, file)
    change(file, "5s", "30s")
    (root / "z.csv").write_text("content,importance\nTea is at four.,high as can be\n")
    before = list(store.export())
    with pytest.raises(InvalidInputError, match="Nothing was saved"):
        synced(store, root)
    with pytest.raises(InvalidInputError, match="cannot be synced"):
        synced(store, io.BytesIO(RULES.encode()))
    assert list(store.export()) == before


@pytest.mark.parametrize("then", ["nothing", "a restore", "a repair"])
def test_a_sync_never_brings_purged_text_back(store, file, then):
    synced(store, file)
    backup = store.care.backup(file.parent.parent / "copy.sqlite3").path
    store.care.purge(holding(store, "5s").id)
    if then == "a restore":
        store.care.restore_backup(backup)
    elif then == "a repair":
        with inside(store) as call:
            recovery.recover(call, lambda *_: None)
    change(file, "# Gateway", "# Edge")
    result = import_path(store, file, sync=True)
    assert (result.added, result.synced.moved) == (0, 3)
    assert result.warnings == [f"Text that was purged is left out: 1 (first: {file}, line 4)."]


def test_nor_does_a_transcript(store, root):
    said = ["The door code is 4417.", "Tea is at four."]
    lines = [
        {"type": "user", "uuid": text, "sessionId": "s", "message": {"content": text}}
        for text in said
    ]
    (transcript := root / "chat.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert import_path(store, transcript).added == 2
    store.care.purge(holding(store, "door").id)
    assert import_path(store, transcript).added == 0


def test_until_a_sync_a_line_that_has_left_is_only_marked(store, file):
    synced(store, file)
    before = active(store)
    change(file, "5s.", "5s.5"), change(file, "are capped at", "are capped\n  at")
    left = {hit.memory.content: hit.left_file for hit in store.search("gateway", 9).hits}
    assert left == dict.fromkeys(before.values()) | {TIMEOUT: "AGENTS.md"}
    assert "no longer in AGENTS.md" in store.recall("what is the request timeout?").text
    file.unlink()
    assert not any(hit.left_file for hit in store.search("gateway", 9).hits)
    assert active(store) == before


def test_a_plain_import_of_a_changed_file_tells_of_sync(store, file, memory):
    for _ in range(2):
        assert import_path(store, file).warnings == []
    change(file, "- Uploads are capped at 10 MB.\n")
    assert "--sync" in memory("import", file).stderr
    assert "1 archived" in memory("import", file, "--sync").stdout
    assert import_path(store, file).warnings == []


def test_lines_of_one_version_are_not_updates_of_each_other(store, file):
    change(file, "- Uploads", "- The request timeout is 8s.\n- Uploads")
    import_path(store, file)
    assert store.conflicts.scan().conflicts == []
    change(
        file,
        "- The request timeout is 5s.\n- The request timeout is 8s.",
        "- The request timeout is 30s.",
    )
    import_path(store, file)
    newer = {conflict.memories[1].id for conflict in store.conflicts.scan().conflicts}
    assert newer == {holding(store, "30s").id}


def test_the_days_of_a_log_are(store, file):
    file.write_text(
        "## 2026-03-01\n- Tokens expire after 15 minutes.\n"
        "## 2026-03-09\n- Tokens expire after 30 minutes.\n"
    )
    import_path(store, file)
    assert len(store.conflicts.scan().conflicts) == 1


def test_purged_text_is_known_after_its_line_has_gone_and_inside_a_longer_one(store, file):
    synced(store, file)
    change(file, "- The request timeout is 5s.\n")
    synced(store, file)
    store.care.purge(holding(store, "5s").id)
    change(file, "## Limits\n", "## Bounds\n- The request timeout is 5s. Ask before raising it.\n")
    assert synced(store, file) == {"moved": 1}


def test_an_open_conflict_outlasts_a_renamed_heading(store, file):
    synced(store, file)
    store.edit(holding(store, "5s").id, content="Nothing alike.")
    change(file, "5s", "30s")
    synced(store, file)
    change(file, "# Gateway", "# The edge gateway")
    synced(store, file)
    (conflict,) = store.conflicts.list().conflicts
    assert conflict.sentences == ["Nothing alike.", holding(store, "30s").content]


def test_a_line_that_comes_back_does_not_outdate_the_users_correction(store, file):
    synced(store, file)
    store.edit(holding(store, "5s").id, content=TIMEOUT.replace("5s", "30s"))
    change(file, "- The request timeout is 5s.\n")
    synced(store, file)
    file.write_text(RULES, "utf-8")
    assert synced(store, file) == {}


def test_a_reverted_line_takes_the_place_of_what_had_replaced_it(store, file):
    import_path(store, file), change(file, "5s", "30s"), import_path(store, file)
    store.conflicts.resolve(keep=holding(store, "30s").id, over=holding(store, "5s").id)
    change(file, "30s", "5s")
    assert synced(store, file) == {"archived": 1, "restored": 1}
    assert TIMEOUT in active(store).values()


def test_what_the_user_saved_promoted_or_restored_is_not_archived(store, file):
    store.save(TIMEOUT)
    synced(store, file)
    store.edit(holding(store, "Uploads").id, store="vault")
    file.write_text("# Gateway\n## Style\n- 日志里不要写手机号。\n", "utf-8")
    assert synced(store, file) == {"archived": 1}
    store.restore(holding(store, "English").id)
    assert synced(store, file) == {}


def test_an_id_of_another_file_is_refused_and_an_archived_row_stays_so(store, root):
    (root / "a.csv").write_text("id,content\n1,Tea is at four.\n")
    (root / "b.csv").write_text("id,content\n1,Owls nest in barns.\n")
    synced(store, root / "a.csv")
    with pytest.raises(RefusedError, match="--id-prefix"):
        synced(store, root / "b.csv")
    store.forget("1"), change(root / "a.csv", "four.", "four!")
    assert synced(store, root / "a.csv") == {"edited": 1}
    assert active(store) == {}
