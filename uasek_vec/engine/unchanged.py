"""Refusing a change whose subject is no longer as its caller saw it."""

from collections.abc import Sequence
from datetime import datetime

from uasek_vec.engine.call import Call
from uasek_vec.errors import ChangedError, InvalidInputError
from uasek_vec.records import Labels, Memory
from uasek_vec.versions import Version, moments_in, version_of

_NAMES = {"content": "text", "when": "situations"}


def require_unchanged(call: Call, memories: Sequence[Memory], version: Version | None) -> None:
    """Inside the write that changes them, and with the memories as they are in it."""
    if version is None:
        return
    seen, now = moments_in(version), [each.updated_at for each in memories]
    if seen == sorted(now):  # Each only ever rises, so their order tells nothing more.
        return
    if len(seen) != len(now):
        raise InvalidInputError(
            f"`if_version` is the version of {len(seen)} memories, and this changes {len(now)}. "
            "Give the `updated_at` of each, joined by slashes."
        )
    changed = [each for each in memories if each.updated_at not in seen] or memories
    news = " ".join(f"{named(each)} {_news(call, each, seen)}." for each in changed[:3])
    raise changed_error(news, version_of(now))


def changed_error(news: str, version: str | None = None) -> ChangedError:
    again = f" Look at it again; `if_version` is now {version}." if version else ""
    return ChangedError(f"{news} Nothing was changed.{again}")


def named(memory: Memory) -> str:
    return f"“{memory.title}” ({memory.id})"


def _news(call: Call, memory: Memory, seen: Sequence[datetime]) -> str:
    earlier = [each for each in call.memories.versions(memory.id) if each.updated_at in seen]
    if not earlier:
        return "is not at that version"
    before, news = earlier[-1], []
    fields = ["content", *Labels.__annotations__]
    if edited := [name for name in fields if getattr(before, name) != getattr(memory, name)]:
        news.append(f"had its {_listed([_NAMES.get(name, name) for name in edited])} edited")
    if before.is_active != memory.is_active:
        gone = f"been replaced by {memory.replaced_by}" if memory.replaced_by else "been archived"
        news.append("been restored" if memory.is_active else gone)
    if before.private and not memory.private:
        news.append("been kept")
    return f"has {_listed(news or ['been changed, and changed back,'])} meanwhile"


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
