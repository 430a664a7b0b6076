"""What may be kept of a message: its writer's own prose, with no paste, secret or private part."""

import re
from collections.abc import Collection, Iterator
from zlib import crc32

from uasek_vec.capture.spoken import private_and_not, spoken
from uasek_vec.text.redaction import REDACTED, redact, secrets_in

_LONGEST_TYPED, _LONGEST_PARAGRAPH, _LONGEST_REMARK = 1_500, 700, 300
_MOST_TYPED_ITEMS = 8
_END_CHARACTERS = 8_000
_GIST_CHARACTERS = 400
_LEAST_PROSE = 0.7
_TRACES = 2**14

_FENCE = re.compile(r"^[ \t]*(?:```|~~~|\"\"\"$)|```[\w+-]*[ \t]*$")
_PLACEHOLDER = re.compile(r"\[(?:Pasted|Image|\.\.\.Truncated) [^\]\n]{0,60}\]")
_ELEMENT = re.compile(r"^<([\w-]+)[^<>\n]*>$.*?^</\1>$", re.MULTILINE | re.DOTALL)
_ITEM = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)、])\s*(?=\S)(?!-)")
_DOCUMENT_START = re.compile(r"#{1,6} \S|[-=_*]{3,}$|Traceback \(|diff --git |(?:From|Subject): ")
# Quoted, indented, or as programs and terminals write.
_NOT_TYPED = re.compile(
    r"""\s*[>|│⎿⏺●✓✗❌⚠$] | (?:\ {2}|\t)(?!\s*(?:[-*•]|\d+[.)])\ ) | //|/\*|\#|@@|[+]\S
      | \[?\d{4}[-/]\d\d[-/]\d\d[T\ ]\d | \[?\d\d:\d\d:\d\d | \S+@\S+[:\ ]\S*\ ?[$%]
      | \[?(?:ERROR|WARN(?:ING)?|INFO|DEBUG|TRACE|FATAL|FAIL(?:ED)?|npm\ (?:ERR|WARN|warn))\b
      | (?:[\w.]*(?:Error|Exception|Warning)|error(?:\[\w+\])?|warning|fatal|hint|panic):\s
      | \S+\.\w+[:(]\d+ | .*[{};]$ | .*[\x00\x1b]""",
    re.VERBOSE,
)
_GREETING = re.compile(r"[^,，]{2,30}[,，]")
_MID_SENTENCE = re.compile(r"[^\s.!?。！？][ \t]*$")
_TRACED = re.compile(r"(?=((?<![a-zà-ÿ\d])[a-zà-ÿ\d]{4,}|[\u3400-\u9fff]{2}))")
_INLINE_CODE = re.compile(r"`[^`\n]{1,80}`|\S{0,80}/\S{1,200}|\b\d{1,5}(?:[.:]\d+)+")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\.\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\betc\.)(?<!\bej\.)\s+"
    r"|(?<=[。！？；])(?![”’」])|\n"
)


def own_words(prompt: str) -> str:
    """Of what the user sent. Empty if the host sent it, or if it is all pasted."""
    paragraphs = _paragraphs(prompt)
    typed = list(_before_any_paste(paragraphs))
    # The request often follows what was pasted.
    if (
        paragraphs[1:]
        and paragraphs[-1] not in typed
        and _is_remark(paragraphs[-1], paragraphs[-2])
    ):
        typed.append(paragraphs[-1])
    prose = ["\n".join(_prose_of(lines)) for lines in typed]
    if sum(map(len, prose)) > _LONGEST_TYPED:
        prose = prose[:: len(prose) - 1 or 1]
    return "\n".join(each for each in prose if 0 < len(each) <= _LONGEST_PARAGRAPH)


def gist(reply: str, hidden: Collection[int] = ()) -> str:
    """The start of an agent's message, less any sentence that repeats what the user hid."""
    lines = (line.replace("**", "") for lines in _paragraphs(reply) for line in lines)
    prose = (_ITEM.sub("", line) for line in lines if _is_prose(line))
    safe = (each for each in sentences("\n".join(prose)) if _traces(each).isdisjoint(hidden))
    return opening("\n".join(safe), _GIST_CHARACTERS)


