"""Plain functions of text. They know nothing of stores or models."""
