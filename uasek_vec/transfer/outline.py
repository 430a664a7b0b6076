"""Cutting Markdown at its headings and bullets."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import NamedTuple

from markdown_it import MarkdownIt

_BULLET = re.compile(r"\s*[-*+]")
# As they are pasted from a word processor or a web page.
_PASTED_MARKER = re.compile(r"^( *+)(?:[•◦▪‣][ \t\xa0]|([-*+]|#{1,6})\xa0)", re.MULTILINE)
_LONGEST_CONTEXT = 200


class Piece(NamedTuple):
    line: int
    context: list[str]
    """The headings above it, then the line that leads into its list."""
    text: str


class _Block(NamedTuple):
    kind: str
    """`h1` to `h6`, `li` for a bullet, `p` for a paragraph, `hr` for a break, or another."""
    start: int
    end: int
    heading: str


_END = _Block("hr", 0, 0, "")


def pieces(text: str) -> Iterator[Piece]:
    """Each bullet, with all that is nested in it; and each run of other text under a heading.

    A numbered list is not cut, because its steps mean little apart. A heading with nothing
    under it gives an empty piece.
    """
    text = _PASTED_MARKER.sub(lambda found: f"{found[1]}{found[2] or '-'} ", text)
    lines = text.split("\n")
    headings: dict[str, str] = {}
    run: list[_Block] = []
    lead_in: list[str] = []

    def text_of(first: _Block, last: _Block) -> str:
        return "\n".join(lines[first.start : last.end])

    for block, following in pairwise([*_blocks(text), _END, _END]):
        if block.kind != "li":
            lead_in = []
        elif run and run[-1].kind == "p" and _leads_in(last := text_of(run[-1], run[-1]).strip()):
            lead_in = [last]
            run.pop()
        if block.kind != "li" and not block.kind.startswith("h"):
            run.append(block)
            continue
        if run:
            yield Piece(run[0].start + 1, [*headings.values()], text_of(run[0], run[-1]).strip())
            run = []
        if block.kind == "li":
            first, _, rest = _BULLET.sub("", text_of(block, block), count=1).partition("\n")
            item = f"{first.strip()}\n{dedent(rest)}".strip()
            yield Piece(block.start + 1, [*headings.values(), *lead_in], item)
        elif block.kind != "hr":
            headings = {level: name for level, name in headings.items() if level < block.kind}
            headings[block.kind] = block.heading
            if following is _END or "h1" <= following.kind <= block.kind:
                yield Piece(block.start + 1, [], "")


def _leads_in(paragraph: str) -> bool:
    is_label = paragraph.rstrip("*_").endswith((":", "：")) or re.fullmatch(
        r"\*\*[^*]+\*\*", paragraph
    )
    return bool(is_label) and len(paragraph) <= _LONGEST_CONTEXT and "\n" not in paragraph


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
            yield _Block(
                "hr" if is_comment else "p" if is_prose else token.tag, start, end, heading
            )


@cache
def _parser() -> MarkdownIt:
    # Only the blocks' edges are needed. These rules add nothing to that, and can be quadratic.
    return MarkdownIt("commonmark").disable(["inline", "reference", "blockquote"])
