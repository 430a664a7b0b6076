"""Stated limits, set well above real use. Anything beyond them is refused before work starts."""

CONTENT_BYTES = 2_000_000
QUERY_CHARACTERS = 10_000
TITLE_CHARACTERS = 500
LABEL_CHARACTERS = 500  # An id, a source or a tag.
REASON_CHARACTERS = 10_000
WHEN_CHARACTERS = 500
PATH_CHARACTERS = 4_096
TAGS = 100
SCOPE_CHARACTERS = 200
METADATA_KEYS, METADATA_CHARACTERS = 100, 10_000  # All of it, as JSON.
SEARCH_HITS = 1_000
JSON_DEPTH = 64
# A file that must be parsed whole. JSON Lines and tables are streamed, and have no limit.
DOCUMENT_BYTES = 256_000_000
# Escapes can make JSON six times the size of the content that it holds.
LINE_BYTES = 8 * CONTENT_BYTES
SYNCED_BYTES = LINE_BYTES
"""Of a file whose changes are followed."""
