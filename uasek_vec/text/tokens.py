"""How many tokens a text will cost, without knowing which model is to read it.

The prices are those of the hungriest tokenizers; docs/benchmarks.md has the measurements.
"""

import math
import re
from bisect import bisect

# Letters beside digits are ids, hashes or base64, which no vocabulary knows.
_CODE = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]*+[0-9][A-Za-z0-9]*")
# About a syllable. Vocabularies favour English, so its spellings make longer pieces.
_PIECE = re.compile(
    r"""[ ]?(?:[TtWwSsCc]h|[BbCcFfGgPpTt][lr]|[Ss][pt]|[A-Za-z])
        (?:(?:e[ae]|o[ou]|[aeiouy])(?:ght|th|ck|ng|[a-z])?|[lnrst](?![aeiou]))?
        (?:(?:ing|a?t?ions?|ed|ly|ers?|ment|[dest])\b)?""",
    re.VERBOSE,
)
_CHINESE = re.compile("[\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5e]")
_CHINESE_TOKENS = 2.4
_MOST_CHARACTERS_A_TOKEN = 4


def estimate_tokens(text: str) -> int:
    """A count that errs on the high side, so that a budget holds.

    It is never under a quarter of the text's length, so a budget limits characters too.
    """
    rest, pieces = _PIECE.subn("", _CODE.sub(lambda code: "0" * len(code[0]), text))
    rest, characters = _CHINESE.subn("", rest)
    # All else costs a token a byte, which no tokenizer exceeds.
    count = pieces + _CHINESE_TOKENS * characters + len(rest.encode(errors="replace"))
    return math.ceil(max(count, len(text) / _MOST_CHARACTERS_A_TOKEN))


def fits_in(text: str, tokens: int) -> bool:
    """Quick even for a huge text."""
    return len(text) <= tokens * _MOST_CHARACTERS_A_TOKEN and estimate_tokens(text) <= tokens


def clip_to_tokens(text: str, tokens: int) -> str:
    """`text`, or as much of its start as fits, and then an ellipsis."""
    if fits_in(text, tokens):
        return text
    longest = min(len(text), tokens * _MOST_CHARACTERS_A_TOKEN)
    fitting = bisect(range(1, longest), tokens, key=lambda end: estimate_tokens(f"{text[:end]}…"))
    return f"{text[:fitting]}…"
