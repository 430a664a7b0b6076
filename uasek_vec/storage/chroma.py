"""The two homes of the Chroma collection: a folder of the store, or a server."""

import hashlib
import json
import os
import shutil
import socket
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

from uasek_vec.certificates import trusting
from uasek_vec.config import Settings
from uasek_vec.errors import InvalidInputError, StorageError
from uasek_vec.files import PRIVATE_FILE, PRIVATE_FOLDER
from uasek_vec.storage.passages import Vectors

INDEX_FOLDER = "chroma"

_CONFIGURATION: Any = {"hnsw": {"space": "ip", "ef_construction": 100, "ef_search": 100}}
_SERVER_SECONDS = 5.0
_SERVER_WRITE_SECONDS = 120.0
# A batch needs about this much. The last of a disk is better left to the memories.
_LEAST_FREE_BYTES = 32_000_000


class ChromaError(StorageError):
    """Chroma failed. No memory is at risk, and search can do without it."""


class FileState(NamedTuple):
    size: int
    modified: int
    checksum: int


@contextmanager
def _chroma_errors() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Chroma raises bare Exceptions, and Rust panics that are not.
        raise ChromaError(" ".join(str(error).split())[:200] or type(error).__name__) from error


class Home:
    """One collection, opened without Chroma's clients.

    Those clients read their settings from the environment and any `.env` file, are cached for
    the whole process, and wait for ever on a silent server before a timeout can be set.
    """

    def __init__(self, name: str, place: str, seal_path: Path, **chroma_settings: Any) -> None:
        self.place = place
        """Tells homes apart, so that what is known of one is never believed of another."""
        self.seal_path = seal_path
        self._name, self._chroma_settings = name, chroma_settings
        self._system: Any = None
        self._api: Any = None
        self._collection: Any = None

    def open(self) -> int:
        """Make the collection if it is not there. Returns how many vectors it holds."""
        with _chroma_errors():
            from chromadb import Collection

            self._start()
            made = self._api.get_or_create_collection(self._name, configuration=_CONFIGURATION)
            self._collection = Collection(self._api, made, embedding_function=None)
            return int(self._collection.count())

    def add(self, ids: list[int], vectors: Vectors) -> None:
        with _chroma_errors():
            self._collection.add(list(map(str, ids)), vectors)

    def query(self, vector: Vectors, count: int) -> list[str]:
        with _chroma_errors():
            return list(self._collection.query(vector, n_results=count, include=[])["ids"][0])

    def close(self) -> None:
        system, self._system, self._api, self._collection = self._system, None, None, None
        if system is not None:
            with suppress(ChromaError), _chroma_errors():
                system.stop()

    def destroy(self) -> None:
        """Remove the collection. A damaged one must not be opened to do so."""
        self.close()
        self.seal_path.unlink(missing_ok=True)

    def untouched(self, known: dict[str, FileState]) -> bool:
        """A check quick enough for every use: do the files have their known sizes and times?"""
        return True

    def file_states(self, known: dict[str, FileState]) -> dict[str, FileState]:
        """Of the files that hold it. A `known` checksum is trusted if size and time agree."""
        return {}

    def _start(self) -> None:
        from chromadb.api import ServerAPI
        from chromadb.config import Settings as ChromaSettings
        from chromadb.config import System

        self.close()
        chosen = ChromaSettings.model_construct(anonymized_telemetry=False, **self._chroma_settings)
        self._system = System(chosen)
        self._api = self._system.instance(ServerAPI)
        self._system.start()


