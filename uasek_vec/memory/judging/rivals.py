"""Products that do the same job, so that taking up one means giving up another.

Small models do not know that Vitest replaces Jest, and Redis does not. A list tells them.
"""

import json
import re
from functools import cache

from uasek_vec.config import bundled

_EDGE = "A-Za-z0-9À-ÿ_"


def products_in(text: str) -> dict[str, tuple[str, ...]]:
    """The listed products that a text names, each with its kinds."""
    return {
        found[0].lower(): kinds for found in _names().finditer(text) if (kinds := _kinds(found[0]))
    }


def rivals_of(text: str) -> list[str]:
    """The products that those in a text could have replaced."""
    named = products_in(text)
    kinds = dict.fromkeys(kind for kinds in named.values() for kind in kinds)
    return [name for kind in kinds for name in _catalogue()[kind] if name.lower() not in named]


@cache
def product_words() -> frozenset[str]:
    """The first word of every name, in lower case: a text with none of them names no product."""
    return frozenset(re.split("[ .-]", name.lower())[0] for name in _kinds_by_name())


def glossed(text: str) -> str:
    """The text with each product's kind after its name: "We use Redis (cache)"."""

    def gloss(found: re.Match[str]) -> str:
        kinds = _kinds(found[0])
        return f"{found[0]} ({', '.join(kinds)})" if kinds else found[0]

    return _names().sub(gloss, text)


def _kinds(name: str) -> tuple[str, ...]:
    """A name that is also a plain word is listed with its capital, and counts only with it."""
    return _kinds_by_name().get(name) or _kinds_by_name().get(name.lower(), ())


@cache
def _catalogue() -> dict[str, list[str]]:
    listed = json.loads((bundled("models") / "conflicts" / "rivals.json").read_bytes())
    return {kind: names.split(", ") for kind, names in listed.items()}


@cache
def _kinds_by_name() -> dict[str, tuple[str, ...]]:
    kinds: dict[str, tuple[str, ...]] = {}
    for kind, names in _catalogue().items():
        for name in names:
            kinds[name] = (*kinds.get(name, ()), kind)
    return kinds


@cache
def _names() -> re.Pattern[str]:
    """Matches every word, and the few names that are more than a word. Quicker than the list."""
    compound = [name for name in _kinds_by_name() if not re.fullmatch(f"[{_EDGE}]+", name)]
    longest_first = "|".join(map(re.escape, sorted(compound, key=len, reverse=True)))
    return re.compile(
        rf"(?:{longest_first})(?:(?<![{_EDGE}])|(?![{_EDGE}]))|[{_EDGE}]+", re.IGNORECASE
    )
