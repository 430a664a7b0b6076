"""A project's state, and how it travels together with the memories."""
