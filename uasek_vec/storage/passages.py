"""Rows of passages, with their vectors and keyword postings."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uasek_vec.storage.database import AMONG, Table
from uasek_vec.storage.meta import MetaTable

Ids = NDArray[np.int64]
Vectors = NDArray[np.float32]

# Half the size of float32, and its rounding is far below the model's own error.
_STORED_FLOAT = np.dtype("<f2")


class Passage(NamedTuple):
    """A span of a memory's content, ready to be stored."""

    start: int
    stop: int
    digest: bytes
    """Of the text that was embedded, so that it need not be embedded again."""
    term_count: int
    terms: str
    vector: bytes


def pack_vector(vector: Vectors) -> bytes:
    return vector.astype(_STORED_FLOAT).tobytes()


def unpack_vectors(packed: Sequence[bytes]) -> Vectors:
    values = np.frombuffer(b"".join(packed), _STORED_FLOAT).astype(np.float32)
    return values.reshape(len(packed), -1)


class PassageTable(Table):
    def replace(self, memory_seq: int, passages: Sequence[Passage]) -> None:
        """Give a memory these passages, in place of any that it has."""
        self._db.execute("DELETE FROM passages WHERE memory = ?", [memory_seq])
        for *fields, terms, vector in passages:
            sql = "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)"
            row = self._db.execute(sql, [memory_seq, *fields, terms]).lastrowid
            self._db.execute("INSERT INTO vectors VALUES (?, ?)", [row, vector])
            self._db.execute("INSERT INTO keywords (rowid, terms) VALUES (?, ?)", [row, terms])

    def clear(self) -> None:
        """Remove all, and number the next from 1. Starts an epoch, since ids will be reused."""
        self._db.execute("DELETE FROM passages")
        self._db.execute("DELETE FROM sqlite_sequence WHERE name = 'passages'")
        MetaTable(self._db).start_epoch()

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM passages"))

    def last_id(self) -> int:
        """The highest id ever given, even if that passage has gone."""
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'passages'") or 0)

    def digest(self, passage_id: int) -> bytes | None:
        found: bytes | None = self._db.value(
            "SELECT digest FROM passages WHERE id = ?", [passage_id]
        )
        return found

    def ids_of(self, memory_ids: Sequence[str]) -> Ids:
        """Of their content, and not of their `when`."""
        sql = f"""SELECT passages.id FROM passages JOIN memories ON seq = memory
                  WHERE memories.id {AMONG} AND stop ORDER BY passages.id"""
        return np.array(self._db.column(sql, [json.dumps(memory_ids)]), np.int64)

    def ids_with_hash(self, content_hashes: Sequence[bytes]) -> list[int]:
        """Of every memory that has one of these texts."""
        sql = (
            "SELECT passages.id FROM passages JOIN memories ON seq = memory WHERE content_hash = ?"
        )
        return [each for digest in content_hashes for each in self._db.column(sql, [digest])]

    def vectors_by_digest(self, memory_id: str) -> dict[bytes, bytes]:
        sql = """SELECT digest, vector FROM passages JOIN vectors ON passage = passages.id
                 WHERE memory = (SELECT seq FROM memories WHERE id = ?) ORDER BY passages.id"""
        return dict(self._db.execute(sql, [memory_id]))

    def vectors(self, ids: Ids) -> Vectors:
        """In the order of `ids`, which must all exist."""
        sql, wanted = f"SELECT passage, vector FROM vectors WHERE passage {AMONG}", ids.tolist()
        found = dict(self._db.execute(sql, [json.dumps(wanted)]))
        return unpack_vectors([found[each] for each in wanted])

    def vectors_after(self, passage_id: int, batch: int) -> Iterator[tuple[list[int], Vectors]]:
        sql = "SELECT passage, vector FROM vectors WHERE passage > ? ORDER BY passage LIMIT ?"
        while rows := self._db.execute(sql, [passage_id, batch]).fetchall():
            yield [row[0] for row in rows], unpack_vectors([row[1] for row in rows])
            passage_id = rows[-1][0]

    def occurrences(self, term: str) -> Ids:
        """The passage of each occurrence of a term, in order. A term is never parsed as a query."""
        joined: Any = self._db.value(
            "SELECT group_concat(doc) FROM postings WHERE term = ?", [term]
        )
        return np.fromstring(joined or "", dtype=np.int64, sep=",")
