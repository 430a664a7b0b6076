"""What git knows of a project's files. Where there is no git or no repository, that is nothing."""

import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from uasek_vec.files import file_signature
from uasek_vec.worktrees import counterpart, in_linked_worktrees

_COMMITS = 3_000
_SECONDS = 5
_MOST_RENAMES = 10
_LISTING_SECONDS = 2
# Only read: take no lock, fetch nothing, and run no program that the repository names.
_SETTINGS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
_COMMAND = ("git", "-c", "core.fsmonitor=false")
_CHANGES = ("-r", "-z", "--relative", "--name-status")


class GitHistory:
    """The paths that a folder has had in its recent commits. All are relative to the folder."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._git_folders: list[Path] = []
        """This worktree's, and the one that all share."""
        self._state: object = None
        self._head = ""
        self._deleted: dict[str, list[str]] = {}
        """By commit, newest first."""
        self._by_name: dict[str, set[str]] = {}
        self._answers: dict[tuple[str, ...], str] = {}
        """Until git's own files change."""
        self._listing = 0.0, list[str]()

    def paths_ending_in(self, ending: str) -> list[str]:
        """Of files and folders, present or gone."""
        self._follow_head()
        named = self._by_name.get(ending.rpartition("/")[2], ())
        return sorted(path for path in named if f"/{path}".endswith(f"/{ending}"))

    def is_elsewhere(self, path: str) -> bool:
        """Whether another worktree or its branch has it, or it is a file that git ignores."""
        folders = [counterpart(self._root), *in_linked_worktrees(self._root)]
        if any(os.path.lexists(folder / path) for folder in folders):
            return True
        worktrees = self._ask("worktree", "list", "--porcelain").splitlines()
        heads = {line[5:] for line in worktrees if line.startswith("HEAD ")} - {self._head}
        in_others = (self._ask("ls-tree", head, "--", f"./{path}") for head in heads)
        return any(in_others) or bool(self._ask("check-ignore", "--", f"./{path}"))

    def has_uncommitted(self, ending: str) -> bool:
        if time.monotonic() > self._listing[0] + _LISTING_SECONDS:
            listed = self._run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
            self._listing = time.monotonic(), listed.split("\0")
        found = (path for path in self._listing[1] if f"/{ending}/" in f"/{path}/")
        return any(os.path.lexists(self._root / path) for path in found)

    def new_path(self, path: str) -> str | None:
        """Where a file or a folder that has gone is now, if git takes it to have been renamed."""
        for _ in range(_MOST_RENAMES):
            commits = (
                c for c, gone in self._deleted.items() if any(_within(p, path) for p in gone)
            )
            changes = self._ask("diff-index", "--cached", "-M", *_CHANGES, "HEAD")
            if not (moved := _renamed(path, changes)) and (commit := next(commits, None)):
                moved = _renamed(
                    path, self._ask("diff-tree", "--no-commit-id", "-M", *_CHANGES, commit)
                )
            if not moved or os.path.lexists(self._root / moved):
                return moved
            path = moved
        return None

    def _follow_head(self) -> None:
        """Runs with many a search, so git is asked only when its files have changed."""
        if not self._git_folders or not self._git_folders[0].exists():
            if not any((each / ".git").exists() for each in (self._root, *self._root.parents)):
                return
            found = self._run("rev-parse", "--git-dir", "--git-common-dir").splitlines()
            self._git_folders = [self._root / each for each in found]
        if len(self._git_folders) != 2:
            return
        own, shared = self._git_folders
        logs = [shared / "logs/HEAD", *shared.glob("worktrees/*/logs/HEAD")]
        state = list(map(file_signature, [own / "HEAD", own / "index", *logs]))
        if state != self._state:
            if (head := self._run("rev-parse", "--verify", "-q", "HEAD").strip()) != self._head:
                self._read(head)
            self._head, self._state, self._answers, self._listing = head, state, {}, (0.0, [])

    def _read(self, head: str) -> None:
        commits = self._run("rev-list", f"--max-count={_COMMITS}", head).split()
        deleted = {commit: self._deleted.get(commit, []) for commit in commits}
        unread = "".join(f"{commit}\n" for commit in commits if commit not in self._deleted)
        only_deletions = ("--stdin", "--no-renames", "--diff-filter=D", *_CHANGES)
        fields = iter(self._run("diff-tree", *only_deletions, given=unread).split("\0"))
        commit = ""
        for field in fields:
            if field == "D":
                deleted[commit].append(next(fields, ""))
            else:
                commit = field
        present = self._run("ls-tree", "-r", "-z", "--name-only", head).split("\0")
        by_name = defaultdict[str, set[str]](set)
        for path in [*present, *(path for gone in deleted.values() for path in gone)]:
            while path and path not in by_name[path.rpartition("/")[2]]:
                by_name[path.rpartition("/")[2]].add(path)
                path = path.rpartition("/")[0]
        self._deleted, self._by_name = deleted, dict(by_name)

    def _ask(self, *arguments: str) -> str:
        answers = self._answers
        if arguments not in answers:
            answers[arguments] = self._run(*arguments)
        return answers[arguments]

    def _run(self, *arguments: str, given: str = "") -> str:
        return _run(self._root, arguments, given)


@lru_cache(maxsize=32)
def history_of(root: Path) -> GitHistory:
    return GitHistory(root)


def changed_between(root: Path, start: float, end: float) -> list[str]:
    """The files under `root` that were written or deleted then, less those that git ignores."""
    only_names = ("-z", "--relative", "--name-only")
    listings = (
        ("ls-files", "-z", "--modified", "--others", "--exclude-standard"),
        ("diff", "--cached", "--no-renames", *only_names),
        ("log", f"--since=@{int(start) - 1}", "--format=", "--no-show-signature", *only_names),
    )
    names = {name.strip("\n") for each in listings for name in _run(root, each).split("\0")}

    def has_changed(name: str) -> bool:
        nearest = (each for each in (root / name, *(root / name).parents) if os.path.lexists(each))
        status = next(nearest).lstat()
        return start <= max(status.st_mtime, status.st_ctime) <= end

    return sorted(name for name in names if name and name.isprintable() and has_changed(name))


def ignore_locally(root: Path, name: str) -> None:
    """In this clone alone, unless git ignores it already."""
    listed = _run(root, ("rev-parse", "--git-path", "info/exclude")).rstrip("\n")
    if listed and not _run(root, ("check-ignore", "--", name)):
        with suppress(OSError):
            (root / listed).parent.mkdir(exist_ok=True)
            with (root / listed).open("a", encoding="utf-8") as file:
                file.write(f"\n**/{name}\n")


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
            yield path, next(fields, "")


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
    except OSError:
        return ""
    except subprocess.TimeoutExpired as late:  # The newest commits come first, and will do.
        return (late.stdout or b"").rpartition(b"\0")[0].decode(errors="replace")
    return done.stdout.decode(errors="replace")
