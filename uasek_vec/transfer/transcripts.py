"""Claude Code's transcripts: what the user and the assistant said, without the machinery."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from uasek_vec import limits
from uasek_vec.capture.spoken import spoken
from uasek_vec.capture.transcripts import is_claude_codes_own, queued_message
from uasek_vec.memories.bulk import Located
from uasek_vec.storage.origins import Sighting
from uasek_vec.transfer.json_items import as_text, items
from uasek_vec.transfer.reading import Reading

NOT_SAID = "not said by the user or the assistant"


class _Said(NamedTuple):
    where: str
    role: str
    reply: str
    """Shared by the lines of one reply."""
    session: str
    time: Any
    text: str


def read_transcript(reading: Reading) -> Iterator[Located]:
    for _, group in groupby(_said(reading), key=lambda said: said.reply):
        parts = list(group)
        first, text = parts[0], "\n\n".join(part.text for part in parts)
        source, fields = f"claude-code:{first.session}", {"created_at": first.time}
        yield from as_memory(reading, first.where, source, first.role, text, fields)


def as_memory(
    reading: Reading, where: str, source: str, role: str, text: str, fields: dict[str, Any]
) -> Iterator[Located]:
    """One message of any conversation, unless it is too long."""
    content = f"{role.title()}: {text}"
    if len(content.encode()) > limits.CONTENT_BYTES:
        reading.report.skip(f"message over {limits.CONTENT_BYTES:,} bytes", where)
        return
    turn = Located(where, {"content": content, "store": "episodic", **fields})
    turn |= {"source": source[: limits.LABEL_CHARACTERS], "tags": ["transcript", role]}
    turn.sighting, turn.is_replayed = Sighting("", len(content) - len(text)), True
    yield turn


def _said(reading: Reading) -> Iterator[_Said]:
    seen: set[str] = set()
    session, time = reading.source.label, None
    for number, (where, line) in enumerate(items(reading, lenient=True)):
        match line:
            case {"type": "user" | "assistant" as role, "message": dict(message)}:
                text = _text(message.get("content"))
            case dict() if queued := queued_message(line):
                role, message, text = "user", {}, _text(queued)
            case _:
                reading.report.skip(NOT_SAID, where)
                continue
        session, time = as_text(line.get("sessionId")) or session, line.get("timestamp") or time
        identity = as_text(line.get("uuid"))
        if text is None:
            reading.report.skip("tool call, tool result or thinking", where)
        elif not text or is_claude_codes_own(line):
            reading.report.skip(NOT_SAID, where)
        elif identity and identity in seen:
            reading.report.skip("repeated line", where)
        else:
            seen.add(identity)
            reply = as_text(message.get("id")) or str(number)
            yield _Said(where, role, reply, session, time, text)


def _text(content: Any) -> str | None:
    """None if the message has no text at all; empty if all of it is the machine's."""
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
    texts = [
        spoken(as_text(block.get("text")))
        for block in blocks
        if isinstance(block, dict) and block.get("type") == "text"
    ]
    return "\n\n".join(filter(None, texts)) if texts else None
