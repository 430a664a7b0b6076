"""Noticing memories that have arrived in the project's context file, but not in this store."""

from uasek_vec.memory.workspace import Workspace


def waiting_notice(workspace: Workspace) -> str | None:
    """Runs with every search, so it must cost next to nothing while the file is unchanged."""
    return None