def hidden_in(prompt: str) -> set[int]:
    """Traces of the words that are only in its secrets and private parts. Each is too short to
    give a word away, since thousands share it."""
    parts = private_and_not(_ends_of(spoken(prompt)))
    shown = " ".join(parts[::2])
    hidden = " ".join([*parts[1::2], *secrets_in(shown, eagerly=True)])
    return _traces(hidden) - _traces(redact(shown, eagerly=True)[0]) if hidden else set()


def sentences(words: str) -> list[str]:
    """As people type them: the next need not start with a capital."""
    found = (_ITEM.sub("", each).strip() for each in _SENTENCE_END.split(words))
    return list(filter(None, found))


def is_item(line: str) -> bool:
    return bool(_ITEM.match(line))


def opening(text: str, most: int) -> str:
    """As many whole sentences as fit, on one line."""
    kept = ""
    for sentence in sentences(text):
        if len(kept) + len(sentence) >= most:
            return f"{kept or sentence[: most - 1]}…"
        kept = f"{kept} {sentence}".lstrip()
    return kept


def _paragraphs(message: str) -> list[list[str]]:
    """Each as its lines. Fenced text is left out."""
    first, *rest = private_and_not(spoken(message).encode(errors="replace").decode())
    # A sentence with a hole in it may say something else, so the hole is marked.
    pieces = [first]
    for piece in [*rest, ""][1::2]:
        pieces += [REDACTED * bool(_MID_SENTENCE.search(pieces[-1][-40:])), piece]
    text = "".join(pieces)
    lines, is_fenced = [], False
    for line in text.splitlines():
        if _FENCE.search(line):
            lines += ["" if is_fenced else _FENCE.split(line)[0].rstrip(":： "), ""]
            is_fenced ^= line.count("```") != 2
        elif not is_fenced:
            lines.append(line.rstrip())
    text = redact(_ends_of("\n".join(lines)), eagerly=True)[0]
    text = _ELEMENT.sub("", _PLACEHOLDER.sub("", text))
    return [each.split("\n") for each in re.split(r"\n\s*\n", text.strip("\n")) if each.strip()]


def _traces(text: str) -> set[int]:
    """All numbers have one, or a PIN could be found by trying each."""
    words = ("0" if each.isdecimal() else each for each in _TRACED.findall(text.casefold()))
    return {crc32(each.encode(errors="replace")) % _TRACES for each in words}


def _ends_of(text: str) -> str:
    """In whole lines, so that no secret is cut in two."""
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    head, tail = text[:_END_CHARACTERS].rpartition("\n")[0], text[-_END_CHARACTERS:]
    return "\n".join([head, "", "---", tail.partition("\n")[2]])


def _before_any_paste(paragraphs: list[list[str]]) -> Iterator[list[str]]:
    """A paste starts as a document or a letter does, or after a colon with no short list."""
    for number, lines in enumerate(paragraphs):
        for place, line in enumerate(lines):
            if _DOCUMENT_START.match(line) or (number and not place and _GREETING.fullmatch(line)):
                yield from [lines[:place]] * bool(place)
                return
            following = lines[place + 1 :] or next(iter(paragraphs[number + 1 :]), [])
            if line.endswith((":", "：")) and following and not _is_typed_list(following):
                yield lines[: place + 1]
                return
        yield lines


def _is_typed_list(lines: list[str]) -> bool:
    return len(lines) <= _MOST_TYPED_ITEMS and all(map(is_item, lines))


def _is_remark(lines: list[str], before: list[str]) -> bool:
    """A last line is the user's if it asks something, or if what was pasted is no prose."""
    is_short = len(lines) == 1 and len(lines[0]) <= _LONGEST_REMARK
    follows_output = not any(map(_is_prose, before[-2:])) and not before[-1].startswith("#")
    return is_short and (follows_output or lines[0].endswith(("?", "？")))


def _prose_of(lines: list[str]) -> list[str]:
    """Where most of a paragraph is a program's, so are the lines in its midst."""
    prose = list(filter(_is_prose, lines))
    if 2 * len(prose) > len(lines) and len(lines) <= _MOST_TYPED_ITEMS + 1:
        return prose
    return list(filter(_is_prose, lines[:1]))


def _is_prose(line: str) -> bool:
    if _NOT_TYPED.match(line):
        return False
    plain = _INLINE_CODE.sub("", line).replace(REDACTED, "").strip()
    letters = sum(each.isalpha() or each in " ,.!?'，。！？" for each in plain)
    return bool(plain) and letters >= _LEAST_PROSE * len(plain)
