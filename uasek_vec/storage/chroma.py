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
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from uasek_vec.config import Settings
from uasek_vec.errors import InvalidInputError, StorageError
from uasek_vec.files import PRIVATE_FOLDER

INDEX_FOLDER = "chroma"

_CONFIGURATION: Any = {"hnsw": {"space": "ip", "ef_construction": 100, "ef_search": 100}}
_SERVER_TIMEOUT_SECONDS = 10


class ChromaError(StorageError):
    """Chroma failed. No memory is at risk, and search can do without it."""


class FileState(NamedTuple):
    size: int
    modified: int
    checksum: int


class Home(Protocol):
    place: str
    """Tells homes apart, so that what is known of one is never believed of another."""

    def open(self) -> Any:
        """The collection, made if it is not there."""

    def close(self) -> None: ...

    def destroy(self) -> None:
        """Remove the collection. A damaged one must not be opened to do so."""

    def untouched(self, known: dict[str, FileState]) -> bool:
        """A check quick enough for every use: do the files have their known sizes and times?"""

    def file_states(self, known: dict[str, FileState]) -> dict[str, FileState]:
        """Of the files that hold it. A `known` checksum is trusted if size and time agree."""


@contextmanager
def chroma_errors() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit, StorageError):
        raise
    except BaseException as error:  # Chroma raises bare Exceptions, and Rust panics that are not.
        raise ChromaError(" ".join(str(error).split())[:200] or type(error).__name__) from error


def home_for(folder: Path, settings: Settings) -> Home:
    return (
        ServerHome(folder, settings) if settings.chroma_url else FolderHome(folder / INDEX_FOLDER)
    )


class FolderHome:
    place = "folder"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._client: Any = None

    def open(self) -> Any:
        import chromadb

        self._folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        settings = _client_settings(chroma_api_impl="chromadb.api.rust.RustBindingsAPI")
        self._client = chromadb.PersistentClient(self._folder, settings)
        return _collection(self._client, "passages")

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client.close()

    def destroy(self) -> None:
        self.close()
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def untouched(self, known: dict[str, FileState]) -> bool:
        try:
            found = [os.stat(f"{self._folder}/{name}") for name in known]  # noqa: PTH116
        except FileNotFoundError:
            return False
        return [(each.st_size, each.st_mtime_ns) for each in found] == [
            state[:2] for state in known.values()
        ]

    def file_states(self, known: dict[str, FileState]) -> dict[str, FileState]:
        states = {}
        for file in filter(Path.is_file, self._folder.rglob("*")):
            name, status = file.relative_to(self._folder).as_posix(), file.stat()
            state = known.get(name)
            if state is None or state[:2] != (status.st_size, status.st_mtime_ns):
                if status.st_mode & 0o077:
                    file.chmod(0o600)
                    file.parent.chmod(PRIVATE_FOLDER)
                state = FileState(status.st_size, status.st_mtime_ns, _checksum(file))
            states[name] = state
        return states


class ServerHome:
    """Each copy of each store has a collection of its own, so many can share a server."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._settings = settings
        self._url = str(settings.chroma_url)
        if urlsplit(self._url).scheme not in ("http", "https"):
            raise InvalidInputError(
                f"UASEK_CHROMA_URL is {self._url!r}. Write it as https://host:port."
            )
        owner = json.dumps([socket.gethostname(), str(folder)]).encode()
        self._name = f"uasek-vec-{hashlib.sha256(owner).hexdigest()[:24]}"
        self.place = f"{self._url} {self._name}"
        self._client: Any = None

    def open(self) -> Any:
        return _collection(self._connected(), self._name)

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client.close()

    def destroy(self) -> None:
        from chromadb.errors import NotFoundError

        with suppress(NotFoundError):
            self._connected().delete_collection(self._name)

    def untouched(self, known: dict[str, FileState]) -> bool:
        return True

    def file_states(self, known: dict[str, FileState]) -> dict[str, FileState]:
        return {}

    def _connected(self) -> Any:
        import chromadb

        if self._client is None:
            address, token = urlsplit(self._url), self._settings.chroma_token
            secure = address.scheme == "https"
            self._client = chromadb.HttpClient(
                host=self._url,
                port=address.port or (443 if secure else 80),
                ssl=secure,
                headers={"Authorization": f"Bearer {token}"} if token else None,
                settings=_client_settings(chroma_server_ssl_verify=self._settings.chroma_ca),
            )
            # Chroma's client waits for ever, and has no setting for it.
            self._client._server._session.timeout = _SERVER_TIMEOUT_SECONDS
        return self._client


def _client_settings(**chosen: Any) -> Any:
    """Chroma would otherwise take its settings from any `.env` in the working directory."""
    from chromadb.config import Settings as ChromaSettings

    return ChromaSettings(**{"_env_file": None, "anonymized_telemetry": False, **chosen})


def _collection(client: Any, name: str) -> Any:
    return client.get_or_create_collection(
        name, configuration=_CONFIGURATION, embedding_function=None
    )


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as data:
        while block := data.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
