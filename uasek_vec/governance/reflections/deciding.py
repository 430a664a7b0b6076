"""Reflections: drafted from the memories, and formal only once the user has decided."""

import os
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from uasek_vec import times
from uasek_vec.engine.call import Call
from uasek_vec.engine.unchanged import changed_error
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError, UasekError
from uasek_vec.governance.reflections.ledger import (
    Approval,
    Draft,
    Ledger,
    Outcome,
    Reward,
    StoredDraft,
    TokenRequest,
)
from uasek_vec.governance.reflections.survey import survey
from uasek_vec.records import Importance, Label, Limit, Memory, Query, Reason, Statement, lower_case
from uasek_vec.versions import Version, moments_in, version_of

_MOST_TOKENS = 200_000

RequestedTokens = Annotated[int, Field(ge=1_000, le=_MOST_TOKENS)]
TokenChange = Annotated[int, Field(ge=0, le=_MOST_TOKENS)]


class Pending(BaseModel):
    pending: StoredDraft | None


def make_draft(
    call: Call,
    query: Query | None = None,
    limit: Limit = 200,
    min_decay_score: Importance = 0.3,
    requested_tokens: RequestedTokens = 8_000,
    extra_tokens: TokenChange = 0,
    penalty_tokens: TokenChange = 0,
    extra_reason: Reason | None = None,
    penalty_reason: Reason | None = None,
) -> Draft:
    """Draft a reflection on up to `limit` memories, and leave it for the user to decide on.

    Memories whose decay is under `min_decay_score` join no theme, and are listed as fading.
    """
    request = TokenRequest(
        requested_tokens=requested_tokens,
        extra_tokens=extra_tokens,
        penalty_tokens=penalty_tokens,
        extra_reason=extra_reason,
        penalty_reason=penalty_reason,
        total_tokens=requested_tokens + extra_tokens - penalty_tokens,
    )
    if request.total_tokens < 1:
        raise InvalidInputError(f"The request comes to {request}. Lower the penalty.")
    found, now = survey(call, query, limit, min_decay_score), times.now()
    name = f"R-{now:%Y%m%d}-{os.urandom(3).hex()}"
    draft = StoredDraft(
        reflection_id=name,
        created_at=now,
        query=query,
        token_request=request,
        summary=f"Reflection {name} asks for {request}, and waits for the user's decision.",
        counts=found.counts(),
        markdown="",
        entries=found.entries(),
    )
    draft.markdown, kept = draft.within(request.total_tokens)
    draft.warnings = _left_out(draft, kept) if draft.entries else ["No memory to reflect on."]
    del draft.entries[kept:]
    with call.db.write():
        if call.memories.absent(found.ids()):
            raise RefusedError("A memory was purged during the reflection. Draft it again.")
        if earlier := _undecided(call):
            place = call.shown(Ledger(call.folder).set_aside(earlier))
            draft.superseded = earlier.reflection_id
            draft.warnings.append(
                f"This replaces the undecided draft {earlier.reflection_id}, "
                f"which is kept in {place}."
            )
        Ledger(call.folder).put_draft(draft)
    return Draft(**draft.model_dump())


def pending(call: Call) -> Pending:
    """The draft that waits for a decision, if there is one."""
    ledger = Ledger(call.folder)
    draft = ledger.draft()
    return Pending(pending=None if draft and ledger.reward(draft.reflection_id) else draft)


def commit(
    call: Call,
    reflection_id: Label,
    decision: Annotated[Approval, BeforeValidator(lower_case)],
    approved_tokens: int | None,
    reason: Statement,
    *,
    if_version: Version | None = None,
) -> Outcome:
    """Record the user's decision on the pending draft.

    `approved_tokens` is the whole request if approved, less if reduced, and 0 if rejected.
    None stands for the first or the last. A draft's version is its `createdAt`.
    """
    if Ledger(call.folder).draft() is None:  # So that a refusal creates no store.
        raise _not_pending(call, reflection_id, None, if_version)
    with call.db.write():
        draft = _undecided(call)
        if draft is None or draft.reflection_id != reflection_id:
            raise _not_pending(call, reflection_id, draft, if_version)
        if if_version is not None and moments_in(if_version) != [draft.created_at]:
            news = f"Reflection {reflection_id} is not at that version."
            raise changed_error(news, version_of([draft.created_at]))
        reward = Reward(
            reflection_id=reflection_id,
            decided_at=times.now(),
            decision=decision,
            approved_tokens=_granted(decision, approved_tokens, draft.token_request),
            reason=reason,
            token_request=draft.token_request,
        )
        written = Ledger(call.folder).settle(draft, reward)
    files = list(map(call.shown, written))
    outcome = Outcome(**dict(reward), files=files, markdown=None)
    if decision != "rejected":
        outcome.markdown, kept = draft.within(reward.approved_tokens)
        outcome.warnings = _left_out(draft, kept)
    return outcome


def _undecided(call: Call) -> StoredDraft | None:
    """The pending draft, once any commit that was cut short has been finished."""
    ledger = Ledger(call.folder)
    draft = ledger.draft()
    if draft and (reward := ledger.reward(draft.reflection_id)):
        ledger.settle(draft, reward)
        return None
    return draft


def _not_pending(
    call: Call, typed_id: str, draft: Draft | None, version: Version | None
) -> UasekError:
    reward = Ledger(call.folder).reward(typed_id)
    if version is not None and reward:
        return changed_error(f"Reflection {typed_id} has been {reward.decision} meanwhile.")
    if version is not None and Ledger(call.folder).was_set_aside(typed_id):
        return changed_error(f"Reflection {typed_id} has been replaced by a newer draft.")
    if reward:
        return RefusedError(
            f"Reflection {typed_id} was already {reward.decision}, and a decision is final. "
            "Draft another with `memory reflect`."
        )
    if draft is None:
        return NotFoundError("No reflection is pending. Draft one with `memory reflect`.")
    return NotFoundError(
        f"{typed_id!r} is not the pending reflection, which is {draft.reflection_id}. "
        "Show that one to the user, and commit it by its whole id."
    )


def forget_in_reflections(call: Call, versions: Sequence[Memory]) -> None:
    """Inside a write transaction: erase the memories of which these are all the versions."""
    texts = [text for each in versions for text in (each.title, each.content, *each.tags)]
    Ledger(call.folder).erase({each.id for each in versions}, texts)


def _granted(decision: Approval, tokens: int | None, request: TokenRequest) -> int:
    total = request.total_tokens
    allowed, rule = {
        "approved": (range(total, total + 1), f"the whole request, {total}"),
        "reduced": (range(1, total), f"from 1 to {total - 1}"),
        "rejected": (range(1), "0"),
    }[decision]
    if tokens is None and decision != "reduced":
        return allowed[0]
    if tokens is None or tokens not in allowed:
        raise InvalidInputError(
            f"For the decision `{decision}`, the approved tokens must be {rule}. "
            "Change the tokens or the decision."
        )
    return tokens


def _left_out(draft: StoredDraft, kept: int) -> list[str]:
    total = len(draft.entries)
    return [f"Only {kept} of its {total} entries fit the tokens."] if kept < total else []
