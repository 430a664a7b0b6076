"""A project's state, and how it travels together with the memories."""

from uasek_vec.context.project import ProjectContext

__all__ = ["ProjectContext"]
