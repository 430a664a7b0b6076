"""Installed as a user would, away from the checkout. Only the dependencies are borrowed."""

import ast
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.conftest import BIN, REPOSITORY

SOURCES = ["uasek_vec", "models", "schemas", "pyproject.toml", "README.md", "LICENSE", ".gitignore"]


def run(*words, cwd):
    done = subprocess.run(words, cwd=cwd, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def from_a_wheel(folder):
    build = ["-m", "build", "--wheel", "--no-isolation", "--outdir", folder, REPOSITORY]
    run(sys.executable, *build, cwd=folder)
    return next(folder.glob("*.whl"))


def from_git(folder):
    """A repository of the working tree, so that what is tested need not be committed yet."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = ["git", f"--git-dir={folder / 'repository.git'}", f"--work-tree={REPOSITORY}"]
    settings = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    run("git", "init", "--bare", "repository.git", cwd=folder)
    run(*git, "add", *SOURCES, cwd=REPOSITORY)
    run(*git, *settings, "commit", "-m", "Release", cwd=REPOSITORY)
    return f"git+{(folder / 'repository.git').as_uri()}"


@pytest.mark.parametrize("source", [from_a_wheel, from_git])
def test_it_saves_searches_exports_and_imports(tmp_path, root, source):
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=sys.platform != "win32")
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    # A folder added this way has its own .pth files ignored, and with them the checkout.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python, memory, kit = (environment / BIN.name / n for n in ("python", "memory", "uasek-vec"))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *offline, source(tmp_path), cwd=tmp_path)
    imported = run(python, "-c", "import uasek_vec; print(uasek_vec.__file__)", cwd=root)
    assert Path(imported.strip()).is_relative_to(packages)

    run(memory, "--root", "one", "save", "The project uses pnpm.", cwd=root)
    (root / "all.jsonl").write_text(run(memory, "--root", "one", "export", cwd=root), "utf-8")
    run(memory, "--root", "two", "import", "all.jsonl", cwd=root)
    found = run(memory, "--root", "two", "search", "which package manager?", "--json", cwd=root)
    assert json.loads(found)["hits"][0]["passage"] == "The project uses pnpm."

    run(kit, "--root", "two", "init", "--existing", cwd=root)
    exported = json.loads(run(kit, "--root", "two", "context", "export", cwd=root))["path"]
    run(kit, "init", "--destination", "three", cwd=root)
    taken = run(
        kit, "--root", "three", "context", "import", "--file", root / "two" / exported, cwd=root
    )
    assert json.loads(taken)["memories"] == 1

    for folder, home in [("uasek_vec", ""), ("models", "_bundled"), ("schemas", "_bundled")]:
        shipped = packages / "uasek_vec" / home / folder if home else packages / folder
        for file in (REPOSITORY / folder).rglob("[!.]*.*"):
            if file.suffix != ".pyc":
                assert (shipped / file.relative_to(REPOSITORY / folder)).exists()


def test_every_library_that_it_imports_is_a_stated_dependency():
    """Borrowed dependencies would hide one that is missing."""
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    lines = [*project["dependencies"], *extras["langgraph"], *extras["convert"]]
    stated = {re.split(r"[^\w-]", line)[0] for line in lines}
    imported = {
        name.partition(".")[0]
        for file in (REPOSITORY / "uasek_vec").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in ([node.module] if hasattr(node, "module") else [a.name for a in node.names])
    }
    providers = packages_distributions()
    assert not {
        module
        for module in imported - sys.stdlib_module_names - {"uasek_vec"}
        if not stated & {each.lower().replace("_", "-") for each in providers[module]}
    }
