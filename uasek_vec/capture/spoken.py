"""What a person or an agent said in a message, without what the host put around it."""

import re

# `memories` is what our own hooks add, and `private` is the user's way to keep text from us.
_LEFT_OUT = re.compile(
    r"<(/?)(memories|system[-_]reminder|ide_opened_file|ide_selection|ide_diagnostics"
    r"|task-notification|user-prompt-submit-hook|hook_context|session_context|environment_context"
    r"|user_instructions|additional_data|attached_files)(?: [^<>]*)?>"
)
_PRIVATE = re.compile(r"<(/?)private\s*>", re.IGNORECASE)
_HOSTS_OWN = (
    *("<local-command-", "<session-start-hook>", "<tick>", "<goal>", "<bash-", "<command-"),
    *("<task-notification>", "<turn_aborted>", "<subagent_notification>", "<hook_prompt"),
    *("<user_shell_command>", "<teammate-message", "<skill>", "# AGENTS.md instructions for "),
    *("[Request interrupted by user", "Stop hook feedback:", "System: Please continue"),
    "This session is being continued from a previous conversation",
)
_BEFORE_THE_REQUEST = re.compile(r"<user_query>|^## My request for Codex:$", re.MULTILINE)
_AFTER_THE_REQUEST = re.compile(r"</user_query>|--- Content from referenced files ---")


def spoken(message: str) -> str:
    """Empty if the host itself sent it."""
    text = _without_injected(message).strip()
    if text.startswith(_HOSTS_OWN) or "<command-name>" in text:
        return ""
    return _AFTER_THE_REQUEST.split(_BEFORE_THE_REQUEST.split(text, 1)[-1], 1)[0].strip()


def without_private(text: str) -> str:
    return "".join(private_and_not(text)[::2]).strip()


def private_and_not(text: str) -> list[str]:
    """In turns, the first not private. Parts may nest, and one that is not closed has no end."""
    parts, start, depth = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        before, depth = depth, max(depth + (-1 if tag[1] else 1), 0)
        if bool(before) != bool(depth):
            parts.append(text[start : tag.start()])
            start = tag.end()
    return [*parts, text[start:]]


def _without_injected(text: str) -> str:
    """In one pass. A tag that is never closed was only mentioned, and stays."""
    tags = list(_LEFT_OUT.finditer(text))
    last_close = {tag[2]: tag.start() for tag in tags if tag[1]}
    kept, start, inside = [], 0, None
    for tag in tags:
        if inside is None and not tag[1] and tag.start() < last_close.get(tag[2], 0):
            kept.append(text[start : tag.start()])
            inside = tag[2]
        elif tag[1] and tag[2] == inside:
            start, inside = tag.end(), None
    return "".join([*kept, text[start:]])
