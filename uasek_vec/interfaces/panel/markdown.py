"""A memory's Markdown as a tree of elements. No HTML is made, so none can be slipped in."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

Node = str | dict[str, Any]
"""Text; or a `tag` with its `children`, and perhaps `href` and `safe`, `start`, or `lines`."""

_LONGEST_CHARACTERS = 200_000
_DEEPEST = 40
_FOLLOWED = ("http://", "https://", "mailto:")
# What these rules would swallow or rewrite is, in a note, more often meant as it is written.
_LITERAL = ["reference", "entity", "escape", "lheading"]


@lru_cache(maxsize=8)  # The open memory is asked for again at every change to the store.
def tree_of(text: str) -> list[Node] | None:
    """None if it is better shown as it is written."""
    if len(text) > _LONGEST_CHARACTERS:
        return None
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST + 2})
    parser.enable(["table", "strikethrough"]).disable(_LITERAL)
    open_elements: list[list[Node]] = [[]]
    for token in _flattened(parser.parse(text)):
        if len(open_elements) > _DEEPEST:  # The parser drops what is deeper still.
            return None
        if token.nesting and token.markup in ("_", "__"):  # As in __init__.
            open_elements[-1].append(token.markup)
        elif token.nesting == 1:
            open_elements[-1].append(element := _element(token))
            open_elements.append(element["children"])
        elif token.nesting == -1:
            open_elements.pop()
        else:
            open_elements[-1].append(_leaf(token))
    return open_elements[0]


def _flattened(tokens: Iterable[Token]) -> Iterator[Token]:
    for token in tokens:
        yield from (token.children or ()) if token.type == "inline" else [token]


def _element(token: Token, *children: Node) -> dict[str, Any]:
    element: dict[str, Any] = {"tag": token.tag, "children": list(children)}
    if token.tag in ("a", "img"):  # A picture is never fetched: it is a link like any other.
        address = str(token.attrs.get("href") or token.attrs.get("src") or "")
        element |= {"tag": "a", "href": address, "safe": address.lower().startswith(_FOLLOWED)}
    if "start" in token.attrs:
        element["start"] = token.attrs["start"]
    if token.map:
        element["lines"] = token.map
    return element


def _leaf(token: Token) -> Node:
    if token.type in ("fence", "code_block"):
        return _element(token, token.content) | {"tag": "pre"}
    if token.type in ("code_inline", "image"):
        return _element(token, token.content or "picture")
    return _element(token) if token.tag else token.content
