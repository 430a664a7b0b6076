"""The manual's reference pages, from the table of commands and the table of operations."""

from pathlib import Path

from tools.reference import commands, http, python

DOCS = Path(__file__).parents[2] / "docs"
_NOTICE = "<!-- Written by `make schemas`. Change the code, or tools/reference/. -->"


def generated() -> dict[Path, str]:
    pages = {"commands.md": commands.page(), "python.md": python.page(), "http.md": http.page()}
    return {
        DOCS / name: "\n\n".join([_NOTICE, *filter(None, blocks)]) + "\n"
        for name, blocks in pages.items()
    }
