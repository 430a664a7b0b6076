"""What the user does with what was captured: see it, keep it, or drop it."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from uasek_vec import times
from uasek_vec.capture import choice
from uasek_vec.capture.conversations import Conversations
from uasek_vec.capture.inbox import Inbox
from uasek_vec.engine.call import Call
from uasek_vec.engine.unchanged import changed_error, require_unchanged
from uasek_vec.engine.writing import revise
from uasek_vec.errors import InvalidInputError, NotFoundError, RefusedError
from uasek_vec.maintenance.purging import Purge, purge_chosen
from uasek_vec.packs.packing import Offer
from uasek_vec.places import digest
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import CONVERSATION, Label, Limit, Memory, listed_ids
from uasek_vec.storage.filters import ACTIVE, JOURNAL, NO_JOURNAL, PRIVATE, where
from uasek_vec.storage.meta import DROPPED
from uasek_vec.versions import Version, moments_in, version_of

SomeIds = Label | Annotated[list[Label], Field(min_length=1)]


class CaptureStatus(BaseModel):
    on: bool
    statements: int
    """Active ones that have not been kept."""
    journal: int
    waiting: int
    """Turns that have yet to be looked at, as while the embedder is being downloaded."""


class Kept(BaseModel):
    kept: list[Memory]


class PastOffer(Offer):
    at: datetime
    host: str
    conversation: str
    event: str
    """The hook that made it."""
    file: str | None = None
    """The one that the agent had opened."""
    memory: Memory


class OfferList(BaseModel):
    offers: list[PastOffer]
    """Newest first."""


def status(call: Call) -> CaptureStatus:
    """Whether conversations are captured here, and how much has been."""
    settings, is_local = call.engine.settings, not call.caller.is_remote
    return CaptureStatus(
        on=is_local and choice.is_on(call.place, settings),
        statements=call.memories.count((PRIVATE, ACTIVE, NO_JOURNAL)),
        journal=call.memories.count((PRIVATE, ACTIVE, JOURNAL)),
        waiting=len(Inbox(call.place, settings).files()) if is_local else 0,
    )


def keep(call: Call, ids: SomeIds, *, if_version: Version | None = None) -> Kept:
    """Make captured memories ordinary ones: they are then exported, and no longer expire."""
    found = dict.fromkeys(call.memories.find_to_change(each).id for each in listed_ids(ids))
    with call.db.write():
        memories = list(map(call.memories.find_to_change, found))
        require_unchanged(call, memories, if_version)
        return Kept(kept=[revise(call, each.id, **each.keeping()) for each in memories])


def drop(
    call: Call,
    ids: SomeIds | None = None,
    *,
    conversation: Label | None = None,
    if_version: Version | None = None,
    progress: OnProgress = silent,
) -> Purge:
    """Erase captured memories for good: those `ids`, or all that a `conversation` left."""
    if (ids is None) == (conversation is None):
        raise InvalidInputError("Say what to drop: give either `ids` or a `conversation`.")

    def choose() -> list[str]:
        chosen = _to_drop(call, ids, conversation, if_version)
        if conversation:
            _forget_in_hooks(call, conversation)
        return chosen

    if _to_drop(call, ids, conversation, if_version):
        return purge_chosen(call, choose, progress)
    if not (conversation and _forget_in_hooks(call, conversation)):
        raise NotFoundError(
            f"Nothing is left of the conversation {conversation!r}. `memory show ID` gives "
            "a captured memory's conversation. If the agent has a scope, give that too."
        )
    return Purge(purged=[])


def offers(call: Call, limit: Limit = 50) -> OfferList:
    """What this user's hooks have lately offered to agents, and why."""
    known = [] if call.caller.is_remote else Conversations(call.place, call.engine.settings).all()
    made = [
        {**offer, "host": each.get("host", ""), "conversation": each["id"]}
        for each in known
        for offer in each.get("offers", [])
    ]
    made.sort(key=lambda offer: -offer["at"])
    found = (PastOffer(**each, memory=m) for each in made[:limit] if (m := _get(call, each["id"])))
    return OfferList(offers=list(found))


def _to_drop(
    call: Call, ids: SomeIds | None, conversation: str | None, version: Version | None
) -> list[str]:
    memories = list({m.id: m for m in map(call.memories.find_to_change, listed_ids(ids))}.values())
    if conversation:
        wanted = where(where={CONVERSATION: conversation}, private=True, include_archived=True)
        memories = list(call.memories.matching(wanted))
        if version is not None and len(memories) != len(moments_in(version)):
            news = "More has been captured from that conversation, or some was kept or dropped."
            raise changed_error(news, version_of(each.updated_at for each in memories))
    require_unchanged(call, memories, version)
    if kept := [each.id for each in memories if not each.private]:
        raise RefusedError(
            f"{kept[0]} was not captured, or has been kept, so nothing was dropped. "
            "`memory forget` archives it, and `memory purge` erases it."
        )
    return [each.id for each in memories]


def _get(call: Call, memory_id: str) -> Memory | None:
    return call.memories.get(memory_id) or call.in_personal(lambda it: it.memories.get(memory_id))


def _forget_in_hooks(call: Call, conversation: str) -> bool:
    """Returns whether they had anything of it."""
    if call.caller.is_remote:
        return False
    local = (call.place, call.engine.settings)
    waiting = [file for file, turn in Inbox(*local).turns() if turn.conversation == conversation]
    for file in waiting:
        file.unlink(missing_ok=True)
    was_known = Conversations(*local).has(conversation)
    if waiting or was_known or call.db.in_transaction:
        with call.db.write():  # So that no import of its transcript brings it back.
            call.meta.set(DROPPED + digest(conversation), str(times.now().timestamp()))
    Conversations(*local).remove(conversation)
    return bool(waiting) or was_known
