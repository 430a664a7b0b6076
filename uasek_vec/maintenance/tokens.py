"""The tokens that `memory serve` accepts.

Only their hashes are kept: in a file, so that going back to a backup revives none.
"""

import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import AfterValidator, BaseModel, TypeAdapter

from uasek_vec import times
from uasek_vec.config import Role
from uasek_vec.engine.call import Call
from uasek_vec.errors import NotFoundError, RefusedError, StorageError
from uasek_vec.files import PRIVATE_FILE, PRIVATE_FOLDER, file_signature, write_text
from uasek_vec.places import checked_scope
from uasek_vec.storage.connections import keep_private

_FILE = ".tokens.json"


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@+-]{0,99}", name):
        raise ValueError("should be up to 100 letters, digits and hyphens, as in `ann-laptop`")
    return name


TokenName = Annotated[str, AfterValidator(_check_name)]


class Token(BaseModel):
    name: str
    role: Role
    scope: str | None
    """The only one that it reaches. Without one, it reaches the unscoped memories and any scope."""
    created_at: datetime


class NewToken(Token):
    token: str
    """It cannot be shown again."""


class TokenList(BaseModel):
    tokens: list[Token]


_BY_HASH = TypeAdapter(dict[str, Token])


def add(call: Call, name: TokenName, *, scope: str | None = None, role: Role = "main") -> NewToken:
    """Make a token for `memory serve`. It fixes the role, and the scope if it is given one."""
    scope = None if scope is None else checked_scope(scope)
    token = Token(name=name, role=role, scope=scope, created_at=times.now())
    secret = f"uvk_{secrets.token_hex(32)}"
    with _changing(call) as tokens:
        if any(each.name == name for each in tokens.values()):
            raise RefusedError(f"A token is named {name!r}. Revoke it, or choose another name.")
        tokens[_hash(secret)] = token
    return NewToken(**dict(token), token=secret)


def every(call: Call) -> TokenList:
    """Their names, roles and scopes. The tokens themselves are not kept."""
    return TokenList(tokens=list(_tokens_in(call.folder).values()))


def revoke(call: Call, name: str) -> Token:
    """A running server refuses it from its next request on."""
    found = next((key for key, each in _tokens_in(call.folder).items() if each.name == name), None)
    if found:
        with _changing(call) as tokens:
            if found in tokens:
                return tokens.pop(found)
    raise NotFoundError(f"No token is named {name!r}. See `memory token list`.")


def holder_of(folder: Path, secret: str) -> Token | None:
    """A secret of 256 random bits needs no slow hash, and a hash's timing tells nothing of it."""
    return _tokens_in(folder).get(_hash(secret))


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _tokens_in(folder: Path) -> dict[str, Token]:
    signature = file_signature(folder / _FILE)
    return _read(folder / _FILE, signature) if signature else {}


@lru_cache(maxsize=4)
def _read(file: Path, signature: str) -> dict[str, Token]:
    try:
        return _BY_HASH.validate_json(file.read_bytes())
    except ValueError:
        raise StorageError(f"{file} is damaged. Delete it, and add the tokens again.") from None


@contextmanager
def _changing(call: Call) -> Iterator[dict[str, Token]]:
    if call.place.is_personal:
        raise RefusedError("The personal store is never served, so it has no tokens.")
    call.folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    keep_private(call.folder)
    with FileLock(call.folder / ".tokens.lock", mode=PRIVATE_FILE):
        yield (tokens := dict(_tokens_in(call.folder)))
        write_text(call.folder / _FILE, _BY_HASH.dump_json(tokens, indent=2).decode(), private=True)
