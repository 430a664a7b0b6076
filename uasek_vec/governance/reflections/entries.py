"""A reflection is a list of entries, the most needed first, so any budget takes a prefix of it."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from typing import Literal

from pydantic import BaseModel

from uasek_vec.text.markup import plain
from uasek_vec.text.tokens import estimate_tokens

Section = Literal["conflicts", "themes", "others", "duplicates", "fading"]

_HEADINGS: dict[Section, str] = {
    "conflicts": "Open conflicts",
    "themes": "Themes",
    "others": "On their own",
    "duplicates": "Likely duplicates",
    "fading": "Fading",
}
_THEME_HEADING = re.compile(r"(### Theme \d+)(?:: (.*))?( \(\d+ memories\))")


class Quote(BaseModel):
    id: str
    text: str


class Entry(BaseModel):
    section: Section
    quotes: list[Quote]
    note: str = ""
    theme: str = ""
    """The heading of its theme, if it has one."""


def fitting(title: str, entries: Sequence[Entry], tokens: int) -> tuple[str, int]:
    """The fullest Markdown within `tokens`, and how many entries it holds."""
    too_many = bisect_right(
        range(len(entries) + 1), tokens, key=lambda n: estimate_tokens(_page(title, entries[:n]))
    )
    return (_page(title, entries[: too_many - 1]), too_many - 1) if too_many else ("", 0)


def theme_heading(number: int, names: Sequence[str], size: int) -> str:
    return f"Theme {number}{': ' if names else ''}{', '.join(names)} ({size} memories)"


def without_memories(markdown: str, ids: Collection[str], texts: Sequence[str]) -> str:
    """Without the lines that quote them, or the theme names that may have come from `texts`."""
    words = plain(" ".join(texts)).lower()

    def rename(heading: re.Match[str]) -> str:
        names = [name for name in (heading[2] or "").split(", ") if name not in words]
        return f"{heading[1]}{': ' if names else ''}{', '.join(names)}{heading[3]}"

    citations = [f"” ({plain(each)})" for each in ids]
    kept = (line for line in markdown.split("\n") if not any(c in line for c in citations))
    return _THEME_HEADING.sub(rename, "\n".join(kept))


def _page(title: str, entries: Sequence[Entry]) -> str:
    blocks = [f"# {title}"]
    for section, heading in _HEADINGS.items():
        themes: dict[str, list[str]] = {}
        for entry in entries:
            if entry.section == section:
                themes.setdefault(entry.theme, []).append(_line(entry))
        blocks += [f"## {heading}"] if themes else []
        for theme, lines in themes.items():
            blocks += [f"### {plain(theme)}"] if theme else []
            blocks.append("\n".join(lines))
    return "\n\n".join(blocks) + "\n"


def _line(entry: Entry) -> str:
    quotes = (f"“{plain(quote.text)}” ({plain(quote.id)})" for quote in entry.quotes)
    joined = (" against " if entry.section == "conflicts" else " and ").join(quotes)
    return f"- {joined}: {plain(entry.note)}" if entry.note else f"- {joined}"
