"""The user's decisions on conflicts. Nothing else ever picks a winner."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from uasek_vec import times
from uasek_vec.conflicts.findings import known
from uasek_vec.engine.call import Call
from uasek_vec.engine.unchanged import changed_error, named, require_unchanged
from uasek_vec.engine.writing import archive, unarchive
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.records import IdInput, Importance, Label, Memory, Reason, content_hash, listed_ids
from uasek_vec.results import Conflict
from uasek_vec.storage.decisions import Decision, text_digest
from uasek_vec.storage.filters import ARCHIVED, JUDGED_KINDS, Condition
from uasek_vec.versions import Version, moments_in, version_of

TwoIds = Annotated[list[Label], Field(min_length=2, max_length=2)]


class Resolution(BaseModel):
    """The two memories, and any copies that were archived, as they now stand."""

    kept: list[Memory]
    archived: list[Memory] = []
    version: str = ""
    """The `if_version` of what may follow: the decision's; or, after an undo, the pair's."""


class Dismissal(BaseModel):
    dismissed: list[tuple[str, str]]
    """The ids of each pair: the older, then the newer."""
    left: int
    """How many conflicts are still open."""
    version: str | None = None
    """The `if_version` for taking it back, if any was dismissed."""


class Reopening(BaseModel):
    reopened: list[tuple[str, str]]


class DecisionList(BaseModel):
    decisions: list[Decision]
    """Newest first."""


def resolve(
    call: Call,
    *,
    keep: Label | None = None,
    over: Label | None = None,
    both: TwoIds | None = None,
    reason: Reason | None = None,
    if_version: Version | None = None,
) -> Resolution:
    """Record what the user decided: `keep` one and archive the one it is kept `over`, or keep
    `both`, which are not raised again until either text changes.

    With the pair's `version` as `if_version`, it is refused if either has changed, or if they have
    been decided on.
    """
    if keep and over and not both:
        with _deciding(call, keep, over) as (kept, dropped):
            _require_still_open(call, kept, dropped, if_version)
            _require_active(kept)
            if dropped.kind != "memory":
                raise RefusedError(
                    f"{dropped.id} is one of the project's decisions, which cannot be archived. "
                    "Take it out of `decisions` with `uasek-vec context update`, or keep both."
                )
            if dropped.replaced_by != kept.id:
                _require_active(dropped)
            reason = reason or f"The user kept {kept.id} instead."
            heir = kept.id if kept.kind == "memory" else None
            # Or the same question would be asked again of the next copy.
            copies = call.memories.with_hash(content_hash(dropped.content))
            ids = [dropped.id, *(each.id for each in copies if each.content != kept.content)]
            archived = [archive(call, each, reason, heir) for each in dict.fromkeys(ids)]
            call.decisions.put(decision := _decision(kept, archived[0], kept=kept.id))
        return Resolution(kept=[kept], archived=archived, version=version_of([decision.decided_at]))
    if both and not (keep or over):
        with _deciding(call, *both) as (one, other):
            _require_still_open(call, one, other, if_version)
            _require_active(one)
            _require_active(other)
            call.decisions.put(decision := _decision(one, other, kept=None))
        return Resolution(kept=[one, other], version=version_of([decision.decided_at]))
    raise InvalidInputError("Give either `keep` and `over`, or `both`.")


def undo(call: Call, one: Label, other: Label, *, if_version: Version | None = None) -> Resolution:
    """Take back the decision on two memories, and restore what it archived.

    A decision's version is its `decided_at`.
    """
    with _deciding(call, one, other) as pair:
        ids = [memory.id for memory in pair]
        decision = call.decisions.get(*ids)
        if decision is None:
            if if_version is not None:
                raise changed_error(f"The decision on {_both(pair)} has been undone meanwhile.")
            raise NotFoundError(
                f"Nothing was decided about {ids[0]} and {ids[1]}. "
                "`memory conflicts --decided` lists the decisions."
            )
        if if_version is not None and moments_in(if_version) != [decision.decided_at]:
            raise changed_error(_news_of(decision, pair), version_of([decision.decided_at]))
        call.decisions.remove(*ids)
        memories = {each.id: each for each in pair}
        if decision.kept:
            kept, dropped = pair if pair[0].id == decision.kept else pair[::-1]
            same_text = ARCHIVED, Condition("content_hash", "=", content_hash(dropped.content))
            for each in list(call.memories.matching(same_text)):
                if _was_archived_by(decision, each, dropped, kept):
                    memories[each.id] = unarchive(call, each.id)
    return Resolution(
        kept=[each for each in memories.values() if each.is_active],
        archived=[each for each in memories.values() if not each.is_active],
        version=version_of(memories[each].updated_at for each in ids),
    )


def dismiss(
    call: Call,
    ids: IdInput = None,
    *,
    all: bool = False,
    source: Label | None = None,
    below: Importance | None = None,
    if_version: Version | list[Version] | None = None,
) -> Dismissal:
    """Keep both sides of many open conflicts: `all`, or those that involve one of `ids`, involve
    a memory from `source`, and have a confidence `below` this. Nothing is archived.

    `if_version` has the `version` of each conflict that was seen. It is refused if it would
    dismiss any other.
    """
    if not (all or ids or source or below is not None):
        raise InvalidInputError("Say which to dismiss: give `ids`, `source`, `below` or `all`.")
    texts = {call.memories.find(each).content for each in listed_ids(ids)}

    def is_meant(conflict: Conflict) -> bool:
        sides = conflict.memories
        return (
            (not texts or any(each.content in texts for each in sides))
            and (not source or any(each.source == source for each in sides))
            and (below is None or conflict.confidence < below)
        )

    if not call.db.on_disk:
        return Dismissal(dismissed=[], left=0)
    with call.db.write():
        conflicts, now = known(call).conflicts, times.now()
        meant = list(filter(is_meant, conflicts))
        if if_version is not None:
            _require_all_seen(meant, if_version if isinstance(if_version, list) else [if_version])
        pairs = [conflict.memories for conflict in meant]
        for older, newer in pairs:
            call.decisions.put(_decision(older, newer, kept=None, at=now))
    dismissed = [(older.id, newer.id) for older, newer in pairs]
    version = version_of([now]) if pairs else None
    return Dismissal(dismissed=dismissed, left=len(conflicts) - len(pairs), version=version)


def reopen(call: Call, *, if_version: Version | None = None) -> Reopening:
    """Take back the latest dismissal, or the latest decision to keep both."""
    _last_kept_both(call, if_version)  # So that a refusal creates no store.
    with call.db.write():
        pairs = _last_kept_both(call, if_version)
        for pair in pairs:
            call.decisions.remove(*pair)
    return Reopening(reopened=pairs)


def decided(call: Call) -> DecisionList:
    """The decisions that stand."""
    decisions = call.decisions.everything()
    if call.db.hides_private:
        decisions = [each for each in decisions if all(map(call.memories.get, each.memories))]
    return DecisionList(decisions=sorted(decisions, key=lambda d: d.decided_at, reverse=True))


def _last_kept_both(call: Call, version: Version | None) -> list[tuple[str, str]]:
    kept_both = [each for each in call.decisions.everything() if each.kept is None]
    latest = max((each.decided_at for each in kept_both), default=None)
    if version is not None and moments_in(version) != [latest]:
        raise changed_error("That dismissal has been undone, or another has followed it.")
    if latest is None:
        raise NotFoundError("Nothing was dismissed. `memory conflicts --decided` lists decisions.")
    return [each.memories for each in kept_both if each.decided_at == latest]


def _require_still_open(call: Call, one: Memory, other: Memory, version: Version | None) -> None:
    if version is None:
        return
    if call.decisions.has_kept_both(one, other):  # That changes neither of them.
        raise changed_error(f"{_both([one, other])} have both been kept meanwhile.")
    decision = call.decisions.get(one.id, other.id)
    is_settled = one.is_active != other.is_active
    if is_settled and decision and decision.kept and decision.decided_at > moments_in(version)[-1]:
        raise changed_error(_news_of(decision, [one, other]))
    require_unchanged(call, [one, other], version)


def _require_all_seen(conflicts: Sequence[Conflict], versions: Sequence[Version]) -> None:
    seen = Counter(tuple(moments_in(each)) for each in versions)  # An import's times may be equal.
    for conflict in conflicts:
        seen[moments := tuple(moments_in(conflict.version))] -= 1
        if seen[moments] < 0:
            raise changed_error(f"The conflict of {_both(conflict.memories)} is new, or changed.")


def _news_of(decision: Decision, pair: Sequence[Memory]) -> str:
    if decision.kept is None:
        return f"{_both(pair)} have both been kept meanwhile."
    kept, dropped = pair if pair[0].id == decision.kept else pair[::-1]
    return f"{named(kept)} has been kept over {named(dropped)} meanwhile."


def _both(pair: Sequence[Memory]) -> str:
    return " and ".join(map(named, pair))


def _was_archived_by(decision: Decision, copy: Memory, dropped: Memory, kept: Memory) -> bool:
    """One that has since been archived for another reason stays so."""
    if copy.archive_reason != dropped.archive_reason:
        return False
    if kept.kind == "memory":
        return copy.replaced_by == kept.id
    return copy.archived_at is not None and copy.archived_at <= decision.decided_at


def _decision(one: Memory, other: Memory, kept: str | None, at: datetime | None = None) -> Decision:
    first, second = sorted([one, other], key=lambda memory: memory.id)
    return Decision(
        memories=(first.id, second.id),
        texts=(text_digest(first), text_digest(second)),
        kept=kept,
        decided_at=at or times.now(),
    )


@contextmanager
def _deciding(call: Call, one_id: str, other_id: str) -> Iterator[tuple[Memory, Memory]]:
    """A write transaction, and the two memories as they are in it."""
    with call.db.write():
        one, other = (_side(call, each) for each in (one_id, other_id))
        if one.id == other.id:
            raise InvalidInputError(f"Both ids are {one.id}. Give the two sides of the conflict.")
        yield one, other


def _side(call: Call, typed_id: str) -> Memory:
    found = call.memories.find(typed_id)
    return found if found.kind in JUDGED_KINDS else call.memories.find_to_change(typed_id)


def _require_active(memory: Memory) -> None:
    if not memory.is_active:
        raise RefusedError(
            f"{memory.id} is archived. Undo that first, with `memory resolve --undo` or "
            f"`memory restore {memory.id}`."
        )
