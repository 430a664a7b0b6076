"""What the store's operations return. `--json` prints these models as they are."""

from datetime import datetime

from pydantic import BaseModel, Field, computed_field

from uasek_vec.records import Memory
from uasek_vec.versions import version_of


class _Pair(BaseModel):
    memories: list[Memory]
    """The older, then the newer."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def version(self) -> str:
        """The `if_version` of a decision on them."""
        return version_of(each.updated_at for each in self.memories)


class Conflict(_Pair):
    """Two memories that cannot both be true now. The user decides between them."""

    sentences: list[str]
    """The clashing sentence of each."""
    reason: str
    confidence: float


class Duplicate(_Pair):
    """Two memories that seem to say the same thing in other words. Both are kept."""

    confidence: float


class CandidateList(BaseModel):
    candidates: list[Memory]
    """What sub-agents saved. Search returns none of them until the main agent accepts it."""
    replacing: dict[str, list[str]] = Field(default={}, exclude_if=lambda ids: not ids)
    """By a candidate's id: the memories that accepting it would replace."""
    versions: dict[str, str] = Field(default={}, exclude_if=lambda versions: not versions)
    """By the id of each that would replace some: an `if_version` that covers those too."""


class SaveResult(BaseModel):
    memory: Memory
    created: bool
    """False if the content was already remembered, or if it became a candidate."""
    conflicts: list[Conflict] = []
    warnings: list[str] = []
    duplicates: list[Duplicate] = []
    changes: list[str] = []
    """The fields of an existing memory that were changed."""
    candidate: bool = False
    related: list[Memory] = []
    """Up to three older memories on the same subject, which this one may replace."""
    replaced: list[Memory] = []
    """Archived in its favour."""


class Hit(BaseModel):
    memory: Memory
    score: float
    """Relevance, weighted by importance and decay."""
    relevance: float
    decay: float
    weak: bool
    """Among the nearest, but probably not an answer."""
    passage: str
    factors: dict[str, float] | None = None
    """What went into the score, if the search was asked to explain."""
    outdated_by: str | None = None
    """The id of a newer memory that makes it wrong. It is active until the user decides."""
    missing_files: list[str] = []
    """Files of the project that it names, and that have gone."""
    renamed_files: dict[str, str] = {}
    """The new path of those that git shows were renamed."""
    left_file: str | None = None
    """A synced file that held it at the last sync, and no longer does."""
    personal: bool = False
    """From the user's personal store, and not the project's."""


class SearchResult(BaseModel):
    conflicts: list[Conflict] = []
    hits: list[Hit] = []
    unchecked_pairs: int = 0
    """Pairs that might conflict, left for a later search to judge."""
    notices: list[str] = []


class ForgetResult(BaseModel):
    archived: list[Memory] = []
    candidates: list[Memory] = []
    """If a query was ambiguous: the memories that it might mean. None was archived."""


class MemoryList(BaseModel):
    memories: list[Memory]
    total: int
    """How many match, on all pages."""
    warnings: list[str] = Field(default=[], exclude_if=lambda warnings: not warnings)


class History(BaseModel):
    memory: Memory
    versions: list[Memory]
    """What it was before each change, oldest first."""


class BulkResult(BaseModel):
    added: int = 0
    already_there: int = 0
    warnings: list[str] = []


class Stats(BaseModel):
    root: str
    memories: int
    """Active ones."""
    archived: int
    candidates: int
    passages: int
    stores: dict[str, int]
    tags: dict[str, int]
    oldest: datetime | None
    newest: datetime | None
    embedder: str | None
    disk_bytes: int
    scope: str | None = None
    warnings: list[str] = Field(default=[], exclude_if=lambda warnings: not warnings)


class ReindexResult(BaseModel):
    embedder: str
    memories: int
    warnings: list[str] = []
