"""The little that search knows of English, Spanish and Chinese."""

import re
import unicodedata
from typing import Literal

from uasek_vec.records import UNSPACED

Language = Literal["english", "spanish", "other"]

_ENGLISH = """a about after again all also am an and any are as at be because been before being
both but by can could d did didn do does doesn doing don each for from had has have having he her
here hers him his how i if in into is isn it its just ll m many me more most much my no nor not of
off on once only or other our out over own re s she should so some such t than that the their them
then there these they this those through to too until up us ve very was we were what when where
which while who whom whose why will with would you your"""
_SPANISH = """a al algo algun alguna ante aqui asi cada como con cual cuales cuando cuanta cuantas
cuanto cuantos de del desde donde el ella ellas ellos en entre era eran es esa ese eso esta estaba
estan estas este esto estos fue fueron ha habia han hasta hay la las le les lo los mas me mi mis muy
ni no nos nuestra nuestro o otra otro para pero por porque que quien quienes se ser si sido sin
sobre son su sus tambien te tiene tienen todo todos tu un una unas uno unos y ya yo"""
STOP_WORDS: dict[Language, frozenset[str]] = {
    "english": frozenset(_ENGLISH.split()),
    "spanish": frozenset(_SPANISH.split()),
}
ALL_STOP_WORDS = frozenset().union(*STOP_WORDS.values())
CHINESE_STOP_CHARACTERS = frozenset("的了是在和与吗呢吧啊么什哪谁我你他她它们这那有个怎")

_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[a-z]+")
_SPANISH_LETTERS = re.compile("[¿¡ñáíóú]")
_NOT_LATIN = re.compile(rf"[{UNSPACED}\u0370-\u1cff]")


def fold(text: str) -> str:
    """Without accents or width variants. Letter case is kept."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def language_of(text: str) -> Language:
    """A guess from the script and the commonest words. With nothing to go on, English."""
    words = _WORD.findall(fold(text).lower())
    english = sum(map(STOP_WORDS["english"].__contains__, words))
    spanish = sum(map(STOP_WORDS["spanish"].__contains__, words))
    if not text.isascii():
        if len(_NOT_LATIN.findall(text)) > 2 * english:
            return "other"
        spanish += bool(_SPANISH_LETTERS.search(text))
    return "spanish" if spanish > english else "english"


def english_share(text: str) -> float:
    """How many of its words are among the commonest in English. Prose has about half."""
    words = _WORD.findall(text.lower())
    common = sum(len(word) > 2 and word in STOP_WORDS["english"] for word in words)
    return common / (len(words) or 1)
