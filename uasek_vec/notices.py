"""The notices that a client must tell from the others. It imports nothing."""

NOTHING_MATCHES = "Nothing matches"
"""Starts the one that is the answer to a search, and not a remark on it."""
