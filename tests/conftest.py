import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from uasek_vec import MemoryStore

REPOSITORY = Path(__file__).parent.parent
BIN = Path(sys.executable).parent


@pytest.fixture(autouse=True, scope="session")
def plain_environment():
    """No setting of the developer's applies, and a test that wants a resident asks for one."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("UASEK_") and name != "UASEK_MODELS":
                patch.delenv(name)
        patch.setenv("UASEK_RESIDENT", "0")
        yield


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def store(root):
    with MemoryStore(root) as opened:
        yield opened


@pytest.fixture
def shared_data():
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the benchmark data is not in ../shared/data")
    return folder


class Command:
    """An installed command, run as a real process on one root."""

    def __init__(self, name, root):
        self.start = [str(BIN / name), "--root", str(root)]

    def __call__(self, *arguments, status=0, stdin=None, env=None):
        done = subprocess.run(
            [*self.start, *map(str, arguments)],
            input=stdin or "",
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            timeout=300,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr or done.stdout
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


@pytest.fixture
def memory(root):
    """The `memory` command."""
    return Command("memory", root)


def contents(result):
    return [hit.memory.content for hit in result.hits]


def snapshot(folder):
    """Every file under `folder`, with its bytes."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
