"""A store's automatic backups, which are outside the project and so outlive it.

A copy of the whole database is taken now and then. Each memory that is written after it is added
to the copy's journal, so the two together are up to date at little cost. They are kept by the
store's identity, so a new store in the same place never pushes out those of one that vanished.
"""

import json
import os
import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path

from uasek_vec import times
from uasek_vec.config import Settings
from uasek_vec.errors import StorageError
from uasek_vec.files import PRIVATE_FILE, file_id, replacing, size_of, write_text
from uasek_vec.places import SCOPE_NAME_FILE, Place
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage import connections, shelves
from uasek_vec.storage.database import Scratch
from uasek_vec.storage.filters import Condition
from uasek_vec.storage.locks import locked
from uasek_vec.storage.meta import IDENTITY, PURGED
from uasek_vec.storage.rewriting import erase, rewrite
from uasek_vec.storage.tables import Tables

MOST_JOURNALLED = 200
"""After a write of more memories than this, a new copy is taken instead."""

_HOUR = 3_600
_BYTES_AN_HOUR = 50_000_000  # A larger store is copied less often, down to once a day.
_LATEST_KEPT, _DAYS_KEPT, _KEPT_OF_A_SCOPE = 3, 7, 2
_MOST_HISTORY_BYTES = 1_000_000_000
_POINTER_FILE = ".backed-up-to"


class Safe:
    def __init__(self, place: Place, settings: Settings) -> None:
        self._place, self._settings = place, settings
        self._is_on, self.folder = settings.automatic_backups, place.backups(settings)

    def copies(self, tables: Tables) -> list[Path]:
        """Of the store as it is now, oldest first."""
        return connections.backups_in(self._own(tables))

    def of_vanished(self, tables: Tables) -> list[Path]:
        """The latest copy of each other store that has been in this place."""
        others = shelves.identities_in(self.folder)
        others -= {self._own(tables).name} if others else set()
        found = (connections.backups_in(self.folder / name) for name in sorted(others))
        return [copies[-1] for copies in found if copies]

    def keep(self, tables: Tables, ids: Collection[str] | None, *, may_wait: bool = True) -> None:
        """After a write of these memories; None stands for any or all."""
        if not self._is_on:
            return
        with self._locked():
            if not tables.db.on_disk or file_id(tables.db.path) != tables.db.file_id:
                return  # It has just been erased.
            latest = self._latest(tables)
            if ids is None or latest is None or (may_wait and self._is_stale(latest)):
                self._copy(tables)
            elif memories := [m for m in map(tables.memories.get, ids) if m and m.kind == "memory"]:
                journal_of(latest).touch(PRIVATE_FILE)
                with journal_of(latest).open("ab") as journal:
                    journal.writelines(map(_line_of, memories))

    def is_due(self, tables: Tables) -> bool:
        """Whether the store has changed since a copy that is old enough to be followed."""
        if not (self._is_on and tables.db.is_writable):
            return False
        if (latest := self._latest(tables)) is None:
            return True
        files = filter(size_of, (tables.db.path, connections.log_of(tables.db.path)))
        has_changed = any(each.stat().st_mtime > latest.stat().st_mtime for each in files)
        return has_changed and self._is_stale(latest)

    def start_again(self, tables: Tables) -> None:
        """After a purge: the copies that could hold its text give way to a new one."""
        with self._locked():
            earlier = [*_files_in(self._own(tables)), *_files_in(self._last_used())]
            try:
                if self._is_on and earlier:
                    with suppress(StorageError):  # As on a full disk. The next write tries again.
                        self._copy(tables)
            finally:
                for each in earlier:
                    each.unlink(missing_ok=True)

    def erase_from_vanished(self, tables: Tables, versions: Sequence[Memory]) -> None:
        """These cannot be taken again, so each is rewritten."""
        texts = {each.content for each in versions}
        for latest in self.of_vanished(tables):
            copies = connections.backups_in(latest.parent)
            journals = {each: list(journalled_since(each)) for each in copies}
            ids = {m.id for held in journals.values() for m in held if m.content in texts}
            for file in copies:
                with suppress(connections.DamagedError), connections.explaining_errors(file):
                    ids |= _erase_from(file, ids, texts)
                with replacing(journal_of(file), private=True) as journal:
                    journal.writelines(_line_of(m) for m in journals[file] if m.id not in ids)

    def purged_from_vanished(self, tables: Tables) -> set[str]:
        ids: set[str] = set()
        for file in self.of_vanished(tables):
            with suppress(StorageError), closing(Scratch(file, copied=True)) as database:
                purged = Tables(database).meta.family(PURGED)
                ids |= {each for each, reused_at in purged.items() if not reused_at}
        return ids

    def forget_if_vanished(self, tables: Tables, copy: Path) -> None:
        """Once it has been brought back, a new copy stands for the vanished store's."""
        if copy in self.of_vanished(tables):
            self.keep(tables, None)
            shutil.rmtree(copy.parent)

    def erase(self) -> None:
        if self._place.scope:  # A worktree that has gone may have left some of it.
            shelves.identities_in(self.folder.parent.parent)
        with self._locked():
            if earlier := self._last_used():
                _clear(earlier)
                (earlier.parent / SCOPE_NAME_FILE).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.rmtree(self.folder)

    def _own(self, tables: Tables) -> Path:
        return self.folder / str(tables.meta.get(IDENTITY))

    def _latest(self, tables: Tables) -> Path | None:
        """None too if the store has been backed up elsewhere since, and so the journal has gaps."""
        own = self._own(tables)
        copies = connections.backups_in(own) if self._last_used() == own else []
        return copies[-1] if copies else None

    def _last_used(self) -> Path | None:
        """It differs after a move, or under another UASEK_HOME. A copy of a store has none."""
        folder = self._place.folder
        with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError, IndexError):
            backups, origin, identity = json.loads((folder / _POINTER_FILE).read_bytes())
            is_same = origin == str(folder) or tuple(identity) == file_id(folder)
            has_gone = not os.path.lexists(Path(origin).parents[3 if self._place.scope else 1])
            return Path(backups) if is_same or has_gone else None
        return None

    def _locked(self) -> AbstractContextManager[None]:
        """So that no write is backed up after its purge. A scope's lock outlives its folder."""
        path = (folder := self._place.folder) / ".backup.lock"
        path = folder.with_name(f".{folder.name[:2]}.lock") if self._place.scope else path
        return locked(path) if path.parent.is_dir() else nullcontext()

    def _is_stale(self, copy: Path) -> bool:
        status = copy.stat()
        hours = min(max(status.st_size / _BYTES_AN_HOUR, 1), 24)
        return abs(time.time() - status.st_mtime) > hours * _HOUR

    def _copy(self, tables: Tables) -> None:
        own, earlier, folder = self._own(tables), self._last_used(), self._place.folder
        if earlier != own or not own.exists():
            shelves.make(self._place, self._settings)
        target = connections.next_backup_in(own, "automatic")
        connections.copy_database(tables.db.connection, target, checked=True)
        if earlier != own:
            if earlier and earlier.parent != self.folder:  # Else it is a vanished store's.
                _clear(earlier)
            pointer = json.dumps([str(own), str(folder), file_id(folder)])
            write_text(folder / _POINTER_FILE, pointer, private=True)
        copies = connections.backups_in(own)
        kept = copies[-_KEPT_OF_A_SCOPE:] if self._place.scope else _history_of(copies)
        for each in set(copies) - set(kept):
            journal_of(each).unlink(missing_ok=True)
            each.unlink()


