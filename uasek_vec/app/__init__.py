"""The path that commands installed by an earlier release import."""
