"""Erasing memories for good, and finding the copies that are not ours to erase."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from uasek_vec.config import DATABASE_FILE
from uasek_vec.conflicts import forget_verdicts
from uasek_vec.engine.workspace import Workspace
from uasek_vec.errors import StorageError
from uasek_vec.files import write_text
from uasek_vec.governance.long_tasks import forget_in_tasks
from uasek_vec.governance.reflections.deciding import forget_in_reflections
from uasek_vec.maintenance.compaction import DRAFTS, UNSCRUBBED, scrub, written_folders
from uasek_vec.progress import OnProgress
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.chroma import INDEX_FOLDER
from uasek_vec.storage.connections import BACKUPS_FOLDER, backups, explaining_errors
from uasek_vec.storage.database import Database

PURGED = "purged:"
"""With an id, a meta key: so that no merge, repair or restored backup brings that memory back."""

_LIST_FILE = Path(BACKUPS_FOLDER, "purged.json")
# A shorter text turns up by chance; a longer one is known by its start.
_SHORTEST_TRACE, _LONGEST_TRACE = 8, 200
_BLOCK_BYTES, _OVERLAP_BYTES = 1 << 24, 1 << 13


class Purge(BaseModel):
    purged: list[str]
    """Their ids."""
    still_in: list[str] = []
    """Exports, checkpoints and backups that hold one of them. They were not changed."""
    warnings: list[str] = []


def purge(workspace: Workspace, typed_ids: list[str], progress: OnProgress) -> Purge:
    result = Purge(purged=list({workspace.find_memory(each).id: None for each in typed_ids}))
    with workspace.db.write():
        versions = erase(workspace, result.purged)
        # Before the commit, so that after a kill the memory is still there to be purged again.
        forget_in_reflections(workspace, versions)
        forget_in_tasks(workspace, versions)
        if backups(workspace.db.path):
            listed = sorted({*purged_from_backups(workspace), *result.purged})
            write_text(workspace.folder / _LIST_FILE, json.dumps(listed), private=True)
    try:
        with explaining_errors(workspace.db.path):
            result.warnings = scrub(workspace, progress)
    except StorageError as error:
        raise StorageError(
            "The memory is deleted, but traces of it stay on the disk until `memory compact` "
            f"succeeds. {error}"
        ) from error
    progress("Looking for copies", 0, None)
    for file in _files_holding(workspace, versions):
        if any(each.match(DRAFTS) for each in [file, *file.relative_to(workspace.root).parents]):
            file.unlink(missing_ok=True)
        else:
            result.still_in.append(str(file))
    if others := _others_holding(workspace.db, versions):
        result.warnings.append(
            f"The text is also in these memories or candidates, which were kept: {others}."
        )
    return result


def erase(workspace: Workspace, ids: list[str]) -> list[Memory]:
    """Inside a write transaction: delete every row about them. Returns all that they ever were."""
    database, table = workspace.db, workspace.memories
    versions = [
        version
        for memory in filter(None, map(table.get, ids))
        for version in [memory, *table.versions(memory.id)]
    ]
    texts = list({version.content for version in versions})
    table.delete(ids)
    forget_verdicts(workspace, texts)
    among = "IN (SELECT value FROM json_each(?1))"
    for sql, values in [
        (f"DELETE FROM decisions WHERE first_id {among} OR second_id {among}", ids),
        (f"UPDATE memories SET replaced_by = NULL WHERE replaced_by {among}", ids),
        (f"DELETE FROM candidates WHERE json_extract(record, '$.content') {among}", texts),
        # What the context merge noted of them.
        ("DELETE FROM meta WHERE key IN (SELECT 'lineage:' || value FROM json_each(?))", ids),
        (f"INSERT OR IGNORE INTO meta SELECT '{PURGED}' || value, '' FROM json_each(?)", ids),
    ]:
        database.execute(sql, [json.dumps(values, ensure_ascii=False)])
    mentions = [[_in_json(each)] for each in [*ids, *(text[:_LONGEST_TRACE] for text in texts)]]
    database.execute_many("DELETE FROM receipts WHERE instr(reply, ?)", mentions)
    database.set_meta(UNSCRUBBED, os.urandom(4).hex())
    return versions


def purged_ids(workspace: Workspace) -> set[str]:
    """But for those that the user has since imported again."""
    keys = workspace.db.execute("SELECT key FROM meta WHERE key GLOB ?", [f"{PURGED}*"])
    ids = {key.removeprefix(PURGED) for (key,) in keys} | purged_from_backups(workspace)
    return {each for each in ids if workspace.memories.get(each) is None}


def purged_from_backups(workspace: Workspace) -> set[str]:
    """Listed beside the backups too: the database's own list may be lost when they are needed."""
    try:
        return set(json.loads((workspace.folder / _LIST_FILE).read_bytes()))
    except (FileNotFoundError, ValueError):
        return set()


def _others_holding(database: Database, versions: list[Memory]) -> str:
    sql = """WITH held (id, text) AS (
                 SELECT id, content FROM memories
                 UNION ALL SELECT json_extract(record, '$.id'), json_extract(record, '$.content')
                 FROM (SELECT record FROM versions UNION ALL SELECT record FROM candidates)
             ), erased AS MATERIALIZED (SELECT value FROM json_each(?))
             SELECT DISTINCT id FROM held, erased
             WHERE text = value OR (length(value) >= ? AND instr(text, value)) LIMIT 20"""
    texts = json.dumps(list({version.content for version in versions}), ensure_ascii=False)
    return ", ".join(each for (each,) in database.execute(sql, [texts, _SHORTEST_TRACE]))


def _files_holding(workspace: Workspace, versions: list[Memory]) -> Iterator[Path]:
    traces = {trace for version in versions for trace in _traces(version)}
    for file in sorted(file for folder in written_folders(workspace) for file in folder.rglob("*")):
        # Closing any handle on the live database would drop this process's locks on it.
        is_live = file.parent == workspace.folder and file.name.startswith(DATABASE_FILE)
        if file.is_file() and not is_live and workspace.folder / INDEX_FOLDER not in file.parents:
            with suppress(FileNotFoundError):
                if _holds(file, traces):
                    yield file


def _traces(version: Memory) -> list[bytes]:
    """Its id finds it where its text was redacted, and its hash where pages split the text."""
    start = version.content.strip()[:_LONGEST_TRACE]
    texts = [start, _in_json(start), " ".join(start.split())] * (len(start) >= _SHORTEST_TRACE)
    ids = [f'"id":{space}"{_in_json(version.id)}"' for space in ("", " ")]
    return [content_hash(version.content), *(each.encode() for each in [*texts, *ids])]


def _holds(file: Path, traces: set[bytes]) -> bool:
    with file.open("rb") as data:
        window = b""
        while block := data.read(_BLOCK_BYTES):
            window = window[-_OVERLAP_BYTES:] + block
            if any(trace in window for trace in traces):
                return True
    return False


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
