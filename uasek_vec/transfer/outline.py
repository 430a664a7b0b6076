"""Cutting Markdown at its headings and bullets."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import NamedTuple

from markdown_it import MarkdownIt

_BULLET = re.compile(r"\s*[-*+]")
# As they are pasted from a word processor or a web page.
_PASTED_MARKER = re.compile(r"^( *+)(?:[•◦▪‣][ \t\xa0]|([-*+]|#{1,6})\xa0)", re.MULTILINE)
_LONGEST_CONTEXT = 200
_LONGEST_ABOVE_SECTIONS = 60
_BOLD_LINE = re.compile(r"\*\*[^*\n]+\*\*[:：]?")
_SENTENCE_START = re.compile(r"(?<=[.!?])\s+(?![a-z\s])|(?<=[。！？])\s*")
_POINTS_AHEAD = re.compile(
    r"(?i)\b(?:the following|as follows|these|below|siguientes?|a continuación)\b|以下|如下|下列"
)


class Piece(NamedTuple):
    lines: range
    """From 0."""
    context: list[str]
    """The headings above it, and the lines that lead into them or into its list."""
    text: str
    lead_ins: tuple[int, ...] = ()
    """The lines on which those that lead in begin."""


class _Block(NamedTuple):
    kind: str
    """`h1` to `h6`, `li` for a bullet, `p` for a paragraph, `hr` for a break, or another."""
    start: int
    end: int
    label: str
    """What it gives to the context of others: a heading's text, or the end of a lead-in."""


_END = _Block("hr", 0, 0, "")


class Outline:
    def __init__(self, text: str) -> None:
        text = _PASTED_MARKER.sub(lambda found: f"{found[1]}{found[2] or '-'} ", text)
        self._lines, self._blocks = text.split("\n"), list(_blocks(text))

    def pieces(self) -> Iterator[Piece]:
        """Each bullet, with all that is nested in it; and each run of other text under a heading.

        A numbered list is not cut, because its steps mean little apart. A heading with nothing
        under it gives an empty piece.
        """
        return self._cut(self._with_sections(self._joined()), _lead_in)

    def first_pieces(self) -> Iterator[Piece]:
        """As release 0.1 cut it, which took only a short line right above a list for a lead-in."""

        def lead_in(paragraph: str, _: bool) -> str:
            is_label = _ends_in_colon(paragraph) or re.fullmatch(r"\*\*[^*]+\*\*", paragraph)
            is_short = len(paragraph) <= _LONGEST_CONTEXT and "\n" not in paragraph
            return paragraph if is_label and is_short else ""

        return self._cut(self._blocks, lead_in, of_sections=False)

    def _joined(self) -> list[_Block]:
        """Without a cut between what ends in a colon and what it announces, where no lead-in
        could carry it over."""
        blocks: list[_Block] = []
        is_open = False
        for block in self._blocks:
            last = blocks[-1] if blocks else _END
            announces = _ends_in_colon(self._text(last).strip())
            if block.kind == "comment" and announces and last.kind == "p":
                continue
            if block.kind == "li" and last.kind == "ol":
                is_open = announces or self._lines[block.start].startswith(" ")
            elif block.kind == "li" and last.kind == "p" and not is_open:
                is_open = announces and not _lead_in(self._text(last).strip(), True)
            is_open = is_open and block.kind == "li"
            is_table = block.kind == "p" and self._lines[block.start].startswith("|")
            if last.kind == "li" and announces and (block.kind in ("code", "ol") or is_table):
                blocks[-1] = last._replace(end=block.end)
            else:
                blocks.append(block._replace(kind="kept") if is_open else block)
        return blocks

    def _with_sections(self, blocks: list[_Block]) -> list[_Block]:
        """A whole sentence that announces a sub-heading stays with that one section. Put before
        every piece below it, it would make them seem to be about the same thing."""
        headings = [at for at, block in enumerate(blocks) if "h1" <= block.kind <= "h6"]
        whole, blocks = [*blocks, _END._replace(kind="h1")], list(blocks)
        for parent, at, end in zip(headings, headings[1:], [*headings[2:], -1], strict=False):
            before, level = whole[at - 1], whole[at].kind
            paragraph = self._text(before).strip() if before.kind == "p" else ""
            is_long = len(paragraph) > _LONGEST_ABOVE_SECTIONS and _ends_in_colon(paragraph)
            is_dated = re.match(r"\d{4}-", whole[at].label)  # Its notes would lose their day.
            if is_long and not is_dated and whole[parent].kind < level >= whole[end].kind:
                for inside in range(at, end % len(whole)):
                    if whole[inside].kind not in ("hr", "comment"):
                        blocks[inside] = whole[inside]._replace(kind="kept")
        return blocks

    def _cut(
        self, blocks: list[_Block], lead_in: Callable[[str, bool], str], of_sections: bool = True
    ) -> Iterator[Piece]:
        above: dict[str, _Block] = {}
        """By level. `h2+` leads into the sections under an `h2`, and `li` into a list."""
        run: list[_Block] = []

        def piece(first: _Block, last: _Block, text: str) -> Piece:
            context = [each.label for each in above.values()]
            lead_ins = tuple(each.start for each in above.values() if each.kind == "p")
            return Piece(range(first.start, last.end), context, text, lead_ins)

        for block, following in pairwise([*blocks, _END, _END]):
            if block.kind != "li":
                above.pop("li", None)
            if block.kind not in ("li", "comment") and not block.kind.startswith("h"):
                run.append(block)
                continue
            if run:
                level, last = max(above, default="li"), run[-1]
                is_section = of_sections and level < block.kind <= "h6" and following.kind[0] != "h"
                leads = last.kind == "p" and (block.kind == "li" or is_section)
                label = lead_in(self._text(last).strip(), block.kind == "li") if leads else ""
                if text := _without(self._text(run[0]._replace(end=last.end)).strip(), label):
                    yield piece(run[0], last, text)
                if label:
                    label = re.sub(r"\s*\n\s*", " ", label)
                    above["li" if block.kind == "li" else f"{level}+"] = last._replace(label=label)
                run = []
            if block.kind == "li":
                first, _, rest = _BULLET.sub("", self._text(block), count=1).partition("\n")
                yield piece(block, block, f"{first.strip()}\n{dedent(rest)}".strip())
            elif block.kind not in ("hr", "comment"):
                above = {level: each for level, each in above.items() if level < block.kind}
                above[block.kind] = block
                if following is _END or "h1" <= following.kind <= block.kind:
                    yield Piece(range(block.start, block.end), [], "")

    def _text(self, block: _Block) -> str:
        return "\n".join(self._lines[block.start : block.end])


