"""The systems that are compared. Each imports its own libraries, so each runs in its own venv."""

import asyncio
import itertools
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from bench.data import Record

BASELINE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def batches(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    remaining = iter(records)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


class Ours:
    """Through the Python API, with importance, decay and conflict checks on."""

    modes = ("default", "fast")

    def __init__(self, folder: Path) -> None:
        from uasek_vec import MemoryStore

        self.store = MemoryStore(folder)

    def load(self, records: Iterable[Record]) -> None:
        self.store.save_many(records)

    def search(self, query: str, mode: str) -> list[str]:
        result = self.store.search(query, 10, fast=mode == "fast", touch=False)
        return [hit.memory.id for hit in result.hits]


class Baseline:
    """The usual set-up: all-MiniLM-L6-v2 through sentence-transformers, and a Chroma query."""

    modes = ("default",)

    def __init__(self, folder: Path) -> None:
        import chromadb
        from sentence_transformers import SentenceTransformer

        self.model = SentenceTransformer(BASELINE_MODEL, device="cpu", local_files_only=True)
        client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
        self.collection = client.get_or_create_collection(
            "memories", configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
        )

    def load(self, records: Iterable[Record]) -> None:
        for batch in batches(records, 5_000):
            texts = [record["content"] for record in batch]
            vectors = self.model.encode(texts, batch_size=64)
            self.collection.add([record["id"] for record in batch], vectors, documents=texts)

    def search(self, query: str, mode: str) -> list[str]:
        return self.collection.query(self.model.encode([query]), n_results=10)["ids"][0]


class MemPalace:
    """`union` adds keyword candidates, and is its best mode that needs no LLM."""

    modes = ("vector", "union")

    def __init__(self, folder: Path) -> None:
        self.path = str(folder)

    def load(self, records: Iterable[Record]) -> None:
        from mempalace.palace import get_collection

        for batch in batches(records, 1_000):
            get_collection(self.path).add(
                ids=[record["id"] for record in batch],
                documents=[record["content"] for record in batch],
                metadatas=[{"wing": "w", "room": "r", "source_file": r["id"]} for r in batch],
            )

    def search(self, query: str, mode: str) -> list[str]:
        from mempalace.searcher import search_memories

        found = search_memories(query, self.path, n_results=10, candidate_strategy=mode)
        return [hit["source_path"] for hit in found["results"]]


class McpMemoryService:
    """Its SQLite-vec storage, called directly. A memory's id stands in for its hash."""

    modes = ("semantic", "hybrid")

    def __init__(self, folder: Path) -> None:
        from mcp_memory_service.storage.sqlite_vec import SqliteVecMemoryStorage

        self.run = asyncio.new_event_loop().run_until_complete
        self.storage = SqliteVecMemoryStorage(str(folder / "memories.db"))
        self.run(self.storage.initialize())

    def load(self, records: Iterable[Record]) -> None:
        from mcp_memory_service.models.memory import Memory

        def convert(record: Record) -> Memory:
            created = record.get("created_at")
            seconds = created and datetime.fromisoformat(created).timestamp()
            return Memory(record["content"], record["id"], created_at=seconds)

        for batch in batches(map(convert, records), 32):
            if failed := [why for ok, why in self.run(self.storage.store_batch(batch)) if not ok]:
                raise RuntimeError(failed[0])

    def search(self, query: str, mode: str) -> list[str]:
        retrieve = self.storage.retrieve_hybrid if mode == "hybrid" else self.storage.retrieve
        return [hit.memory.content_hash for hit in self.run(retrieve(query, n_results=10))]


SYSTEMS = {
    "uasek-vec": Ours,
    "baseline": Baseline,
    "MemPalace": MemPalace,
    "mcp-memory-service": McpMemoryService,
}
