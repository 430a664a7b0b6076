"""What is on disk. SQLite is the truth; the Chroma index can always be rebuilt from it."""
