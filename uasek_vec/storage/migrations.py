"""The database's schema, as numbered steps. A released step is never changed: add another."""

import sqlite3

APPLICATION_ID = 0x55564543  # "UVEC"

# Times are microseconds since 1970, in UTC.
_FIRST = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    "INSERT INTO meta VALUES ('epoch', lower(hex(randomblob(8))))",
    """CREATE TABLE memories (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        store TEXT NOT NULL,
        source TEXT NOT NULL,
        importance REAL NOT NULL,
        created_at INTEGER NOT NULL,
        updated_at INTEGER NOT NULL,
        last_accessed_at INTEGER NOT NULL,
        access_count INTEGER NOT NULL,
        archived_at INTEGER,
        archive_reason TEXT,
        replaced_by TEXT,
        content_hash BLOB NOT NULL,
        title TEXT NOT NULL,
        tags TEXT NOT NULL,
        content TEXT NOT NULL
    )""",
    "CREATE INDEX memories_by_content ON memories (content_hash)",
    "CREATE INDEX memories_by_time ON memories (created_at)",
    "CREATE INDEX memories_by_store ON memories (store, created_at)",
    "CREATE INDEX project_items ON memories (id) WHERE kind != 'memory'",
    """CREATE TABLE tags (
        tag TEXT NOT NULL,
        memory INTEGER NOT NULL REFERENCES memories ON DELETE CASCADE,
        PRIMARY KEY (tag, memory)
    ) WITHOUT ROWID""",
    "CREATE INDEX tags_by_memory ON tags (memory)",
    """CREATE TABLE versions (
        id INTEGER PRIMARY KEY,
        memory INTEGER NOT NULL REFERENCES memories ON DELETE CASCADE,
        record TEXT NOT NULL
    )""",
    "CREATE INDEX versions_by_memory ON versions (memory)",
    # Ids only grow, so the index needs one number to know what it has yet to take in.
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        memory INTEGER NOT NULL REFERENCES memories ON DELETE CASCADE,
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL,
        digest BLOB NOT NULL,
        term_count INTEGER NOT NULL,
        terms TEXT NOT NULL
    )""",
    "CREATE INDEX passages_by_memory ON passages (memory)",
    """CREATE TABLE vectors (
        passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
        vector BLOB NOT NULL
    )""",
    # Terms arrive ready-made and separated by spaces; FTS5 only keeps their postings.
    """CREATE VIRTUAL TABLE keywords USING fts5 (
        terms, content = passages, content_rowid = id, columnsize = 0,
        tokenize = "ascii tokenchars '_./-:@#+='"
    )""",
    "CREATE VIRTUAL TABLE postings USING fts5vocab (keywords, instance)",
    """CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
        INSERT INTO keywords (keywords, rowid, terms) VALUES ('delete', old.id, old.terms);
    END""",
    # Each memory's latest change, so that other processes can catch up with just those.
    """CREATE TABLE changes (
        revision INTEGER PRIMARY KEY AUTOINCREMENT,
        memory INTEGER NOT NULL UNIQUE
    )""",
    """CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
        INSERT INTO changes (memory) VALUES (new.seq);
    END""",
    """CREATE TRIGGER memory_changed AFTER UPDATE ON memories BEGIN
        INSERT OR REPLACE INTO changes (memory) VALUES (new.seq);
    END""",
    """CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN
        INSERT OR REPLACE INTO changes (memory) VALUES (old.seq);
    END""",
    """CREATE TABLE verdicts (
        first_hash BLOB NOT NULL,
        second_hash BLOB NOT NULL,
        verdict TEXT NOT NULL,
        detail TEXT NOT NULL,
        PRIMARY KEY (first_hash, second_hash)
    ) WITHOUT ROWID""",
    "CREATE INDEX verdicts_by_second ON verdicts (second_hash)",
    """CREATE TABLE decisions (
        first_id TEXT NOT NULL,
        second_id TEXT NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (first_id, second_id)
    ) WITHOUT ROWID""",
    "CREATE TABLE candidates (id TEXT PRIMARY KEY, record TEXT NOT NULL)",
    "CREATE TABLE receipts (request TEXT NOT NULL UNIQUE, reply TEXT NOT NULL)",
)

_SECOND = (
    'ALTER TABLE memories ADD COLUMN "when" TEXT',
    "ALTER TABLE verdicts ADD COLUMN judge TEXT NOT NULL DEFAULT ''",
    "INSERT INTO meta SELECT 'judge', '' FROM verdicts LIMIT 1",
    """CREATE TABLE origins (
        file TEXT NOT NULL,
        memory TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
        content_hash BLOB NOT NULL,
        heading_length INTEGER NOT NULL,
        part TEXT,
        first_seen INTEGER NOT NULL,
        last_seen INTEGER NOT NULL,
        has_left INTEGER NOT NULL,
        PRIMARY KEY (file, memory)
    ) WITHOUT ROWID""",
    "CREATE INDEX origins_by_memory ON origins (memory)",
)

_THIRD = (
    "ALTER TABLE memories ADD COLUMN metadata TEXT",
    # Each entry is a key and its value, as a JSON array.
    """CREATE TABLE metadata_entries (
        entry TEXT NOT NULL,
        memory INTEGER NOT NULL REFERENCES memories ON DELETE CASCADE,
        PRIMARY KEY (entry, memory)
    ) WITHOUT ROWID""",
    "CREATE INDEX metadata_by_memory ON metadata_entries (memory)",
    "INSERT OR IGNORE INTO meta VALUES ('identity', lower(hex(randomblob(8))))",
    "ALTER TABLE receipts ADD COLUMN asked TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE receipts ADD COLUMN expires_at INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX receipts_by_expiry ON receipts (expires_at)",
    "ALTER TABLE memories ADD COLUMN private INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE memories ADD COLUMN expires_at INTEGER",
    "CREATE INDEX private_memories ON memories (private, created_at)",
)

MIGRATIONS: list[tuple[str, ...]] = [_FIRST, _SECOND, _THIRD]


def schema_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def apply_migrations(connection: sqlite3.Connection) -> None:
    """Run the steps that the database lacks. The caller holds the transaction."""
    for step in MIGRATIONS[schema_version(connection) :]:
        for statement in step:
            connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
