"""What a hook adds to an agent's context: each memory once, and again after a compaction."""

from functools import cached_property
from typing import Any

from uasek_vec.capture.conversations import Conversation
from uasek_vec.capture.inbox import Inbox
from uasek_vec.capture.spoken import spoken, without_private
from uasek_vec.capture.tools import in_project
from uasek_vec.config import HOOK_BYTES, STATE_FILE
from uasek_vec.interfaces.client import Client, Reply
from uasek_vec.interfaces.hooks.events import Event
from uasek_vec.interfaces.hooks.instructions import loaded_files

_END_CHARACTERS = 2_000  # Only the two ends of a long prompt are searched for.
_MOST_FILES_AT_ONCE, _MOST_KNOWN, _MOST_RECORDED = 3, 2_000, 200


def offer(event: Event, client: Client, conversation: Conversation) -> tuple[str, list[str]]:
    """The text for the agent, and notices for the user."""
    if event.name == "session-start" and event.text("source") != "resume":
        conversation.update({"since": event.at, "known": {}, "opened": {}, "is_start_due": True})
    if event.name == "stop" or not _has_any_store(client, event):
        return "", []
    offering = _Offering(event, client, conversation)
    if event.name == "sub-agent":
        offering.to_sub_agent()
    else:
        offering.to_agent()
    return "\n".join(offering.texts), offering.notices


class _Offering:
    def __init__(self, event: Event, client: Client, conversation: Conversation) -> None:
        self._event, self._client, self._conversation = event, client, conversation
        self.texts: list[str] = []
        self.notices: list[str] = []
        self._known = self._of_agent(conversation.setdefault("known", {}))
        self._opened = self._of_agent(conversation.setdefault("opened", {}))

    def to_agent(self) -> None:
        """What an event has no way to say, as with Cursor's prompt, goes with the next that has."""
        event, conversation = self._event, self._conversation
        if event.takes_context and not event.agent:
            was_due = conversation.pop("is_start_due", False) and event.host in ("cursor", "gemini")
            if was_due or event.name == "session-start":
                self._add(self._recall())
            if event.host == "cursor" and (needed := conversation.pop("needed", None)):
                self._add(self._recall(ids=needed))
        if event.name == "prompt" and (query := _query_in(event.prompt)):
            pack = self._recall(prompt=query)
            conversation["needed"] = pack["ids"]
            if event.takes_context:
                self._add(pack)
        root, named = self._client.root, [*event.tool.changed, *event.tool.opened]
        files = (each for each in in_project(named, event.folder, root) if (root / each).is_file())
        for file in [each for each in files if each not in self._opened][:_MOST_FILES_AT_ONCE]:
            self._opened.append(file)
            self._add(self._recall(file=file), file=file)

    def to_sub_agent(self) -> None:
        """It starts with none of its parent's context. Few hosts say what it is to do."""
        from uasek_vec.capture.transcripts import last_exchange

        event, tasks = self._event, list[str]()
        if event.tool.task or event.prompt:
            tasks = [event.tool.task or event.prompt]
        elif exchange := last_exchange(event.text("transcript_path")):
            tasks = [exchange.prompt, *(use.task for use in exchange.uses.values() if use.task)]
        for query in filter(None, map(_query_in, tasks[:1] + tasks[1:][-1:])):
            self._add(self._recall(prompt=query))
        if not tasks and (needed := self._conversation.get("needed")):
            self._add(self._recall(ids=needed))
        self._add(self._recall())
        self.notices.clear()

    def _of_agent(self, by_agent: dict[str, list[str]]) -> list[str]:
        """A sub-agent that starts with no id must not be taken for the main agent."""
        if self._event.name == "sub-agent" and not self._event.agent:
            return []
        own = by_agent.setdefault(self._event.agent, [])
        del own[:-_MOST_KNOWN]
        return own

    def _recall(self, **wanted: Any) -> Reply:
        event = self._event
        if event.conversation and not event.agent and event.name != "sub-agent":
            wanted |= {"conversation": event.conversation, "since": self._conversation.get("since")}
        return self._client.call("recall", known=self._known, loaded=self._loaded, **wanted)

    @cached_property
    def _loaded(self) -> list[str]:
        return loaded_files(self._event, self._client.root)

    def _add(self, pack: Reply, **about: str) -> None:
        self.notices += pack["notices"]
        size = len("\n".join([*self.texts, pack["text"]]).encode())
        is_capped = self.texts and self._event.host not in ("cursor", "gemini")
        if not pack["text"] or (is_capped and size > HOOK_BYTES):
            return
        self.texts.append(pack["text"])
        offers, made = pack.get("offers", []), self._conversation.setdefault("offers", [])
        self._known += (each["key"] for each in offers)
        made += (
            each | about | {"at": self._event.at, "event": self._event.name} for each in offers
        )
        del made[:-_MOST_RECORDED]


def _has_any_store(client: Client, event: Event) -> bool:
    """Or had one that has vanished, which the user is told as a session starts."""
    place, settings = client.place, client.settings
    if client.server or place.folder.is_dir() or (client.root / STATE_FILE).is_file():
        return True
    has_had = event.name == "session-start" and place.backups(settings).is_dir()
    return has_had or bool(client.personal_beside() or Inbox(place, settings).files())


def _query_in(message: str) -> str:
    text = without_private(spoken(message))
    if len(text) > 2 * _END_CHARACTERS:
        text = f"{text[:_END_CHARACTERS]}\n{text[-_END_CHARACTERS:]}"
    return text.encode(errors="replace").decode()
