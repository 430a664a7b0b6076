"""Noticing lines that have left a synced file. Only `import --sync` acts on that."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from uasek_vec import limits
from uasek_vec.engine.call import Call
from uasek_vec.files import file_signature
from uasek_vec.records import Memory, content_hash
from uasek_vec.storage.meta import SYNCED
from uasek_vec.text.decoding import MARK, likely_encoding, marked_encoding


def left_their_files(call: Call, memories: Sequence[Memory]) -> dict[str, str]:
    """By id: the document that held the memory at the last sync, and now does not."""
    if call.caller.is_remote:
        return {}
    by_id = {memory.id: memory for memory in memories}
    left, still_held = dict[str, str](), set[str]()
    for origin in (each for each in call.origins.of(list(by_id)) if not each.has_left):
        content, path = by_id[origin.memory].content, call.root / origin.file
        synced_at = call.meta.get(SYNCED + origin.file)
        if synced_at is None or origin.part is None or origin.content_hash != content_hash(content):
            continue
        try:
            signature = file_signature(path)
            words = _words_in(path, signature) if signature not in (None, synced_at) else None
        except OSError:
            words = None
        if words is None or _spaced(content[origin.heading_length :]) in words:
            still_held.add(origin.memory)
        else:
            left[origin.memory] = origin.file
    return {memory_id: file for memory_id, file in left.items() if memory_id not in still_held}


@lru_cache(maxsize=16)
def _words_in(path: Path, signature: str) -> str | None:
    if not path.is_file() or path.stat().st_size > limits.SYNCED_BYTES:
        return None
    data = path.read_bytes()
    text = data.decode(marked_encoding(data) or likely_encoding(data), "replace")
    return _spaced(unicodedata.normalize("NFC", text).removeprefix(MARK))


def _spaced(text: str) -> str:
    """So that `port 80` is not found in `port 8080`, and is found however its lines are wrapped."""
    return f" {' '.join(text.split())} "
