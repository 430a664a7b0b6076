"""Following a turn through its events, and leaving it in the inbox. No model is waited for."""

from uasek_vec.capture.conversations import Conversation
from uasek_vec.capture.inbox import Inbox
from uasek_vec.capture.spoken import has_private, spoken
from uasek_vec.capture.tools import in_project
from uasek_vec.capture.turns import Exchange, Turn
from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.hooks.events import Event
from uasek_vec.places import digest

_MOST_FILES = 500


def capture(event: Event, client: Client, conversation: Conversation) -> None:
    """The conversation's `turn` has the fields of a `Turn`, and whether its prompt hid anything."""
    if event.name == "file":
        turn = conversation.setdefault("turn", {})
        changed = in_project(list(event.tool.changed), event.folder, client.root)
        turn["files"] = list(dict.fromkeys([*turn.get("files", ()), *changed]))[:_MOST_FILES]
    elif event.agent:
        return
    elif event.name == "prompt":
        _begin(event, client, conversation)
    elif event.hosts_name == "afterAgentResponse":  # Cursor's `stop` follows, without the reply.
        turn = conversation.setdefault("turn", {})
        turn["gist"] = _gist_of(event.text("text"), "", turn.get("hides", False))
    elif event.name == "stop":
        _end(event, client, conversation)


def _begin(event: Event, client: Client, conversation: Conversation) -> None:
    from uasek_vec.capture.words import own_words
    from uasek_vec.text.redaction import looks_secret

    earlier = conversation.get("turn", {})
    if earlier.get("files"):  # It was interrupted, and so had no `stop`.
        _leave(_turn_of(event, earlier)._replace(ended=event.at), client)
    said = spoken(event.prompt)
    hides = has_private(said) or looks_secret(said)
    conversation["turn"] = turn = {"started": event.at, "words": own_words(said), "hides": hides}
    if turn["words"]:
        _leave(_turn_of(event, turn)._replace(is_read=False), client)


def _end(event: Event, client: Client, conversation: Conversation) -> None:
    from uasek_vec.capture.transcripts import last_exchange

    seen = conversation.get("turn", {})
    exchange = last_exchange(event.text("transcript_path"))
    mark = digest(repr([exchange.started, exchange.prompt]))[:12] if exchange else ""
    if mark and mark == conversation.get("last_stop"):
        exchange = None  # The transcript lags, or this is the same `stop` again.
    if seen or exchange:
        turn = _completed(_turn_of(event, seen), exchange, event, client)
        if turn.files or turn.checkout or not turn.is_read:
            reply = event.text("last_assistant_message", "prompt_response")
            prompt = event.prompt or (exchange.prompt if exchange else "")
            reply = reply or (exchange.reply if exchange else "")
            gist = _gist_of(reply, prompt, seen.get("hides", False))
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


def _turn_of(event: Event, seen: dict[str, object]) -> Turn:
    fields = {"started": event.at, "words": "", "is_read": "words" in seen}
    fields |= {name: value for name, value in seen.items() if name in Turn._fields}
    return Turn(event.host, event.conversation, **fields)  # type: ignore[arg-type]


def _gist_of(reply: str, prompt: str, prompt_hides: bool) -> str:
    """Without the prompt, there is no telling where the reply repeats what that hid."""
    from uasek_vec.capture.words import gist

    return "" if prompt_hides and not prompt else gist(reply, prompt)


def _leave(turn: Turn, client: Client) -> None:
    Inbox(client.place, client.settings).add(turn)
    client.local.start_capture()
