"""Looking after the store's files."""