def _lead_in(paragraph: str, of_list: bool) -> str:
    """If it announces what follows: as many of its last sentences as a context has room for."""
    last_line = paragraph.rpartition("\n")[2].strip()
    if of_list and _BOLD_LINE.fullmatch(last_line) and len(last_line) <= _LONGEST_CONTEXT:
        return last_line
    starts = [0, *(found.end() for found in _SENTENCE_START.finditer(paragraph))]
    ends = [paragraph[at:] for at in starts if 0 < len(paragraph) - at <= _LONGEST_CONTEXT]
    if not ends or last_line.startswith(("|", "@")):
        return ""
    is_unfinished = paragraph == last_line and paragraph[-1].isalpha() and len(starts) == 1
    is_pointer = of_list and (is_unfinished or _POINTS_AHEAD.search(ends[-1]))
    return ends[0] if _ends_in_colon(paragraph) or is_pointer else ""


def _ends_in_colon(text: str) -> bool:
    return text.rstrip("*_").endswith((":", "："))


def _without(text: str, lead_in: str) -> str:
    """Only a cut at a space leaves words that can be found in the file again."""
    rest = text.removesuffix(lead_in)
    return rest.strip() if not rest or rest[-1].isspace() else text


def _blocks(text: str) -> Iterator[_Block]:
    tokens = _parser().parse(text)
    for token, following in pairwise([*tokens, None]):
        if token is None or token.map is None:
            continue
        start, end = token.map
        if token.type == "list_item_open" and token.level == 1 and token.markup in "-*+":
            yield _Block("li", start, end, "")
        elif token.level == 0 and token.type != "bullet_list_open":
            content = token.content.strip()
            is_comment = token.type == "html_block" and re.fullmatch("(?s)<!--.*-->", content)
            heading = following.content if following and token.type == "heading_open" else ""
            # A paragraph with a rule right under it is a heading only by accident.
            is_prose = "\n" in heading or len(heading) > _LONGEST_CONTEXT
            kind = "comment" if is_comment else "p" if is_prose else token.tag
            yield _Block(kind, start, end, heading)


def code_lines(text: str) -> set[int]:
    """Those inside fences, from 0."""
    spans = (token.map for token in _parser().parse(text) if token.type == "fence" and token.map)
    return {line for span in spans for line in range(*span)}


@cache
def _parser() -> MarkdownIt:
    # Only the blocks' edges are needed. These rules add nothing to that, and can be quadratic.
    return MarkdownIt("commonmark").disable(["inline", "reference", "blockquote"])
