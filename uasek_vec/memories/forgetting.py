"""Archiving a memory, and bringing it back. A query must leave no doubt about what is meant."""

import re

from uasek_vec.engine.call import Call
from uasek_vec.engine.unchanged import require_unchanged
from uasek_vec.engine.writing import archive, unarchive
from uasek_vec.errors import InvalidInputError
from uasek_vec.memories.searching import find_hits
from uasek_vec.records import Label, Memory, Query, Reason
from uasek_vec.results import ForgetResult, SaveResult
from uasek_vec.storage.filters import where
from uasek_vec.versions import Version

_CONSIDERED = 5
_SURE_RELEVANCE = 0.6
_CLEAR_LEAD = 0.25
_WORD = re.compile(r"[0-9]+|[a-zà-ÿ]+")
# A number, a capitalised word after the first, or a word that is joined to another as in code.
_NAME = re.compile(
    r"[0-9]+|(?<=\s)[A-ZÀ-Þ][a-zà-ÿ]+\b|[A-Z]{2,}\b|[A-Za-z]+(?=[_/.]\w)|(?<=\w[_/.])[A-Za-z]+"
)


def forget(
    call: Call,
    id: Label | None = None,
    *,
    query: Query | None = None,
    reason: Reason | None = None,
    replaced_by: Label | None = None,
    if_version: Version | None = None,
) -> ForgetResult:
    """Archive a memory: by `id`, or by a `query` that means only one. Nothing is deleted."""
    if id is not None and query is None:
        memory = call.memories.find_to_change(id)
    elif query is not None and id is None:
        meant, candidates = _meant_by(call, query)
        if meant is None:
            candidates += call.in_personal(lambda personal: _might_mean(personal, query)) or []
            return ForgetResult(candidates=candidates)
        memory = meant
    else:
        raise InvalidInputError("Say what to forget: give either an id or a query.")
    with call.db.write():
        require_unchanged(call, [call.memories.find(memory.id)], if_version)
        return ForgetResult(archived=[archive(call, memory.id, reason, replaced_by)])


def restore(call: Call, id: Label, *, if_version: Version | None = None) -> SaveResult:
    """Bring an archived memory back into search."""
    found = call.memories.find_to_change(id)  # So that a refusal creates no store.
    with call.db.write():
        require_unchanged(call, [before := call.memories.find(found.id)], if_version)
        changes = [] if before.is_active else ["archived_at"]
        return SaveResult(memory=unarchive(call, before.id), created=False, changes=changes)


def _meant_by(call: Call, query: str) -> tuple[Memory | None, list[Memory]]:
    """The one memory that `query` clearly means; or None, and those that it might."""
    found = find_hits(call, query, _CONSIDERED, where(), "default")
    hits = sorted((h for h in found if h.memory.kind == "memory"), key=lambda h: -h.relevance)
    quoted = [
        hit.memory
        for hit in hits
        if _plain(query) in (_plain(hit.memory.content), _plain(hit.memory.title))
    ]
    if len(quoted) == 1:
        return quoted[0], []
    if hits and not hits[0].weak and hits[0].relevance >= _SURE_RELEVANCE:
        best, *others = hits
        leads = all(hit.weak and best.relevance - hit.relevance >= _CLEAR_LEAD for hit in others)
        if leads and _has_each_name(best.memory, query):
            return best.memory, []
    return None, [hit.memory for hit in hits]


def _might_mean(call: Call, query: str) -> list[Memory]:
    """A personal memory is archived by its id alone, since it then goes from every project."""
    hits = find_hits(call, query, _CONSIDERED, where(), "fast")
    return [hit.memory for hit in hits if not hit.weak]


def _has_each_name(memory: Memory, query: str) -> bool:
    """OPS-317 reads almost as OPS-311 does, and is another ticket; and Omar is not Omer."""
    words = set(_WORD.findall(" ".join([memory.title, memory.content, *memory.tags]).casefold()))
    return all(name.casefold() in words for name in _NAME.findall(query))


def _plain(text: str) -> str:
    return text.strip().rstrip(".。").casefold()
