import os
import subprocess
from unittest import mock

import pytest

from tests.capture.conftest import RULE, Talk, texts
from tests.conftest import snapshot
from uasek_vec import MemoryStore
from uasek_vec.interfaces.connect import configure


@pytest.fixture(autouse=True)
def own_environment(users_home):
    with mock.patch.dict(os.environ):
        yield


def test_committed_hooks_capture_nothing_until_the_user_chooses(talk, store, root, home, memory):
    talk.turn(RULE, files=["a.py"])
    assert list(root.iterdir()) == []
    assert b"migration" not in b"".join(snapshot(home).values())
    assert "Capture is on" in memory("connect", "codex").stdout
    assert b"capture" not in b"".join(snapshot(root).values())
    talk.turn(RULE)
    assert texts(store, "captured") == [RULE]
    assert "hooks last ran" in memory("doctor").stdout

    assert "Capture is off" in memory("capture", "off").stdout
    assert configure(root, "gemini")["capture"] is False
    talk.turn("add a file", files=["a.py"])
    assert texts(store, "journal") == []
    assert memory.json("capture", "on")["on"]
    assert memory.json("connect", "gemini", "--no-capture")["capture"] is False
    assert not store.capture.status().on


def test_for_the_user_it_is_on_in_each_project_but_in_no_other_folder(
    tmp_path, root, capfd, memory
):
    configure(root, "codex", user=True)
    subprocess.run(["git", "init", "-q", root], check=True)
    (elsewhere := tmp_path / "downloads").mkdir()
    for folder, wanted in ((root, [RULE]), (elsewhere, [])):
        Talk(folder, capfd).turn(RULE)
        with MemoryStore(folder) as store:
            assert texts(store, "captured") == wanted
    assert list(elsewhere.iterdir()) == []
    memory("capture", "on"), memory("capture", "off", "--user")
    assert not memory.json("capture")["on"]


def test_each_host_keeps_its_own_scope(talk, store, root):
    configure(root, "claude-code", scope="ann"), configure(root, "codex")
    talk.turn(RULE)
    assert (texts(store.scoped("ann"), "captured"), texts(store, "captured")) == ([RULE], [])
    talk("prompt", prompt=RULE)
    store.scoped("ann").care.purge(all=True)
    assert store.scoped("ann").list().total == 0
