"""An operation's result, as much of it as is worth an agent's tokens."""

import json
from typing import Any, NamedTuple

from uasek_vec.interfaces.client import Reply
from uasek_vec.interfaces.mcp.tools import REPLY_BYTES, REPLY_TOKENS
from uasek_vec.records import ARCHIVE
from uasek_vec.text.tokens import clip_to_tokens, fits_in

_ASK = (
    "These memories cannot both be true. Show both to the user and ask which holds; "
    "do not choose for them. Then record their answer with memory_conflicts."
)
_RELATED = (
    "If the user's word or proof makes a related memory wrong, save this same content again "
    "with replaces, and say what changed."
)
_MARKS = ("outdated_by", "missing_files", "renamed_files", "left_file", "personal")
_PROPOSED = "This is a candidate. Search will return it once the main agent has accepted it."
_MEMORY_FIELDS = ("id", "title", "content", "tags", "store", "source", "importance", "created_at")
_PAGE_TOKENS = 6_000


class _Size(NamedTuple):
    characters: int
    """The most of one text."""
    items: int
    """The most of one list."""


# Tried in turn until the reply fits. Texts are cut before hits are dropped.
_SIZES = [
    _Size(3_000, 200),
    *(_Size(500, items) for items in (200, 100, 70, 50, 35, 20, 10, 5, 2)),
    _Size(60, 2),
]


def for_agent(result: Reply) -> Reply:
    """Conflicts first, with what to do about them; then the rest, within the hosts' caps."""
    if "hits" in result:
        result = {**result, "conflicts": _bearing_on(result["hits"], result["conflicts"])}
    if result.get("related"):
        result = {**result, "note": _RELATED}
    if result.get("conflicts"):
        result = {"conflicts": result["conflicts"], "instruction": _ASK, **result}
    if result.get("candidate") is True:
        result = {**result, "note": _PROPOSED}
    for size in _SIZES:
        reply: Reply = _shrunk(result, size)
        if len((text := as_text(reply)).encode()) <= REPLY_BYTES and fits_in(text, REPLY_TOKENS):
            break
    return reply


def page_of(memory: Reply, offset: int) -> Reply:
    """A memory with as much of its content as one reply should hold, from `offset` on."""
    rest = memory["content"][offset:]
    page = clip_to_tokens(rest, _PAGE_TOKENS)
    reply = for_agent({**memory, "content": ""})
    if page == rest:
        return {**reply, "content": rest}
    page = page.removesuffix("…")
    return {**reply, "content": page, "truncated": _read_on(memory, offset + len(page))}


def as_text(reply: Reply) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def _bearing_on(hits: list[Reply], conflicts: list[Reply]) -> list[Reply]:
    """The user is not asked about what a search only came near."""
    texts = {hit["memory"]["content"] for hit in hits if not hit["weak"]}
    return [each for each in conflicts if any(m["content"] in texts for m in each["memories"])]


def _shrunk(value: Any, size: _Size) -> Any:
    if isinstance(value, str):
        return value if len(value) <= size.characters else f"{value[: size.characters]}…"
    if isinstance(value, float):
        return round(value, 3)
    if isinstance(value, list):
        return [_shrunk(item, size) for item in value[: size.items]]
    if not isinstance(value, dict):
        return value
    if "access_count" in value:
        value = _essentials(value, size)
    elif "passage" in value:
        value = _hit(value, size)
    shrunk = {}
    for name, field in value.items():
        if field is not None:
            # The user's own keys may be named as ours are.
            shrunk[name] = field if name == "metadata" else _shrunk(field, size)
        if isinstance(field, list) and len(field) > size.items:
            shrunk[f"{name}_left_out"] = len(field) - size.items
    return shrunk


def _essentials(memory: Reply, size: _Size) -> Reply:
    kept = {name: memory[name] for name in (*_MEMORY_FIELDS, "updated_at", "when", *ARCHIVE)}
    if memory["metadata"] and size.characters == _SIZES[0].characters:
        kept["metadata"] = memory["metadata"]
    if memory["private"]:
        kept["private"] = True
    if memory["kind"] != "memory":
        kept["kind"] = memory["kind"]
    if len(memory["content"]) > size.characters:
        kept["truncated"] = _read_on(memory, 0)
    return kept


def _hit(hit: Reply, size: _Size) -> Reply:
    """Of a long memory, the passage that matched is worth more than its beginning."""
    memory, passage = _essentials(hit["memory"], size), hit["passage"]
    kept = {"memory": memory, "score": hit["score"], "weak": hit["weak"]}
    kept |= {name: hit[name] for name in _MARKS if hit[name]}
    if "truncated" in memory:
        memory["content"] = passage
        memory["truncated"] = _read_on(hit["memory"], hit["memory"]["content"].find(passage))
    return kept


def _read_on(memory: Reply, offset: int) -> str:
    return f"Part of {len(memory['content'])} characters. Read on: memory_show, offset {offset}."
