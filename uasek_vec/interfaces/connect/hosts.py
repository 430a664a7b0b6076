"""What each host needs to be told, and where."""

from pathlib import Path
from typing import Any, NamedTuple

from uasek_vec.config import Role, hosts_path

# With no underscore, at which Gemini splits a tool's name.
SERVER_NAMES: dict[Role, str] = {"main": "uasek-vec", "sub": "uasek-vec-sub"}
READ_ONLY_TOOLS = ("memory_search", "memory_list", "memory_context", "memory_show")


class Hook(NamedTuple):
    hosts_event: str
    event: str
    matcher: str | None = None


class Files(NamedTuple):
    """From the project's root, or as `hosts_path` takes them."""

    servers: str
    hooks: str


class Host(NamedTuple):
    project: Files
    user: Files
    servers: str
    """The name of its table of servers."""
    options: dict[str, Any]
    """What an entry starts with. The user may change these."""
    reference: str | None
    """How an entry refers to a variable of the host's own environment."""
    hooks: tuple[Hook, ...]
    next_step: str
    users_next_step: str
    allowing: tuple[tuple[str, ...], str] | None = None
    """The list of tools that need no approval, and how it spells ours."""


HOSTS = {
    "claude-code": Host(
        Files(".mcp.json", ".claude/settings.json"),
        Files(".claude.json", ".claude/settings.json"),
        "mcpServers",
        {"type": "stdio", "alwaysLoad": True},
        "${{{}:-}}",
        (
            Hook("SessionStart", "session-start"),
            Hook("UserPromptSubmit", "prompt"),
            Hook("SubagentStart", "sub-agent"),
            Hook("PostToolUse", "file", "Read|Edit|MultiEdit|Write|NotebookEdit"),
            Hook("Stop", "stop"),
        ),
        "Start Claude Code in this project, trust the folder, and approve the uasek-vec server.",
        "Start Claude Code in any project that you trust.",
        (("permissions", "allow"), "mcp__uasek-vec__{}"),
    ),
    "codex": Host(
        Files(".codex/config.toml", ".codex/hooks.json"),
        Files(".codex/config.toml", ".codex/hooks.json"),
        "mcp_servers",
        {"startup_timeout_sec": 30, "tool_timeout_sec": 120, "omit_tools_from": ["deferred"]},
        None,
        (
            Hook("SessionStart", "session-start"),
            Hook("UserPromptSubmit", "prompt"),
            Hook("SubagentStart", "sub-agent"),
            Hook("PostToolUse", "file", "Bash|apply_patch"),  # It reads files by command.
            Hook("Stop", "stop"),
        ),
        "Start Codex in this project and trust it. Then open /hooks and trust each of ours: until "
        "then, Codex skips them without a word.",
        "Start Codex, open /hooks and trust each of ours: until then, it skips them.",
    ),
    "gemini": Host(
        Files(".gemini/settings.json", ".gemini/settings.json"),
        Files(".gemini/settings.json", ".gemini/settings.json"),
        "mcpServers",
        {},
        "${{{}}}",
        (
            Hook("SessionStart", "session-start"),
            Hook("PreCompress", "session-start", "manual"),  # `auto` fires before every request.
            Hook("BeforeAgent", "prompt"),
            Hook("BeforeTool", "sub-agent", "^invoke_agent$"),
            Hook("AfterTool", "file", "^(read_file|write_file|replace)$"),
            Hook("AfterAgent", "stop"),
        ),
        "Start Gemini CLI in this very folder, and trust it. To start it in subfolders too, "
        "connect with --user.",
        "Start Gemini CLI in any folder that you trust.",
        (("tools", "allowed"), "mcp_uasek-vec_{}"),
    ),
    "cursor": Host(
        Files(".cursor/mcp.json", ".cursor/hooks.json"),
        Files(".cursor/mcp.json", ".cursor/hooks.json"),
        "mcpServers",
        {"type": "stdio"},
        "${{env:{}}}",
        (
            Hook("sessionStart", "session-start"),
            Hook("preCompact", "session-start"),
            Hook("beforeSubmitPrompt", "prompt"),
            Hook("postToolUse", "file"),
            Hook("afterAgentResponse", "stop"),
            Hook("stop", "stop"),
        ),
        "Open this project in Cursor, trust the workspace, and switch uasek-vec on in its MCP "
        "settings.",
        "Switch uasek-vec on in Cursor's MCP settings.",
    ),
}
CLAUDES_LOCAL_FILE = ".claude/settings.local.json"
"""Has the hooks again: only this one is read when Claude Code starts in a subfolder."""
CODEX_WAITS = ("mcp_optional_startup_grace_ms",), 10_000
"""Or a busy machine's first turn goes without the server."""


def paths_of(host: str, root: Path | None) -> list[Path]:
    """Of its servers and of its hooks: in a project; or, with None, in the user's own settings."""
    if root:
        return [root / name for name in HOSTS[host].project]
    return [hosts_path(name) for name in HOSTS[host].user]
