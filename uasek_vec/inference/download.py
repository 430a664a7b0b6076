"""Downloading one pinned file from the Hugging Face hub, and going on where a cut left it."""

import os
import re
import ssl
from collections.abc import Callable
from pathlib import Path

import httpx

from uasek_vec.errors import ModelError
from uasek_vec.files import sha256_of, size_of
from uasek_vec.inference.blueprint import Source
from uasek_vec.inference.download_policy import WITHOUT_A_NETWORK, require_online
from uasek_vec.inference.manifest import ModelSpec

_CONNECT_SECONDS, _READ_SECONDS = 3, 30


def download(spec: ModelSpec, source: Source, folder: Path, report: Callable[[], object]) -> Path:
    """The checked file: in `folder`, unless the hub's own cache has it already.

    The hub's client would keep a second copy, and retries for long where there is no network.
    """
    cached = _hubs_cache(spec) / source.name
    if os.access(cached, os.R_OK) and sha256_of(cached) == source.sha256:
        return cached
    hub, file = os.environ.get("HF_ENDPOINT") or "https://huggingface.co", folder / source.name
    url = f"{hub.rstrip('/')}/{spec.name}/resolve/{spec.revision}/{source.name}"
    while (before := size_of(file)) < source.size:
        require_online(spec.name, folder.parent)
        try:
            _get_the_rest(url, file, source.size, report)
            cause = "the file ends early"
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:
            cause = _cause(error)  # The last two come of a bad setting.
        if size_of(file) <= before:
            raise ModelError(
                f"The model {spec.name} is not in {folder.parent}, and cannot be downloaded from "
                f"{re.sub('.*@', '', hub)}: {cause}. Check the network, or set "
                f"HF_ENDPOINT to a mirror. Run `memory models` to go on. {WITHOUT_A_NETWORK}"
            )
    if sha256_of(file) != source.sha256:
        file.unlink()
        raise ModelError(
            f"The download of {source.name} for {spec.name} has the wrong checksum, and was thrown "
            "away. Check any proxy and HF_ENDPOINT. Run `memory models` to try again."
        )
    return file


def _hubs_cache(spec: ModelSpec) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = os.environ.get("HF_HUB_CACHE") or Path(os.environ.get("HF_HOME") or home, "hub")
    name = "--".join(["models", *spec.name.split("/")])
    return Path(cache, name, "snapshots", str(spec.revision)).expanduser()


def _trusted() -> ssl.SSLContext:
    """The system's certificates too, since a company's proxy has its own there."""
    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        raise ValueError(f"SSL_CERT_FILE cannot be read ({error})") from error
    context.load_default_certs()
    return context


def _get_the_rest(url: str, file: Path, size: int, report: Callable[[], object]) -> None:
    patience = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or _READ_SECONDS)
    headers = {"Range": f"bytes={size_of(file)}-", "Accept-Encoding": "identity"}
    if os.environ.get("HF_ENDPOINT") and (token := os.environ.get("HF_TOKEN", "").strip()):
        headers["Authorization"] = f"Bearer {token}"  # A mirror may ask for it.
    with httpx.stream(
        "GET",
        url,
        headers=headers,
        verify=_trusted(),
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
