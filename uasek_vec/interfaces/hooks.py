"""Claude Code's hooks. One runs with every prompt, so this module imports next to nothing."""

import json
import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from uasek_vec.config import STATE_FILE, Role, find_root
from uasek_vec.errors import InvalidInputError, ServerDownError, UasekError
from uasek_vec.inference.download_policy import downloading
from uasek_vec.interfaces.client import Client
from uasek_vec.text.decoding import decode

EVENTS = {"session-start": "SessionStart", "prompt": "UserPromptSubmit"}
"""Our name for each event, and the host's."""
SETTINGS = {
    "--models": "UASEK_MODELS",
    "--home": "UASEK_HOME",
    "--automatic-backups": "UASEK_AUTOMATIC_BACKUPS",
    "--server": "UASEK_SERVER",
    "--server-ca": "UASEK_SERVER_CA",
}
"""Those that a hook takes as options, since its host's settings cannot give it an environment."""

# Only the two ends of a long prompt are searched for.
_END_CHARACTERS = 2_000


def main(argv: list[str]) -> None:
    """Answer the hook that `argv` names. Never fails: exit code 2 would block the prompt."""
    event = next((word for word in reversed(argv) if word in EVENTS), None)
    try:
        output = _answer(event, argv)
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the session must go on.
        problem = str(error) if isinstance(error, UasekError) else repr(error)
        print(f"No memories were recalled. {problem}", file=sys.stderr)
        # The host hides stderr, so the user is told; but once a session, not with each prompt.
        is_told = event == "session-start" and not isinstance(error, ServerDownError)
        output = _shown_to_user([problem]) if is_told else {}
    if output:
        with suppress(OSError):
            os.write(sys.stdout.fileno(), json.dumps(output, ensure_ascii=False).encode() + b"\n")


def hosts_root(given: str | os.PathLike[str] | None, folder: object = None) -> Path:
    """The root for a process that a host started: its working directory may be anywhere."""
    project = os.environ.get("CLAUDE_PROJECT_DIR") or folder
    if not given and not os.environ.get("UASEK_ROOT") and isinstance(project, str):
        with suppress(OSError):
            os.chdir(project)
    return find_root(given)


def _answer(event: str | None, argv: list[str]) -> dict[str, Any]:
    if event is None:
        raise InvalidInputError(f"Name the event: {' or '.join(EVENTS)}.")
    payload = _read_payload(required=event == "prompt")
    root = hosts_root(option_in(argv, "--root"), payload.get("cwd"))
    for option, setting in SETTINGS.items():
        if value := option_in(argv, option):
            os.environ[setting] = value
    prompt = _ends_of(payload["prompt"]) if event == "prompt" else None
    role: Role = "sub" if option_in(argv, "--role") == "sub" else "main"
    with closing(Client(root, role, scope=option_in(argv, "--scope"))) as client:
        if not _has_any_store(client, event):
            return {}
        pack = _quietly_recall(client, prompt)
    output = _shown_to_user(pack["notices"])
    if pack["text"]:
        context = {"hookEventName": EVENTS[event], "additionalContext": pack["text"]}
        output["hookSpecificOutput"] = context
    return output


def _has_any_store(client: Client, event: str) -> bool:
    """Or had one that has vanished, which the user is told as a session starts."""
    if client.server or client.personal_beside() or (client.root / STATE_FILE).is_file():
        return True
    place = client.place
    has_had = event == "session-start" and place.backups(client.settings).is_dir()
    return has_had or place.folder.is_dir()


def _quietly_recall(client: Client, prompt: str | None) -> dict[str, Any]:
    """Whatever a library prints goes to stderr: the host would take it for part of the answer."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with downloading("in the background"):
            return client.call("recall", prompt=prompt)
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)


def _read_payload(*, required: bool) -> dict[str, Any]:
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        payload = json.loads(decode(data, "The input", errors="replace"))
    except ValueError:
        payload = None
    payload = payload if isinstance(payload, dict) else {}
    if required and not isinstance(payload.get("prompt"), str):
        raise InvalidInputError('Standard input should be JSON, as in {"prompt": "Which port?"}.')
    return payload


def _ends_of(prompt: str) -> str:
    prompt = prompt.strip()
    if len(prompt) > 2 * _END_CHARACTERS:
        prompt = f"{prompt[:_END_CHARACTERS]}\n{prompt[-_END_CHARACTERS:]}"
    return prompt.encode(errors="replace").decode()  # JSON can hold half a surrogate pair.


def option_in(argv: list[str], name: str) -> str | None:
    """Found by hand, so that a flag from another version is passed over rather than refused."""
    for word, following in zip(argv, [*argv[1:], None], strict=True):
        if word == name:
            return following
        if word.startswith(f"{name}="):
            return word.partition("=")[2]
    return None


def _shown_to_user(notices: list[str]) -> dict[str, Any]:
    return {"systemMessage": f"uasek-vec: {' '.join(notices)}"[:1_000]} if notices else {}
