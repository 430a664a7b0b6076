import json
import random
import shutil
import subprocess
from datetime import timedelta
from itertools import permutations

import pytest

from tests.project.conftest import entry, write_sealed
from tests.project.test_redaction import KEY
from uasek_vec import RefusedError, times
from uasek_vec.project import exchange


@pytest.fixture
def pair(origin, receiver):
    receiver.project.import_file(origin.file)
    return origin, receiver


def assert_settled(one, other):
    """Once each has the other's, they agree and further merges do nothing."""
    one.merge(other)
    other.merge(one)
    before = one.memories()
    assert other.memories() == before
    for result in (one.merge(other), other.merge(one)):
        assert (result.added, result.updated, result.warnings) == (0, 0, [])
    assert one.memories() == other.memories() == before


def conflicts(place):
    found = place.store.conflicts.list().conflicts
    return [sorted(memory.content for memory in conflict.memories) for conflict in found]


def test_changes_on_one_side_are_followed(pair):
    ann, bob = pair
    ann.store.edit("pnpm", content="The project uses yarn.")
    ann.store.edit("pnpm", content="The project uses bun.")
    ann.add(tea="Tea is at four.")
    bob.store.forget("boiler", reason="She retired.")
    state = bob.state_file.read_bytes()
    result = bob.merge(ann)
    assert (result.added, result.updated, result.conflicts) == (1, 1, [])
    assert bob.state_file.read_bytes() == state
    assert bob.store.search("bun").hits[0].memory.id == "pnpm"
    assert_settled(ann, bob)
    assert ann.active() == ["Tea is at four.", "The project uses bun."]
    ann.store.restore("boiler")
    assert_settled(bob, ann)
    assert bob.store.get("boiler").is_active


def test_an_old_file_undoes_nothing(pair, tmp_path):
    ann, bob = pair
    old = shutil.copy(ann.file, tmp_path / "old.json")
    ann.store.edit("pnpm", content="The project uses bun.")
    for each in (ann, bob):
        each.merge(ann)
        assert each.project.import_file(old, merge_memories=True).updated == 0
        assert each.store.get("pnpm").content == "The project uses bun."


def test_a_clock_that_is_ahead_decides_nothing(pair, monkeypatch):
    ann, bob = pair
    next_year = times.now() + timedelta(days=365)
    with monkeypatch.context() as patch:
        patch.setattr(times, "now", lambda: next_year)
        ann.store.edit("pnpm", content="The project uses yarn.")
    bob.merge(ann)
    bob.store.edit("pnpm", content="The project uses bun.")
    assert_settled(ann, bob)
    assert ann.store.get("pnpm").content == "The project uses bun."


@pytest.mark.parametrize("both_merge_at_once", [False, True])
def test_two_edits_become_a_conflict_for_both_users(pair, both_merge_at_once):
    ann, bob = pair
    texts = ["The office is painted green.", "Lunch is served at noon."]
    ann.store.edit("pnpm", content=texts[0])
    bob.store.edit("pnpm", content=texts[1])
    ann.export()
    [(kept, rival)] = ann.merge(bob).conflicts
    if both_merge_at_once:
        bob.project.import_file(ann.file, merge_memories=True)
    assert_settled(ann, bob)
    assert conflicts(ann) == conflicts(bob) == [sorted(texts)]
    assert len(ann.memories()) == 3

    bob.store.conflicts.resolve(keep=rival, over=kept)
    assert_settled(ann, bob)
    assert conflicts(ann) == []
    assert ann.store.conflicts.decided() == bob.store.conflicts.decided()


def test_an_edit_against_archiving_is_the_users_to_decide(pair):
    ann, bob = pair
    ann.store.forget("pnpm", reason="We left Node")
    bob.store.edit("pnpm", content="The project uses pnpm 9.")
    assert_settled(ann, bob)
    assert ann.store.get("pnpm").content == "The project uses pnpm 9."
    [conflict] = bob.store.conflicts.list().conflicts
    assert "archived it (We left Node)" in conflict.reason


def test_changes_to_different_parts_are_joined(pair):
    ann, bob = pair
    ann.store.edit("pnpm", tags=["old", "kept"])
    bob.merge(ann)
    ann.store.edit("pnpm", title="Our package manager", tags=["kept", "ann"], importance=0.9)
    bob.store.edit("pnpm", content="The project uses bun.", tags=["old", "kept", "bob"])
    ann.store.forget("boiler", reason="She retired.")
    bob.store.forget("boiler")
    assert_settled(ann, bob)
    memory = ann.store.get("pnpm")
    assert (memory.title, memory.content) == ("Our package manager", "The project uses bun.")
    assert (memory.tags, memory.importance) == (["kept", "ann", "bob"], 0.9)
    assert bob.store.get("boiler").archive_reason == "She retired."


