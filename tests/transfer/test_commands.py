import json
import os
import shutil
import subprocess

import pytest

from tests.conftest import BIN, Command
from tests.transfer.conftest import SAMPLES, sample


def test_an_export_can_be_piped_into_another_project(memory, store, tmp_path):
    store.save_many(map(json.loads, sample("notes.jsonl").splitlines()))
    exported = memory("export", env={"PYTHONIOENCODING": "cp1252"}).stdout
    other = Command("memory", tmp_path / "other")
    reply = other.json("import", "-", stdin=exported)
    assert (reply["added"], reply["already_there"], reply["skipped"]) == (3, 0, 0)
    assert other.json("export")["memories"] == list(map(json.loads, exported.splitlines()))


def test_markdown_goes_to_a_folder_by_default(memory, store, tmp_path, monkeypatch):
    store.save_many([{"content": "Uses pnpm"}])
    monkeypatch.chdir(tmp_path)
    assert "Exported 1 memory" in memory("export", "--format", "markdown").stdout
    assert "1 already there" in memory("import", "memory-export").stdout


def test_commands_that_only_read_create_nothing(memory, root):
    shown = memory("import", SAMPLES / "transcript.jsonl", "--dry-run").stdout
    assert "User: Why is the build slow?" in shown
    assert "Would add 3 memories" in shown and "1 × repeated line" in shown
    assert memory("export").stdout == ""
    assert not list(root.iterdir())


def test_options_settle_what_a_refusal_names(memory, write):
    path = write("Remark:When\nPaid the rent:01/02/2025\n", "notes.csv")
    options = ["--delimiter", ":", "--column", "content=Remark", "--column", "created_at=When"]
    assert "--date-order" in memory("import", path, *options, status=1).stderr
    reply = memory.json("import", path, *options, "--date-order", "dmy", "--dry-run")
    assert reply["preview"][0]["content"] == "Paid the rent"


def test_a_sub_agent_cannot_import(memory):
    assert "main agent" in memory("--role", "sub", "import", "-", status=1).stderr


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_installed_completion_completes_commands_and_options(tmp_path):
    script = """
        memory --show-completion > shown; memory --install-completion >&2; source ~/.bashrc
        offer() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _memory_completion memory
                  echo "${COMPREPLY[@]}"; }
        offer memory imp; offer memory import --dr; offer memory export --format m
    """
    environment = {**os.environ, "HOME": str(tmp_path), "PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.split() == ["import", "--dry-run", "markdown"], done.stderr
    assert "_memory_completion" in (tmp_path / "shown").read_text()


def test_text_may_start_with_a_dash(memory):
    saved = memory.json("save", "- Use tabs", "--title", "- Tabs", "--tag", "#a #b")["memory"]
    assert (saved["content"], saved["title"]) == ("- Use tabs", "- Tabs")
    assert saved["tags"] == ["a", "b"]
    assert "Use tabs" in memory("search", "-n1", "--no-verify or tabs?", "--fast").stdout
    assert "search [OPTIONS] -- TEXT" in memory("search", "--no-verify", status=2).stderr
    assert "requires an argument" in memory("save", "- Use tabs", "--title", status=2).stderr
