"""Options that several commands share."""

import sys
from typing import Annotated, NamedTuple

from typer import Argument, BadParameter, Option

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError
from uasek_vec.text.decoding import decode

_STORES = "core, episodic, semantic, procedural or vault"

MemoryId = Annotated[str, Argument(metavar="ID", help="An id, or the start of one.")]
Query = Annotated[list[str], Argument(metavar="QUERY", help="A question, a task, or keywords.")]
Limit = Annotated[int, Option("--limit", "-n", help="At most this many memories.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen, and write nothing.")]


class FieldOptions(NamedTuple):
    """What `save` and `edit` set."""

    title: Annotated[str | None, Option(help="3 to 8 words. Default: from the content.")] = None
    tags: Annotated[list[str] | None, Option("--tag", help="Repeat it, or use commas.")] = None
    store: Annotated[str | None, Option(help=f"{_STORES}.")] = None
    source: Annotated[str | None, Option(help="The skill or flow that wrote it.")] = None
    importance: Annotated[float | None, Option(help="From 0 to 1.")] = None
    when: Annotated[
        str | None, Option(help="The situations in which it matters, parted by semicolons.")
    ] = None
    metadata: Annotated[
        list[str] | None, Option("--meta", metavar="KEY=VALUE", help="To filter by. Repeat it.")
    ] = None


class FilterOptions(NamedTuple):
    """What narrows `search` and `list`."""

    store: Annotated[str | None, Option(help=f"Only {_STORES}.")] = None
    tag: Annotated[list[str] | None, Option(help="Only those with every tag.")] = None
    since: Annotated[str | None, Option(metavar="DATE", help="Created on or after this.")] = None
    until: Annotated[str | None, Option(metavar="DATE", help="Created on or before this.")] = None
    include_archived: Annotated[bool, Option("--include-archived", help="Archived ones too.")] = (
        False
    )
    source: Annotated[str | None, Option(help="Only those from this source.")] = None
    file: Annotated[
        str | None,
        Option(metavar="PATH", help="Only those that name this file or folder, or came from it."),
    ] = None
    where: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Only those with this metadata.")
    ] = None
    private: Annotated[
        bool | None, Option("--private/--shared", help="Only what was captured, or only the rest.")
    ] = None


GROUPS = (FieldOptions, FilterOptions)
"""A command's parameter of one of these types stands for all of its options."""


def metadata_in(pairs: list[str]) -> dict[str, str]:
    """Values stay text, so that 1.10 and 007 stay as typed. An empty pair stands for none."""
    if any(each and each.find("=") < 1 for each in pairs):
        raise BadParameter("write it as trip=rome.", param_hint="--meta")
    return dict(each.split("=", 1) for each in pairs if each)


def text_or_stdin(text: str) -> str:
    """`text`, or standard input if it is `-`."""
    if text != "-":
        return text
    most = 2 * limits.CONTENT_BYTES + 2
    data = sys.stdin.buffer.read(most + 1)
    if len(data) > most:
        raise InvalidInputError(
            f"The input is over {limits.CONTENT_BYTES:,} bytes. Split it, or use `memory import`."
        )
    return decode(data, "The input")
