"""How long operations tell their caller how far they are."""

from collections.abc import Callable

OnProgress = Callable[[str, int, int | None], None]
"""Called with the stage's name, the units done, and their total if it is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The default: report nothing."""
