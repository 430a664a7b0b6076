"""Judging the memories that no save has judged, such as those of an import.

An import leaves a job. The resident process works through it; where there is none, ordinary calls
take a short step now and then.
"""

from contextlib import suppress
from functools import partial
from time import monotonic

from uasek_vec.conflicts import inquiry
from uasek_vec.conflicts.findings import ConflictList, undecided
from uasek_vec.conflicts.inquiry import Inquiry
from uasek_vec.engine.call import Call, our_errors
from uasek_vec.errors import UasekError
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage.connections import BusyError
from uasek_vec.storage.filters import where
from uasek_vec.storage.verdicts import Hashes, Verdict

_STEP_SECONDS = 0.25
_MOST_IN_A_STEP = 200
_REST_PER_SECOND_OF_WORK = 20
_NOT_KEPT = "The store is busy or full, so judging will go on later."


def scan(call: Call, *, progress: OnProgress = silent) -> ConflictList:
    """Check every active memory, then list. If it is interrupted, what was judged is kept."""
    jobs, ids = call.jobs.all(), call.memories.column("id", where())
    found: dict[Hashes, Verdict] = {}  # A read-only store cannot keep them.
    all_kept = True
    for done, memory_id in enumerate(ids, start=1):
        if memory := call.memories.get(memory_id):
            asked = Inquiry(call, [memory])
            asked.pursue(inquiry.SCAN)
            found |= {pair: v for pair, v in asked.verdicts.items() if v.finding != "compatible"}
            all_kept &= asked.is_kept
        progress("Checking for conflicts", done, len(ids))
    for job in jobs if all_kept else ():
        call.db.try_write(partial(call.jobs.advance, job, job.last))
    return undecided(call, found)


def take_step(call: Call) -> bool:
    """Judge for a fraction of a second. Returns False if there was nothing to do."""
    if not (jobs := call.jobs.all()) or not call.db.is_writable:
        return False
    job, deadline = jobs[0], monotonic() + _STEP_SECONDS
    waiting = call.memories.column("seq", job.remaining, _MOST_IN_A_STEP)
    done = job.done if waiting else job.last
    for seq in waiting:
        if memory := call.memories.by_seq([seq]).get(seq):
            asked = Inquiry(call, [memory])
            unchecked = asked.pursue(inquiry.BACKGROUND)
            if not asked.is_kept:
                raise BusyError(_NOT_KEPT)
            if unchecked:
                break  # The next step goes on with the same memory.
        done = seq
        if monotonic() > deadline:
            break
    if not call.db.try_write(lambda: call.jobs.advance(job, done)):
        raise BusyError(_NOT_KEPT)
    return True


def take_turn(call: Call) -> None:
    """At the end of an ordinary call, which no failure here concerns."""
    engine, started = call.engine, monotonic()
    if engine.index.is_tended or started < engine.next_step_at:
        return
    engine.next_step_at = float("inf")  # One thread is enough.
    try:
        with suppress(UasekError), our_errors(engine):
            take_step(call)
    finally:
        engine.next_step_at = started + _REST_PER_SECOND_OF_WORK * (monotonic() - started)
