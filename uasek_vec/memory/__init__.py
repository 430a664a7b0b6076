"""`MemoryStore` and what it does. Each operation is written once, here."""
