"""Downloading one pinned file from the Hugging Face hub, and going on where a cut left it."""

import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from huggingface_hub import try_to_load_from_cache

from uasek_vec.errors import ModelError
from uasek_vec.files import sha256_of, size_of
from uasek_vec.inference.blueprint import Source
from uasek_vec.inference.download_policy import WITHOUT_A_NETWORK, require_online
from uasek_vec.inference.manifest import ModelSpec

_CONNECT_SECONDS, _READ_SECONDS = 4, 30


def download(spec: ModelSpec, source: Source, folder: Path, report: Callable[[], object]) -> Path:
    """The checked file: in `folder`, unless the hub's own cache has it already.

    The hub's client would keep a second copy, and retries for long where there is no network.
    """
    cached = try_to_load_from_cache(spec.name, source.name, revision=spec.revision)
    if isinstance(cached, str) and sha256_of(Path(cached)) == source.sha256:
        return Path(cached)
    hub, file = os.environ.get("HF_ENDPOINT") or "https://huggingface.co", folder / source.name
    url = f"{hub.rstrip('/')}/{spec.name}/resolve/{spec.revision}/{source.name}"
    while (before := size_of(file)) < source.size:
        require_online(spec.name, folder.parent)
        try:
            _get_the_rest(url, file, source.size, report)
            cause = "the file ends early"
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:
            cause = _cause(error)  # The last two come of a proxy's or a timeout's setting.
        if size_of(file) <= before:
            raise ModelError(
                f"The model {spec.name} is not in {folder.parent}, and cannot be downloaded from "
                f"{urlsplit(hub).hostname or 'HF_ENDPOINT'}: {cause}. Check the network, or set "
                f"HF_ENDPOINT to a mirror. Run `memory models` to go on. {WITHOUT_A_NETWORK}"
            )
    if sha256_of(file) != source.sha256:
        file.unlink()
        raise ModelError(
            f"The download of {source.name} for {spec.name} has the wrong checksum, and was thrown "
            "away. Check any proxy and HF_ENDPOINT. Run `memory models` to try again."
        )
    return file


def _get_the_rest(url: str, file: Path, size: int, report: Callable[[], object]) -> None:
    patience = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or _READ_SECONDS)
    with httpx.stream(
        "GET",
        url,
        headers={"Range": f"bytes={size_of(file)}-", "Accept-Encoding": "identity"},
        follow_redirects=True,
        timeout=httpx.Timeout(patience, connect=_CONNECT_SECONDS),
    ) as response:
        response.raise_for_status()
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise ValueError("a web page came in its place, as from a network's sign-in")
        file.parent.mkdir(exist_ok=True)
        is_the_rest = response.status_code == httpx.codes.PARTIAL_CONTENT
        with file.open("ab" if is_the_rest else "wb") as written:
            for block in response.iter_bytes():
                written.write(block)
                report()
                if written.tell() > size:
                    break


def _cause(error: Exception) -> str:
    """Never the address, which may hold a mirror's password."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"it answered {error.response.status_code} {error.response.reason_phrase}".strip()
    return str(error).rstrip(".") or type(error).__name__
