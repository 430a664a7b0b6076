"""The public face of a project's memory."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, SkipValidation, ValidateAs

from uasek_vec import limits, packs, times
from uasek_vec.config import Role, Settings, find_root, model_name
from uasek_vec.conflicts import Conflicts
from uasek_vec.engine.workspace import Operations, Workspace, operation
from uasek_vec.engine.writing import archive, revise, unarchive
from uasek_vec.errors import InvalidInputError
from uasek_vec.governance.candidates import Candidates, propose
from uasek_vec.governance.long_tasks import LongTasks
from uasek_vec.governance.reflections.deciding import Reflections
from uasek_vec.maintenance import Care
from uasek_vec.maintenance.reindexing import reindex
from uasek_vec.memories.bulk import save_all
from uasek_vec.memories.forgetting import meant_by
from uasek_vec.memories.saving import remember, with_findings
from uasek_vec.memories.searching import count_as_used, find_hits, reply_with
from uasek_vec.memories.stats import gather_stats
from uasek_vec.packs import DEFAULT_TOKENS, ContextPack, TokenBudget, build_pack
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import (
    Label,
    Memory,
    Query,
    Reason,
    StoreName,
    Tags,
    derive_title,
    new_memory,
    split_tags,
)
from uasek_vec.results import (
    BulkResult,
    ForgetResult,
    History,
    MemoryList,
    ReindexResult,
    SaveResult,
    SearchResult,
    Stats,
)
from uasek_vec.storage.memories import Filter

Limit = Annotated[int, Field(ge=1, le=limits.SEARCH_HITS)]
# To a type checker tags may be a string too; `Tags` has split it by the time that it validates.
TagInput = Annotated[list[str] | str, ValidateAs(Tags, list)] | None
Day = SkipValidation[str | date | None]


class MemoryStore(Operations):
    """A project's memories. Safe to share between threads, and to open in many processes.

    Nothing is created until the first write. Ids may be given as unique prefixes.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        role: Role = "main",
        settings: Settings | None = None,
    ) -> None:
        if role not in ("main", "sub"):
            raise InvalidInputError(f"`role` cannot be {role!r}. It should be 'main' or 'sub'.")
        super().__init__(Workspace(find_root(root), role, settings or Settings.from_environment()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._workspace.close()

    @property
    def root(self) -> Path:
        return self._workspace.root

    @cached_property
    def conflicts(self) -> Conflicts:
        return Conflicts(self._workspace)

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates(self._workspace)

    @cached_property
    def reflections(self) -> Reflections:
        return Reflections(self._workspace)

    @cached_property
    def tasks(self) -> LongTasks:
        return LongTasks(self._workspace)

    @cached_property
    def care(self) -> Care:
        return Care(self._workspace)

    @operation(writes=False)  # A sub-agent may call it too, and leaves a candidate.
    def save(
        self,
        content: str,
        *,
        title: str | None = None,
        tags: TagInput = None,
        store: str | None = None,
        source: str | None = None,
        importance: SkipValidation[float | None] = None,
    ) -> SaveResult:
        """Remember `content`. It is durable when this returns, and overwrites nothing."""
        fields = {"content": content, "title": title, "tags": tags, "store": store}
        memory = new_memory({**fields, "source": source, "importance": importance})
        if self._workspace.role == "sub":
            return propose(self._workspace, memory)
        return remember(self._workspace, memory, importance_given=importance is not None)

    @operation(writes=True)
    def save_many(
        self,
        records: SkipValidation[Iterable[Mapping[str, Any]]],
        *,
        dry_run: bool = False,
        progress: OnProgress = silent,
    ) -> BulkResult:
        """Save all of `records`, or none. Each is a dict of a memory's fields; ids are kept."""
        return save_all(self._workspace, records, dry_run=dry_run, progress=progress)

    @operation(writes=False)
    def search(
        self,
        query: Query,
        limit: Limit = 5,
        *,
        store: StoreName | None = None,
        tag: TagInput = None,
        since: Day = None,
        until: Day = None,
        include_archived: bool = False,
        fast: bool = False,
        explain: bool = False,
        touch: bool = True,
        judge: bool = True,
    ) -> SearchResult:
        """The best memories for `query`, and any open conflicts that they are part of.

        With `judge=False` only conflicts that are already known are reported. `fast` implies
        that, and leaves out the reranker too. With `touch=False` the hits do not count as used.
        """
        wanted = _filter(store, tag, since, until, include_archived)
        hits = find_hits(self._workspace, query, limit, wanted, fast, explain)
        result = reply_with(self._workspace, hits, judge=judge and not fast)
        if touch:
            count_as_used(self._workspace, hits)
        return result

    @operation(writes=False)
    def context(
        self, query: Query, tokens: TokenBudget = DEFAULT_TOKENS, *, touch: bool = True
    ) -> ContextPack:
        """Text for a prompt, within `tokens`: open conflicts, core memories, then the best hits."""
        return build_pack(self._workspace, query, tokens, touch=touch)

    @operation(writes=False)
    def recall(self, prompt: str | None = None) -> ContextPack:
        """What is worth offering unasked: for a prompt, or without one as a session starts."""
        return packs.recall(self._workspace, prompt)

    @operation(writes=False)
    def list(
        self,
        limit: Annotated[int, Field(ge=1, lt=2**53)] = 20,
        *,
        offset: Annotated[int, Field(ge=0, lt=2**53)] = 0,
        store: StoreName | None = None,
        tag: TagInput = None,
        since: Day = None,
        until: Day = None,
        include_archived: bool = False,
    ) -> MemoryList:
        """A page of memories, newest first."""
        wanted, table = (
            _filter(store, tag, since, until, include_archived),
            self._workspace.memories,
        )
        with self._workspace.db.read():
            return MemoryList(
                memories=table.newest(wanted, limit, offset), total=table.count(wanted)
            )

    def export(self) -> Iterator[Memory]:
        """Every memory as it is now, archived ones too, oldest first."""
        # On a connection of its own, so that the store can be used between one and the next.
        reader = Workspace(self.root, "sub", self._workspace.settings)
        try:
            with reader.using(writes=False):
                yield from reader.memories.everything()
        finally:
            reader.db.close()

    @operation(writes=False)
    def get(self, id: Label) -> Memory:
        return self._workspace.memories.find(id)

    @operation(writes=False)
    def history(self, id: Label) -> History:
        memory = self._workspace.memories.find(id)
        return History(memory=memory, versions=self._workspace.memories.versions(memory.id))

    @operation(writes=True)
    def edit(
        self,
        id: Label,
        *,
        content: str | None = None,
        title: str | None = None,
        tags: TagInput = None,
        store: str | None = None,
        source: str | None = None,
        importance: SkipValidation[float | None] = None,
    ) -> SaveResult:
        """Change the given fields. What the memory was stays in its history."""
        before = self._workspace.find_memory(id)
        follows_content = title is None and before.title == derive_title(before.content)
        if (follows_content and content is not None) or (title is not None and not title.strip()):
            title = derive_title(content or before.content)
        fields: dict[str, object] = {"content": content, "title": title, "tags": tags}
        fields |= {"store": store, "source": source, "importance": importance}
        given = {name: value for name, value in fields.items() if value is not None}
        if not given:
            raise InvalidInputError(f"Nothing to change. Give one of: {', '.join(fields)}.")
        after = revise(self._workspace, before.id, **given)
        changes = [name for name in given if getattr(after, name) != getattr(before, name)]
        return with_findings(
            self._workspace, SaveResult(memory=after, created=False, changes=changes)
        )

    @operation(writes=True)
    def forget(
        self,
        id: Label | None = None,
        *,
        query: Query | None = None,
        reason: Reason | None = None,
        replaced_by: Label | None = None,
    ) -> ForgetResult:
        """Archive a memory: by `id`, or by a `query` that means only one. Nothing is deleted."""
        if id is not None and query is None:
            memory = self._workspace.find_memory(id)
        elif query is not None and id is None:
            meant, candidates = meant_by(self._workspace, query)
            if meant is None:
                return ForgetResult(candidates=candidates)
            memory = meant
        else:
            raise InvalidInputError("Say what to forget: give either an id or a query.")
        return ForgetResult(archived=[archive(self._workspace, memory.id, reason, replaced_by)])

    @operation(writes=True)
    def restore(self, id: Label) -> SaveResult:
        """Bring an archived memory back into search."""
        before = self._workspace.find_memory(id)
        changes = [] if before.is_active else ["archived_at"]
        result = SaveResult(
            memory=unarchive(self._workspace, before.id), created=False, changes=changes
        )
        return with_findings(self._workspace, result)

    @operation(writes=False)
    def stats(self) -> Stats:
        return gather_stats(self._workspace)

    @operation(writes=True)
    def reindex(
        self, model: Label | None = None, *, progress: OnProgress = silent
    ) -> ReindexResult:
        """Embed everything again: with `model`, by name or folder, which the store then keeps."""
        return reindex(self._workspace, model and model_name(model), progress)


def _filter(
    store: StoreName | None,
    tag: TagInput,
    since: str | date | None,
    until: str | date | None,
    include_archived: bool,
) -> Filter:
    first = None if since is None else times.period_edge(since, "since", end=False)
    last = None if until is None else times.period_edge(until, "until", end=True)
    if first and last and first > last:
        raise InvalidInputError("`since` is after `until`, so nothing could match. Swap them.")
    return Filter(store, tuple(split_tags(tag)), first, last, include_archived)
