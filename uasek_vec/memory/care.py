"""Looking after the store's files."""

from uasek_vec.memory.workspace import Operations


class Care(Operations):
    """`MemoryStore.care`."""
