"""From the names and spellings in people's files to a memory's fields."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

from uasek_vec import limits, times
from uasek_vec.errors import InvalidInputError
from uasek_vec.memories.bulk import Located
from uasek_vec.records import (
    Memory,
    fields_holding,
    flat_object,
    is_flat,
    join_situations,
    without_hashes,
)
from uasek_vec.text.time_phrases import without_periods
from uasek_vec.transfer.dates import Dates

FIELDS = [name for name in Memory.model_fields if name != "kind"]
TIMES = fields_holding(datetime)

# In order of preference, and written as `_plain` leaves them.
_OTHER_NAMES = {
    "content": "text memory note notes body fact contenido texto nota memoria 内容 正文 记忆 笔记",
    "title": "titulo 标题",
    "tags": "tag labels keywords categories category etiquetas 标签",
    "store": "almacen",
    "source": "fuente origen 来源",
    "importance": "importancia 重要性 重要度",
    "created_at": "created createdon date datetime timestamp time fecha creado 创建时间 日期 时间",
    "updated_at": "updated modified lastmodified actualizado 更新时间",
}
_NOTHING = {"", "-", "–", "—", "n/a", "#n/a", "na", "null", "none", "\\n"}
_OF_A_TIME = re.compile(r"[ap]m\b|utc|gmt|\bat\b|[\d\Wtz年月日]")
_REMARK = re.compile(r"\([^()]*\)$")


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    """Without case, accents, spaces, punctuation or a remark in brackets."""
    name = _REMARK.sub("", unicodedata.normalize("NFKD", name[:200]).strip())
    return "".join(filter(str.isalnum, name.casefold()))


_RANKED = {
    name: (rank, field)
    for field in FIELDS
    for rank, name in enumerate([_plain(field), *_OTHER_NAMES.get(field, "").split()])
}


class Names:
    """Says which field each column or key stands for. `chosen` maps fields to the user's names."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        if unknown := chosen.keys() - FIELDS:
            raise InvalidInputError(
                f"--column names `{min(unknown)}`, which is not a field. "
                f"Use one of: {', '.join(FIELDS)}."
            )
        self._chosen = {name.strip().casefold(): (-1, field) for field, name in chosen.items()}
        self._ranked = {name: each for name, each in _RANKED.items() if each[1] not in chosen}
        self._cached_match = lru_cache(maxsize=64)(self._match)

    def known(self, names: Iterable[str]) -> set[str]:
        return {found[1] for name in names if (found := self._look_up(name))}

    def positions(self, names: tuple[str, ...], where: str) -> dict[str, int]:
        """The position of each field among `names`."""
        try:
            return self._cached_match(names)
        except InvalidInputError as error:
            raise InvalidInputError(f"{where}: {error}") from None

    def _look_up(self, name: str) -> tuple[int, str] | None:
        return self._chosen.get(name.strip().casefold()) or self._ranked.get(_plain(name))

    def _match(self, names: tuple[str, ...]) -> dict[str, int]:
        positions: dict[str, int] = {}
        found = sorted((each, at) for at, each in enumerate(map(self._look_up, names)) if each)
        for (rank, field), at in found:
            best = positions.setdefault(field, at)
            if best != at and self._look_up(names[best]) == (rank, field):
                raise InvalidInputError(
                    f"both {names[best]!r} and {names[at]!r} could be `{field}`. Rename one."
                )
        return positions


def tidy(record: Located, dates: Dates) -> None:
    """Turn what is written in a record into values. The store checks them."""
    for field in (*TIMES, "importance", "access_count", "store"):
        value = record.get(field)
        if isinstance(value, str) and value.strip().lower() in _NOTHING:
            del record[field]
        elif field in TIMES and value is not None:
            try:
                record[field] = dates.read(value)
            except InvalidInputError as error:
                raise InvalidInputError(f"{record.where}: `{field}` {error}") from None
    for field in ("id", "source", "replaced_by", "title"):
        if record.get(field) == "":
            del record[field]
        elif type(record.get(field)) is int:
            record[field] = str(record[field])
    for field in ("content", "title"):
        if isinstance(record.get(field), list | dict):
            raise InvalidInputError(f"{record.where}: `{field}` should be text.")
    if isinstance(record.get("importance"), str):
        record["importance"] = _fraction(record["importance"])
    if isinstance(record.get("access_count"), str):
        record["access_count"] = re.sub(r"[,.'\s](?=\d{3}\b)|[,.]0+$", "", record["access_count"])


def without_others_privacy(record: Located) -> list[str]:
    """Other people's files have a `private` and an `expires_at` too, which mean something else.

    Only an export's count. Returns the names of those that were dropped.
    """
    # It is text in a page that is no longer exactly as we wrote it.
    if str(record.get("private")).lower() == "true" and "access_count" in record:
        return []
    return [name for name in ("private", "expires_at") if record.pop(name, None)]


def flat_part(metadata: object) -> tuple[dict[str, Any], bool]:
    """As much of it as a memory can hold, and whether that is all: other tools nest theirs."""
    if isinstance(metadata, str):
        with suppress(ValueError, RecursionError):
            metadata = {} if metadata.lower() in _NOTHING else json.loads(metadata)
    if isinstance(metadata, dict):
        with suppress(ValueError):
            flat = flat_object({k: v for k, v in metadata.items() if k and is_flat(v)})
            return flat, len(flat) == len(metadata)
    return {}, not metadata


def is_situation(value: object) -> bool:
    """Other people's files have a `when` too, with a date or a rule in it."""
    text = join_situations(value)
    is_text = isinstance(text, str) and len(text) <= limits.WHEN_CHARACTERS
    if not is_text or text.lower() in _NOTHING:
        return False
    return bool(_OF_A_TIME.sub("", without_periods(text, times.today())))


def _fraction(written: str) -> float | str:
    text = unicodedata.normalize("NFKC", written).strip().replace(",", ".")
    try:
        return round(float(text[:-1]) / 100, 12) if text.endswith("%") else float(text)
    except ValueError:
        return written


def tags_in_cell(text: str) -> str | list[str]:
    """A cell may part its tags with semicolons or bars, to keep clear of the file's commas."""
    if text.lower() in _NOTHING:
        return []
    if text.startswith("["):
        return text
    return [tag for part in re.split("[,;|\n，；、]", text) for tag in without_hashes(part)]
