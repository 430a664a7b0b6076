"""Embedding every memory again, with the same model or another."""

from collections.abc import Iterator

from uasek_vec.config import model_name
from uasek_vec.engine.call import Call
from uasek_vec.engine.project_items import drop_project_items
from uasek_vec.engine.writing import is_prepared, prepare, put_passages
from uasek_vec.inference import prepare as models
from uasek_vec.inference.manifest import embedder_spec
from uasek_vec.maintenance.scopes import each_scope, in_scope
from uasek_vec.progress import OnProgress, silent
from uasek_vec.records import Label, Memory
from uasek_vec.results import ReindexResult
from uasek_vec.storage.meta import EMBEDDER, FINGERPRINT

_BATCH = 64
# Of catching up with others' writes. If they never pause, they wait for the last few.
_MOST_ROUNDS = 50


def reindex(
    call: Call, model: Label | None = None, *, progress: OnProgress = silent
) -> ReindexResult:
    """Embed everything again: with `model`, by name or folder, which the store then keeps.

    The store stays usable meanwhile, and changes over in one transaction; then each scope does.
    """
    name = model_name(model) if model else call.engine.settings.embedder or call.meta.get(EMBEDDER)
    models.prepare(embedder_spec(name), call.models.folder, progress=progress)
    result = _embed_again(call, name, progress)
    for each in each_scope(call, progress):
        with in_scope(call, each) as scope:
            done = _embed_again(scope, name, silent)
        result.memories += done.memories
        result.warnings += done.warnings
    return result


def _embed_again(call: Call, name: str | None, progress: OnProgress) -> ReindexResult:
    embedder = call.prepared_by = call.models.embedder_named(name)
    revision, waiting = call.memories.revision(), call.memories.column("seq")
    rounds = 0
    while True:
        memories = (memory for _, memory in _read(call, waiting))
        prepare(call, memories, progress, len(waiting), afresh=True)
        with call.db.write():
            changed = _read(call, call.memories.changed_since(revision))
            waiting = [seq for seq, memory in changed if not is_prepared(call, memory)]
            revision, rounds = call.memories.revision(), rounds + 1
            if waiting and rounds < _MOST_ROUNDS:
                continue
            prepare(call, (memory for _, memory in _read(call, waiting)), afresh=True)
            drop_project_items(call)
            call.passages.clear()
            call.meta.set(FINGERPRINT, None)
            call.claim_for(embedder)
            seqs = call.memories.column("seq")
            for seq, memory in _read(call, seqs):
                put_passages(call, seq, memory)
        warnings = call.update_index(progress)
        return ReindexResult(embedder=embedder.card.name, memories=len(seqs), warnings=warnings)


def _read(call: Call, seqs: list[int]) -> Iterator[tuple[int, Memory]]:
    for start in range(0, len(seqs), _BATCH):
        found = call.memories.by_seq(seqs[start : start + _BATCH])
        yield from ((seq, found[seq]) for seq in sorted(found) if found[seq].kind == "memory")
