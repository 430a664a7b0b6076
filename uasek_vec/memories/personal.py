"""Putting hits from the personal store among the project's."""

from collections import deque
from collections.abc import Sequence

from uasek_vec.engine.call import Call
from uasek_vec.results import Hit

_MOST_COMPARED, _MOST_PASSAGES = 20, 50
_MAY_BE_ONE_SUBJECT = 0.2  # Low: "I prefer tabs" is not much like "We indent with two spaces".


def with_personal(call: Call, own: Sequence[Hit], personal: Sequence[Hit]) -> list[Hit]:
    """By score; but a good answer of the project's leads, and so does its word on a subject."""
    texts, waiting, merged = {hit.memory.content for hit in own}, deque(own), list[Hit]()
    for hit in (each for each in personal if each.memory.content not in texts):
        while waiting and _strength(waiting[0]) >= _strength(hit):
            merged.append(waiting.popleft())
        if not merged and waiting and not waiting[0].weak:
            merged.append(waiting.popleft())
        rival = _on_its_subject(call, hit, [*merged, *waiting]) if waiting else None
        if rival and rival in waiting:
            waiting.remove(rival)
            merged.append(rival)
        merged.append(hit)
    return [*merged, *waiting]


def _strength(hit: Hit) -> tuple[bool, float]:
    return not hit.weak, hit.score


def _on_its_subject(call: Call, personal: Hit, own: Sequence[Hit]) -> Hit | None:
    """The nearest that is current. No judge is asked: one that agrees does no harm first."""
    current = [hit for hit in own if hit.memory.is_active and not (hit.outdated_by or hit.personal)]
    current = current[:_MOST_COMPARED]
    if personal.weak or not current:
        return None
    embedder = call.embedder()
    vector = embedder.embed_passages([personal.passage])[0]

    def similarity(hit: Hit) -> float:
        ids = call.passages.ids_of([hit.memory.id])[:_MOST_PASSAGES]
        cosines = call.passages.vectors(ids) @ vector if len(ids) else vector[:0]
        return float(embedder.similarity(cosines).max(initial=0))

    with call.db.read():
        nearest = max(current, key=similarity)
        return nearest if similarity(nearest) >= _MAY_BE_ONE_SUBJECT else None
