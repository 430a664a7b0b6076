"""The ways in: commands, MCP, hooks, the panel and HTTP. Each is thin, over the operations."""
