"""Reflections: what goes into one, how it reads, and the user's decision on it."""
