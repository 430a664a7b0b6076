"""Reflections: drafted from the memories, and formal only once the user has decided."""

from uasek_vec.memory.workspace import Operations


class Reflections(Operations):
    """`MemoryStore.reflections`."""
