#!/usr/bin/env python3
"""The `uasek-vec` command, run from a checkout. It finds `.venv/` by itself."""

import os
import subprocess
import sys
from pathlib import Path

VENV = Path(__file__).resolve().parent / ".venv"


def main() -> None:
    python = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if python.exists() and Path(sys.prefix).resolve() != VENV.resolve():
        command = [str(python), __file__, *sys.argv[1:]]
        if os.name == "nt":  # There, exec returns to the shell before the program ends.
            sys.exit(subprocess.call(command))
        os.execv(python, command)

    from uasek_vec.interfaces.cli import run_kit

    try:
        run_kit()
    except ModuleNotFoundError as error:
        sys.exit(f"Error: {error.name} is not installed. Run `make setup` in {VENV.parent}.")


if __name__ == "__main__":
    main()
