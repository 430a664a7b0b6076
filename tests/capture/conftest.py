import io
import json
import os
import sys
from contextlib import chdir
from unittest import mock

import pytest

from uasek_vec import Settings
from uasek_vec.capture import choice
from uasek_vec.interfaces import hooks
from uasek_vec.places import Place

RULE = "Never edit a migration that has been merged, always add a new one."
TASK = "the users table needs a nickname column, update the migration"
SECRET = "ghp_" + "x7Qa9" * 7
# What each host sends with every event, and its own names for ours.
COMMON = {
    "claude-code": lambda name, root: {"session_id": name, "cwd": root, "transcript_path": "none"},
    "codex": lambda name, root: {"session_id": name, "cwd": root, "model": "m"},
    "gemini": lambda name, root: {"session_id": name, "cwd": root, "timestamp": "2026-01-01"},
    "cursor": lambda name, root: {"conversation_id": name, "workspace_roots": [root]},
}


class Talk:
    """One conversation, as a host's hooks see it. They run in this process."""

    def __init__(self, root, capfd, name="first", host="claude-code"):
        self.root, self.capfd, self.name, self.host = root, capfd, name, host
        self.common = COMMON[host](name, str(root))

    def another(self, name, host=None):
        return Talk(self.root, self.capfd, name, host or self.host)

    def output(self, event, **payload):
        named = {"hook_event_name": "Named"} if self.host == "gemini" else {}
        stdin = io.TextIOWrapper(io.BytesIO(json.dumps(named | self.common | payload).encode()))
        self.capfd.readouterr()
        with mock.patch.object(sys, "stdin", stdin), mock.patch.dict(os.environ), chdir("/"):
            os.environ.pop("CLAUDE_PROJECT_DIR", None)
            hooks.main(["hook", event])
        written, errors = self.capfd.readouterr()
        assert not errors
        return json.loads(written or "{}")

    def __call__(self, event, **payload):
        """What the agent is offered."""
        output = self.output(event, **payload)
        inner = output.get("hookSpecificOutput", {})
        return output.get("additional_context") or inner.get("additionalContext", "")

    def opens(self, name, tool="Read", **payload):
        return self("file", tool_name=tool, tool_input={"file_path": name}, **payload)

    def turn(self, prompt, reply="Done.", files=()):
        offered = self("prompt", prompt=prompt)
        for name in files:
            self.opens(str(self.root / name), "Edit")
        self("stop", last_assistant_message=reply)
        return offered


@pytest.fixture
def talk(root, capfd):
    return Talk(root, capfd)


@pytest.fixture
def capturing(root):
    choice.choose(Place.of_project(root), Settings.from_environment(), on=True)


def tagged(store, tag, **filters):
    return store.list(1_000, tag=tag, **filters).memories[::-1]


def texts(store, tag):
    return [each.content for each in tagged(store, tag)]
