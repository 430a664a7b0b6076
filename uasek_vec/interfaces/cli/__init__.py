"""The `memory` and `uasek-vec` commands."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from uasek_vec.errors import UasekError


def run_memory() -> None:
    with _as_program():
        if _is_hook(sys.argv[1:], ["hook"]):
            from uasek_vec.interfaces.hooks import main

            main(sys.argv[1:])
        else:
            from uasek_vec.interfaces.cli.commands import memory_app

            memory_app(prog_name="memory")


def run_kit() -> None:
    with _as_program():
        if _is_hook(sys.argv[1:], ["memory", "hook"]):
            from uasek_vec.interfaces.hooks import main

            main(sys.argv[1:])
        else:
            from uasek_vec.interfaces.cli.kit import kit_app

            kit_app()


def _is_hook(arguments: list[str], command: list[str]) -> bool:
    """A hook bypasses the parser, whose exit code for a stale flag would block every prompt."""
    words = (
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if not word.startswith("-") and before not in ("--root", "--role", "--scope")
    )
    return list(words)[: len(command)] == command and not {"-h", "--help"} & set(arguments)


@contextmanager
def _as_program() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        yield
    except UasekError as error:
        from uasek_vec.interfaces.cli.terminal import tell

        tell(f"Error: {error}", "red")
        sys.exit(1)
    except BrokenPipeError:  # As with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        gc.freeze()  # Spares the exit a collection of everything that was imported.
