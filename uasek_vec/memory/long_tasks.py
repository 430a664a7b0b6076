"""Recording how far a long task has got, and checking that record before going on."""

from uasek_vec.memory.workspace import Operations


class LongTasks(Operations):
    """`MemoryStore.tasks`."""
