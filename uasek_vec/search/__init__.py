"""Finding and ranking. It reads the store through a catalog, and writes nothing."""
