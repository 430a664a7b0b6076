"""What a host tells a hook, and the form in which it takes an answer."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from uasek_vec import limits
from uasek_vec.capture.tools import tool_use
from uasek_vec.errors import InvalidInputError
from uasek_vec.places import digest
from uasek_vec.text.decoding import decode

EVENTS = {
    "session-start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "stop": "Stop",
    "sub-agent": "SubagentStart",
    "file": "PostToolUse",
}
"""Our name for each event, and that of Claude Code and Codex."""

_GEMINIS = ("BeforeAgent", "AfterAgent", "BeforeTool", "AfterTool", "PreCompress")
_WITHOUT_CONTEXT = ("PreCompress", "preCompact", "beforeSubmitPrompt")


class Event:
    def __init__(self, name: str, payload: dict[str, Any]) -> None:
        self.name, self.payload, self.at = name, payload, time.time()
        self.hosts_name = self.text("hook_event_name")
        self.host = self._host()
        """Empty if no host sent it, as when a person tries a hook."""
        self.conversation = self.text("conversation_id", "session_id")[: limits.LABEL_CHARACTERS]
        self.agent = self.text("agent_id")
        """Of a sub-agent; empty for the main one."""
        self.prompt = self.text("prompt")
        self.tool = tool_use(payload.get("tool_name"), payload.get("tool_input"))
        roots = payload.get("workspace_roots")
        workspace = str(roots[0]) if isinstance(roots, list) and roots else ""
        self.folder = self.text("cwd") or workspace
        """Where the agent now works."""
        # A host that was started from inside Claude Code has inherited that one's.
        named = os.environ.get("CLAUDE_PROJECT_DIR") if self.host != "codex" else ""
        self.project = workspace or named or self.folder

    def text(self, *keys: str) -> str:
        """The first that is there. JSON can hold half a surrogate pair."""
        found = (each for each in map(self.payload.get, keys) if each and isinstance(each, str))
        return next(found, "").encode(errors="replace").decode()

    @property
    def fingerprint(self) -> str:
        """The same for each hook that the host runs for it."""
        turn = self.text("prompt_id", "turn_id", "generation_id")
        about = [self.name, self.text("source"), self.agent, self.prompt, turn, self.tool]
        return digest(repr(about))[:12]

    @property
    def takes_context(self) -> bool:
        return self.hosts_name not in _WITHOUT_CONTEXT

    def answer(self, context: str) -> dict[str, Any]:
        if self.hosts_name == "beforeSubmitPrompt":
            return {"continue": True}
        if not context:
            return {}
        if self.host == "cursor":
            return {"additional_context": context}
        added: dict[str, Any] = {"additionalContext": context}
        if self.hosts_name == "BeforeTool":  # Gemini CLI has no other way to a sub-agent.
            task = {"prompt": f"{self.tool.task}\n\n{context}"}
            added = {"tool_input": self.payload.get("tool_input", {}) | task}
        name = self.hosts_name if self.hosts_name in _GEMINIS else EVENTS[self.name]
        return {"hookSpecificOutput": {"hookEventName": name, **added}}

    def _host(self) -> str:
        """Told from what it sends: the first release would exit with 2 at an option naming it."""
        payload, transcript = self.payload, Path(self.text("transcript_path"))
        if payload.keys() & {"conversation_id", "cursor_version", "workspace_roots"}:
            return "cursor"
        if self.hosts_name in _GEMINIS or ("timestamp" in payload and self.hosts_name):
            return "gemini"
        has_no_transcript = "model" in payload and payload.get("transcript_path") is None
        if "turn_id" in payload or transcript.name.startswith("rollout-") or has_no_transcript:
            return "codex"
        return "claude-code" if payload.keys() & {"session_id", "hook_event_name"} else ""


def read_event(name: str) -> Event:
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        payload = json.loads(decode(data, "The input", errors="replace"))
    except ValueError:
        payload = None
    payload = payload if isinstance(payload, dict) else {}
    if name == "prompt" and not isinstance(payload.get("prompt"), str):
        raise InvalidInputError('Standard input should be JSON, as in {"prompt": "Which port?"}.')
    return Event(name, payload)
