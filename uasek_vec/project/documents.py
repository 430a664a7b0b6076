"""JSON files from outside: read as people save them, checked strictly, and written one way."""

import functools
import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic import BaseModel, ValidationError

from uasek_vec import limits
from uasek_vec.config import bundled
from uasek_vec.errors import InvalidInputError, RefusedError
from uasek_vec.files import explained
from uasek_vec.storage.context_file import GIT_CONFLICT
from uasek_vec.text import decoding

_Model = TypeVar("_Model", bound=BaseModel)


def read_bytes(path: Path, most: int = limits.DOCUMENT_BYTES) -> bytes:
    """Up to one byte over `most`, so that a huge file is refused without being read."""
    with explained(f"read {path}"), path.open("rb") as file:
        return file.read(most + 1)


def decode(data: bytes, name: object, most: int = limits.DOCUMENT_BYTES) -> str:
    if len(data) > most:
        raise InvalidInputError(f"{name} is too large: the limit is {most:,} bytes.")
    return decoding.decode(data, name).lstrip("\ufeff").rstrip("\x1a")


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def read_json(path: Path, depth: int = limits.JSON_DEPTH) -> Any:
    return parse(read_text(path), path, depth)


def parse(text: str, name: object, depth: int = limits.JSON_DEPTH) -> Any:
    """Refuses what JSON readers disagree on, so that a digest means the same to all of them."""
    if not text.strip():
        raise InvalidInputError(f"{name} is empty. It should hold a JSON object.")
    try:
        value = json.loads(text, object_pairs_hook=_without_duplicates)
        _check_portable(value, depth)
    except json.JSONDecodeError as error:
        if GIT_CONFLICT.search(text):
            raise InvalidInputError(
                f"{name} has git conflict markers. Settle the conflict, or keep one side of it."
            ) from None
        raise InvalidInputError(
            f"{name} is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})."
        ) from None
    except RecursionError:
        raise InvalidInputError(f"{name} is too deeply nested: the limit is {depth}.") from None
    except ValueError as error:
        raise InvalidInputError(f"{name} cannot be used: {error}.") from None
    return value


def _check_portable(value: Any, depth: int) -> None:
    level = [value]
    for _ in range(depth + 1):
        inner: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                inner += [*item, *item.values()]
            elif isinstance(item, list):
                inner += item
            elif isinstance(item, float) and not math.isfinite(item):
                raise ValueError("it holds a number that is not finite")
            elif isinstance(item, str) and item.encode(errors="replace").decode() != item:
                raise ValueError("it holds text that is not valid Unicode")
        if not (level := inner):
            return
    raise RecursionError


def checked(model: type[_Model], value: Any, name: object, at: str = "$") -> _Model:
    """`value` as a model, once it has passed that model's published schema and its own rules."""
    if fault := best_match(_validator(model.__name__).iter_errors(value)):
        problem = fault.message
        if len(shown := repr(fault.instance)) > 60:
            problem = problem.replace(shown, "the value")
        raise _invalid(name, at, fault.absolute_path, problem[:300])
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        raise _invalid(name, at, first["loc"], problem) from None


def require_version(holder: Any, key: str, name: object, at: str) -> None:
    """Before any other check: a later version may differ in any way."""
    version = holder.get(key, 1) if isinstance(holder, Mapping) else 1
    if type(version) is not int or version != 1:
        raise InvalidInputError(
            f"{name} has an unknown version: {at}.{key} is {json.dumps(version)[:40]}, and only "
            "the integer 1 is supported. Upgrade uasek-vec, or export the file again."
        )


def digest(value: Any) -> str:
    canonical = json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def formatted(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, indent=2) + "\n"
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(f"That cannot be written as JSON: {error}.") from None


def repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def inside(root: Path, relative: str | Path) -> Path:
    """A path that stays under `root`. A cloned repository can hold links to anywhere."""
    try:
        escapes = not (root / relative).resolve().is_relative_to(root.resolve())
    except (RuntimeError, OSError):  # A loop of links, or a name that no file can have.
        escapes = (root / relative).is_symlink()
    if escapes:
        raise RefusedError(
            f"{relative} leads outside {root}, through a symlink. Replace the link with a file."
        )
    return root / relative


def locate(root: Path, typed: Path) -> Path:
    """A file that the user named: from the working directory, or else from the root."""
    here = typed.expanduser().absolute()
    return root / typed if not here.exists() and (root / typed).exists() else here


def schema_file(model_name: str) -> str:
    """`ProjectState` is published as `project-state.schema.json`."""
    words = "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in model_name)
    return f"{words[1:]}.schema.json"


@functools.cache
def _validator(model_name: str) -> Draft202012Validator:
    schema = (bundled("schemas") / schema_file(model_name)).read_bytes()
    return Draft202012Validator(json.loads(schema))


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError(f"it has the duplicate key {repeated(key for key, _ in pairs)!r:.80}")
    return members


def _invalid(name: object, at: str, path: Iterable[str | int], problem: str) -> InvalidInputError:
    at += "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return InvalidInputError(f"{name} is not valid at {at}: {problem}.")
