"""Slow work makes way for quick calls, such as a search, in the same process.

Threads share Python's interpreter lock, so a busy one slows a search many times over. Nothing has
to say which it is: a call counts as quick for its first second, and as slow work after that.
"""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

_QUICK_SECONDS = 1.0
# Under a steady stream of searches, slow work still gets a turn after each such wait.
_LONGEST_WAIT_SECONDS, _LONGEST_BACKGROUND_WAIT_SECONDS = 0.25, 2.0
_TURN_SECONDS = 0.05

_Step = TypeVar("_Step")

_slow_from: ContextVar[float] = ContextVar("slow_from", default=float("inf"))


class _Calls:
    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self.slow_from: list[float] = []
        """For each call that is under way, the moment that it stops counting as quick."""
        self.ended = threading.Condition()
        self.turn_ends = 0.0

    def none_is_quick(self) -> bool:
        return max(self.slow_from, default=0) <= monotonic()


_calls = _Calls()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_calls.start_afresh)


@contextmanager
def paced(*, background: bool = False) -> Iterator[None]:
    """Around a call. Work in the `background` is slow from its start."""
    slow_from = 0.0 if background else monotonic() + _QUICK_SECONDS
    token, under_way, ended = _slow_from.set(slow_from), _calls.slow_from, _calls.ended
    under_way.append(slow_from)
    try:
        yield
    finally:
        _slow_from.reset(token)
        with ended:
            under_way.remove(slow_from)
            ended.notify_all()


def is_background() -> bool:
    return not _slow_from.get()


def give_way() -> None:
    """Between two small steps of what may be slow work. Never while holding a lock."""
    if monotonic() < max(_slow_from.get(), _calls.turn_ends):
        return
    longest = _LONGEST_BACKGROUND_WAIT_SECONDS if is_background() else _LONGEST_WAIT_SECONDS
    with _calls.ended:
        if not _calls.ended.wait_for(_calls.none_is_quick, longest):
            _calls.turn_ends = monotonic() + _TURN_SECONDS


def giving_way(steps: Iterable[_Step]) -> Iterator[_Step]:
    for step in steps:
        give_way()
        yield step
