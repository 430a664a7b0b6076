"""Memories that wait to be judged. A job is committed with the write that calls for it."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from uasek_vec.storage.database import Table
from uasek_vec.storage.filters import ACTIVE, JUDGED, Condition, Filter
from uasek_vec.storage.meta import UNJUDGED, MetaTable


class Job(NamedTuple):
    """The memories whose row numbers are above `done`, up to and including `last`."""

    done: int
    last: int

    @property
    def remaining(self) -> Filter:
        rows = Condition("seq", ">=", self.done + 1), Condition("seq", "<=", self.last)
        return ACTIVE, JUDGED, *rows


class JobTable(Table):
    def all(self) -> list[Job]:
        """Oldest first."""
        rows = MetaTable(self._db).family(UNJUDGED).items()
        return sorted(Job(int(done), int(last)) for last, done in rows)

    def add(self, job: Job) -> None:
        meta, key = MetaTable(self._db), f"{UNJUDGED}{job.last}"
        if job.done < int(meta.get(key) or job.last):
            meta.set(key, str(job.done))

    def add_for(self, seqs: Iterable[int]) -> None:
        """One job for each run of these row numbers."""
        for _, run in groupby(enumerate(sorted(set(seqs))), lambda each: each[1] - each[0]):
            rows = [seq for _, seq in run]
            self.add(Job(rows[0] - 1, rows[-1]))

    def advance(self, job: Job, done: int) -> None:
        """Unless another process has meanwhile."""
        meta, key = MetaTable(self._db), f"{UNJUDGED}{job.last}"
        if meta.get(key) == str(job.done):
            meta.set(key, str(done) if done < job.last else None)