def test_of_two_labels_the_later_stands_and_the_other_is_in_the_history(pair):
    ann, bob = pair
    ann.store.edit("pnpm", importance=0.1)
    bob.store.edit("pnpm", importance=0.9)
    assert "same label" in bob.merge(ann).warnings[0]
    history = bob.store.history("pnpm")
    assert history.memory.importance == 0.9
    assert 0.1 in [version.importance for version in history.versions]
    assert_settled(ann, bob)


def test_use_is_not_an_edit_and_is_not_counted_twice(pair):
    ann, bob = pair
    for each in (ann, ann, bob):
        each.store.search("The project uses pnpm.", limit=1)
    assert bob.merge(ann).updated == 0
    assert_settled(ann, bob)
    assert bob.store.get("pnpm").access_count == 2
    assert bob.store.history("pnpm").versions == []


def test_a_secret_stays_while_others_edit_around_it(pair):
    ann, bob = pair
    ann.add(key=f"Staging takes {KEY}")
    bob.merge(ann)
    bob.store.edit("key", tags=["staging"])
    assert ann.merge(bob).updated == 1
    assert (ann.store.get("key").content, ann.store.get("key").tags) == (
        f"Staging takes {KEY}",
        ["staging"],
    )
    ann.store.edit("key", content=f"Production takes {KEY}")
    bob.store.edit("key", importance=1)
    assert ann.merge(bob).conflicts == []
    bob.merge(ann)
    assert bob.store.get("key").content == "Production takes [REDACTED]"


def test_one_id_for_two_unrelated_memories_keeps_both(pair):
    ann, bob = pair
    ann.add(note="Tea is at four.")
    bob.add(note="The lift is slow.")
    assert_settled(ann, bob)
    assert {"Tea is at four.", "The lift is slow."} < {*ann.active()}


def test_an_edit_that_carries_no_marks_is_followed(pair):
    ann, bob = pair
    ann.store.edit("pnpm", content="The project uses bun.")
    envelope = ann.export()
    del entry(envelope)["memories"][0]["earlier"]
    write_sealed(ann.file, envelope)
    assert bob.project.import_file(ann.file, merge_memories=True).updated == 1


def test_a_decision_travels_and_stays_undone(pair):
    ann, bob = pair
    ann.store.conflicts.resolve(both=["pnpm", "boiler"])
    bob.merge(ann)
    assert len(bob.store.conflicts.decided().decisions) == 1
    bob.store.conflicts.undo("pnpm", "boiler")
    bob.merge(ann)
    assert bob.store.conflicts.decided().decisions == []


def test_a_purged_memory_does_not_come_back(pair):
    ann, bob = pair
    ann.store.care.purge("boiler")
    assert "purged" in ann.merge(bob).warnings[0]
    assert [memory["id"] for memory in entry(ann.export())["memories"]] == ["pnpm"]


def test_a_memory_that_was_kept_elsewhere_must_be_kept_here_first(pair):
    ann, bob = pair
    ann.store.save_many([{"id": "tabs", "content": "I prefer tabs.", "private": True}])
    bob.store.save_many([ann.store.get("tabs").model_dump()])
    bob.store.capture.keep("tabs")
    with pytest.raises(RefusedError, match="`memory capture keep tabs`"):
        ann.merge(bob)
    assert ann.store.get("tabs").private
    ann.store.capture.keep("tabs")
    assert ann.merge(bob).conflicts == []
    assert_settled(ann, bob)


def test_an_edit_during_a_merge_is_not_overwritten(pair):
    ann, bob = pair
    ann.store.edit("pnpm", content="The project uses yarn.")
    ann.add(tea="Tea is at four.")
    ann.export()

    def edit_meanwhile(stage, done, total):
        if stage == "Embedding":
            bob.store.edit("pnpm", content="The project uses bun.")

    with pytest.raises(RefusedError, match="changed during the import"):
        bob.project.import_file(ann.file, merge_memories=True, progress=edit_meanwhile)
    assert bob.active() == ["The boiler engineer is Priya.", "The project uses bun."]


