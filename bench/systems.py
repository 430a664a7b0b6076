"""The systems that are compared. Each imports its own libraries, so each runs in its own venv."""

import asyncio
import itertools
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from bench.data import LEFT_OUT_FILE, Record

BASELINE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def batches(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    remaining = iter(records)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


class System:
    modes: tuple[str, ...] = ("default",)
    loads_its_own_way = True

    def leave_out(self, fold: int) -> None:
        """From now on, use nothing that was fitted on this fold."""

    def path_taken(self) -> str:
        """How the nearest vectors were found, since this was last asked."""
        return ""


class Ours(System):
    """Through the Python API, with importance, decay and conflict checks on."""

    modes = ("default", "fast")

    def __init__(self, folder: Path) -> None:
        from uasek_vec import MemoryStore

        self.store, self._searches, self._through_chroma = MemoryStore(folder), 0, set[int]()
        index = self.store._caller.engine.index
        nearest = index.nearest

        def counted(*arguments: Any, **options: Any) -> Any:
            self._through_chroma.add(self._searches)
            return nearest(*arguments, **options)

        index.nearest = counted

    def leave_out(self, fold: int) -> None:
        from uasek_vec.search import ranking

        ranking.weights = lambda: _left_out()[fold]

    def path_taken(self) -> str:
        share = len(self._through_chroma) / self._searches
        self._searches, self._through_chroma = 0, set()
        return "Chroma" if share > 0.9 else "direct" if share < 0.1 else f"{share:.0%} Chroma"

    def load(self, records: Iterable[Record]) -> None:
        self.store.save_many(records)

    def search(self, query: str, mode: str, limit: int = 10, **filters: str) -> list[str]:
        self._searches += 1
        result = self.store.search(query, limit, fast=mode == "fast", touch=False, **filters)
        return [hit.memory.id for hit in result.hits]


@cache
def _left_out() -> list[dict[str, float]]:
    return json.loads(LEFT_OUT_FILE.read_bytes())


class Baseline(System):
    """The usual set-up: all-MiniLM-L6-v2 through sentence-transformers, and a Chroma query."""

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


class MemPalace(System):
    """`union` adds keyword candidates, and is its best mode that needs no LLM."""

    modes = ("vector", "union")
    loads_its_own_way = False

    def __init__(self, folder: Path) -> None:
        self.path = str(folder)

    def load(self, records: Iterable[Record]) -> None:
        from mempalace.palace import get_collection

        for batch in batches(records, 1_000):
            texts = [record["content"] for record in batch]
            get_collection(self.path).add(
                ids=[record["id"] for record in batch],
                documents=texts,
                embeddings=[_unpadded()([text])[0].tolist() for text in texts],
                metadatas=[{"wing": "w", "room": "r", "source_file": r["id"]} for r in batch],
            )

    def search(self, query: str, mode: str) -> list[str]:
        from mempalace.searcher import search_memories

        found = search_memories(query, self.path, n_results=10, candidate_strategy=mode)
        return [hit["source_path"] for hit in found["results"]]


@cache
def _unpadded() -> Any:
    """MemPalace's embedder pads every text to 256 tokens, so filling its stores would take most of
    an hour. Without that the vectors are the same. Its searches are left as they are."""
    from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2

    embedder = ONNXMiniLM_L6_V2()
    embedder.tokenizer.no_padding()
    return embedder


class McpMemoryService(System):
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
