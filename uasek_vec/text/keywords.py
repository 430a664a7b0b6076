"""The terms of a passage and of a query: stems, character pairs, and whole identifiers."""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import Stemmer

from uasek_vec.records import UNSPACED
from uasek_vec.text.language import (
    CHINESE_STOP_CHARACTERS,
    STOP_WORDS,
    Language,
    fold,
    language_of,
)

_LETTER = rf"[^\W_{UNSPACED}]"
# A run of an unspaced script, or words joined by the punctuation that identifiers use.
_TOKEN = re.compile(
    rf"([{UNSPACED}]+)|({_LETTER}++(?:[_./:@#=\\-]{{1,3}}{_LETTER}++)*+(?:\+\+|#)?)"
)
_WORD = re.compile(rf"{_LETTER}+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LOOKS_LIKE_CODE = re.compile(r"[_./:@#=+\\]|[a-z][A-Z]|[A-Za-z]-?\d|\d[A-Za-z]+\d|-.*-")
_LONGEST_TERM = 120
_PATH_ENDINGS = 4
_MOST_QUERY_TERMS = 64
_SINGLE_CHARACTER_WEIGHT = 0.3

_stemmers = {language: Stemmer.Stemmer(language) for language in STOP_WORDS}
_stemming = threading.Lock()  # A stemmer keeps state between letters.


class QueryTerm(NamedTuple):
    spellings: tuple[str, ...]
    """A passage matches with any of these: a word has a stem in each language."""
    weight: float = 1.0
    is_identifier: bool = False


def passage_terms(text: str) -> list[str]:
    language: Language = "spanish" if language_of(text) == "spanish" else "english"
    terms: list[str] = []
    for unspaced, token in _TOKEN.findall(fold(text)):
        if unspaced:
            terms += [*_characters(unspaced), *_pairs(unspaced)]
            continue
        if identifier := _identifier(token):
            folders = identifier.split("/")[-_PATH_ENDINGS:]
            endings = ("/".join(folders[start:]) for start in range(len(folders)))
            located = re.split("[:#=]", identifier)  # As in pool.py:42 or PORT=80.
            terms += dict.fromkeys([identifier, *endings, *located, located[0].split("/")[-1]])
        terms += [
            _stem(word, language) for word in _words(token) if word not in STOP_WORDS[language]
        ]
    return list(filter(None, terms))


def query_terms(query: str) -> list[QueryTerm]:
    stop_words = STOP_WORDS.get(language_of(query), STOP_WORDS["english"])
    terms: list[QueryTerm] = []
    for unspaced, token in _TOKEN.findall(fold(query)):
        if unspaced:
            weight = _SINGLE_CHARACTER_WEIGHT if len(unspaced) > 1 else 1.0
            terms += [QueryTerm((pair,)) for pair in _pairs(unspaced)]
            terms += [QueryTerm((character,), weight) for character in _characters(unspaced)]
            continue
        if identifier := _identifier(token):
            terms.append(QueryTerm((identifier,), is_identifier=True))
        for word in _words(token):
            if word not in stop_words:
                terms.append(QueryTerm(tuple(sorted({_stem(word, each) for each in STOP_WORDS}))))
    ranked = sorted(dict.fromkeys(terms), key=lambda term: (not term.is_identifier, -term.weight))
    return ranked[:_MOST_QUERY_TERMS]


def _identifier(token: str) -> str | None:
    """The token whole, if it is the kind that people search for exactly."""
    if not _LOOKS_LIKE_CODE.search(token):
        return None
    return token[-_LONGEST_TERM:].replace("\\", "/").casefold()


def _words(token: str) -> Iterator[str]:
    for word in _WORD.findall(token):
        yield word[:_LONGEST_TERM].casefold()
        if not word[1:].islower() and len(humps := _CAMEL_HUMP.split(word)) > 1:
            yield from (hump[:_LONGEST_TERM].casefold() for hump in humps)


def _characters(run: str) -> list[str]:
    return [character for character in run if character not in CHINESE_STOP_CHARACTERS]


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


@lru_cache(maxsize=50_000)
def _stem(word: str, language: Language) -> str:
    with _stemming:
        return str(_stemmers[language].stemWord(word))
