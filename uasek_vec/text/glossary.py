"""What kind of thing a product is. Small models do not know that pnpm is a package manager.

`models/glossary.json` is model-written. A name that is also a plain word is listed there with its
capital, and counts only with it.
"""

import json
import re
from functools import cache

from uasek_vec.config import bundled

_LETTERS = "A-Za-z0-9À-ÿ_"
_WORD = re.compile(f"[{_LETTERS}]+|[^\\x00-\\xff]")
_MOST_KINDS = 4


@cache
def products_by_kind() -> dict[str, list[str]]:
    listed = json.loads((bundled("models") / "glossary.json").read_bytes())
    return {kind: names.split(", ") for kind, names in listed.items()}


def kinds_of(name: str) -> tuple[str, ...]:
    return _kinds_by_name().get(name) or _kinds_by_name().get(name.lower(), ())


def mentions(text: str) -> list[re.Match[str]]:
    """Each place where `text` names a listed product."""
    if _first_words().isdisjoint(_WORD.findall(text.lower())):
        return []
    return [found for found in _names().finditer(text) if kinds_of(found[0])]


def glossed(text: str) -> str:
    """With the kinds of what it names after it: "We use pnpm. (JS package manager)"."""
    kinds = dict.fromkeys(
        kind
        for found in mentions(text)
        if not _could_be_a_plain_word(found)
        for kind in kinds_of(found[0])
        if kind.lower() not in text.lower()
    )
    return f"{text} ({', '.join(list(kinds)[:_MOST_KINDS])})" if kinds else text


def _could_be_a_plain_word(found: re.Match[str]) -> bool:
    """At the start of a sentence, the capital in "Go home" tells nothing."""
    before = found.string[: found.start()].rstrip(" \"'")
    return not kinds_of(found[0].lower()) and (not before or before[-1] in ".!?:\n")


@cache
def _kinds_by_name() -> dict[str, tuple[str, ...]]:
    kinds: dict[str, tuple[str, ...]] = {}
    for kind, names in products_by_kind().items():
        for name in names:
            kinds[name] = (*kinds.get(name, ()), kind)
    return kinds


@cache
def _first_words() -> frozenset[str]:
    return frozenset(_WORD.findall(name.lower())[0] for name in _kinds_by_name())


@cache
def _names() -> re.Pattern[str]:
    """Matches every word, and the few names that are more than a word. Quicker than the list."""
    compound = [name for name in _kinds_by_name() if not re.fullmatch(f"[{_LETTERS}]+", name)]
    longest_first = "|".join(map(re.escape, sorted(compound, key=len, reverse=True)))
    edge = f"(?:(?<![{_LETTERS}])|(?![{_LETTERS}]))"
    return re.compile(f"(?:{longest_first}){edge}|[{_LETTERS}]+", re.IGNORECASE)
