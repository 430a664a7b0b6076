"""Processes share one store while they are killed. `make torture` runs the long version."""
