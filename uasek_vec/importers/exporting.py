"""Writing every memory out."""

from typing import BinaryIO

from uasek_vec.memory.store import MemoryStore


def write_json_lines(store: MemoryStore, file: BinaryIO) -> int:
    count = 0
    for memory in store.export():
        file.write(memory.model_dump_json().encode() + b"\n")
        count += 1
    return count
