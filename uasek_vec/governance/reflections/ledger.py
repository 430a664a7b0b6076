"""The files under `meta/`: the pending draft, formal reflections, rewards and their logs."""

from codecs import BOM_UTF8
from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from uasek_vec.errors import StorageError
from uasek_vec.files import replacing, write_text
from uasek_vec.governance.reflections.entries import Entry, fitting, without_memories
from uasek_vec.records import describe_invalid
from uasek_vec.text.markup import plain

META_FOLDER = "meta"

Approval = Literal["approved", "reduced", "rejected"]
_Record = TypeVar("_Record", bound=BaseModel)


class _CamelCase(BaseModel):
    """The reflection tools' arguments are camelCase, so their replies and files are too."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )


class TokenRequest(_CamelCase):
    requested_tokens: int
    extra_tokens: int
    penalty_tokens: int
    extra_reason: str | None
    penalty_reason: str | None
    total_tokens: int

    def __str__(self) -> str:
        total = f"{self.total_tokens:,} tokens"
        extra = f" + {self.extra_tokens:,} extra" if self.extra_tokens else ""
        penalty = f" - {self.penalty_tokens:,} penalty" if self.penalty_tokens else ""
        parts = f"{self.requested_tokens:,} requested{extra}{penalty}"
        return f"{total} ({parts})" if extra or penalty else total


class Draft(_CamelCase):
    """A reflection that waits for the user's decision."""

    reflection_id: str = Field(pattern=r"^[\w-]{1,64}$")  # It names files.
    created_at: datetime
    query: str | None
    token_request: TokenRequest
    summary: str
    counts: dict[str, int]
    markdown: str
    superseded: str | None = None
    """The id of the undecided draft whose place this one took."""
    warnings: list[str] = []


class StoredDraft(Draft):
    entries: list[Entry]
    """What `markdown` says, the most needed first."""

    def within(self, tokens: int) -> tuple[str, int]:
        """Its Markdown cut down to `tokens`, and the number of entries left in it."""
        return fitting(f"Reflection {self.reflection_id}", self.entries, tokens)


class Reward(_CamelCase):
    """The user's decision on a draft."""

    reflection_id: str
    decided_at: datetime
    decision: Approval
    approved_tokens: int
    reason: str
    token_request: TokenRequest


class Outcome(Reward):
    files: list[str]
    """What was written, from the project's root."""
    markdown: str | None
    """The formal reflection, unless it was rejected."""
    warnings: list[str] = []


class Ledger:
    """Whoever changes it holds the database's write lock."""

    def __init__(self, memory_folder: Path) -> None:
        self._folder = memory_folder / META_FOLDER
        self._pending_json = self._folder / "pending-reflection.json"
        self._pending_page = self._folder / "pending-reflection.md"

    def draft(self) -> StoredDraft | None:
        """The draft on file. If a commit was cut short, it has a reward already."""
        return self._read(self._pending_json, StoredDraft)

    def reward(self, reflection_id: str) -> Reward | None:
        known = {path.stem: path for path in self._folder.glob("rewards/*.json")}
        return self._read(known[reflection_id], Reward) if reflection_id in known else None

    def put_draft(self, draft: StoredDraft) -> None:
        _write(self._pending_page, draft.markdown)
        _write(self._pending_json, draft.model_dump_json(indent=2) + "\n")

    def set_aside(self, draft: StoredDraft) -> Path:
        return _write(self._folder / "superseded" / f"{draft.reflection_id}.md", draft.markdown)

    def was_set_aside(self, reflection_id: str) -> bool:
        return any(path.stem == reflection_id for path in self._folder.glob("superseded/*.md"))

    def settle(self, draft: StoredDraft, reward: Reward) -> list[Path]:
        """The reward goes first and is the decision. After a crash, this can be run again."""
        name, record = reward.reflection_id, reward.model_dump_json(indent=2) + "\n"
        line = (
            f"- {name}, {reward.decided_at:%Y-%m-%d %H:%M} UTC: {reward.decision}, "
            f"{reward.approved_tokens} of {reward.token_request.total_tokens} tokens. "
            f"{plain(reward.reason)}"
        )
        written = [
            _write(self._folder / "rewards" / f"{name}.json", record),
            self._log("reward", line),
        ]
        if reward.decision != "rejected":
            markdown, _ = draft.within(reward.approved_tokens)
            written += [
                _write(self._folder / "reflections" / f"{name}.md", markdown),
                self._log("reflection", line),
            ]
        self._pending_page.unlink(missing_ok=True)
        self._pending_json.unlink()
        return written

    def erase(self, ids: Collection[str], texts: Sequence[str]) -> None:
        """Take memories out of every draft and reflection. `texts` is all that they said."""
        if draft := self.draft():
            draft.entries = [
                entry for entry in draft.entries if all(q.id not in ids for q in entry.quotes)
            ]
            for entry in draft.entries:
                entry.theme = without_memories(f"### {entry.theme}", ids, texts)[4:]
            draft.markdown, _ = draft.within(draft.token_request.total_tokens)
            self.put_draft(draft)
        for path in self._folder.glob("*/*.md"):
            before = path.read_text("utf-8", errors="replace")
            if (after := without_memories(before, ids, texts)) != before:
                _write(path, after)

    def _log(self, kind: str, line: str) -> Path:
        path = self._folder / f"{kind}-log.md"
        earlier = path.read_bytes() if path.exists() else f"# {kind.title()} log\n\n".encode()
        if line.encode() not in earlier:
            with replacing(path, private=True) as file:
                file.write(earlier + (b"" if earlier.endswith(b"\n") else b"\n"))
                file.write(f"{line}\n".encode())
        return path

    def _read(self, path: Path, model: type[_Record]) -> _Record | None:
        try:
            return model.model_validate_json(path.read_bytes().removeprefix(BOM_UTF8))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValidationError as error:
            problem = describe_invalid(error) if error.errors()[0]["loc"] else "It is not JSON."
            raise StorageError(f"{path} is damaged. {problem} Mend it, or delete it.") from None


def _write(path: Path, text: str) -> Path:
    write_text(path, text, private=True)
    return path
