"""How long operations tell their caller how far they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

OnProgress = Callable[[str, int, int | None], None]
"""Called with the stage's name, the units done, and their total if it is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The default: report nothing."""


def by_stage(announce: Callable[[str], object]) -> OnProgress:
    """Reports only that a stage has begun."""
    seen = set()

    def report(stage: str, done: int, total: int | None) -> None:
        if stage not in seen:
            seen.add(stage)
            announce(f"{stage}…")

    return report


@contextmanager
def logged() -> Iterator[OnProgress]:
    """For a long wait that the caller did not expect. By default, logging writes to stderr."""
    import logging

    yield by_stage(logging.getLogger("uasek_vec").warning)
