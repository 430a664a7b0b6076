"""Remembering from conversations, unasked: a journal of turns, and the user's lasting statements.

Hooks import the modules that come before the store, so those load neither pydantic nor numpy:
`spoken`, `words`, `tools`, `turns`, `transcripts`, `inbox`, `choice` and `conversations`.
"""
