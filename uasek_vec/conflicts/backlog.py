"""Judging the memories that no save has judged, such as those of an import or of another judge.

An import leaves a job. The resident process works through it; where there is none, ordinary calls
take a short step now and then.
"""

from contextlib import suppress
from functools import partial
from time import monotonic

from uasek_vec.conflicts import inquiry
from uasek_vec.conflicts.findings import ConflictList, known, listed, undecided
from uasek_vec.conflicts.inquiry import Inquiry
from uasek_vec.conflicts.judging.judge import Judge
from uasek_vec.engine.call import Call, our_errors
from uasek_vec.engine.project_items import follow_project_state
from uasek_vec.errors import ModelError, UasekError
from uasek_vec.inference.download_policy import downloading
from uasek_vec.progress import OnProgress, silent
from uasek_vec.storage.connections import BusyError
from uasek_vec.storage.filters import ACTIVE, JUDGED
from uasek_vec.storage.jobs import Job
from uasek_vec.storage.meta import JUDGE
from uasek_vec.storage.verdicts import Hashes, Verdict

_STEP_SECONDS = 0.25
_MOST_IN_A_STEP = 200
_REST_PER_SECOND_OF_WORK = 20
_LARGE_BACKLOG = 2_000
_SEARCHES_IN_A_ROW, _REST_SECONDS = 8, 5
_NOT_KEPT = "The store is busy or full, so judging will go on later."


def open_conflicts(call: Call) -> ConflictList:
    """The open conflicts and likely duplicates that are already known. It runs no judge."""
    with suppress(ModelError):
        follow_project_state(call)
    _follow_judge(call)
    found = known(call)
    if personal := call.in_personal(known):
        found.conflicts += personal.conflicts
        found.duplicates += personal.duplicates
    return found


def scan(call: Call, *, progress: OnProgress = silent) -> ConflictList:
    """Check every active memory, then list. If it is interrupted, what was judged is kept."""
    follow_project_state(call)
    _follow_judge(call)
    jobs, ids = call.jobs.all(), call.memories.column("id", (ACTIVE, JUDGED))
    found: dict[Hashes, Verdict] = {}  # A read-only store cannot keep them.
    all_kept = True
    for done, memory_id in enumerate(ids, start=1):
        if memory := call.memories.get(memory_id):
            asked = Inquiry(call, [memory])
            asked.pursue(inquiry.SCAN)
            for pair, verdict in asked.verdicts.items():
                if verdict.finding != "compatible" or pair in found:
                    found[pair] = verdict
            all_kept &= asked.is_kept
        progress("Checking for conflicts", done, len(ids))
    for job in jobs if all_kept else ():
        call.db.try_write(partial(call.jobs.advance, job, job.last))
    result = listed(undecided(call, found))
    result.warnings = call.take_notices()
    return result


def take_step(call: Call) -> bool:
    """Judge for a fraction of a second. Returns False if there was nothing to do."""
    _follow_judge(call)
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


def check_hits(call: Call, asked: Inquiry) -> int:
    """For a search. Returns how many pairs were left unchecked.

    After a large import nearly every search has pairs to judge, so a long run of them is rationed.
    """
    engine, now = call.engine, monotonic()
    is_rationed = sum(job.last - job.done for job in call.jobs.all()) > _LARGE_BACKLOG
    if is_rationed and engine.searches_rested_at - now > (_SEARCHES_IN_A_ROW - 1) * _REST_SECONDS:
        return asked.pursue(inquiry.SEARCH._replace(work=0))
    unchecked = asked.pursue(inquiry.SEARCH)
    if is_rationed and asked.has_judged:
        engine.searches_rested_at = max(engine.searches_rested_at, now) + _REST_SECONDS
    return unchecked


def take_turn(call: Call) -> None:
    """At the end of an ordinary call, which no failure here concerns."""
    engine, rations, started = call.engine, call.engine.rations, monotonic()
    if engine.index.is_tended or started < rations.next_step_at:
        return
    rations.next_step_at = float("inf")  # One thread is enough.
    try:
        with suppress(UasekError), our_errors(engine), downloading("never"):
            take_step(call)
    finally:
        rations.next_step_at = started + _REST_PER_SECOND_OF_WORK * (monotonic() - started)


def _follow_judge(call: Call) -> None:
    """Another judge's verdicts stand only until this one has been through the store."""
    if (earlier := call.meta.get(JUDGE)) is None:
        return
    judge = Judge(call.models)
    if judge.stands_by(earlier):
        return

    def start_again() -> None:
        call.jobs.add(Job(0, call.memories.last_seq()))
        call.meta.set(JUDGE, judge.name)

    call.db.try_write(start_again)
