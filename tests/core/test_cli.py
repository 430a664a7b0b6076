import json
import subprocess
import sys

import pytest

from tests.conftest import BIN, REPOSITORY
from uasek_vec.config import find_root


def test_a_memorys_whole_life(memory):
    saved = memory.json(
        "save", "-", "--tag", "home", "--tag", "keys", stdin="\ufeffKey: in the shed"
    )
    assert saved["memory"]["content"] == "Key: in the shed"
    short_id = saved["memory"]["id"][:6]

    found = memory("search", "where", "is", "the", "key?", "--explain").stdout
    assert all(part in found for part in ("1. Key: in the shed", "#home #keys", "meaning", "decay"))
    assert "Changed: importance" in memory("edit", short_id, "--importance", "0.9").stdout
    assert "Version 2 (current)" in memory("history", short_id).stdout
    assert "Key: in the shed" in memory("forget", short_id, "--reason", "moved").stdout
    assert "moved" in memory("show", short_id).stdout
    assert memory("list").stdout == "No memories.\n"
    assert "Restored" in memory("restore", short_id).stdout
    assert "1 memory in" in memory("stats").stdout


def test_the_json_of_a_search_has_conflicts_first(memory, store):
    store.save("Lunch is at noon.")
    reply = memory.json("search", "how do I tune a banjo?")
    assert list(reply)[:2] == ["conflicts", "hits"]
    assert {"memory", "score", "relevance", "decay", "weak", "passage"} <= reply["hits"][0].keys()
    assert "Nothing matches well" in memory("search", "how do I tune a banjo?").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["save", ""], 1, "empty"),
        (["save", "x", "--importance", "nan"], 1, "importance"),
        (["save", "x", "--store", "attic"], 1, "vault"),
        (["show", "nothing"], 1, "No memory has the id"),
        (["forget"], 2, "either an ID or --query"),
        (["serch"], 2, "search"),
    ],
)
def test_failures_go_to_stderr_with_their_status(memory, arguments, status, said):
    done = memory(*arguments, status=status)
    assert (said in done.stderr, done.stdout) == (True, "")


def test_remembered_text_cannot_control_the_terminal(memory, store):
    saved = store.save("Plain \x1b]0;title\x07 text\x9b2J [bold]here[/bold]").memory
    shown = memory("show", saved.id).stdout
    assert not set(shown) & {"\x1b", "\x07", "\x9b"}
    assert "[bold]here[/bold]" in shown


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", BIN / "memory", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pydantic", "numpy", "rich", "chromadb", "sqlite3"}


def test_kit_has_memory_as_a_sub_command(store, root):
    store.save("Lunch is at noon.")
    command = [sys.executable, REPOSITORY / "kit.py", "--root", root, "memory", "stats", "--json"]
    assert json.loads(subprocess.check_output(command))["memories"] == 1


def test_the_root_is_the_option_then_the_variable_then_the_nearest(tmp_path, monkeypatch):
    (tmp_path / "repo/.git").mkdir(parents=True)
    (tmp_path / "repo/src").mkdir()
    monkeypatch.chdir(tmp_path / "repo/src")
    assert find_root() == tmp_path / "repo"
    monkeypatch.setenv("UASEK_ROOT", str(tmp_path / "set"))
    assert (find_root(), find_root(tmp_path / "given")) == (tmp_path / "set", tmp_path / "given")
