"""Saying how two sentences that were judged to clash differ."""

import re

from uasek_vec.conflicts.judging import cues
from uasek_vec.conflicts.judging.rivals import products_in

_NUMBER = re.compile(
    r"\d+(?:[.,:/-]\d+)*|[一二两三四五六七八九十][一二两三四五六七八九十百千万]*(?=[个天周月年点次元人秒分小])"
)
_MOST_NAMED = 3


def explain(older: str, newer: str) -> str:
    if rivals := _rival_products(older, newer):
        old, new, kind = rivals
        if cues.tells_of_change(newer):
            return f"The newer one tells of a change of {kind}, from {old} to {new}."
        return f"Each names a different {kind}: {old} and {new}."
    old, new = _numbers_only_in(older, newer), _numbers_only_in(newer, older)
    if old and new:
        return f"They give different values for the same thing: {old} and {new}."
    if cues.tells_of_change(newer):
        return "The newer one tells of a change to what the older one states."
    if cues.denies(older) != cues.denies(newer):
        return "One rules out what the other states."
    return "They say things about the same subject that cannot both be true."


def _rival_products(older: str, newer: str) -> tuple[str, str, str] | None:
    old_products, new_products = products_in(older), products_in(newer)
    return next(
        (
            (old, new, kind)
            for old, old_kinds in old_products.items()
            for new, new_kinds in new_products.items()
            for kind in old_kinds
            if kind in new_kinds and new not in old_products
        ),
        None,
    )


def _numbers_only_in(text: str, other: str) -> str:
    theirs = _NUMBER.findall(other)
    return ", ".join([each for each in _NUMBER.findall(text) if each not in theirs][:_MOST_NAMED])
