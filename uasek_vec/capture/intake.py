"""From turns to memories, each turn once, however often it arrives and by whichever route."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from time import monotonic
from typing import Literal

from pydantic import BaseModel

from uasek_vec.capture import journal, statements
from uasek_vec.capture.inbox import Inbox
from uasek_vec.capture.turns import Turn
from uasek_vec.engine.call import Call, our_errors
from uasek_vec.engine.writing import prepare, put, transact
from uasek_vec.errors import UasekError
from uasek_vec.inference.download_policy import downloading
from uasek_vec.places import digest
from uasek_vec.records import Memory
from uasek_vec.storage.meta import CAPTURED, DROPPED
from uasek_vec.storage.traces import was_erased

Route = Literal["hook", "import"]

_TURNS_IN_A_STEP = 20
_SAME_MOMENT_SECONDS = 60
_TIDY_SECONDS = 3_600


class Intake(BaseModel):
    statements: list[Memory] = []
    entries: list[Memory] = []
    strengthened: int = 0
    already_there: int = 0
    """Those of turns that had been captured before, and those whose text was purged."""


def catch_up(call: Call) -> None:
    """Before a read, which no failure here concerns: the turns then go on waiting."""
    with suppress(UasekError), our_errors(call.engine), downloading("never"):
        take_step(call)


def take_step(call: Call) -> bool:
    """Take in some of the turns that hooks have left. Returns False if there were none."""
    if call.caller.is_remote or call.place.is_personal:
        return False
    waiting = list(islice(Inbox(call.place, call.engine.settings).turns(), _TURNS_IN_A_STEP))
    for file, turn in waiting:
        take_in(call, [turn], "hook")
        file.unlink(missing_ok=True)
    if (waiting or monotonic() > call.engine.journal_due_at) and call.db.is_writable:
        call.engine.journal_due_at = monotonic() + _TIDY_SECONDS
        journal.archive_the_old(call)
    return bool(waiting)


def take_in(call: Call, turns: Iterable[Turn], route: Route, *, dry_run: bool = False) -> Intake:
    """Each turn is a write of its own, which records that it has been taken."""
    result = Intake()
    for turn in turns:
        if turn.started <= float(call.meta.get(DROPPED + digest(turn.conversation)) or 0):
            continue
        if not turn.is_read and (said := statements.statements_in(call, turn)):
            _take(call, _Record(turn, "said", route), said, result, dry_run)
        if turn.ended and (entry := journal.entry_for(turn)):
            _take(call, _Record(turn, "did", route), [entry], result, dry_run)
    return result


class _Record:
    """That a part of a turn was taken. It outlasts a drop, so that no import brings that back."""

    def __init__(self, turn: Turn, part: str, route: Route) -> None:
        self.route, self._started = route, turn.started
        # Cursor's transcripts have no times. Others copy their turns into a forked conversation.
        self._is_timeless = turn.host == "cursor"
        about = [part, turn.words, turn.conversation * self._is_timeless]
        self._prefix = f"{CAPTURED}{digest(repr(about))[:12]}:"
        self._name = f"{turn.started:.6f}"
        if self._is_timeless and route == "import":
            self._name = str(int(digest(repr([turn.gist, turn.files]))[:8], 16))

    def exists(self, call: Call) -> bool:
        """A hook and a transcript give one turn slightly different times."""
        return any(
            name == self._name or (route != self.route and self._is_near(float(name)))
            for name, route in call.meta.family(self._prefix).items()
        )

    def write(self, call: Call) -> None:
        call.meta.set(self._prefix + self._name, self.route)

    def _is_near(self, moment: float) -> bool:
        return self._is_timeless or abs(moment - self._started) < _SAME_MOMENT_SECONDS


def _take(call: Call, record: _Record, found: list[Memory], result: Intake, dry_run: bool) -> None:
    is_replayed = record.route == "import"
    memories = [m for m in found if not (is_replayed and was_erased(call.meta, [m.content]))]

    def change() -> list[bool]:
        if record.exists(call):
            return []
        record.write(call)
        return [_store(call, each) for each in memories]

    are_new = [] if record.exists(call) else [True] * len(memories)
    if are_new and not dry_run:
        prepare(call, memories)
        are_new = transact(call, change)
    result.already_there += len(found) - len(are_new)
    result.strengthened += are_new.count(False)
    for memory in (each for each, is_new in zip(memories, are_new, strict=False) if is_new):
        (result.entries if memory.is_journal else result.statements).append(memory)


def _store(call: Call, memory: Memory) -> bool:
    if not memory.is_journal:
        return statements.keep_or_strengthen(call, memory)
    put(call, memory)
    return True
