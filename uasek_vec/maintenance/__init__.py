"""Looking after the store's files."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from uasek_vec.engine.workspace import Operations, operation
from uasek_vec.maintenance import backups, checkup, compaction, purging
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import Label


class Care(Operations):
    """`MemoryStore.care`."""

    @operation(writes=False)
    def check(self, *, progress: OnProgress = silent) -> checkup.Checkup:
        """Check the database, files, models and index, and run a search."""
        return checkup.check(self._workspace, progress)

    @operation(writes=True)
    def repair(self, *, progress: OnProgress = silent) -> checkup.Checkup:
        """Fix what can be fixed, say what was done, and check again. Nothing is thrown away."""
        return checkup.repair(self._workspace, progress)

    @operation(writes=True)
    def backup(self, to: str | Path | None = None) -> backups.Backup:
        """Copy the database, even while others write: to `backups/`, or to a new file."""
        return backups.back_up(self._workspace, to)

    @operation(writes=False)
    def list_backups(self) -> backups.BackupList:
        return backups.list_backups(self._workspace)

    @operation(writes=True)
    def restore_backup(
        self, file: str | Path, *, progress: OnProgress = silent
    ) -> backups.Restoration:
        """Go back to a backup. What the store holds now is backed up first."""
        return backups.restore(self._workspace, Path(file), progress)

    @operation(writes=True)
    def compact(self, *, progress: OnProgress = silent) -> compaction.Compaction:
        """Give unused disk space back. No memory or version is removed."""
        return compaction.compact(self._workspace, progress)

    @operation(writes=True)
    def purge(
        self,
        ids: Label | Annotated[list[Label], Field(min_length=1)],
        *,
        progress: OnProgress = silent,
    ) -> purging.Purge:
        """Erase memories for good, from every file of the store. It rewrites the database, so
        many at once cost no more than one."""
        typed_ids = [ids] if isinstance(ids, str) else ids
        return purging.purge(self._workspace, typed_ids, progress)
