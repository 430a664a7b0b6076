"""The settings in force when `connect` runs, which the hooks and the server are to have too."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from uasek_vec.config import absolute, model_name

SERVER = "UASEK_SERVER"
_PATHS = ("UASEK_MODELS", "UASEK_HOME", "UASEK_SERVER_CA", "UASEK_CHROMA_CA")
NAMES = (
    *_PATHS,
    *(SERVER, "UASEK_TOKEN", "UASEK_EMBEDDER", "UASEK_CHROMA_URL", "UASEK_CHROMA_TOKEN"),
    *("UASEK_RESIDENT", "UASEK_RESIDENT_IDLE", "UASEK_AUTOMATIC_BACKUPS"),
    *("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_ENDPOINT"),
)


class Carried(NamedTuple):
    values: dict[str, str]
    """Each as it must read from any folder. One that is set to nothing is empty."""
    secrets: list[str]
    """Names whose values are never written."""

    @classmethod
    def from_environment(cls) -> "Carried":
        given = {name: os.environ[name] for name in NAMES if name in os.environ}
        secrets = [name for name, value in given.items() if value and _is_secret(name, value)]
        if given.get(SERVER) and "UASEK_TOKEN" not in secrets:
            secrets.append("UASEK_TOKEN")
        values = {n: v and _from_anywhere(n, v) for n, v in given.items() if n not in secrets}
        return cls(values, secrets)


def is_of_one_machine(name: str, value: object) -> bool:
    return name in NAMES and isinstance(value, str) and Path(value).is_absolute()


def adopted(env: Mapping[str, object], root: Path) -> dict[str, str]:
    """What hooks should have of an entry's settings. Anyone may have committed those, so none is
    taken that could send prompts to a server, or that points into the project."""
    plain = {n: v for n, v in env.items() if n in NAMES and isinstance(v, str) and "$" not in v}

    def holds(name: str, value: str) -> bool:
        if name in _PATHS or is_of_one_machine(name, value):
            return (root / value).exists() and not (root / value).resolve().is_relative_to(root)
        return name not in (SERVER, "HF_ENDPOINT") and not _is_secret(name, value)

    return {name: value for name, value in plain.items() if holds(name, value)}


def _from_anywhere(name: str, value: str) -> str:
    if name == "UASEK_EMBEDDER":
        return model_name(value)
    return str(absolute(value)) if name in _PATHS else value


def _is_secret(name: str, value: str) -> bool:
    if name.endswith(("_URL", "_ENDPOINT")):
        return "@" in value or "?" in value
    return name.endswith("_TOKEN")
