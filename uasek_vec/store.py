"""`MemoryStore`, and with it the table of operations on memories.

Each row names a function, who may call it, and where it is offered. The function gives the
arguments and the result. The commands, MCP, HTTP, the panel, `AsyncMemoryStore` and `schemas/` all
follow from these rows.
"""

import os
from collections.abc import Iterator
from typing import Self

from uasek_vec.capture import reviewing
from uasek_vec.capture.intake import catch_up
from uasek_vec.config import Role, Settings, find_root
from uasek_vec.conflicts import backlog, resolving
from uasek_vec.engine.caller import Caller
from uasek_vec.engine.operations import Group, Handle, operation
from uasek_vec.governance import candidates, long_tasks
from uasek_vec.governance.reflections import deciding
from uasek_vec.maintenance import backups, checkup, compaction, purging, reindexing, scopes, tokens
from uasek_vec.memories import browsing, bulk, editing, forgetting, saving, searching
from uasek_vec.memories.saving import add_findings
from uasek_vec.packs import choosing, offering
from uasek_vec.places import Place
from uasek_vec.records import Memory
from uasek_vec.storage.filters import SHARED


class Conflicts(Group):
    list = operation(backlog.open_conflicts, "anyone", panel=True)
    scan = operation(backlog.scan, "anyone")
    resolve = operation(resolving.resolve, "main", panel=True, by_id=True)
    undo = operation(resolving.undo, "main", panel=True, by_id=True)
    dismiss = operation(resolving.dismiss, "main", panel=True, by_id=True)
    reopen = operation(resolving.reopen, "main", panel=True)
    decided = operation(resolving.decided, "anyone")


class Candidates(Group):
    list = operation(candidates.waiting, "anyone", panel=True)
    accept = operation(
        candidates.accept, "main", resident=True, panel=True, by_id=True, then=add_findings
    )
    reject = operation(candidates.reject, "main", panel=True, by_id=True)


class Reflections(Group):
    draft = operation(deciding.make_draft, "main")
    pending = operation(deciding.pending, "anyone", panel=True)
    commit = operation(deciding.commit, "main", panel=True)


class LongTasks(Group):
    record = operation(long_tasks.record, "main")
    finish = operation(long_tasks.finish, "main")
    resume = operation(long_tasks.resume, "anyone")
    unfinished = operation(long_tasks.unfinished, "anyone")


class Capture(Group):
    status = operation(reviewing.status, "anyone", panel=True, first=catch_up)
    offers = operation(reviewing.offers, "anyone", panel=True)
    keep = operation(reviewing.keep, "main", panel=True)
    drop = operation(reviewing.drop, "main", panel=True, rewrites=True)


class Care(Group):
    check = operation(checkup.check, "anyone", owner=True)
    repair = operation(checkup.repair, "main", owner=True)
    backup = operation(backups.back_up, "main", owner=True)
    list_backups = operation(backups.list_backups, "anyone", owner=True)
    restore_backup = operation(backups.restore, "main", owner=True)
    compact = operation(compaction.compact, "main", owner=True)
    purge = operation(purging.purge, "main", by_id=True, rewrites=True)


class Tokens(Group):
    add = operation(tokens.add, "main", owner=True)
    list = operation(tokens.every, "main", owner=True)
    revoke = operation(tokens.revoke, "main", owner=True)


class MemoryStore(Handle):
    """A project's memories. Safe to share between threads, and to open in many processes.

    Nothing is created until the first write. Ids may be given as unique prefixes.
    With a `scope`, it sees that scope alone. With `personal`, its searches take in the user's
    personal store too.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        role: Role = "main",
        settings: Settings | None = None,
        scope: str | None = None,
        personal: bool = False,
    ) -> None:
        place = Place.of_project(find_root(root))
        place = place if scope is None else place.scoped(scope)
        self._open(Caller(place, role, settings, reads_personal=personal))

    @classmethod
    def _of(cls, caller: Caller) -> Self:
        (handle := object.__new__(cls))._open(caller)
        return handle

    def _open(self, caller: Caller) -> None:
        super().__init__(caller)
        self.conflicts = Conflicts(self._caller)
        self.candidates = Candidates(self._caller)
        self.reflections = Reflections(self._caller)
        self.tasks = LongTasks(self._caller)
        self.capture = Capture(self._caller)
        self.care = Care(self._caller)
        self.tokens = Tokens(self._caller)

    @property
    def scope(self) -> str | None:
        return self._caller.place.scope

    def scoped(self, name: str) -> Self:
        """A handle on one scope. It is cheap enough for every request, and need not be closed."""
        return self._of(self._caller.scoped(name))

    def personal(self) -> Self:
        """A handle on the personal store itself."""
        return self._of(self._caller.personal)

    save = operation(saving.save, "anyone", resident=True, panel=True, then=add_findings)
    save_many = operation(bulk.save_many, "main")
    edit = operation(editing.edit, "main", resident=True, panel=True, by_id=True, then=add_findings)
    forget = operation(forgetting.forget, "main", resident=True, panel=True, by_id=True)
    restore = operation(
        forgetting.restore, "main", resident=True, panel=True, by_id=True, then=add_findings
    )
    search = operation(searching.search, "anyone", resident=True, panel=True, first=catch_up)
    context = operation(choosing.context, "anyone", resident=True, first=catch_up)
    recall = operation(offering.recall, "anyone", resident=True, first=catch_up)
    list = operation(browsing.page, "anyone", panel=True, first=catch_up)
    get = operation(browsing.get, "anyone", by_id=True)
    history = operation(browsing.history, "anyone", by_id=True)
    stats = operation(browsing.stats, "anyone", panel=True)
    reindex = operation(reindexing.reindex, "main", owner=True)
    scopes = operation(scopes.list_scopes, "main", owner=True)

    def export(self, *, include_private: bool = False) -> Iterator[Memory]:
        """Every memory as it is now, archived ones too, oldest first."""
        with self._caller.call() as call:
            yield from call.memories.matching(() if include_private else (SHARED,))
