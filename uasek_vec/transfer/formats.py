"""The formats, how each is told by its content, and which files of a folder may hold one."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from uasek_vec.config import STORES
from uasek_vec.errors import InvalidInputError
from uasek_vec.files import explained
from uasek_vec.memories.bulk import Located
from uasek_vec.records import lower_case
from uasek_vec.text.decoding import printable
from uasek_vec.transfer.chat_exports import read_chatgpt, read_claude_ai
from uasek_vec.transfer.json_items import items, read_json
from uasek_vec.transfer.markdown import read_markdown
from uasek_vec.transfer.other_tools import read_mcp_graph, read_mcp_memory_service, read_mem0
from uasek_vec.transfer.reading import Reading, Report
from uasek_vec.transfer.source import UnknownFormatError
from uasek_vec.transfer.tables import find_header, read_table
from uasek_vec.transfer.transcripts import read_transcript

READERS: dict[str, Callable[[Reading], Iterator[Located]]] = {
    "json": read_json,
    "csv": read_table,
    "markdown": read_markdown,
    "mcp-memory": read_mcp_graph,
    "mem0": read_mem0,
    "mcp-memory-service": read_mcp_memory_service,
    "claude-transcript": read_transcript,
    "chatgpt": read_chatgpt,
    "claude-ai": read_claude_ai,
}
SUFFIXES = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".md", ".markdown", ".mdc"), "markdown"),
}
"""They decide only where the content does not, and which files of a folder are looked at."""
NOT_MEMORIES = "file that holds no memories in a known format"

_AGENTS_FOLDERS = {".claude", ".cursor"}
_OPENCLAW_OWN = {"AGENTS.md", "SOUL.md", "TOOLS.md", "DREAMS.md"}
_ITEMS_SAMPLED = 20
_JSON_START = re.compile(r'\s*+(?://.*+\s*+)*+(?:\{\s*+["}]|\[\s*+[{"\]])')
_JSON_LINE = re.compile(r'^\{"', re.MULTILINE)
_MARKDOWN_LINE = re.compile(r"^(?:#{1,6} |[-*+•] |```|---$|===)", re.MULTILINE)


def detect(reading: Reading) -> str:
    source = reading.source
    by_name = SUFFIXES.get(source.path.suffix.lower())
    has_markdown = _MARKDOWN_LINE.search(source.head)
    if not source.head.strip():
        return "markdown" if by_name == "markdown" else "json"
    if _JSON_START.match(source.head):
        return _kind_of_json(reading)
    if by_name == "markdown" and has_markdown:
        return "markdown"
    header = find_header(reading)
    if by_name == "csv" or (header and header.fields > 1):
        return "csv"
    if by_name == "json" or (_JSON_LINE.search(source.head) and not has_markdown):
        return _kind_of_json(reading)
    if by_name == "markdown" or has_markdown:
        return "markdown"
    if header and header.line == 1:
        return "csv"
    raise UnknownFormatError(
        f"{source.name} is not JSON, a table with a `content` column, or Markdown with headings "
        "or bullets. Say what it is with --format: for plain text, --format markdown."
    )


def _kind_of_json(reading: Reading) -> str:
    try:
        everything = items(reading.unreported(), lenient=True)
        sample = [item for _, item in islice(everything, _ITEMS_SAMPLED)]
    except InvalidInputError as error:  # In a folder, it may well be some program's settings.
        raise UnknownFormatError(str(error)) from None
    for item in sample:
        if kind := _kind_of_item(item, reading):
            return kind
    if first := next((item for item in sample if item and isinstance(item, dict)), None):
        raise UnknownFormatError(
            f"{reading.source.name} has no `content` field, only {str([*first])[1:-1][:200]}. "
            + _advice_for(first)
        )
    return "json"


def _advice_for(item: dict[str, Any]) -> str:
    """`--column` reaches only text at the top of an item."""
    by_column = "Name the field that holds the text with --column content=NAME."
    nested = (key for key, value in item.items() if value and isinstance(value, list | dict))
    inner = next((key for key in nested if "{" in str(item[key])[:2]), None)
    if inner is None and any(isinstance(value, str) for value in item.values()):
        return by_column
    unwrap = 'save the memories as a list of their own, such as [{"content": "..."}].'
    if inner and any(isinstance(value, str) for value in item.values()):
        return f"{by_column} If it is inside {inner!r:.60}, {unwrap}"
    return unwrap.capitalize()


def _kind_of_item(item: Any, reading: Reading) -> str | None:
    match item:
        case {"format": "uasek.project-context"} | {"schema_version": _, "project": _}:
            raise UnknownFormatError(
                f"{reading.source.name} is a project's context. "
                f"Import it with `uasek-vec context import --file {reading.source.name}`."
            )
        case {"entityType": _} | {"relationType": _}:
            return "mcp-memory"
        case (
            {"type": "user" | "assistant", "message": dict()}
            | {"type": "summary", "leafUuid": _}
            | {"type": "file-history-snapshot" | "queue-operation"}
            | {"type": _, "sessionId": _, "parentUuid": _}
        ):
            return "claude-transcript"
        case (
            {"type": "session_meta", "payload": dict()}
            | {"sessionId": _, "projectHash": _}
            | {"role": "user", "message": {"content": list()}}
        ):
            raise UnknownFormatError(
                f"{reading.source.name} is a coding agent's transcript. Import it with --capture."
            )
        case {"mapping": dict()} if item.keys() & {"current_node", "create_time", "title"}:
            return "chatgpt"
        case {"chat_messages": list()}:
            return "claude-ai"
        case {"conversation_id": _, "rating": _, "user_id": _}:
            raise UnknownFormatError(
                f"{reading.source.name} has ratings of ChatGPT's replies. "
                "Import the conversations.json beside it."
            )
        case {"content_hash": _, "content": _} if "export_source" in item or not _is_ours(item):
            return "mcp-memory-service"
        case {"memory": _, "id": _} | {"source_payload": _} if "store" not in item:
            return "mem0"
        case dict() if "content" in reading.names.known(item):
            return "json"
    return None


def _is_ours(item: dict[str, Any]) -> bool:
    return lower_case(item.get("store")) in STORES


def files_in(folder: Path, report: Report) -> list[Path]:
    """By name before folder, which is the order of daily notes and of our own export."""
    with explained(f"read {folder}"):
        return sorted(_walk(folder, report), key=lambda path: (path.name, path))


def _walk(folder: Path, report: Report) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        with explained(f"read {error.filename}"):
            raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = filter(_is_wanted, sorted(folders))
        is_openclaw = "SOUL.md" in names and "memory" in folders
        for name in filter(_is_wanted, sorted(names)):
            path = Path(parent, name)
            if path.suffix.lower() not in SUFFIXES or not path.is_file():
                reason = NOT_MEMORIES
            elif path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
                reason = "link to a file outside the folder"
            elif is_openclaw and name in _OPENCLAW_OWN:
                reason = "OpenClaw's instructions or diary"
            else:
                yield path
                continue
            report.skip(reason, printable(str(path)))


def _is_wanted(name: str) -> bool:
    return name in _AGENTS_FOLDERS or not (name.startswith(".") or name == "node_modules")
