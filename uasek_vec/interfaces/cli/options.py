"""Options that several commands share, and the client that the global ones choose."""

import sys
from typing import Annotated

import typer

from uasek_vec import limits
from uasek_vec.config import find_root
from uasek_vec.errors import InvalidInputError
from uasek_vec.interfaces.client import Client
from uasek_vec.text.decoding import decode

_STORES = "core, episodic, semantic, procedural or vault"

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
MemoryId = Annotated[str, typer.Argument(metavar="ID", help="An id, or the start of one.")]

Title = Annotated[str | None, typer.Option(help="3 to 8 words. Default: from the content.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Repeat it, or use commas.")]
StoreChoice = Annotated[str | None, typer.Option("--store", help=f"{_STORES}.")]
Source = Annotated[str | None, typer.Option(help="The skill or flow that wrote it.")]
Importance = Annotated[float | None, typer.Option(help="From 0 to 1.")]

OnlyStore = Annotated[str | None, typer.Option("--store", help=f"Only {_STORES}.")]
OnlyTags = Annotated[list[str] | None, typer.Option("--tag", help="Only those with every tag.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="Created on or after this.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Created on or before this.")]
IncludeArchived = Annotated[bool, typer.Option("--include-archived", help="Archived ones too.")]


def client(ctx: typer.Context) -> Client:
    """For the root and role that were chosen. It is closed when the command ends."""
    opened = Client(find_root(ctx.obj["root"]), ctx.obj["role"])
    ctx.call_on_close(opened.close)
    return opened


def joined_tags(tags: list[str] | None) -> list[str] | str | None:
    """Repeated `--tag` options as one value, which the store splits."""
    return None if tags is None else tags[0] if len(tags) == 1 else ",".join(tags)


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