@pytest.mark.parametrize("seed", range(2))
def test_three_clones_that_do_anything_agree_and_lose_no_text(pair, place, seed):
    chance, clones = random.Random(seed), [*pair, place("third")]
    clones[2].merge(clones[0])
    unedited = set(clones[0].active())
    for step in range(40):
        one, other = chance.sample(clones, 2)
        memory = chance.choice([*one.memories().values()])
        match chance.choice(["edit", "tag", "archive", "merge", "merge"]):
            case "edit":
                one.store.edit(memory.id, content=f"Step {step}")
                unedited = unedited - {memory.content} | {f"Step {step}"}
            case "tag":
                one.store.edit(memory.id, tags=[*memory.tags[1:], f"tag{step}"])
            case "archive":
                (one.store.forget if memory.is_active else one.store.restore)(memory.id)
            case "merge":
                one.merge(other)
    for one, other in [*permutations(clones, 2)] * 2:
        one.merge(other)
    assert clones[0].memories() == clones[1].memories() == clones[2].memories()
    assert unedited <= {memory.content for memory in clones[0].memories().values()}


def git(folder, *arguments, status=0):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=0"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True)
    assert done.returncode == status, done.stderr


def commit(place):
    git(place.root, "add", "--all")
    git(place.root, "commit", "--message", "Share the context")


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("most_bytes", [exchange.MOST_BYTES, 3_600], ids=["inline", "companion"])
def test_two_clones_lose_nothing_through_a_git_conflict(origin, place, monkeypatch, most_bytes):
    monkeypatch.setattr(exchange, "MOST_BYTES", most_bytes)
    ann = origin
    ann.add(tea="Tea is at four.", lift="The lift is slow.")
    assert bool(ann.project.export().companion) == (most_bytes == 3_600)
    ann.project.tasks.add("Added after the export", "ann", "It survives")
    git(ann.root, "init")
    commit(ann)
    git(ann.root.parent, "clone", "origin", "clone")

    bob = place("clone")
    assert bob.project.status().waiting_memories == 4
    assert "4 memories are waiting" in " ".join(bob.store.search("tea").notices)
    with pytest.raises(RefusedError, match="--merge-memories"):
        bob.project.export()
    bob.project.import_file()
    assert bob.memories() == ann.memories()
    assert len(bob.project.tasks.list().tasks) == 3
    assert "waiting" not in " ".join(bob.store.search("tea", touch=False).notices)

    for each, name, forgotten in ((ann, "Ann", "tea"), (bob, "Bob", "lift")):
        each.add(**{name: f"{name} was here."})
        each.store.edit("pnpm", content=f"{name} chose the package manager.")
        each.store.forget(forgotten)
        each.export()
        commit(each)
    git(bob.root, "pull", "--no-rebase", status=1)
    assert "<<<<<<<" in bob.file.read_text("utf-8")
    with pytest.raises(RefusedError, match="--merge-memories"):
        bob.project.export()
    assert len(bob.project.import_file(merge_memories=True).conflicts) == 1
    bob.export()
    commit(bob)

    git(ann.root, "pull", "--no-rebase", str(bob.root))
    assert "--merge-memories" in " ".join(ann.store.search("tea", touch=False).notices)
    ann.project.import_file(merge_memories=True)
    assert ann.memories() == bob.memories()
    assert ann.active() == [
        "Ann chose the package manager.",
        "Ann was here.",
        "Bob chose the package manager.",
        "Bob was here.",
        "The boiler engineer is Priya.",
    ]


def test_export_does_not_overwrite_an_edit_that_it_has_not_had(pair):
    ann, bob = pair
    bob.store.edit("pnpm", content="The project uses bun.")
    bob.export()
    shutil.copy(bob.file, ann.file)
    before = ann.files()
    for attempt in (ann.project.export, lambda: ann.project.switch_provider("gemini")):
        with pytest.raises(RefusedError, match="--merge-memories"):
            attempt()
    assert ann.files() == before


@pytest.mark.parametrize("comes_first", [False, True])
def test_a_copy_that_another_program_redacted_is_the_same_memory(origin, receiver, comes_first):
    text = 'Read it with api_key = os.environ["KEY"] at the start.'
    origin.add(env=text)
    written = json.dumps(origin.export()).replace('os.environ[\\"KEY\\"]', "[REDACTED]")
    write_sealed(through := origin.root / "through.json", json.loads(written))
    assert "environ" not in through.read_text()
    for file in [origin.file, through][:: -1 if comes_first else 1]:
        result = receiver.project.import_file(file, merge_memories=True)
    assert (result.added, result.updated, result.conflicts) == (0, 0, [])
    assert origin.project.import_file(through, merge_memories=True).conflicts == []
    assert origin.store.get("env").content == text
