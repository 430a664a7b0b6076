"""Contradictions between memories: finding them, and taking the user's decisions."""
