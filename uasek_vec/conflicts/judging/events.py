"""Where two records of what happened, or of what was said, could clash. Runs no model.

Both happened. So only what they state as lasting can clash, and only when one restates the
other closely or tells of a change.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from uasek_vec.conflicts.judging import cues
from uasek_vec.conflicts.judging.claims import Claim, claims_in
from uasek_vec.conflicts.judging.rivals import product_words
from uasek_vec.conflicts.judging.subjects import (
    MOST_PAIRS_JUDGED,
    ClaimPair,
    overlap,
    sharing_words,
)
from uasek_vec.records import UNSPACED, Memory
from uasek_vec.text import speech
from uasek_vec.text.language import ALL_STOP_WORDS

_LEAST_SHARED = 2
_LEAST_OVERLAP = 0.6
_LONGEST_GLANCE = 2_000
_LONGEST_BARE_EVENT = 50

_STATEMENT = re.compile(r"(?:^|(?<=[.!?\n]))([^.!?\n]++)(?![!?])")
# Exclamations, words to the listener, and captions in brackets state nothing lasting.
_ASIDE = re.compile(r"[!！]$|^\s*\[.*\]$|\b(?:your?|thanks|gracias)\b|你|谢谢")
_WORD = re.compile(r"\w+")
_UNSPACED = re.compile(f"[{UNSPACED}]")


class _Glance(NamedTuple):
    statements: list[frozenset[str]]
    """The words of each."""
    products: frozenset[str]


def may_be_event(memory: Memory) -> bool:
    return _is_said(memory) or _is_bare_event(memory)


def both_happened(one: Memory, other: Memory) -> bool:
    """Other episodes are notes like any: one on a bug is outdated by one on its fix."""
    if not (may_be_event(one) and may_be_event(other)):
        return False
    # What looks like a speaker may be a label, as in "Bug: …" and "Fixed: …".
    is_talk = speech.is_chat(one.content) or speech.is_chat(other.content)
    return is_talk or (_is_bare_event(one) and _is_bare_event(other))


def _is_said(memory: Memory) -> bool:
    has_speaker = memory.store == "episodic" and speech.has_speaker(memory.content)
    return has_speaker or speech.is_chat(memory.content)


def _is_bare_event(memory: Memory) -> bool:
    """A few words in the past tense, which tell of no change."""
    text = memory.content
    is_brief = memory.store == "episodic" and len(text.encode()) <= _LONGEST_BARE_EVENT
    return is_brief and cues.tells_of_the_past(text) and not cues.tells_of_change(text)


def clashing_events(one: str, other: str) -> list[ClaimPair]:
    """The pairs of sentences to judge, which is nearly always none."""
    if not _worth_reading(_glance(one), _glance(other)):
        return []
    pairs = sharing_words(_lasting_claims(one), _lasting_claims(other))
    return [pair for pair in pairs if _restates(*pair)][:MOST_PAIRS_JUDGED]


def _worth_reading(one: _Glance | None, other: _Glance | None) -> bool:
    """A rough and quick `_restates`: a search of a chat history asks it of every two hits."""
    if (
        one is None
        or other is None
        or (one.products and other.products and one.products != other.products)
    ):
        return True
    for words in one.statements:
        for other_words in other.statements:
            shared = len(words & other_words)
            if shared >= _LEAST_SHARED and overlap(words, other_words) >= _LEAST_OVERLAP:
                return True
    return False


@lru_cache(maxsize=4096)
def _glance(text: str) -> _Glance | None:
    """None for a text that is too long, or has no spaces to split it by."""
    if len(text) > _LONGEST_GLANCE or (not text.isascii() and _UNSPACED.search(text)):
        return None
    sentences = _STATEMENT.findall(speech.without_speaker(text).lower())
    statements = [
        frozenset(_WORD.findall(sentence)) - ALL_STOP_WORDS
        for sentence in sentences
        if not _ASIDE.search(sentence)
    ]
    return _Glance(statements, product_words() & frozenset().union(*statements))


@lru_cache(maxsize=128)
def _lasting_claims(text: str) -> list[Claim]:
    return [
        claim
        for claim in claims_in(text)
        if not _ASIDE.search(claim.sentence.lower())
        and (claim.is_change or not cues.tells_of_the_past(claim.sentence))
    ]


def _restates(one: Claim, other: Claim) -> bool:
    if one.sentence == other.sentence:
        return False
    if one.kinds & other.kinds and (one.is_change or other.is_change):
        return True
    if overlap(one.terms, other.terms) < _LEAST_OVERLAP:
        return False
    if one.is_change or other.is_change or cues.denies(one.sentence) != cues.denies(other.sentence):
        return len(one.terms & other.terms) >= _LEAST_SHARED
    # The same sentence with another value in it, as against one that says more.
    longer = max(len(one.terms), len(other.terms))
    is_substitution = not (one.terms <= other.terms or other.terms <= one.terms)
    return is_substitution and len(one.terms & other.terms) >= _LEAST_OVERLAP * longer
