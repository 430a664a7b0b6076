"""The ways in: command line, MCP, hooks and panel. Each is thin, over `Client.call`."""