class FolderHome(Home):
    _first_process: ClassVar[int | None] = None

    def __init__(self, store_folder: Path) -> None:
        self._folder = store_folder / INDEX_FOLDER
        seal_path, where = store_folder / "chroma.seal", str(self._folder)
        super().__init__(
            "passages", "folder", seal_path, is_persistent=True, persist_directory=where
        )

    def open(self) -> int:
        FolderHome._first_process = FolderHome._first_process or os.getpid()
        self._require_room()
        self._folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        count = super().open()
        self._blank_unused_files()
        return count

    def add(self, ids: list[int], vectors: Vectors) -> None:
        self._require_room()
        # Said outright, because another process might not tell from the files' times alone.
        self.seal_path.write_bytes(b"being written")
        super().add(ids, vectors)
        self._blank_unused_files()

    @classmethod
    def is_forked(cls) -> bool:
        """From a process that had opened Chroma. Any call would wait on threads that are gone."""
        return cls._first_process not in (None, os.getpid())

    def destroy(self) -> None:
        super().destroy()
        if self._folder.is_dir():
            shutil.rmtree(self._folder)
        self._folder.unlink(missing_ok=True)

    def untouched(self, known: dict[str, FileState]) -> bool:
        try:
            found = [os.stat(f"{self._folder}/{name}") for name in known]  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError):
            return False
        return [(each.st_size, each.st_mtime_ns) for each in found] == [
            state[:2] for state in known.values()
        ]

    def file_states(self, known: dict[str, FileState]) -> dict[str, FileState]:
        states = {}
        for file in filter(Path.is_file, self._folder.rglob("[!.]*")):  # Not .DS_Store.
            name, status = file.relative_to(self._folder).as_posix(), file.stat()
            state = known.get(name)
            if state is None or state[:2] != (status.st_size, status.st_mtime_ns):
                if status.st_mode & 0o077:
                    file.chmod(PRIVATE_FILE)
                    file.parent.chmod(PRIVATE_FOLDER)
                state = FileState(status.st_size, status.st_mtime_ns, _checksum(file))
            states[name] = state
        return states

    def _require_room(self) -> None:
        if shutil.disk_usage(self._folder.parent).free < _LEAST_FREE_BYTES:
            raise OSError("the disk is nearly full")

    def _blank_unused_files(self) -> None:
        """Until its first flush, Chroma fills two files with uninitialised memory.

        That can hold any text that the process has handled, a purged memory included.
        """
        for file in [*self._folder.glob("*/data_level0.bin"), *self._folder.glob("*/length.bin")]:
            if not file.with_name("index_metadata.pickle").exists():
                with file.open("r+b") as data:
                    data.write(bytes(file.stat().st_size))


class ServerHome(Home):
    """Each copy of each store has a collection of its own, so many can share a server."""

    def __init__(self, store_folder: Path, settings: Settings) -> None:
        url = str(settings.chroma_url).strip().rstrip("/")
        token = (settings.chroma_token or "").strip()
        _check_server_settings(url, token)
        authority = settings.chroma_ca
        owner = json.dumps([socket.gethostname(), str(store_folder)]).encode()
        name = f"uasek-vec-{hashlib.sha256(owner).hexdigest()[:24]}"
        super().__init__(
            name,
            f"{url} {name}",
            store_folder / "chroma-server.seal",
            chroma_api_impl="chromadb.api.fastapi.FastAPI",
            chroma_server_host=url,
            chroma_server_http_port=0,  # Required, but the URL's own is used.
            chroma_server_headers={"Authorization": f"Bearer {token}"} if token else None,
            chroma_server_ssl_verify=trusting(authority, "UASEK_CHROMA_CA") if authority else None,
        )

    def add(self, ids: list[int], vectors: Vectors) -> None:
        self._api._session.timeout = _SERVER_WRITE_SECONDS
        super().add(ids, vectors)
        self._api._session.timeout = _SERVER_SECONDS

    def close(self) -> None:
        if self._api is not None:
            self._api._session.close()
        super().close()

    def destroy(self) -> None:
        with _chroma_errors():
            from chromadb.errors import NotFoundError

            self._start()
            with suppress(NotFoundError):
                self._api.delete_collection(self._name)
        super().destroy()

    def _start(self) -> None:
        super()._start()
        self._api._session.timeout = _SERVER_SECONDS


def _check_server_settings(url: str, token: str) -> None:
    """No message repeats a setting, which may hold a secret."""
    try:
        address = urlsplit(url)
        is_plain = address.hostname and address.port != 0 and "@" not in address.netloc
    except ValueError:
        is_plain = False
    if not is_plain or not url.startswith(("http://", "https://")):
        raise InvalidInputError(
            "UASEK_CHROMA_URL is not a server's address. Write it as https://host:port, and put "
            "any token in UASEK_CHROMA_TOKEN."
        )
    if not (token.isascii() and token.isprintable()):
        raise InvalidInputError("UASEK_CHROMA_TOKEN must be one line of ASCII. Copy it again.")


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as data:
        while block := data.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
