import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.maintenance.stores import notes
from tests.torture.run import torture
from uasek_vec import MemoryStore

parser = argparse.ArgumentParser("python -m tests.torture")
parser.add_argument("--processes", type=int, default=8)
parser.add_argument("--kills", type=int, default=1_000)
parser.add_argument("--seed", type=int, default=1)
options, started = vars(parser.parse_args()), time.monotonic()

with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as home:
    os.environ["UASEK_HOME"] = home
    with MemoryStore(root) as store:
        store.save_many(notes(1_100))
    kills, writes = torture(Path(root), **options, say=partial(print, flush=True))
print(f"Kills: {', '.join(f'{target} {count}' for target, count in sorted(kills.items()))}.")
print(f"None of {writes:,} acknowledged writes was lost, in {time.monotonic() - started:.0f} s.")
