"""One process that keeps the models and every store warm, and does the background work."""
