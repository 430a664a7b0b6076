"""A memory, and the rules for its fields."""

import hashlib
import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidateAs,
    ValidationError,
    with_config,
)
from typing_extensions import TypedDict

from uasek_vec import limits, times
from uasek_vec.config import Store
from uasek_vec.errors import InvalidInputError

DEFAULT_IMPORTANCE = 0.6
CORE_IMPORTANCE = 0.8
TITLE_WORDS = range(3, 9)
USERS_OWN_STORES = ("core", "vault")
"""What is in these is changed by the user alone."""
ARCHIVE = ("archived_at", "archive_reason", "replaced_by")
"""The fields that are all None while a memory is active."""
CONVERSATION = "conversation"
"""The key, in a private memory's metadata, of the conversation that it was captured from."""

UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uac00-\ud7af\u0e00-\u0e7f"
"""Scripts that do not mark each word with spaces, as the inside of a character class."""

# Two characters of an unspaced script count as a word.
_TITLE_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]*[^\W{UNSPACED}][^\s{UNSPACED}]*")
_LONGEST_DERIVED_TITLE = 80
_OPENING_FENCE = re.compile(r"\A(?:```|~~~)[^`\n]*\n\s*")
_BRACKETED = re.compile(r"\s*\[([^][]*)\]?\s*")
_HASH = re.compile(r"[#＃](?=\w)(?!\d+\b)")  # `#12` is a number, and keeps its sign.
_BEFORE_HASH = re.compile(r"[\s;|](?=[#＃]\w)")
_SURROGATE = re.compile("[\ud800-\udfff]")

_Model = TypeVar("_Model", bound=BaseModel)


def _check_content(content: str) -> str:
    if not content or content.isspace():
        raise ValueError("is empty; write the text to remember")
    if len(content) > limits.CONTENT_BYTES or len(content.encode()) > limits.CONTENT_BYTES:
        raise ValueError(f"is over {limits.CONTENT_BYTES:,} bytes; split it into several memories")
    return content


def _check_query(query: str) -> str:
    if query.isspace():
        raise ValueError("is empty; say what to look for")
    return query


def split_tags(value: Any) -> Any:
    """Accept a list, "a, b", "#a #b", or a JSON array inside a string: hosts send them all.

    The tags of a list or an array stay as they are, since stored ones pass through here too.
    """
    if value is None:
        return []
    if isinstance(value, str):
        try:
            value = json.loads(value) if value.lstrip().startswith("[") else value
        except (ValueError, RecursionError):
            if listed := _BRACKETED.fullmatch(value):
                value = listed[1].replace("'", "").replace('"', "")
        if isinstance(value, str):
            value = [tag for part in re.split("[,，、]", value) for tag in without_hashes(part)]
    if not isinstance(value, list | tuple | set) or not all(isinstance(t, str) for t in value):
        return value
    unique: dict[str, str] = {}
    for tag in filter(None, map(str.strip, value)):
        unique.setdefault(tag.casefold(), tag)
    return list(unique.values())


def without_hashes(typed: str) -> list[str]:
    """`#ops #backup` is two tags. `C#` and `issue #12` are one each."""
    if not typed.lstrip().startswith(("#", "＃")):
        return [typed]
    tags = (tag.strip().rstrip(";|").rstrip() for tag in _BEFORE_HASH.split(typed))
    return [tag[1:] if _HASH.match(tag) else tag for tag in tags if tag]


def join_situations(value: Any) -> Any:
    """Agents and files often give several as a list."""
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        value = "; ".join(value)
    return value.strip() if isinstance(value, str) else value


