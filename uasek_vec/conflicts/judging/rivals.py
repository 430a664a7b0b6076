"""Products that do the same job, so that taking up one means giving up another.

The judge does not know that Vitest replaces Jest, and that Redis does not. The glossary does.
"""

import re
from functools import cache

from uasek_vec.text.glossary import kinds_of, mentions, products_by_kind


def products_in(text: str) -> dict[str, tuple[str, ...]]:
    """The listed products that a text names, each with its kinds."""
    return {found[0].lower(): kinds_of(found[0]) for found in mentions(text)}


def rivals_of(text: str) -> list[str]:
    """The products that those in a text could have replaced."""
    named = products_in(text)
    kinds = dict.fromkeys(kind for kinds in named.values() for kind in kinds)
    listed = products_by_kind()
    return [name for kind in kinds for name in listed[kind] if name.lower() not in named]


@cache
def product_words() -> frozenset[str]:
    """The first word of every name, in lower case: a text with none of them names no product."""
    names = (name for names in products_by_kind().values() for name in names)
    return frozenset(re.split("[ .-]", name.lower())[0] for name in names)


def with_kinds(one: str, other: str) -> tuple[str, str]:
    """With its kind after each product that only one of them names: "We use Redis (cache)"."""
    shared = products_in(one).keys() & products_in(other).keys()

    def annotate(text: str) -> str:
        for found in reversed(mentions(text)):
            if found[0].lower() not in shared:
                kinds = ", ".join(kinds_of(found[0]))
                text = f"{text[: found.end()]} ({kinds}){text[found.end() :]}"
        return text

    return annotate(one), annotate(other)
