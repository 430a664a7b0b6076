import json
import shutil
import subprocess

import pytest

from tests.conftest import contents
from tests.maintenance.stores import everything
from uasek_vec import MemoryStore, ProjectContext, RefusedError
from uasek_vec.config import find_root

PNPM = "The project uses pnpm."


def git(folder, *arguments):
    who = [
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.org",
        "-c",
        "protocol.file.allow=always",
    ]
    subprocess.run(["git", *who, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


def start(folder, *options):
    folder.mkdir(exist_ok=True)
    git(folder, "init", *options)
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


@pytest.fixture
def linked(tmp_path, root):
    git(start(root), "worktree", "add", "--detach", tmp_path / "feature 功能")
    return tmp_path / "feature 功能"


def test_a_memory_outlives_the_worktree_that_saved_it(root, store, linked):
    store.save("Deploys go out on Tuesdays.")
    with MemoryStore(linked) as there:
        there.save(PNPM)
        there.scoped("ann").save("Prefers aisle seats.")
        assert contents(there.search("when do we deploy?", 1)) == ["Deploys go out on Tuesdays."]
        draft = there.reflections.draft()
        assert there.reflections.commit(draft.reflection_id, "approved", None, "Good.").files
    assert not (linked / ".agents").exists()
    git(root, "worktree", "remove", linked)
    assert PNPM in everything(store).values() and store.scopes().scopes == ["ann"]


@pytest.mark.parametrize("layout", ["bare", "bare inside", "submodule", "separate"])
def test_every_layout_shares_one_store(tmp_path, root, layout):
    origin, main = start(tmp_path / "origin"), root
    if layout == "bare":
        git(tmp_path, "clone", "--bare", origin, main := tmp_path / "project.git")
    elif layout == "bare inside":
        git(root, "clone", "--bare", origin, ".bare")
        (root / ".git").write_text("gitdir: ./.bare\n")
    elif layout == "submodule":
        git(start(root), "submodule", "add", origin, "library")
        main = root / "library"
    else:
        start(root, "--separate-git-dir", tmp_path / "apart")
        git(root, "config", "core.worktree", root)
    for name in ("one", "two"):
        git(main, "worktree", "add", tmp_path / name)
    MemoryStore(tmp_path / "one").save_many([{"id": "a", "content": PNPM}])
    git(main, "worktree", "remove", tmp_path / "one")
    assert [everything(MemoryStore(each)) for each in (main, tmp_path / "two")] == [{"a": PNPM}] * 2


def test_a_package_with_a_store_of_its_own_shares_that_one(root, linked, monkeypatch):
    MemoryStore(root / "web").save_many([{"id": "a", "content": PNPM}])
    (linked / "web/src").mkdir(parents=True)
    monkeypatch.chdir(linked / "web/src")
    assert find_root() == linked / "web" and everything(MemoryStore()) == {"a": PNPM}
    MemoryStore(linked / "scratch").save_many([{"content": PNPM}])
    assert not (root / "scratch").exists()


def test_a_search_sees_the_state_of_its_own_checkout(root, store, linked):
    def found(folder):
        result = MemoryStore(folder).search("invoices database", 10)
        assert result.conflicts == []
        return {hit.memory.id: hit.memory.content.split("\n")[0] for hit in result.hits}

    for folder, name in ((root, "MySQL"), (linked, "Postgres")):
        (project := ProjectContext(folder)).init(existing=True)
        project.update({"decisions": [f"Invoices are stored in {name}."]})
        project.tasks.add(f"Tune {name}", "dba", "It is quick")
    for folder, name in [(root, "MySQL"), (linked, "Postgres")] * 2:
        assert sorted(found(folder).values()) == [f"Invoices are stored in {name}.", f"Tune {name}"]
        assert found(folder)["task:T0001"] == f"Tune {name}"
        assert name in MemoryStore(folder).get("task:T0001").content
    assert store.conflicts.scan().conflicts == []
    checkpoint = ProjectContext(linked).checkpoints.create()
    assert ProjectContext(linked).checkpoints.verify(checkpoint.id).valid
    shutil.rmtree(linked)
    ProjectContext(root).update({"decisions": []})
    assert (list(found(root)), store.stats().passages) == (["task:T0001"], 1)


def test_a_file_that_only_another_worktree_has_is_not_missing(store, linked):
    (linked / "draft.md").touch()
    MemoryStore(linked).save("The plan is in draft.md.")
    assert store.search("plan").hits[0].missing_files == []


def test_replacing_everything_from_a_worktree_is_refused(root, store, linked):
    store.save(PNPM)
    file, backup = ProjectContext(root).export().path, store.care.backup().path
    (project := ProjectContext(linked)).init(existing=True)
    with pytest.raises(RefusedError, match="linked worktree"):
        project.import_file(file, replace_memory=True)
    with pytest.raises(RefusedError, match="linked worktree"):
        MemoryStore(linked).care.restore_backup(backup)
    assert project.import_file(file, merge_memories=True).added == 0


@pytest.mark.parametrize("repaired_from", ["the worktree", "the main checkout"])
def test_a_worktrees_own_store_works_on_until_the_doctor_merges_it(
    tmp_path, root, store, linked, repaired_from
):
    both = [{"id": name, "content": f"The {name} port is 80."} for name in ("web", "api", "mail")]
    store.save_many([*both, {"content": PNPM}])
    store.edit("api", content="The api port is 81.")
    store.scoped("ann").save("From an earlier life.")
    store.scoped("ann").care.purge(all=True)
    with MemoryStore(tmp_path / "earlier") as earlier:
        earlier.save_many([*both, {"content": PNPM}, {"id": "own", "content": "Rent is due."}])
        earlier.edit("own", importance=1)
        for name in ("web", "api"):
            earlier.edit(name, content=f"The {name} port is 82.")
        earlier.tasks.record("move", "copying", "verify")
        earlier.scoped("ann").save("Prefers aisle seats.")
        MemoryStore(earlier.root, role="sub").save("A proposal.")
    shutil.move(tmp_path / "earlier/.agents", linked)
    there = MemoryStore(linked)
    assert "own" in everything(there) and "own" not in everything(store)
    doctor = there if repaired_from == "the worktree" else store
    assert "doctor --repair" in doctor.care.check().checks[-1].message

    assert doctor.care.repair().ok and not (linked / ".agents/memory").exists()
    texts = [text for text in everything(store).values() if not text.startswith("Task")]
    ports = ["api port is 81", "api port is 82", "mail port is 80", "web port is 82"]
    assert sorted(texts) == sorted([PNPM, "Rent is due.", *(f"The {each}." for each in ports)])
    assert "api" in json.dumps(store.conflicts.list().model_dump(mode="json"))
    assert len(store.history("own").versions) == len(store.candidates.list().candidates) == 1
    assert not store.tasks.resume().differences and store.scoped("ann").stats().memories == 1
    assert store.get(there.save("A handle that was open follows.").memory.id)


def test_a_worktrees_own_store_is_brought_back_into_the_shared_one(tmp_path, root, store, linked):
    MemoryStore(tmp_path / "earlier").save_many([{"id": "a", "content": PNPM}])
    shutil.move(tmp_path / "earlier/.agents", linked)
    with MemoryStore(linked) as there:
        there.edit("a", importance=1)
        there.scoped("ann").save("Prefers aisle seats.")
    assert store.list().warnings == []
    git(root, "worktree", "remove", "--force", linked)
    assert "vanished" in store.list().warnings[0]
    assert store.care.repair().ok and everything(store) == {"a": PNPM}
    assert store.scoped("ann").stats().memories == 1


@pytest.mark.parametrize("link", [".agents", ".agents/memory"])
def test_a_link_to_the_main_checkouts_store_is_left_alone(root, store, linked, link):
    store.scoped("ann").save_many([{"id": "a", "content": PNPM}])
    store.save_many([{"id": "b", "content": PNPM}])
    (linked / link).parent.mkdir(exist_ok=True)
    (linked / link).symlink_to(root / link)
    for each in (MemoryStore(linked), store):
        assert each.care.repair().repairs == []
        assert (everything(each), everything(each.scoped("ann"))) == ({"b": PNPM}, {"a": PNPM})