def flat_object(value: Any) -> Any:
    """Accept a JSON object inside a string too, as hosts and tables give one."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value or "{}")
    if not isinstance(value, Mapping):
        raise ValueError('should be a JSON object, such as {"trip": "rome"}')
    for key, each in value.items():
        if not isinstance(key, str) or not key:
            raise ValueError("has a key that is empty, or is not text")
        if not is_flat(each):
            raise ValueError(
                f"must be flat, so {key!r:.60} should be text, a number, true, false or null"
            )
    written = json.dumps(dict(value), ensure_ascii=False)
    if len(value) > limits.METADATA_KEYS or len(written) > limits.METADATA_CHARACTERS:
        raise ValueError(
            f"is over {limits.METADATA_KEYS} keys or {limits.METADATA_CHARACTERS:,} characters; "
            "put long text in the content"
        )
    if _SURROGATE.search(written):
        raise ValueError("is not valid Unicode; send it as UTF-8")
    return dict(value)


def is_flat(value: object) -> bool:
    if isinstance(value, int | float):
        return abs(value) < 2**63 or (isinstance(value, float) and math.isfinite(value))
    return value is None or isinstance(value, str)


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number from 0 to 1")
    return value


Content = Annotated[str, Field(min_length=1), AfterValidator(_check_content)]
Query = Annotated[
    str, Field(min_length=1, max_length=limits.QUERY_CHARACTERS), AfterValidator(_check_query)
]
Title = Annotated[str, Field(max_length=limits.TITLE_CHARACTERS)]
Label = Annotated[str, Field(min_length=1, max_length=limits.LABEL_CHARACTERS)]
Reason = Annotated[str, Field(max_length=limits.REASON_CHARACTERS)]
Statement = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.REASON_CHARACTERS),
]
When = Annotated[str, Field(max_length=limits.WHEN_CHARACTERS), BeforeValidator(join_situations)]
FlatObject = dict[str, str | bool | int | float | None]
Metadata = Annotated[FlatObject, BeforeValidator(flat_object)]
Limit = Annotated[int, Field(ge=1, le=limits.SEARCH_HITS)]
Offset = Annotated[int, Field(ge=0, lt=2**53)]
Tags = Annotated[list[Label], Field(max_length=limits.TAGS), BeforeValidator(split_tags)]
# To a type checker tags may be a string too; `Tags` has split it by the time that it validates.
TagInput = Annotated[list[str] | str, ValidateAs(Tags, list)] | None
IdInput = Label | Annotated[list[Label], Field(max_length=limits.TAGS)] | None
"""One id, or several."""
StoreName = Annotated[Store, BeforeValidator(lower_case)]
Importance = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Instant = Annotated[datetime, AfterValidator(times.to_utc)]


class Memory(BaseModel):
    """One thing remembered."""

    model_config = ConfigDict(extra="forbid")

    id: Label
    kind: str = "memory"
    """`memory`; or `decision`, `task` and so on for a hit from the project's state."""
    title: Title
    content: Content
    tags: Tags = []
    store: StoreName = "semantic"
    source: Label = "manual"
    importance: Importance = DEFAULT_IMPORTANCE
    created_at: Instant
    updated_at: Instant
    last_accessed_at: Instant
    access_count: int = Field(default=0, ge=0, lt=2**53)
    archived_at: Instant | None = None
    archive_reason: Reason | None = None
    replaced_by: Label | None = None
    when: Annotated[When | None, AfterValidator(lambda text: text or None)] = None
    """The situations in which it matters, parted by semicolons."""
    metadata: Metadata = {}
    private: bool = False
    """Captured, and not yet kept: no context file, server or default export has it."""
    expires_at: Instant | None = None
    """When an entry of the journal is archived. No other memory has one."""

    @property
    def is_active(self) -> bool:
        return self.archived_at is None

    @property
    def is_journal(self) -> bool:
        return self.private and self.expires_at is not None

    def changed(self, **fields: Any) -> "Memory":
        """A validated copy with these fields, updated later than before even if a clock is off."""
        stamp = {"updated_at": max(times.now(), self.updated_at + timedelta(microseconds=1))}
        return validated(Memory, {**self.__dict__, **stamp, **fields})

    def keeping(self) -> dict[str, Any]:
        """The fields that make a private memory an ordinary one."""
        metadata = {key: value for key, value in self.metadata.items() if key != CONVERSATION}
        return {"private": False, "expires_at": None, "metadata": metadata} if self.private else {}


