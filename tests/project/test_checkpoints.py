import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.conftest import inside
from uasek_vec import NotFoundError, RefusedError


def test_replacing_takes_a_checkpoint_that_restores_all(origin, receiver, place, tmp_path):
    receiver.add(own="The door code is in the drawer.", pnpm="Something else.")
    receiver.store.edit("own", content="The door password=hunter2")
    receiver.store.conflicts.resolve(both=["own", "pnpm"])
    receiver.project.update({"decisions": ["Keep token=abc123 private."]})
    receiver.export()
    state, memories = receiver.project.show(), receiver.memories()

    checkpoint = receiver.project.import_file(origin.file, replace_memory=True).previous_checkpoint
    assert re.fullmatch(r"CP-\d{8}T\d{12}Z-[0-9a-f]{8}", checkpoint)
    assert receiver.memories() == origin.memories()
    assert receiver.store.conflicts.decided().decisions == []
    assert receiver.project.status().waiting_memories == 0
    receiver.export()

    assert receiver.project.checkpoints.verify(checkpoint).valid
    receiver.project.checkpoints.restore(checkpoint, tmp_path / "restored")
    restored = place("restored")
    assert (restored.project.show(), restored.memories()) == (state, memories)
    assert len(restored.store.history("own").versions) == 1
    assert restored.store.search("door password").hits[0].memory.id == "own"


def test_any_change_to_a_checkpoint_is_noticed(origin, tmp_path):
    checkpoints = origin.project.checkpoints
    checkpoint = checkpoints.create("Before the launch").id
    assert origin.project.show().validated_checkpoint == checkpoint
    assert [each.label for each in checkpoints.list().checkpoints] == ["Before the launch"]
    assert checkpoints.show(checkpoint).state.project.name == "origin"
    files = [*origin.root.glob(f"**/{checkpoint}/*")]
    assert len(files) == 5
    for path in files:
        good = path.read_bytes()
        path.write_bytes(good.replace(b"origin", b"orifin").replace(b"Gemini", b"x") + b" ")
        assert path.name in checkpoints.verify(checkpoint).problems[0]
        with pytest.raises(RefusedError, match="damaged"):
            checkpoints.restore(checkpoint, tmp_path / "restored")
        path.write_bytes(good)
    assert not (tmp_path / "restored").exists()
    with pytest.raises(RefusedError, match="not empty"):
        checkpoints.restore(checkpoint, origin.root)
    with pytest.raises(NotFoundError):
        checkpoints.verify("..")


def test_a_clone_has_only_the_state_of_a_checkpoint(origin, place, tmp_path):
    checkpoint = origin.project.checkpoints.create().id
    shutil.copytree(origin.file.parent, tmp_path / "clone" / "project-memory")
    (tmp_path / "clone/project-memory/checkpoints/CP-20261021T141530203859Z-823bf07c").mkdir()
    checkpoints = place("clone").project.checkpoints
    assert len(checkpoints.list().checkpoints) == len(checkpoints.list().warnings) == 1
    assert not checkpoints.verify(checkpoint).valid
    restored = checkpoints.restore(checkpoint, tmp_path / "restored")
    assert restored.memories == 0 and "stay on the machine" in restored.warnings[0]
    assert len(place("restored").project.tasks.list().tasks) == 2


KILLED_IMPORT = """
import os, signal, sys
from pydoc import locate
from uasek_vec.context import ProjectContext

root, file, owner, name = sys.argv[1:]
setattr(locate(owner), name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
ProjectContext(root).import_file(file, replace_memory=True)
"""


def import_until(step, receiver, origin):
    owner, name = f"uasek_vec.{step}".rsplit(".", 1)
    command = [sys.executable, "-c", KILLED_IMPORT, receiver.root, origin.file, owner, name]
    assert subprocess.run(command).returncode == -signal.SIGKILL


@pytest.mark.skipif(os.name == "nt", reason="there is no SIGKILL")
@pytest.mark.parametrize(
    ("step", "is_committed"),
    [
        ("project.checkpoints.write_text", False),
        ("storage.state_file.StateFile.stage", False),
        ("storage.state_file.write_text", True),
    ],
)
def test_a_killed_import_leaves_all_the_old_or_all_the_new(origin, receiver, step, is_committed):
    receiver.add(own="Its own.")
    import_until(step, receiver, origin)
    assert receiver.active() == (origin.active() if is_committed else ["Its own."])
    assert receiver.project.show().project.name == ("origin" if is_committed else "receiver")
    receiver.project.import_file(origin.file, replace_memory=True)
    assert receiver.project.doctor().ok


def test_an_edit_between_a_kill_and_its_repair_is_kept(receiver):
    old = receiver.state_file.read_text("utf-8")
    with inside(receiver.project) as call, call.db.write():  # As if killed after its commit.
        call.state_file.stage(old.replace("receiver", "imported"))
    receiver.state_file.write_text(old.replace("receiver", "edited"), "utf-8")
    assert receiver.project.show().project.name == "imported"
    [displaced] = receiver.state_file.parent.glob("state.displaced-*")
    assert json.loads(displaced.read_bytes())["project"]["name"] == "edited"
    assert displaced.name in receiver.project.doctor().checks[0].detail
