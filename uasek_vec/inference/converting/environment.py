"""Converting a model here if the `convert` extra is installed, else in a separate environment."""

import hashlib
import logging
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from filelock import FileLock
from packaging.requirements import Requirement

import uasek_vec
from uasek_vec.config import user_cache
from uasek_vec.errors import ModelError
from uasek_vec.inference.download_policy import WITHOUT_A_NETWORK, is_offline
from uasek_vec.inference.manifest import ModelSpec
from uasek_vec.progress import OnProgress

_EXTRA = "convert"
# PyPI's torch for Linux brings several GB of CUDA, so its makers' CPU build is offered beside it.
_CPU_TORCH = ["torch==2.13.0", "--find-links", "https://download.pytorch.org/whl/cpu/torch/"]
_NOT_INSTALLED = "Another embedder needs sentence-transformers, which is not installed"
_LINES_OF_A_FAILURE = 12


def convert(spec: ModelSpec, folder: Path, progress: OnProgress) -> None:
    if all(map(_is_met, _requirements())):
        from uasek_vec.inference.converting.compile import compile_model

        compile_model(spec, folder, progress)
        return
    python = _converter(progress)
    progress(f"{spec.name}: converting", 0, None)
    done = _run(
        python, "-P", "-m", "uasek_vec.inference.converting", spec.model_dump_json(), folder
    )
    if done.returncode:
        raise ModelError(done.stdout.strip() or f"Cannot convert {spec.name}: {_cause(done)}")


def _requirements() -> list[Requirement]:
    stated = map(Requirement, metadata.requires("uasek-vec") or [])
    return [each for each in stated if each.marker and each.marker.evaluate({"extra": _EXTRA})]


def _is_met(requirement: Requirement) -> bool:
    found = next(iter(metadata.distributions(name=requirement.name)), None)
    return found is not None and requirement.specifier.contains(found.version, prereleases=True)


def _converter(progress: OnProgress) -> Path:
    """The Python of an environment that has the extra, and borrows all else from this one."""
    wanted = [f"{each.name}{each.specifier}" for each in _requirements()]
    borrowed = [str(Path(uasek_vec.__file__).parents[1]), sysconfig.get_path("purelib")]
    digest = hashlib.sha256(repr([wanted, borrowed, sys.version]).encode()).hexdigest()
    home = user_cache() / f"converter-{digest[:8]}"
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    python, finished = Path(paths["scripts"], "python"), home / "finished"
    home.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(home.with_suffix(".lock")):
        if not finished.exists():
            if is_offline():
                raise ModelError(
                    f"{_NOT_INSTALLED}, and HF_HUB_OFFLINE forbids fetching it. Unset that, or "
                    f"install uasek-vec with its `{_EXTRA}` extra. {WITHOUT_A_NETWORK}"
                )
            logging.getLogger(__name__).warning(
                f"{_NOT_INSTALLED}. It is being set up in {home} (over 1 GB), which you may "
                "delete afterwards."
            )
            progress("Installing sentence-transformers", 0, None)
            _set_up(home, sys.executable, "-m", "venv", "--clear", home)
            line = f"import sys; sys.path += {borrowed!a}\n"  # It is read in the locale's encoding.
            Path(paths["purelib"], "borrowed.pth").write_text(line, "ascii")
            _set_up(home, python, "-m", "pip", "install", "--no-compile", *_CPU_TORCH, *wanted)
            finished.touch()
    return python


def _set_up(home: Path, *command: str | Path) -> None:
    if (done := _run(*command)).returncode:
        shutil.rmtree(home, ignore_errors=True)
        raise ModelError(
            f"Cannot set up sentence-transformers: {_cause(done)}\nMend that, or install "
            f"uasek-vec with its `{_EXTRA}` extra."
        )


def _run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONUTF8": "1"},
    )


def _cause(done: subprocess.CompletedProcess[str]) -> str:
    lines = (done.stderr.strip() or done.stdout.strip()).splitlines()
    return "\n".join(lines[-_LINES_OF_A_FAILURE:]) or f"it ended with status {done.returncode}."