@with_config(ConfigDict(extra="forbid"))
class Labels(TypedDict, total=False):
    """The fields, beside its content, that whoever saves or edits a memory may choose."""

    title: str | None
    tags: TagInput
    store: StoreName | None
    source: str | None
    importance: Importance | None
    when: When | None
    metadata: Metadata | None


def fields_holding(*kinds: type) -> list[str]:
    """The names of a memory's fields whose values are of these types, or else None."""

    def holds(hint: Any) -> bool:
        origin = get_origin(hint) or hint
        return origin in kinds or (origin not in (list, dict) and any(map(holds, get_args(hint))))

    return [name for name, field in Memory.model_fields.items() if holds(field.annotation)]


def new_memory(fields: Mapping[str, Any]) -> Memory:
    """A memory from some of its fields. Those that are missing or None get their defaults."""
    given = {name: value for name, value in fields.items() if value is not None}
    if given.setdefault("kind", "memory") != "memory":
        raise InvalidInputError("`kind` must be `memory`: the context commands change the rest.")
    if type(given.get("id")) is int:
        given["id"] = str(given["id"])
    if not str(given.get("title", "")).strip():
        given["title"] = derive_title(str(given.get("content", "")))
    if lower_case(given.get("store")) == "core":
        given.setdefault("importance", CORE_IMPORTANCE)
    given.setdefault("id", new_id())
    given.setdefault("created_at", given.get("updated_at") or times.now())
    given.setdefault("updated_at", given["created_at"])
    given.setdefault("last_accessed_at", given["created_at"])
    return validated(Memory, given)


def listed_ids(ids: IdInput) -> list[str]:
    return [ids] if isinstance(ids, str) else ids or []


def new_id() -> str:
    return os.urandom(6).hex()


def content_hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


def derive_title(content: str) -> str:
    """The first words of the first line; of a block of code, those inside its fence."""
    start = _OPENING_FENCE.sub("", content.lstrip()[: 4 * _LONGEST_DERIVED_TITLE])
    line = start.split("\n", 1)[0].lstrip("#>*- \t")
    line = (
        re.split(r"(?<=[^\d\s]{3}[.!?])\s(?=.)|(?<=[。！？])", line, maxsplit=1)[0] if line else ""
    )
    words = list(_TITLE_WORD.finditer(line))
    end = words[TITLE_WORDS[-1] - 1].end() if len(words) > TITLE_WORDS[-1] else len(line)
    title = line[: min(end, _LONGEST_DERIVED_TITLE)].strip().rstrip(".,;:，。；：")
    return title or " ".join(content[: 4 * _LONGEST_DERIVED_TITLE].split())[:40] or "Untitled"


def count_words(title: str) -> int:
    return len(_TITLE_WORD.findall(title))


def validated(model: type[_Model], fields: Mapping[str, Any]) -> _Model:
    """Build a model, or raise our own error, which names the field at fault."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError(describe_invalid(error)) from None


def describe_invalid(error: ValidationError, positions: Sequence[str] = ()) -> str:
    """The first problem, as a sentence. `positions` names a function's positional arguments."""
    problems = error.errors()
    # A misspelt name or a bad content explains the other problems: the title comes from it.
    problem = min(
        problems, key=lambda p: (p["type"] != "extra_forbidden", p["loc"] != ("content",))
    )
    first, *inner = problem["loc"] or ("the value",)
    name = positions[first] if isinstance(first, int) and first < len(positions) else first
    field = ".".join(str(part) for part in (name, *inner) if "[" not in str(part))
    if problem["type"].startswith("missing"):
        return f"`{field}` is required."
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"`{field}` is not known here. Check its spelling, or leave it out."
    if problem["type"] == "string_unicode":
        return f"`{field}` is not valid Unicode. Save the text as UTF-8."
    if problem["type"] == "value_error":
        return f"`{field}` {problem['msg'].removeprefix('Value error, ')}."
    if problem["input"] == "":
        return f"`{field}` is empty. Give it some text."
    value = repr(problem["input"])
    shown = value if len(value) <= 60 else f"{value[:60]}…"
    return f"`{field}` cannot be {shown}. {problem['msg'].replace('Input', 'It', 1)}."