def journal_of(copy: Path) -> Path:
    return copy.with_suffix(".jsonl")


def journalled_since(copy: Path) -> Iterator[Memory]:
    """In the order that they were written."""
    with suppress(FileNotFoundError), journal_of(copy).open("rb") as journal:
        for line in journal:
            with suppress(ValueError):
                yield Memory.model_validate_json(line)


def _line_of(memory: Memory) -> bytes:
    """It opens with the line break, since a kill may have cut the line before."""
    return b"\n" + memory.model_dump_json().encode()


def _files_in(folder: Path | None) -> list[Path]:
    """Only ours, since the pointer that names the folder could have come with a clone."""
    return list(folder.glob("*[0-9]Z-automatic.*")) if folder else []


def _clear(folder: Path) -> None:
    for each in _files_in(folder):
        each.unlink(missing_ok=True)


def _erase_from(file: Path, ids: set[str], texts: set[str]) -> set[str]:
    with closing(Scratch(file, copied=True)) as database:
        copy = Tables(database)
        same = ((Condition("content_hash", "=", content_hash(text)),) for text in texts)
        ids = ids | {each for wanted in same for each in copy.memories.column("id", wanted)}
        if ids:
            with database.write():
                erase(copy, ids)
            rewrite(copy)
            connections.copy_database(database.connection, file)
    return ids


def _history_of(copies: list[Path]) -> list[Path]:
    """The latest few, and the last of each of the latest days, as far as there is room."""
    by_day = {each.stat().st_mtime // times.DAY: each for each in copies}
    latest, *earlier = sorted({*copies[-_LATEST_KEPT:], *[*by_day.values()][-_DAYS_KEPT:]})[::-1]
    return [latest, *earlier[: _MOST_HISTORY_BYTES // max(size_of(latest), 1)]]
