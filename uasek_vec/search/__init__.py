"""Finding and ranking. Only `retrieval` reads the store; the rest is pure functions."""
