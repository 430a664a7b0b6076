"""The user's lasting statements: each is kept once, and is strengthened when it is said again."""

from datetime import UTC, datetime

from uasek_vec import times
from uasek_vec.capture.journal import captured_from
from uasek_vec.capture.lasting import lasting_in
from uasek_vec.capture.turns import Turn
from uasek_vec.engine.call import Call
from uasek_vec.engine.writing import put, revise
from uasek_vec.memories.citations import note_cited_files
from uasek_vec.packs.repeats import Wording
from uasek_vec.records import Memory, content_hash, new_memory
from uasek_vec.storage.filters import ACTIVE, NO_JOURNAL, PRIVATE

TAG = "captured"

_IMPORTANCE, _GAIN, _MOST_IMPORTANCE = 0.5, 0.1, 0.9
_MOST_COMPARED = 1_000


def statements_in(call: Call, turn: Turn) -> list[Memory]:
    """It runs the embedder. One that was said before has the words that it had then."""
    found = lasting_in(turn.words, call.models.embedder) if turn.words else []
    earlier = call.memories.latest((PRIVATE, NO_JOURNAL, ACTIVE), _MOST_COMPARED) if found else []
    wordings = {each.content: Wording(each.content) for each in earlier}

    def as_first_said(text: str) -> str:
        wording = Wording(text)
        return next((old for old, its in wordings.items() if wording.repeats(its)), text)

    fields = captured_from(turn, datetime.fromtimestamp(turn.started, UTC))
    fields |= {"tags": [TAG], "importance": _IMPORTANCE}
    texts = dict.fromkeys(map(as_first_said, found))
    return [new_memory({"content": text, **fields}) for text in texts]


def keep_or_strengthen(call: Call, statement: Memory) -> bool:
    """Inside `transact`. Returns whether it is new."""
    if not (same := call.memories.with_hash(content_hash(statement.content))):
        put(call, statement)
        note_cited_files(call, [statement.content])
        call.jobs.add_for([call.memories.seq_of(statement.id)])
        return True
    old = same[0]
    stated_at = max(call.memories.stated_at(old), times.to_microseconds(statement.created_at))
    if old.private and old.importance < _MOST_IMPORTANCE:
        revise(call, old.id, importance=min(round(old.importance + _GAIN, 2), _MOST_IMPORTANCE))
    call.memories.record_use([old.id])
    call.memories.set_stated(old.id, stated_at)
    return False
