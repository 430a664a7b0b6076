"""What waits for the main agent or the user: candidates, reflections and long tasks."""
