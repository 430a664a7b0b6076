"""What is done when a default model is not there yet. A hook imports this, so it stays light."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Literal, NamedTuple

from uasek_vec.errors import ModelError
from uasek_vec.progress import OnProgress, logged

WITHOUT_A_NETWORK = (
    "With no network here, run `memory models --to FOLDER` on another machine, carry the folder "
    "over, and set UASEK_MODELS to it."
)

When = Literal["now", "an embedder now", "in the background", "never"]
"""With the second, a reranker or the judge comes in the background, and the call does without."""
Display = Callable[[], AbstractContextManager[OnProgress]]


class MissingModelError(ModelError):
    """It is not there, and this call may not wait for it."""


class Policy(NamedTuple):
    when: When = "now"
    display: Display = logged


_policy = ContextVar[Policy | None]("download policy", default=None)


def policy() -> Policy:
    return _policy.get() or Policy()


@contextmanager
def downloading(when: When, display: Display = logged) -> Iterator[None]:
    """For the calls that this thread makes in the block."""
    earlier = _policy.set(Policy(when, display))
    try:
        yield
    finally:
        _policy.reset(earlier)


def is_offline() -> bool:
    setting = os.environ.get("HF_HUB_OFFLINE") or os.environ.get("TRANSFORMERS_OFFLINE") or ""
    return setting.lower() in ("1", "on", "yes", "true")


def require_online(model: str, models: Path) -> None:
    if is_offline():
        raise ModelError(
            f"The model {model} is not in {models}, and HF_HUB_OFFLINE forbids downloading it. "
            f"Run `memory models` without that setting. {WITHOUT_A_NETWORK}"
        )
