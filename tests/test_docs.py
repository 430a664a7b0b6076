import os
import re
import subprocess
import sys

import pytest
import typer

from tests.conftest import BIN, REPOSITORY
from uasek_vec.interfaces.cli.commands import COMMANDS
from uasek_vec.interfaces.cli.kit import kit_app

README = REPOSITORY / "README.md"
PAGES = sorted((REPOSITORY / "docs").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def kit_commands(command, path=()):
    if not (inner := getattr(command, "commands", None)):
        yield " ".join(path)
    for name in (inner or {}).keys() - {"memory"}:
        yield from kit_commands(inner[name], (*path, name))


@pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")
def test_the_readmes_commands_run_and_print_what_it_shows(root):
    (root / "CLAUDE.md").write_text("# Releases\n\n- Tag main, then run the publish job.\n")
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks(README, "console")), re.M)
    assert len(steps) > 5
    for command, shown in steps:
        done = subprocess.run(
            command, shell=True, cwd=root, env=environment, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        assert set(shown.splitlines()) <= set(done.stdout.splitlines())


@pytest.mark.parametrize(
    "page",
    [README, REPOSITORY / "docs/memories.md", REPOSITORY / "docs/scopes.md"],
    ids=lambda p: p.name,
)
def test_the_python_example_runs(page, root):
    [example] = blocks(page, "python")
    subprocess.run([sys.executable, "-c", example], cwd=root, check=True)
    assert (root / "path/to/project/.agents/memory").is_dir()


def test_every_command_is_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    names = [f"memory {name}" for name in COMMANDS]
    names += [f"uasek-vec {name}" for name in kit_commands(typer.main.get_command(kit_app))]
    assert "uasek-vec context export" in names
    assert [name for name in names if not re.search(rf"{name}(?![\w-])", manual)] == []


def test_every_page_is_listed_and_every_link_leads_somewhere():
    def links(page):
        targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text("utf-8"))
        return {(page.parent / target).resolve() for target in targets}

    assert set(PAGES) <= links(README)
    assert [link for page in [README, *PAGES] for link in links(page) if not link.exists()] == []
