"""The version that a caller saw, which a change may be made conditional on.

A memory's is its `updated_at`. That of several memories is theirs joined by slashes, in any order.
A decision's is its `decided_at`.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidateAs

from uasek_vec import times


def version_of(moments: Iterable[datetime]) -> str:
    """With each moment as JSON has it."""
    return "/".join(each.isoformat().replace("+00:00", "Z") for each in moments)


def moments_in(version: str | datetime) -> list[datetime]:
    """Sorted."""
    return sorted(times.to_utc(datetime.fromisoformat(each)) for each in str(version).split("/"))


def _as_text(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value


def _checked(version: str) -> str:
    try:
        moments_in(version)
    except ValueError:
        raise ValueError(
            f"cannot be {version!r:.60}; give a memory's `updated_at`, or a reply's `version`, "
            "exactly as it came"
        ) from None
    return version


_Text = Annotated[str, AfterValidator(_checked), BeforeValidator(_as_text)]
# To a type checker it may be a `datetime` too, as `Memory.updated_at` is.
Version = Annotated[str | datetime, ValidateAs(_Text, str)]
