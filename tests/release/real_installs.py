"""`make test-install`: real installs from the package index. Too slow for every change."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import BIN, REPOSITORY
from tests.release.test_installing import from_a_wheel, from_git, run
from uasek_vec import Settings
from uasek_vec.inference.manifest import manifest

UV = BIN / "uv"
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
FRAMEWORKS = ["crewai", "langgraph", "llama-index", "mem0ai"]
PLATFORMS = ["aarch64-apple-darwin", "x86_64-apple-darwin", "x86_64-pc-windows-msvc"]
OTHER_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
PREPARED = Path(Settings.from_environment().models)


@pytest.fixture(autouse=True)
def scratch_is_removed(tmp_path):
    yield
    shutil.rmtree(tmp_path)


def installed(folder, *requirements, python="3.11"):
    """The `bin` of a new environment."""
    if subprocess.run([UV, "python", "find", python], capture_output=True).returncode:
        pytest.skip(f"Python {python} is not on the PATH")
    run(UV, "venv", "--python", python, folder / "venv", cwd=folder)
    run(UV, "pip", "install", "--python", folder / "venv", *requirements, cwd=folder)
    assert not any(folder.glob("venv/lib/*/site-packages/torch"))
    return folder / "venv/bin"


def passes_a_first_day(commands):
    run(commands / "python", "-m", "pytest", "tests/release/test_everywhere.py", cwd=REPOSITORY)


def newest(name):
    """Its requirement, as it resolves alone."""
    command = [UV, "pip", "compile", "-", "--no-header", "--no-annotate"]
    pins = subprocess.check_output(command, input=name, text=True).split()
    return next(pin for pin in pins if pin.startswith(f"{name}=="))


@pytest.mark.parametrize("python", PYTHONS)
def test_on_each_python(tmp_path, python):
    passes_a_first_day(installed(tmp_path, "pytest", "--editable", REPOSITORY, python=python))


def test_beside_the_newest_agent_frameworks(tmp_path):
    passes_a_first_day(
        installed(tmp_path, *map(newest, FRAMEWORKS), "pytest", "--editable", REPOSITORY)
    )


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("platform", PLATFORMS)
def test_it_resolves_to_wheels(platform, python, monkeypatch, request):
    if (platform, python) == ("x86_64-apple-darwin", "3.14"):
        request.applymarker(pytest.mark.xfail(reason="onnxruntime has no such wheel", strict=True))
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    target = ["--python-platform", platform, "--python-version", python, "--only-binary", ":all:"]
    resolved = run(UV, "pip", "compile", "pyproject.toml", *target, cwd=REPOSITORY)
    assert "onnxruntime==" in resolved and "torch==" not in resolved


@pytest.mark.parametrize(
    ("installer", "source"),
    [(["tool", "install"], from_git), (["tool", "run", "pipx", "install"], from_a_wheel)],
    ids=["uv tool", "pipx"],
)
def test_as_a_tool(tmp_path, root, monkeypatch, installer, source):
    for name in ("UV_TOOL_DIR", "PIPX_HOME", "PIPX_MAN_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for name in ("UV_TOOL_BIN_DIR", "PIPX_BIN_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "bin"))
    run(UV, *installer, source(tmp_path), cwd=tmp_path)
    run(tmp_path / "bin/memory", "save", "The project uses pnpm.", cwd=root)
    assert "pnpm" in run(tmp_path / "bin/memory", "search", "which package manager?", cwd=root)
    assert not any(tmp_path.glob("**/site-packages/torch"))


def test_another_embedder_gets_an_environment_of_its_own(tmp_path, root, monkeypatch):
    memory = installed(tmp_path, from_a_wheel(tmp_path)) / "memory"
    (models := tmp_path / "models").mkdir()
    for spec in manifest().values():
        spec.folder(models).symlink_to(spec.folder(PREPARED))
    monkeypatch.setenv("UASEK_MODELS", str(models))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def reindex(model):
        command = [memory, "reindex", "--model", model, "--json"]
        return subprocess.run(command, cwd=root, capture_output=True, text=True)

    run(memory, "save", "The project uses pnpm.", cwd=root)
    done = reindex(OTHER_EMBEDDER)
    assert "sentence-transformers, which is not installed" in done.stderr
    assert json.loads(done.stdout)["embedder"] == OTHER_EMBEDDER
    assert "pnpm" in run(memory, "search", "which package manager?", cwd=root)
    assert not any(tmp_path.glob("**/site-packages/nvidia"))
    refused = reindex(root)
    assert refused.stderr.count("Cannot load the model") == refused.returncode == 1
    assert "Traceback" not in refused.stderr and "not installed" not in refused.stderr
