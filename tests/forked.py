"""Running a command without waiting a second for numpy, onnxruntime and Chroma to be imported."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IS_POSSIBLE = sys.platform == "linux"
_IMPORTED = ["uasek_vec.context", "uasek_vec.store", "onnxruntime", "chromadb", "tests.forked"]
_SECONDS = 300


def run_afresh(command, stdin, env):
    return subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", env=env, timeout=_SECONDS
    )


def run(command, stdin, env):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_IMPORTED)
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(stdin, "utf-8")
        process = context.Process(target=_become, args=(command, streams, env))
        process.start()
        process.join(_SECONDS)
        process.kill()
        printed = (each.read_text("utf-8") for each in streams[1:])
        return subprocess.CompletedProcess(command, process.exitcode, *printed)


def _become(command, streams, env):
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir = None
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    sys.stdin, sys.argv = open(0, encoding="utf-8", closefd=False), command  # noqa: SIM115
    runpy.run_path(command[0], run_name="__main__")
