"""The hosts' hooks. One runs with every prompt, so this package imports next to nothing."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from uasek_vec.capture import choice
from uasek_vec.capture.conversations import Conversation, Conversations
from uasek_vec.config import Role
from uasek_vec.errors import InvalidInputError, ServerDownError, StorageError, UasekError
from uasek_vec.inference.download_policy import downloading
from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.connected import SCOPE_OF, apply_settings, hosts_root
from uasek_vec.interfaces.hooks import offering
from uasek_vec.interfaces.hooks.events import EVENTS, Event, read_event
from uasek_vec.places import Place

_SETTINGS = {
    "--models": "UASEK_MODELS",
    "--home": "UASEK_HOME",
    "--automatic-backups": "UASEK_AUTOMATIC_BACKUPS",
    "--server": "UASEK_SERVER",
    "--server-ca": "UASEK_SERVER_CA",
}
_TWIN_SECONDS = 10


def main(argv: list[str]) -> None:
    """Answer the hook that `argv` names. Never fails: exit code 2 would block the prompt."""
    name = next((word for word in reversed(argv) if word in EVENTS), None)
    try:
        with _stdout_kept_clear(), downloading("in the background"):
            output = _answer(name, argv)
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the session must go on.
        problem = str(error) if isinstance(error, UasekError) else repr(error)
        failed = "Nothing was captured." if name == "stop" else "No memories were recalled."
        print(failed, problem, file=sys.stderr)
        # The host hides stderr, so the user is told; but once a session, not with each prompt.
        is_told = name == "session-start" and not isinstance(error, ServerDownError)
        output = _shown_to_user([problem]) if is_told else {}
    if output:
        written = json.dumps(output, ensure_ascii=False).encode(errors="replace")
        with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
            stdout.write(written + b"\n")


def option_in(argv: list[str], name: str) -> str | None:
    """Found by hand, so that a flag from another version is passed over rather than refused."""
    for word, following in zip(argv, [*argv[1:], None], strict=True):
        if word == name:
            return following
        if word.startswith(f"{name}="):
            return word.partition("=")[2]
    return None


def runs_folder(client: Client) -> Path:
    """It has an empty file for each host whose hooks have run, dated when one last did."""
    return client.place.unscoped.agents_folder(client.settings) / "ran"


def _answer(name: str | None, argv: list[str]) -> dict[str, Any]:
    if name is None:
        raise InvalidInputError(f"Name the event: {', '.join(EVENTS)}.")
    event = read_event(name)
    with closing(_client_for(event, argv)) as client, _conversation(event, client) as conversation:
        if _is_twin(event, conversation):
            return event.answer("")
        try:
            text, notices = offering.offer(event, client, conversation)
        finally:  # After the search, which would otherwise find the prompt itself.
            is_main = event.conversation and client.role == "main"
            if is_main and choice.is_on(client.place, client.settings):
                from uasek_vec.interfaces.hooks.capturing import capture

                capture(event, client, conversation)
            else:
                conversation.pop("turn", None)
    return _shown_to_user(notices) | event.answer(text)


def _client_for(event: Event, argv: list[str]) -> Client:
    root = hosts_root(option_in(argv, "--root"), event.project)
    # An agent may have moved into one of the project's worktrees.
    checkouts = (each for each in Path(event.folder, "file").parents if (each / ".git").is_file())
    if event.folder and (checkout := next(checkouts, None)):
        is_ours = Place.of_project(checkout.resolve()).folder == Place.of_project(root).folder
        root = checkout.resolve() if is_ours else root
    os.environ.update({s: value for o, s in _SETTINGS.items() if (value := option_in(argv, o))})
    scope = apply_settings(root).get(SCOPE_OF + event.host)
    role: Role = "sub" if option_in(argv, "--role") == "sub" else "main"
    return Client(root, role, scope=option_in(argv, "--scope") or scope)


@contextmanager
def _conversation(event: Event, client: Client) -> Iterator[Conversation]:
    """Where it cannot be kept, memories are still offered, though they may be repeated."""
    with ExitStack() as stack:
        conversation = Conversation(id=event.conversation, host=event.host)
        kept = Conversations(client.place, client.settings)
        try:
            if event.conversation:
                conversation = stack.enter_context(kept.changing(event.conversation))
                conversation["host"] = event.host
        except StorageError as error:
            print(error, file=sys.stderr)
        with suppress(OSError):
            if event.host:
                (runs := runs_folder(client)).mkdir(parents=True, exist_ok=True)
                (runs / event.host).touch()
        if event.name == "session-start":
            kept.remove_old()
        yield conversation


def _is_twin(event: Event, conversation: Conversation) -> bool:
    """A host that is connected in two ways runs each hook twice."""
    last, at = conversation.get("last_event", ("", 0.0))
    fingerprint = event.fingerprint
    conversation["last_event"] = fingerprint, event.at
    is_repeated = last == fingerprint and event.at - at < _TWIN_SECONDS
    return is_repeated and event.name != "stop"  # Which knows its turn, however late it comes.


@contextmanager
def _stdout_kept_clear() -> Iterator[None]:
    """Whatever a library prints goes to stderr: the host would take it for part of the answer."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)


def _shown_to_user(notices: list[str]) -> dict[str, Any]:
    return {"systemMessage": f"uasek-vec: {' '.join(notices)}"[:1_000]} if notices else {}
