"""Following a turn through its events, and leaving it in the inbox. No model is waited for."""

from typing import Any

from uasek_vec import residence
from uasek_vec.capture.conversations import Conversation, Conversations
from uasek_vec.capture.inbox import Inbox
from uasek_vec.capture.tools import in_project
from uasek_vec.capture.turns import Exchange, Turn
from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.hooks.events import Event
from uasek_vec.places import digest

_MOST_FILES = _MOST_HIDDEN = 500
_ABANDONED_SECONDS = 3_600


def capture(event: Event, client: Client, conversation: Conversation) -> None:
    """The conversation's `turn` has the fields of a `Turn`."""
    if event.name == "file":
        turn = conversation.setdefault("turn", {})
        changed = in_project(list(event.tool.changed), event.folder, client.root)
        turn["files"] = list(dict.fromkeys([*turn.get("files", ()), *changed]))[:_MOST_FILES]
    elif event.agent:
        return
    elif event.name == "prompt":
        _begin(event, client, conversation)
    elif event.hosts_name == "afterAgentResponse":  # Cursor's `stop` follows, without the reply.
        conversation.setdefault("turn", {})["gist"] = _gist_of(event.text("text"), conversation)
    elif event.name == "session-start":
        kept = Conversations(client.place, client.settings)
        for other, abandoned in kept.take_turns(_ABANDONED_SECONDS, but=event.conversation):
            _leave_unfinished(other, abandoned, other["last_event"][1], client)
    elif event.name == "stop":
        _end(event, client, conversation)


def _begin(event: Event, client: Client, conversation: Conversation) -> None:
    from uasek_vec.capture.words import own_words

    _leave_unfinished(conversation, conversation.get("turn", {}), event.at, client)
    _note_hidden(event.prompt, conversation)
    conversation["turn"] = turn = {"started": event.at, "words": own_words(event.prompt)}
    if turn["words"]:
        _leave(_turn_of(conversation, turn, event.at)._replace(is_read=False), client)


def _leave_unfinished(
    conversation: Conversation, seen: dict[str, Any], at: float, client: Client
) -> None:
    """One that was interrupted has had no `stop`."""
    if seen.get("files"):
        _leave(_turn_of(conversation, seen, at)._replace(ended=at), client)


def _end(event: Event, client: Client, conversation: Conversation) -> None:
    from uasek_vec.capture.transcripts import last_exchange

    seen = conversation.get("turn", {})
    exchange = last_exchange(event.text("transcript_path"))
    mark = digest(repr([exchange.started, exchange.prompt]))[:12] if exchange else ""
    if mark and mark == conversation.get("last_stop"):
        exchange = None  # The transcript lags, or this is the same `stop` again.
    if seen or exchange:
        turn = _completed(_turn_of(conversation, seen, event.at), exchange, event, client)
        if turn.files or turn.checkout or not turn.is_read:
            reply = event.text("last_assistant_message", "prompt_response")
            if not turn.is_read:
                _note_hidden(event.prompt or (exchange.prompt if exchange else ""), conversation)
            gist = _gist_of(reply or (exchange.reply if exchange else ""), conversation)
            _leave(turn._replace(ended=event.at, gist=gist or turn.gist), client)
    conversation["last_stop"] = mark
    conversation.pop("turn", None)


def _completed(turn: Turn, exchange: Exchange | None, event: Event, client: Client) -> Turn:
    """With what only the transcript tells, or what no earlier hook was there to see."""
    uses = exchange.uses.values() if exchange else ()
    if exchange:
        turn = turn._replace(files=(*turn.files, *exchange.changed_files(client.root)))
    if not turn.is_read and (prompt := event.prompt or (exchange.prompt if exchange else "")):
        from uasek_vec.capture.words import own_words

        started = exchange.started if exchange else 0
        turn = turn._replace(words=own_words(prompt), started=started or event.at)
    if not exchange or any(use.may_change_more for use in uses):
        turn = turn._replace(checkout=str(client.root))
    return turn


def _turn_of(conversation: Conversation, seen: dict[str, Any], at: float) -> Turn:
    fields: dict[str, Any] = {"started": at, "words": "", "is_read": "words" in seen} | seen
    return Turn(conversation["host"], conversation["id"], **fields)


def _note_hidden(prompt: str, conversation: Conversation) -> None:
    from uasek_vec.capture.words import hidden_in

    conversation["hidden"] = [*conversation.get("hidden", ()), *hidden_in(prompt)][-_MOST_HIDDEN:]


def _gist_of(reply: str, conversation: Conversation) -> str:
    from uasek_vec.capture.words import gist

    return gist(reply, conversation.get("hidden", ()))


def _leave(turn: Turn, client: Client) -> None:
    if turn.checkout and not residence.is_enabled():  # Or a later change would hide this one.
        from uasek_vec.git import changed_between

        found = changed_between(client.root, turn.started, turn.ended)
        turn = turn._replace(files=(*turn.files, *found), checkout="")
    Inbox(client.place, client.settings).add(turn)
    client.local.start_capture()
