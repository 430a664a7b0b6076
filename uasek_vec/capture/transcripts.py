"""The transcripts of the four hosts. None promises its format, so any other line is passed over."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from uasek_vec.capture.spoken import spoken
from uasek_vec.capture.tools import ToolUse, tool_use
from uasek_vec.capture.turns import Exchange

_TAIL_BYTES = (100_000, 800_000, 6_400_000)
_CLAUDES_OWN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")


class Transcript:
    """Takes a transcript's lines in order, whichever host wrote them."""

    def __init__(self, conversation: str = "") -> None:
        self.exchanges: list[Exchange] = []
        self.host = ""
        """Empty until a line has been recognised."""
        self._conversation, self._folder, self._at = conversation, "", 0.0
        self._seen: set[object] = set()
        self._is_sub_agents = False

    def read(self, lines: Iterable[Any]) -> "Transcript":
        for line in (each for each in lines if isinstance(each, dict)):
            with suppress(TypeError, ValueError, OverflowError, OSError):
                self._at = datetime.fromisoformat(line.get("timestamp", "")).timestamp()
            match line:
                case {"type": str(), "payload": dict(payload)}:
                    self._codex(line["type"], payload)
                case {"role": "user" | "assistant" as role, "message": dict(message)}:
                    self.host = "cursor"
                    self._message(role, message.get("content"), None)
                case {"type": str(), "message": dict()} | {"attachment": dict()}:
                    self._claude(line)
                case {"sessionId": str(), "projectHash": _} | {"type": "user" | "gemini", "id": _}:
                    self._gemini(line)
        return self

    def _claude(self, line: dict[str, Any]) -> None:
        self.host = "claude-code"
        self._conversation = _text(line, "sessionId") or self._conversation
        self._folder = _text(line, "cwd") or self._folder
        if _is_notification(line) and not line.get("isSidechain"):
            self._prompt("", _text(line, "uuid"))  # What follows it is a turn of its own.
        elif is_claude_codes_own(line):
            return
        elif queued := queued_message(line):
            count = len(self.exchanges)
            self._message("user", queued, _text(line, "uuid"))
            if 0 < count < len(self.exchanges):  # The turn that it joined goes on.
                self.exchanges.insert(-1, self.exchanges.pop())
        elif isinstance(message := line.get("message"), dict):
            self._message(line.get("type", ""), message.get("content"), _text(line, "uuid"))

    def _codex(self, kind: str, payload: dict[str, Any]) -> None:
        self.host = "codex"
        self._folder = _text(payload, "cwd") if kind == "session_meta" else self._folder
        match kind, payload.get("item") or payload:
            case "session_meta", _:
                self._conversation = _text(payload, "session_id") or _text(payload, "id")
                self._is_sub_agents = isinstance(payload.get("source"), dict)
            case "event_msg", {"type": "UserMessage", "content": content}:
                self._message("user", content, None)
            case "event_msg", {"type": "AgentMessage", "content": content}:
                self._message("assistant", content, None)
            case "event_msg", {"type": "user_message" | "agent_message" as who, "message": text}:
                self._message("user" if who == "user_message" else "assistant", text, None)
            case "event_msg", {"type": "FileChange", "changes": dict(changes)} as item:
                is_applied = item.get("status", "completed") == "completed"
                self._use(_text(item, "id"), ToolUse(changed=tuple(changes) * is_applied))
            case "response_item", {"type": "function_call" | "custom_tool_call"} as call:
                self._use(_text(call, "call_id"), tool_use(call.get("name"), _arguments(call)))

    def _gemini(self, line: dict[str, Any]) -> None:
        self.host = "gemini"
        if "sessionId" in line:
            self._conversation = _text(line, "sessionId")
            self._is_sub_agents = line.get("kind", "main") != "main"
            self.read(_items(line.get("messages")))  # Earlier versions wrote one object.
            return
        role = "user" if line["type"] == "user" else "assistant"
        self._message(role, line.get("content"), _text(line, "id"))
        for call in _items(line.get("toolCalls")):
            if call.get("status", "success") == "success":
                self._use(_text(call, "id"), tool_use(call.get("name"), call.get("args")))

    def _message(self, role: str, content: Any, identity: str | None) -> None:
        blocks = [{"text": content}] if isinstance(content, str) else _items(content)
        texts = [each["text"] for each in blocks if _text(each, "text") and not each.get("thought")]
        said = "\n\n".join(filter(None, map(spoken, texts)))
        if role == "user" and said:
            self._prompt(said, identity)
        elif role == "assistant" and said and self.exchanges:
            self.exchanges[-1].reply, self.exchanges[-1].ended = said, self._at
        for block in blocks:
            if block.get("type") == "tool_use":
                self._use(_text(block, "id"), tool_use(block.get("name"), block.get("input")))
            elif block.get("is_error") and self.exchanges:
                self.exchanges[-1].uses.pop(_text(block, "tool_use_id"), None)

    def _prompt(self, text: str, identity: str | None) -> None:
        if not (identity and identity in self._seen) and not self._is_sub_agents:
            self._seen.add(identity)
            about = (self.host, self._conversation, self._folder)
            self.exchanges.append(Exchange(*about, text, self._at))

    def _use(self, identity: str, use: ToolUse) -> None:
        if self.exchanges:
            last = self.exchanges[-1]
            last.uses[identity or len(last.uses)], last.ended = use, self._at


def queued_message(line: dict[str, Any]) -> Any:
    """The content of a message that was typed while Claude Code worked; or None."""
    match line.get("attachment"):
        case {"type": "queued_command", "prompt": content}:
            queued = line["attachment"]
            is_typed = queued.get("commandMode", "prompt") == "prompt" and not queued.get("isMeta")
            return content if is_typed and not _is_notification(queued) else None
    return None


def is_claude_codes_own(line: dict[str, Any]) -> bool:
    """Or a sub-agent's."""
    match line:
        case {"message": {"model": "<synthetic>"}}:
            return True
    return any(map(line.get, _CLAUDES_OWN)) or _is_notification(line)


def _is_notification(line: dict[str, Any]) -> bool:
    match line:
        case {"promptSource": "system"} | {"origin": {"kind": "task-notification"}}:
            return True
    return False


def last_exchange(path: str) -> Exchange | None:
    """Reads no more of the file's end than it must. A turn of several megabytes is not found."""
    with suppress(OSError, ValueError):
        size = Path(path).stat().st_size if Path(path).is_file() else 0
        for count in _TAIL_BYTES if size else ():
            with Path(path).open("rb") as file:
                file.seek(max(size - count, 0))
                exchanges = Transcript().read(_parsed(file)).exchanges
            if exchanges or count >= size:
                return next(reversed(exchanges), None)
    return None


def _parsed(lines: Iterable[bytes]) -> Iterator[Any]:
    for line in lines:
        with suppress(ValueError, RecursionError):  # The first and the last may be parts.
            yield json.loads(line)


def _arguments(call: dict[str, Any]) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(_text(call, "arguments"))
    return call.get("input")


def _items(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _text(item: dict[str, Any], key: str) -> str:
    return value if isinstance(value := item.get(key), str) else ""
