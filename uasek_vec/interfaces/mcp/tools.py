"""The tools: what an agent is told of each, and the operations behind it. Needs no MCP SDK.

An argument's type, bounds and checks are its operation's. Every agent pays for these words in
every session, so they are few.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt
from pydantic.alias_generators import to_camel

from uasek_vec.errors import InvalidInputError
from uasek_vec.interfaces.client import operation_table
from uasek_vec.records import Tags, validated

REPLY_TOKENS = 20_000
"""The most that a reply may cost. Claude Code refuses one of over 25,000."""

Arguments = dict[str, Any]
# All that every host accepts in a schema: Gemini takes one plain type for each argument.
_PLAIN_KEYS = ("type", "enum", "items", "minimum", "maximum", "default")


class _ToolsOwn(BaseModel):
    """The arguments that no operation takes just so."""

    tokens: int | None = Field(default=None, ge=50, le=REPLY_TOKENS)
    offset: NonNegativeInt = 0
    both: Tags | None = None
    dismiss: Tags | None = None
    accept: str | None = None
    reject: str | None = None
    finished: bool = False
    personal: bool | None = None


_OWN_SCHEMAS = _ToolsOwn.model_json_schema()["properties"]


@dataclass(frozen=True)
class Tool:
    operation: str
    description: str
    arguments: Mapping[str, str]
    """Those that are offered, each with its description if it needs one."""
    required: tuple[str, ...] | None = None
    """As the agent is told, if not as the operation has it."""
    route: Callable[[Arguments], tuple[str, Arguments]] | None = None
    """For a tool that stands for several operations: the one that its arguments call for."""
    read_only: bool = False

    def parse(self, sent: Mapping[str, Any]) -> Arguments:
        """Models often fill an argument that they do not need with null or an empty string."""
        names = {to_camel(name): name for name in self.arguments}
        if unknown := [name for name in sent if name not in names]:
            raise InvalidInputError(
                f"`{unknown[0]}` is not known here. This tool takes `{'`, `'.join(names)}`."
            )
        given = {names[name]: value for name, value in sent.items() if value not in (None, "")}
        return given | validated(_ToolsOwn, given).model_dump(exclude_unset=True)

    def schema(self) -> dict[str, Any]:
        declared = operation_table()[self.operation]
        known = declared["arguments"] | _OWN_SCHEMAS
        properties = {
            to_camel(name): _plain(known[name]) | ({"description": about} if about else {})
            for name, about in self.arguments.items()
        }
        required = declared["required"] if self.required is None else self.required
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return schema | ({"required": list(map(to_camel, required))} if required else {})


def _plain(argument: dict[str, Any]) -> dict[str, Any]:
    """An optional argument is one that may be left out, not a choice between a type and null."""
    merged = argument.get("anyOf", [{}])[0] | argument
    plain = {key: merged[key] for key in _PLAIN_KEYS if merged.get(key) not in (None, [])}
    return plain | ({"items": _plain(plain["items"])} if "items" in plain else {})


def _save(given: Arguments) -> tuple[str, Arguments]:
    return "save", {**given, "by_agent": True}


def _commit(given: Arguments) -> tuple[str, Arguments]:
    return "reflections.commit", {"approved_tokens": None, **given}


def _show(given: Arguments) -> tuple[str, Arguments]:
    return "get", {name: value for name, value in given.items() if name != "offset"}


def _conflicts(given: Arguments) -> tuple[str, Arguments]:
    chosen = {name: value for name, value in given.items() if value}
    if ids := chosen.pop("dismiss", None):
        if chosen:
            raise InvalidInputError("Give `dismiss` alone.")
        return "conflicts.dismiss", {"all": True} if ids == ["all"] else {"ids": ids}
    return "conflicts.resolve" if chosen else "conflicts.list", chosen


def _candidates(given: Arguments) -> tuple[str, Arguments]:
    if len(given) > 1:
        raise InvalidInputError("Give `accept` or `reject`, one in each call.")
    chosen = ((f"candidates.{verb}", {"id": value}) for verb, value in given.items())
    return next(chosen, ("candidates.list", {}))


def _progress(given: Arguments) -> tuple[str, Arguments]:
    task = {"task": given["task"]} if "task" in given else {}
    if given.pop("finished", False):
        return "tasks.finish", task
    if any(given.get(name) for name in ("stage", "next", "artifacts")):
        return "tasks.record", given
    return "tasks.resume" if task else "tasks.unfinished", task


TOOLS = {
    "memory_save": Tool(
        "save",
        "Remember one lasting fact, preference, decision or procedure. Nothing is overwritten: "
        "known content returns the existing memory, and a contradiction is saved and reported.",
        {
            "title": "3-8 words",
            "content": "Complete, so that it makes sense on its own",
            "when": "The tasks or symptoms for which to recall it, as a user would put them, "
            "parted by semicolons",
            "tags": "At least a domain and an object",
            "store": "core: lasting constraints and preferences; episodic: what happened; "
            "semantic (default): knowledge; procedural: how-tos; vault: what the user said to "
            "keep for good",
            "source": "The skill or flow that wrote it",
            "importance": "Default 0.6; 0.8 for core",
            "replaces": "The id of a memory to archive in its favour: only if the user stated the "
            "change, or that one is proven wrong",
            "personal": "True only if it holds for the user in every project",
            "metadata": "Flat keys and values, to filter by",
        },
        route=_save,
        required=("title", "content"),  # An agent writes better titles than can be derived.
    ),
    "memory_search": Tool(
        "search",
        "Search long-term memory before answering. Conflicts come first: ask the user about them. "
        "A hit marked weak is near, but probably not an answer; one with outdated_by has been "
        "updated.",
        {
            "query": "A question or keywords, with the subject and the domain",
            "limit": "",
            "store": "",
            "include_archived": "",
            "tag": "Only memories with all these tags",
            "since": "YYYY-MM-DD",
            "until": "YYYY-MM-DD",
            "source": "",
            "file": "Only memories about this file or folder",
            "where": "Only memories with this metadata",
        },
        read_only=True,
    ),
    "memory_forget": Tool(
        "forget",
        "Archive a memory, by id or by query: only if the user asked, or if it is proven wrong and "
        "its replacement is stored. An ambiguous query archives nothing and lists the candidates.",
        {"id": "", "query": "", "reason": "", "replaced_by": "The id of its replacement"},
    ),
    "memory_reflect": Tool(
        "reflections.draft",
        "Draft a reflection on the memories. Show the user its reflectionId and token request "
        "(requested + extra - penalty), and wait for their decision.",
        {
            "query": "The subject",
            "limit": "The most memories to draw on",
            "min_decay_score": "",
            "requested_tokens": "",
            "extra_tokens": "",
            "penalty_tokens": "",
            "extra_reason": "",
            "penalty_reason": "",
        },
    ),
    "memory_reflect_commit": Tool(
        "reflections.commit",
        "Record the user's decision on the pending reflection. Never decide for them.",
        {
            "reflection_id": "",
            "decision": "",
            "approved_tokens": "The whole request if approved; 0 if rejected",
            "reason": "",
        },
        route=_commit,
    ),
    "memory_context": Tool(
        "context",
        "Text to work from, within a token budget: open conflicts, core memories, then the best "
        "hits. Use it as you start a task, or to brief a sub-agent.",
        {"query": "The task or subject", "tokens": "Default 2000"},
        read_only=True,
    ),
    "memory_show": Tool(
        "get",
        "Read a memory that another reply cut short.",
        {"id": "", "offset": "The character to start at"},
        route=_show,
        read_only=True,
    ),
    "memory_conflicts": Tool(
        "conflicts.resolve",
        "With no arguments, list open conflicts. Once the user has chosen, settle one: give keep "
        "and over, or both.",
        {
            "keep": "The id that holds",
            "over": "The id to archive",
            "both": "Two ids that both hold",
            "dismiss": 'Ids whose conflicts the user calls false alarms, or ["all"]',
        },
        route=_conflicts,
    ),
    "memory_candidates": Tool(
        "candidates.list",
        "With no arguments, list what sub-agents have proposed. The main agent accepts or rejects "
        "each by its id.",
        {"accept": "", "reject": ""},
        route=_candidates,
    ),
    "memory_progress": Tool(
        "tasks.record",
        "Long tasks. With task, stage and next: record progress. With task alone: check its record "
        "before you continue, and stop if that fails. With no arguments: list unfinished tasks.",
        {
            "task": "A short name",
            "stage": "",
            "next": "The next action",
            "artifacts": "Paths of the files made so far",
            "finished": "With task: mark it done",
        },
        required=(),
        route=_progress,
    ),
}
