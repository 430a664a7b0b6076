"""A memory that names a file of the project which has gone."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uasek_vec import MemoryStore
from uasek_vec.memories.citations import paths_in


@pytest.fixture
def git(root):
    def run(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)

    for name in ("src/old.py", "src/tax/rates.py", "docs/设计.md", "my notes.md", "Justfile"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"The text of {name}.\n" * 20)
    (root / ".gitignore").write_text("dist/\n")
    run("init"), run("add", "."), run("commit", "-m", "Start")
    return run


def marks(store, text):
    store.save(text)
    (hit,) = (hit for hit in store.search(text, 50, fast=True).hits if hit.memory.content == text)
    return {path: hit.renamed_files.get(path) for path in hit.missing_files}


def test_a_deleted_file_is_missing_before_and_after_the_commit(root, store, git):
    text = "The parser is in src/old.py, at line 40."
    assert marks(store, text) == {}
    (root / "src/old.py").unlink()
    assert marks(store, text) == {"src/old.py": None}
    git("commit", "-am", "Delete")
    assert marks(store, text) == {"src/old.py": None}
    assert "src/old.py is missing" in store.recall(text).text
    git("revert", "--no-edit", "HEAD")
    assert marks(store, text) == {}


def test_a_rename_is_followed_to_its_end(store, git, memory):
    git("mv", "src/old.py", "src/middle.py")
    assert marks(store, "See `src/old.py`.") == {"src/old.py": "src/middle.py"}
    git("commit", "-m", "Rename"), git("mv", "src", "lib"), git("commit", "-m", "Rename again")
    assert marks(store, "See `src/old.py`.") == {"src/old.py": "lib/middle.py"}
    assert marks(store, "Rates are under src/tax/.") == {"src/tax": "lib/tax"}
    assert marks(store, "Edit rates.py with care.") == {}
    assert "src/old.py is now lib/middle.py" in memory("search", "src/old.py").stdout


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("解析器在src/old.py里。", "src/old.py"),
        ("见 docs/设计.md 的说明。", "docs/设计.md"),
        ("Read `my notes.md` first.", "my notes.md"),
        ("Tasks are in the `Justfile`.", "Justfile"),
        ("It fails at ./src/old.py:12.", "src/old.py"),
        ("It is in src\\old.py.", "src/old.py"),
        ("It is in {root}/src/old.py.", "src/old.py"),
        ("Only old.py has it.", "old.py"),
    ],
)
def test_paths_are_found_as_people_write_them(root, store, git, text, path):
    git("rm", "-r", "."), git("commit", "-m", "Delete")
    assert marks(store, text.format(root=root)) == {path: None}


def test_what_was_never_in_the_project_is_not_missing(store, git):
    git("rm", "src/old.py"), git("commit", "-m", "Delete")
    text = (
        "Node.js reads /etc/src/old.py, ~/old.py, vendor/src/old.py and/or src/planned.py; "
        "see https://example.invalid/src/old.py and `--help` or `:(top)*`."
    )
    assert marks(store, text) == {}


def test_a_file_on_another_worktrees_branch_is_not_missing(root, store, git, tmp_path):
    git("worktree", "add", "-b", "other", str(tmp_path / "other"))
    git("rm", "src/old.py"), git("commit", "-m", "Delete")
    assert marks(store, "See src/old.py.") == {}
    git("worktree", "remove", str(tmp_path / "other"))
    assert marks(store, "See src/old.py.") == {"src/old.py": None}


def test_what_a_build_makes_is_not_missing(root, store, git):
    (root / "dist").mkdir()
    (root / "dist/app.js").touch()
    assert marks(store, "We ship dist/app.js.") == {}
    (root / "dist/app.js").unlink()
    assert marks(store, "We ship dist/app.js.") == {}


def test_a_project_may_be_a_folder_of_its_repository(root, git):
    git("mv", "src/tax/rates.py", "src/rates.py"), git("commit", "-m", "Move")
    with MemoryStore(root / "src") as store:
        assert marks(store, "See tax/rates.py.") == {"tax/rates.py": "rates.py"}


def test_without_git_a_file_that_was_there_at_the_save_is_known(root, store):
    (root / "plan.txt").touch()
    assert marks(store, "See plan.txt and other.txt.") == {}
    (root / "plan.txt").unlink()
    assert marks(store, "See plan.txt and other.txt.") == {"plan.txt": None}


@settings(max_examples=300, derandomize=True, database=None)
@given(st.text(alphabet="a./\\`~ -:\0中\n", max_size=30))
def test_no_path_leads_out_of_the_project(tmp_path_factory, text):
    root = tmp_path_factory.getbasetemp()
    assert all((root / path).resolve().is_relative_to(root) for path in paths_in(text, root))
