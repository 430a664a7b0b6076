"""The `conversations.json` of ChatGPT and of claude.ai: what was said, on the branch last seen."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError
from uasek_vec.memories.bulk import Located
from uasek_vec.transfer.json_items import as_object, as_text, items
from uasek_vec.transfer.reading import Reading
from uasek_vec.transfer.transcripts import NOT_SAID, as_memory

_NO_TEXT = "tool call, thinking, picture or attachment"
_REPLACED = "message that was edited or regenerated"
_ROLES = {"user": "user", "human": "user", "assistant": "assistant"}
# ChatGPT writes citations, names and links between private characters; older citations in 【】.
_MARKED = re.compile("\ue200([^\ue200\ue201]*)\ue201|【[^【】†]*†[^【】]*】|[\ue200-\ue206]")
_CLAUDE_STAND_IN = "```\nThis block is not supported on your current device yet.\n```"
_CLAUDE_ROOT = "00000000-0000-4000-8000-000000000000"


class _Chat(NamedTuple):
    where: str
    source: str
    title: str
    began: Any


def read_chatgpt(reading: Reading) -> Iterator[Located]:
    for where, item in _conversations(reading, "mapping", dict):
        if item.get("is_do_not_remember"):
            reading.report.skip("conversation marked as not to be remembered", where)
            continue
        name = as_text(item.get("conversation_id") or item.get("id") or item.get("title"))
        chat = _Chat(where, f"chatgpt:{name}", as_text(item.get("title")), item.get("create_time"))
        nodes = {key: as_object(node) for key, node in item["mapping"].items()}
        parents = {key: as_text(node.get("parent")) for key, node in nodes.items()}
        messages = {key: as_object(node.get("message")) for key, node in nodes.items()}
        for message in _branch(reading, where, messages, parents, item.get("current_node")):
            role = _role(as_object(message.get("author")).get("role"))
            is_hidden = as_object(message.get("metadata")).get(
                "is_visually_hidden_from_conversation"
            )
            text = _chatgpt_text(message)
            text = _MARKED.sub(_shown, text) if role == "assistant" else text
            time = message.get("create_time")
            yield from _turn(reading, chat, None if is_hidden else role, text, time)


def read_claude_ai(reading: Reading) -> Iterator[Located]:
    for where, item in _conversations(reading, "chat_messages", list):
        name = as_text(item.get("uuid") or item.get("name"))
        chat = _Chat(where, f"claude-ai:{name}", as_text(item.get("name")), item.get("created_at"))
        listed = enumerate(map(as_object, item["chat_messages"]))
        messages = {as_text(each.get("uuid")) or str(at): each for at, each in listed}
        leaf = item.get("current_leaf_message_uuid")
        for message in _branch(reading, where, messages, _claude_parents(messages), leaf):
            role = _role(message.get("sender"))
            yield from _turn(reading, chat, role, _claude_text(message), message.get("created_at"))


def _conversations(reading: Reading, key: str, kind: type) -> Iterator[tuple[str, dict[str, Any]]]:
    found = False
    for where, item in items(reading):
        if isinstance(as_object(item).get(key), kind):
            found = True
            yield where, item
        elif found or key in as_object(item):
            reading.report.skip("entry without messages", where)
        else:
            raise InvalidInputError(f"{where} is no conversation: it has no `{key}`.")


def _branch(
    reading: Reading,
    where: str,
    messages: Mapping[str, dict[str, Any]],
    parents: Mapping[str, str],
    leaf: object,
) -> list[dict[str, Any]]:
    """From the first message to `leaf`, or else to the last one that has no reply."""
    key, branch = as_text(leaf), dict[str, dict[str, Any]]()
    if key not in messages:
        answered = set(parents.values())
        key = next((each for each in reversed([*messages]) if each not in answered), "")
    while key in messages and key not in branch:
        branch[key], key = messages[key], parents[key]
    for key, message in messages.items():
        if message and key not in branch:
            reading.report.skip(_REPLACED, where)
    return [message for message in reversed(branch.values()) if message]


def _claude_parents(messages: Mapping[str, dict[str, Any]]) -> dict[str, str]:
    """Older exports name no parents. A message then follows the one listed before it."""
    named = {key: as_text(each.get("parent_message_uuid")) for key, each in messages.items()}
    is_tree = any(parent in messages for parent in named.values())
    return {
        key: parent if is_tree and (parent in messages or parent == _CLAUDE_ROOT) else before
        for before, (key, parent) in zip(["", *named], named.items(), strict=False)
    }


def _chatgpt_text(message: dict[str, Any]) -> str:
    content = as_object(message.get("content"))
    is_to_tool = message.get("recipient") not in (None, "all")
    if is_to_tool or content.get("content_type") not in (None, "text", "multimodal_text"):
        return ""
    # What was spoken is an object with a `text`; a picture is one without.
    return _joined([as_object(part).get("text", part) for part in _list(content.get("parts"))])


def _shown(marked: re.Match[str]) -> str:
    """The words that a reader saw in its place."""
    match (marked[1] or "").split("\ue202"):
        case ["entity", details]:
            with suppress(ValueError, RecursionError, IndexError):
                return as_text(_list(json.loads(details))[1])
        case ["url" | "link_title", words, *_]:
            return words
    return ""


def _claude_text(message: dict[str, Any]) -> str:
    """Its `text` has the thinking too, and a stand-in for each tool call."""
    if blocks := [each for each in _list(message.get("content")) if isinstance(each, dict)]:
        return _joined([each.get("text") for each in blocks if each.get("type") == "text"])
    return _joined(as_text(message.get("text")).split(_CLAUDE_STAND_IN))


def _turn(
    reading: Reading, chat: _Chat, role: str | None, text: str, time: Any
) -> Iterator[Located]:
    if role is None or not (text := text.strip()):
        reading.report.skip(_NO_TEXT if role else NOT_SAID, chat.where)
        return
    metadata = {"chat": chat.title[: limits.TITLE_CHARACTERS]} if chat.title else {}
    fields = {"created_at": time or chat.began, "metadata": metadata}
    yield from as_memory(reading, chat.where, chat.source, role, text, fields)


def _role(name: object) -> str | None:
    return _ROLES.get(as_text(name).strip().lower())


def _joined(parts: list[Any]) -> str:
    return "\n\n".join(filter(None, (as_text(part).strip() for part in parts)))


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
