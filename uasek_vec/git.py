"""What git knows of a project's files. Where there is no git or no repository, that is nothing."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from uasek_vec.files import file_signature

_COMMITS = 3_000
_SECONDS = 5
_MOST_RENAMES = 10
# Only read: take no lock, fetch nothing, and run no program that the repository names.
_SETTINGS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
_COMMAND = ("git", "-c", "core.fsmonitor=false")
_CHANGES = ("-r", "-z", "--relative", "--name-status")


class History:
    """The paths that a folder has had in its recent commits. All are relative to the folder."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._git_folder: Path | None = None
        self._state: object = None
        self._head = ""
        self._deleted: dict[str, list[str]] = {}
        """By commit, newest first."""
        self._by_name: dict[str, set[str]] = {}

    def paths_ending_in(self, ending: str) -> list[str]:
        """Of files and folders, present or gone."""
        self._follow_head()
        named = self._by_name.get(ending.rpartition("/")[2], ())
        return sorted(path for path in named if f"/{path}".endswith(f"/{ending}"))

    def is_elsewhere(self, path: str) -> bool:
        """Whether it is on the branch of another worktree, or is a file that git ignores."""
        worktrees = self._run("worktree", "list", "--porcelain").splitlines()
        heads = {line[5:] for line in worktrees if line.startswith("HEAD ")} - {self._head}
        in_others = (self._run("ls-tree", head, "--", f"./{path}") for head in heads)
        return any(in_others) or bool(self._run("check-ignore", "--", f"./{path}"))

    def has_uncommitted(self, ending: str) -> bool:
        listed = self._run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        found = (path for path in listed.split("\0") if f"/{ending}/" in f"/{path}/")
        return any(os.path.lexists(self._root / path) for path in found)

    def new_path(self, path: str) -> str | None:
        """Where a file or a folder that has gone is now, if git takes it to have been renamed."""
        for _ in range(_MOST_RENAMES):
            commits = (
                c for c, gone in self._deleted.items() if any(_within(p, path) for p in gone)
            )
            changes = self._run("diff-index", "--cached", "-M", *_CHANGES, "HEAD")
            if not (moved := _renamed(path, changes)) and (commit := next(commits, None)):
                moved = _renamed(path, _changes_in(self._root, commit))
            if not moved or os.path.lexists(self._root / moved):
                return moved
            path = moved
        return None

    def _follow_head(self) -> None:
        """Runs with many a search, so git is asked only when its files have changed."""
        if not self._git_folder or not self._git_folder.exists():
            marks = [file_signature(each / ".git") for each in (self._root, *self._root.parents)]
            found = self._run("rev-parse", "--absolute-git-dir").strip() if any(marks) else ""
            if not found:
                return
            self._git_folder = Path(found)
        state = [file_signature(self._git_folder / name) for name in ("HEAD", "logs/HEAD", "index")]
        if state != self._state:
            if (head := self._run("rev-parse", "--verify", "-q", "HEAD").strip()) != self._head:
                self._read(head)
            self._head, self._state = head, state

    def _read(self, head: str) -> None:
        commits = self._run("rev-list", f"--max-count={_COMMITS}", head).split()
        deleted = {commit: self._deleted.get(commit, []) for commit in commits}
        unread = "".join(f"{commit}\n" for commit in commits if commit not in self._deleted)
        only_deletions = ("--stdin", "--no-renames", "--diff-filter=D", *_CHANGES)
        fields = iter(self._run("diff-tree", *only_deletions, given=unread).split("\0"))
        commit = ""
        for field in fields:
            if field == "D":
                deleted[commit].append(next(fields))
            else:
                commit = field
        present = self._run("ls-tree", "-r", "-z", "--name-only", head).split("\0")
        by_name = defaultdict[str, set[str]](set)
        for path in [*present, *(path for gone in deleted.values() for path in gone)]:
            while path and path not in by_name[path.rpartition("/")[2]]:
                by_name[path.rpartition("/")[2]].add(path)
                path = path.rpartition("/")[0]
        self._deleted, self._by_name = deleted, dict(by_name)

    def _run(self, *arguments: str, given: str = "") -> str:
        return _run(self._root, arguments, given)


@lru_cache(maxsize=32)
def history_of(root: Path) -> History:
    return History(root)


@lru_cache(maxsize=64)
def _changes_in(root: Path, commit: str) -> str:
    return _run(root, ("diff-tree", "--no-commit-id", "-M", *_CHANGES, commit))


def _renamed(path: str, changes: str) -> str | None:
    """A folder is taken to have gone where the first of its files went."""
    for old, new in _renames(changes):
        if _within(old, path) and new.endswith(inner := old.removeprefix(path)):
            return new.removesuffix(inner)
    return None


def _renames(changes: str) -> Iterator[tuple[str, str]]:
    fields = iter(changes.split("\0"))
    for status, path in zip(fields, fields, strict=False):
        if status.startswith("R"):
            yield path, next(fields)


def _within(path: str, file_or_folder: str) -> bool:
    return f"{path}/".startswith(f"{file_or_folder}/")


def _run(root: Path, arguments: Sequence[str], given: str = "") -> str:
    # A git hook's own variables would point at another repository.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            [*_COMMAND, *arguments],
            cwd=root,
            env=inherited | _SETTINGS,
            input=given.encode(),
            capture_output=True,
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")
