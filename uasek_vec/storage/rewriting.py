"""Statements on the whole database: erasing memories from it, rewriting it, and replacing it."""

import json
import os
import time
from collections.abc import Collection

from uasek_vec import times
from uasek_vec.errors import StorageError
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.database import AMONG, Database
from uasek_vec.storage.meta import LINEAGE, OF_THIS_FILE, PURGED, STAGED_STATE, UNSCRUBBED
from uasek_vec.storage.tables import Tables
from uasek_vec.storage.traces import note_erased

# A shorter text turns up by chance; a longer one is known by its start.
SHORTEST_TRACE, LONGEST_TRACE = 8, 200

_READERS_SECONDS = 20
_NOT_ADDED = (*OF_THIS_FILE, STAGED_STATE, UNSCRUBBED)
# These describe the file's own past, which goes on; and the keywords follow from the passages.
_REPLACED_TABLES = """SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN
                          ('changes', 'receipts', 'sqlite_sequence', 'postings', 'scope_copies')
                      AND name NOT GLOB 'keywords*' AND name NOT GLOB 'sqlite_stat*'"""


def erase(tables: Tables, ids: Collection[str]) -> list[Memory]:
    """Inside a write transaction: delete every row about them. Returns all that they ever were."""
    database, memories = tables.db, tables.memories
    versions = [
        version
        for memory in filter(None, map(memories.get, ids))
        for version in [memory, *memories.versions(memory.id)]
    ]
    texts = list({version.content for version in versions})
    proposing = f"SELECT id FROM candidates WHERE json_extract(record, '$.content') {AMONG}"
    ids = [*ids, *database.column(proposing, [json.dumps(texts)])]
    imported = {origin.memory for origin in tables.origins.of(ids)}
    for version in versions:
        note_erased(tables.meta, version, was_imported=version.id in imported)
    memories.delete(ids)
    tables.verdicts.remove(map(content_hash, texts))
    for sql in (
        f"DELETE FROM decisions WHERE first_id {AMONG} OR second_id {AMONG}",
        f"UPDATE memories SET replaced_by = NULL WHERE replaced_by {AMONG}",
        f"DELETE FROM candidates WHERE id {AMONG}",
    ):
        database.execute(sql, [json.dumps(ids)])
    for each in ids:
        tables.candidates.set_replacing(each, [])
        tables.meta.set(LINEAGE + each, None)
        tables.meta.set(PURGED + each, "")
    mentions = [[in_json(each)] for each in [*ids, *(text[:LONGEST_TRACE] for text in texts)]]
    database.execute_many("UPDATE receipts SET reply = '' WHERE instr(reply, ?)", mentions)
    tables.meta.set(UNSCRUBBED, os.urandom(4).hex())
    return versions


def was_purged(tables: Tables, version: Memory) -> bool:
    """Of a memory from a backup or another clone. Its id may have been used again since."""
    if (moment := tables.meta.get(PURGED + version.id)) is None:
        return False
    if (current := tables.memories.get(version.id)) is None:
        return True
    brought_back = {each.content for each in (current, *tables.memories.versions(current.id))}
    is_from_before = times.to_microseconds(version.updated_at) <= int(moment or 0)
    return is_from_before and version.content not in brought_back


def others_holding(database: Database, versions: list[Memory]) -> list[str]:
    """The ids of some memories and candidates that have, or had, one of these texts in theirs."""
    sql = """WITH held (id, text, private) AS (
                 SELECT id, content, private FROM memories
                 UNION ALL SELECT json_extract(record, '$.id'), json_extract(record, '$.content'),
                                  coalesce(json_extract(record, '$.private'), 0)
                 FROM (SELECT record FROM versions UNION ALL SELECT record FROM candidates)
             ), erased AS MATERIALIZED (SELECT value FROM json_each(?))
             SELECT DISTINCT id FROM held, erased WHERE NOT (private AND ?)
             AND (text = value OR (length(value) >= ? AND instr(text, value))) LIMIT 20"""
    texts = json.dumps(list({version.content for version in versions}), ensure_ascii=False)
    return database.column(sql, [texts, database.hides_private, SHORTEST_TRACE])


def rewrite(tables: Tables) -> None:
    """Leave nothing that was deleted in the file or its log."""
    database = tables.db
    with database.write():
        # Deleted terms stay in the keyword segments until those are merged.
        database.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")
        database.execute("DELETE FROM changes WHERE memory NOT IN (SELECT seq FROM memories)")
        tables.meta.start_epoch()
    # Even `secure_delete` misses the copies that a row leaves as it moves between pages.
    database.execute("VACUUM")
    deadline = time.monotonic() + _READERS_SECONDS
    # In short turns: each keeps writers waiting, and fails at once during another checkpoint.
    with database.waiting(0.5):
        while database.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                raise StorageError(
                    "Another process is in the middle of a long read, so the database's log "
                    "could not be emptied. Run `memory compact` when it is done."
                )
            time.sleep(0.05)


def replace_rows(tables: Tables, source: Database) -> None:
    """Inside a write transaction: have every table hold what it holds in `source`."""
    database = tables.db
    names = database.column(_REPLACED_TABLES)
    database.execute("PRAGMA defer_foreign_keys = ON")
    for name in names:
        database.execute(f"DELETE FROM {name}")
    database.execute("DELETE FROM changes")
    # They may quote what no purge could now find.
    database.execute("UPDATE receipts SET reply = ''")
    for name in names:
        _copy_rows(name, source, database, "INSERT")
    database.execute("INSERT INTO keywords (keywords) VALUES ('rebuild')")
    tables.meta.start_epoch()


def add_what_is_absent(tables: Tables, source: Tables) -> None:
    """Inside a write, once the memories of `source` are here: all that it knows about them."""
    for name in ("candidates", "decisions"):
        _copy_rows(name, source.db, tables.db, "INSERT OR IGNORE")
    tables.db.execute("DELETE FROM candidates WHERE id IN (SELECT id FROM memories)")  # Accepted.
    tables.verdicts.add(source.verdicts.findings())
    for origin in source.origins.of(source.memories.column("id")):
        tables.origins.put(origin)
    for key, value in source.meta.family("").items():
        if not key.startswith(_NOT_ADDED) and tables.meta.get(key) is None:
            tables.meta.set(key, value)


def _copy_rows(table: str, source: Database, target: Database, insert: str) -> None:
    rows = source.execute(f"SELECT * FROM {table}")
    places = ", ".join("?" * len(rows.description))
    target.execute_many(f"{insert} INTO {table} VALUES ({places})", rows)


def in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
