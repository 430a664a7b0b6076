"""Telling a text that repeats another from one that only resembles it.

"Tokens expire after 15 minutes" and "...after 30 minutes" are close, and both matter.
"""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from uasek_vec.conflicts.judging.cues import denies
from uasek_vec.records import UNSPACED
from uasek_vec.text.keywords import passage_terms

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|[^\w\s.,;:!'\"。，；：！]")
_REPEATED_SHARE = 0.75
_RESEMBLING_SHARE = 0.6


@lru_cache(256)
def _terms_of(text: str) -> frozenset[str]:
    """Each hit is read twice: to order the hits, and to pack it."""
    return frozenset(passage_terms(text))


class Wording:
    def __init__(self, text: str) -> None:
        self._words = _WORD.findall(text.casefold())
        self._terms = _terms_of(text)
        self._denies = denies(text)

    def resembles(self, other: "Wording") -> bool:
        shared, either = self._terms & other._terms, self._terms | other._terms
        return len(shared) >= _RESEMBLING_SHARE * len(either)

    def repeats(self, other: "Wording") -> bool:
        """Whether it has nearly the words of `other`, adding no term and changing none."""
        if self._words == other._words:
            return True
        adds_nothing = self._terms <= other._terms and self._denies == other._denies
        if not adds_nothing or not self.resembles(other):
            return False
        matcher = SequenceMatcher(None, self._words, other._words, autojunk=False)
        edits = {edit for edit, *_ in matcher.get_opcodes()} - {"equal"}
        return edits in ({"insert"}, {"delete"}) and matcher.ratio() >= _REPEATED_SHARE
