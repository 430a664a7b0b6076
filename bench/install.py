"""From nothing to a first search, with empty caches. It needs the network, and a git checkout."""

import os
import subprocess
import sys
import time
from pathlib import Path

from bench import data
from bench.processes import call
from uasek_vec.inference.manifest import missing_defaults

REPOSITORY = Path(__file__).parents[1]
WITH_TORCH = "9b1af39"
"""The first release, whose set-up traced the models."""
_MOST_SECONDS = 1_800


def run(scratch: Path) -> None:
    first_use(scratch / "first")
    seconds = {commit: demo_seconds(commit, scratch / commit) for commit in (WITH_TORCH, "HEAD")}
    ratio = f"{seconds['HEAD'] / seconds[WITH_TORCH]:.2f}×"
    header = [f"release {WITH_TORCH}, s", "this one, s", "ratio"]
    data.print_table("`make demo` in a new clone", header, [[*seconds.values(), ratio]])


def first_use(folder: Path) -> None:
    environment, models = _from_nothing(folder), folder / "cache/uasek-vec/models"
    call(sys.executable, "-m", "venv", venv := folder / "venv")
    memory = venv / "bin/memory", "--root", folder / "project"
    install = _seconds(venv / "bin/pip", "install", REPOSITORY, **environment)
    started = time.perf_counter()
    save = _seconds(*memory, "save", "Access tokens expire after 15 minutes.", **environment)
    search = _seconds(*memory, "search", "How long is a token valid?", **environment)
    while missing_defaults(models) or any(models.glob(".*.part")):
        assert time.perf_counter() < started + _MOST_SECONDS, "the other models did not follow"
        time.sleep(0.2)
    everything = time.perf_counter() - started
    assert not any(venv.glob("lib/*/site-packages/torch*"))

    again = [venv / "bin/memory", "models"]
    with subprocess.Popen(
        again, env=os.environ | _from_nothing(folder.with_name("again")), stdout=subprocess.DEVNULL
    ) as preparing:
        _, status, usage = os.wait4(preparing.pid, 0)
    assert not status
    rows = {
        "`pip install`, s": install,
        "the first save, s": save,
        "the first search, s": search,
        "both, over `pip install`": f"{(save + search) / install:.2f}×",
        "until all four models are there, s": everything,
        "the environment, MB": _megabytes(venv),
        "the models and all caches, MB": _megabytes(folder / "cache"),
        "peak MB of preparing all four": usage.ru_maxrss
        // (2**20 if sys.platform == "darwin" else 2**10),
    }
    data.print_table("From nothing to a first search", ["", ""], rows.items())


def demo_seconds(commit: str, folder: Path) -> float:
    call("git", "clone", "--quiet", REPOSITORY, clone := folder / "clone")
    call("git", "-C", clone, "checkout", "--quiet", commit)
    return _seconds("make", "-C", clone, "demo", **_from_nothing(folder))


def _from_nothing(folder: Path) -> dict[str, str]:
    cache = folder / "cache"
    return {
        "XDG_CACHE_HOME": str(cache),
        "HF_HOME": str(cache / "huggingface"),
        "HF_HUB_CACHE": str(cache / "huggingface/hub"),
        "UASEK_MODELS": str(cache / "uasek-vec/models"),
        "PIP_NO_CACHE_DIR": "1",
    }


def _seconds(*command: object, **environment: str) -> float:
    start = time.perf_counter()
    call(*command, **environment)
    return time.perf_counter() - start


def _megabytes(folder: Path) -> int:
    """As the disk holds it."""
    return int(call("du", "-sk", folder).stdout.split()[0]) * 1_024 // 1_000_000
