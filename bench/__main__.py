"""`python -m bench [PART]...` prints Markdown tables. `million` and `install` must be named."""

import sys
import tempfile
from pathlib import Path

from bench import (
    capture,
    conflicts,
    current_fact,
    data,
    hooks,
    install,
    load,
    measure,
    quality,
    scale,
    scopes,
    serving,
    speed,
)

PARTS = {
    "current-fact": current_fact.run,
    "capture": capture.run,
    "hooks": hooks.run,
    "quality": quality.run,
    "conflicts": lambda scratch: conflicts.run(data.DATA),
    "speed": speed.run,
    "load": load.run,
    "scale": scale.run,
    "scopes": scopes.run,
    "serving": serving.run,
    "million": lambda scratch: scale.run(scratch, 1_000_000),
    "install": install.run,
}

if __name__ == "__main__":  # Not in the processes that a part starts.
    chosen = sys.argv[1:] or [name for name in PARTS if name not in ("million", "install")]
    if not set(chosen) <= set(PARTS):
        sys.exit(f"The parts are: {', '.join(PARTS)}.")
    if {"quality", "speed"} & set(chosen):
        measure.download_baseline()
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            data.keep_from_the_users_stores(Path(scratch))
            PARTS[name](Path(scratch))
