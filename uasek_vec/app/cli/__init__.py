"""The `memory` and `uasek-vec` commands."""

import gc
import io
import os
import sys
from collections.abc import Callable

from uasek_vec.errors import UasekError


def run_memory() -> None:
    def memory() -> None:
        from uasek_vec.app.cli.commands import memory_app

        memory_app(prog_name="memory")

    _run(memory)


def run_kit() -> None:
    def kit() -> None:
        from uasek_vec.app.cli.kit import kit_app

        kit_app()

    _run(kit)


def _run(app: Callable[[], None]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app()
    except UasekError as error:
        from uasek_vec.app.cli.terminal import tell

        tell(f"Error: {error}", "red")
        sys.exit(1)
    except BrokenPipeError:  # As with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        gc.freeze()  # Spares the exit a collection of everything that was imported.
