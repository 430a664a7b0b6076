"""Writing to a terminal. Results go to stdout; messages and progress go to stderr."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from os import environ
from typing import Any, NoReturn
from unicodedata import east_asian_width

import typer

from uasek_vec.inference.download_policy import downloading
from uasek_vec.progress import OnProgress, by_stage
from uasek_vec.text.markup import without_controls

_WIDEST = 100
_BREAKABLE = re.compile(
    r"[\u2e80-\ud7af\uff00-\uffef][，。、；：！？）]?|[^\s\u2e80-\ud7af\uff00-\uffef]+|\s"
)


def print_json(reply: object) -> None:
    print(json.dumps(reply, ensure_ascii=False, indent=2))


def say(line: str = "", *, err: bool = False) -> None:
    """Print a line that was put together from `styled` parts."""
    typer.echo(line, err=err, color=False if environ.get("NO_COLOR") else None)


def tell(message: str, colour: str = "yellow") -> None:
    say(styled(message, fg=colour), err=True)


def fail(message: str) -> NoReturn:
    tell(message, "red")
    raise typer.Exit(1)


def styled(text: str, **style: Any) -> str:
    """Text made safe to print, in a `typer.style`."""
    text = without_controls(text.replace("\r\n", "\n"))
    return typer.style(text, **style) if style else text


def paragraph(text: str, indent: int, most_lines: int | None = None) -> str:
    """Text wrapped to the screen, where a Chinese character takes two columns.

    `wcwidth.wrap` does this too, but importing it would add 19 ms to every search.
    """
    room = max(min(shutil.get_terminal_size().columns, _WIDEST) - indent, 20)
    lines, used = [""], 0
    for piece in _BREAKABLE.findall(styled(" ".join(text.split()))):
        size = sum(1 + (east_asian_width(character) in "WF") for character in piece)
        if used + size > room and piece != " " and used:
            if len(lines) == most_lines:
                lines[-1] = lines[-1].rstrip() + "…"
                break
            lines, used = [*lines, ""], 0
        lines[-1] += piece
        used += size
    return "\n".join(" " * indent + line.rstrip() for line in lines)


def counted(count: int, noun: str = "memory") -> str:
    plural = "memories" if noun == "memory" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


@contextmanager
def progress_display() -> Iterator[OnProgress]:
    """A bar in a terminal; elsewhere, a line as each stage begins. A download shows there too."""
    with _display() as progress, downloading("now", lambda: nullcontext(progress)):
        yield progress


@contextmanager
def _display() -> Iterator[OnProgress]:
    if not sys.stderr.isatty():
        yield by_stage(lambda line: print(line, file=sys.stderr))
        return

    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("Starting", total=None)

        def show(stage: str, done: int, total: int | None) -> None:
            display.tasks[0].total = total  # To `update`, None means no change.
            display.update(task, description=stage, completed=done)

        yield show
