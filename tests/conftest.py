import json
import os
import subprocess
import sysconfig
import tarfile
from io import BytesIO
from pathlib import Path
from threading import get_ident
from weakref import WeakKeyDictionary

import pytest

from tests import forked
from uasek_vec import MemoryStore, Settings
from uasek_vec.inference.runtime import CompiledModel
from uasek_vec.storage.database import Database

REPOSITORY = Path(__file__).parent.parent
BIN = Path(sysconfig.get_path("scripts"))
FIRST_RELEASE = "9b1af39"
_ANSWERS = {}


@pytest.fixture(autouse=True, scope="session")
def plain_environment(tmp_path_factory):
    """No setting of the developer's applies, and a test that wants a resident asks for one."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("UASEK_") and name != "UASEK_MODELS":
                patch.delenv(name)
        patch.setenv("UASEK_RESIDENT", "0")
        patch.setenv("OMP_NUM_THREADS", "1")  # torch's threads would spin beside other tests.
        patch.setenv("UASEK_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Of the personal store and the automatic backups. It is not there until one is written."""
    folder = tmp_path_factory.mktemp("user") / "home"
    monkeypatch.setenv("UASEK_HOME", str(folder))
    monkeypatch.setenv("XDG_DATA_HOME", str(folder.with_name("data")))
    return folder


@pytest.fixture
def users_home(home, monkeypatch):
    """In which the hosts keep their settings and transcripts."""
    monkeypatch.setenv("UASEK_MODELS", Settings.from_environment().models)
    monkeypatch.setenv("HOME", str(home.parent))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home.parent


@pytest.fixture(autouse=True)
def each_input_is_run_once(request, monkeypatch):
    """Many tests give the real models the same texts. Those of running a model are left out."""
    if request.path.name not in ("test_models.py", "test_engine.py", "test_first_use.py"):
        real = CompiledModel._run

        def run(model, first, second=None):
            key = model.card.name, model.card.fingerprint, *first, None, *(second or ())
            if key not in _ANSWERS:
                _ANSWERS[key] = real(model, first, second)
            return _ANSWERS[key].copy()

        monkeypatch.setattr(CompiledModel, "_run", run)


@pytest.fixture(autouse=True)
def no_model_in_a_write(each_input_is_run_once, monkeypatch):
    """Every test is also a test that no model loads or runs while its caller holds the lock."""
    writers = WeakKeyDictionary()

    def watch(kind, name, check):
        real = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda self, *a, **k: check(self) or real(self, *a, **k))

    def begins_to_read(database):
        if not database.connection.in_transaction:
            writers.pop(database, None)

    def holds_no_lock(model):
        own = [each._connection for each, thread in [*writers.items()] if thread == get_ident()]
        assert not any(each and each.in_transaction for each in own), "a model ran inside a write"

    watch(Database, "_transaction", lambda database: writers.update({database: get_ident()}))
    watch(Database, "read", begins_to_read)
    watch(CompiledModel, "_run", holds_no_lock)
    watch(CompiledModel, "__init__", holds_no_lock)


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
def first_releases_code(tmp_path):
    """A folder with that release's package."""
    command = ["git", "archive", FIRST_RELEASE, "uasek_vec", "schemas", "models"]
    archive = subprocess.run(command, cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the first release's commit")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "first", filter="data")
    return tmp_path / "first"


@pytest.fixture
def shared_data():
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the benchmark data is not in ../shared/data")
    return folder


class Command:
    """An installed command, run as a process of its own on one root.

    Unless it starts `afresh`, the process is forked from one that has made the slow imports.
    """

    def __init__(self, name, root, *, afresh=False):
        self.start = [str(BIN / name), "--root", str(root)]
        self._run = forked.run if forked.IS_POSSIBLE and not afresh else forked.run_afresh

    def __call__(self, *arguments, status=0, stdin=None, env=None):
        command = [*self.start, *map(str, arguments)]
        is_for_python = any(name.startswith(("PYTHON", "LC_", "LANG")) for name in env or ())
        run = forked.run_afresh if is_for_python else self._run
        done = run(command, stdin or "", {**os.environ, **(env or {})})
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr or done.stdout
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


@pytest.fixture
def memory(root):
    """The `memory` command."""
    return Command("memory", root)


def inside(handle):
    """A call to a store, for looking at what no operation shows."""
    return handle._caller.call()


def engine_of(handle):
    return handle._caller.engine


def meta_of(handle, key):
    with inside(handle) as call:
        return call.meta.get(key)


def contents(result):
    return [hit.memory.content for hit in result.hits]


def snapshot(folder):
    """Every file under `folder`, with its bytes."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
