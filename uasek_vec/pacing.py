"""Slow work makes way for quick calls, such as a search, in the same process.

Threads share Python's interpreter lock, so a busy one slows a search many times over. Nothing has
to say which it is: a call that has run for a while makes way for those that are much younger.
"""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

SWITCH_SECONDS = 0.0005
"""For a process of ours. By default, a search waits 5 ms each time it comes back from SQLite."""

_QUICK_SECONDS = 1.0
_TIMES_OLDER = 3
_AGE_OF_BACKGROUND_WORK = 30.0
# Under a steady stream of searches, slow work still gets a turn after each such wait.
_LONGEST_WAIT_SECONDS, _LONGEST_BACKGROUND_WAIT_SECONDS = 0.25, 2.0
_TURN_SECONDS = 0.05

_Step = TypeVar("_Step")

_started = ContextVar("started", default=float("inf"))
_in_background = ContextVar("in_background", default=False)


class _Calls:
    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self.started: list[float] = []
        """Of each call that is under way."""
        self.ended = threading.Condition()
        self.turn_ends = 0.0

    def none_is_much_younger(self) -> bool:
        now, own = monotonic(), _started.get()
        return now - own <= _TIMES_OLDER * (now - max(self.started, default=own))


_calls = _Calls()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_calls.start_afresh)


@contextmanager
def paced(*, background: bool = False) -> Iterator[None]:
    """Around a call. Work in the `background` is slow from its start."""
    started = monotonic() - background * _AGE_OF_BACKGROUND_WORK
    under_way, ended = _calls.started, _calls.ended
    earlier_start, earlier_kind = _started.set(started), _in_background.set(background)
    under_way.append(started)
    try:
        yield
    finally:
        _started.reset(earlier_start)
        _in_background.reset(earlier_kind)
        with ended:
            under_way.remove(started)
            ended.notify_all()


def is_background() -> bool:
    return _in_background.get()


def give_way() -> None:
    """Between two small steps of what may be slow work. Never while holding a lock."""
    if monotonic() < max(_started.get() + _QUICK_SECONDS, _calls.turn_ends):
        return
    longest = _LONGEST_BACKGROUND_WAIT_SECONDS if is_background() else _LONGEST_WAIT_SECONDS
    with _calls.ended:
        if not _calls.ended.wait_for(_calls.none_is_much_younger, longest):
            _calls.turn_ends = monotonic() + _TURN_SECONDS


def giving_way(steps: Iterable[_Step]) -> Iterator[_Step]:
    for step in steps:
        give_way()
        yield step
