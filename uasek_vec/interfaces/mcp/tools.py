"""The tools: what an agent is told of each, and the operations behind it. Needs no MCP SDK.

An argument's type, bounds and checks are its operation's. Every agent pays for these words in
every session, so they are few.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema

from uasek_vec.config import FEWEST_PACK_TOKENS, PACK_TOKENS
from uasek_vec.errors import InvalidInputError
from uasek_vec.interfaces.client import operation_table
from uasek_vec.records import Tags, validated

REPLY_TOKENS, REPLY_BYTES = 20_000, 38_000
"""The most in a reply. Claude Code refuses over 25,000 tokens; Gemini CLI cuts at 40,000."""
TEXT_TOKENS = REPLY_BYTES // 4
"""So many tokens of plain text are within both."""

Arguments = dict[str, Any]
# All that every host accepts in a schema: Gemini takes one plain type for each argument.
_PLAIN_KEYS = ("type", "enum", "items", "default")


class _ToolsOwn(BaseModel):
    """The arguments that no operation takes just so."""

    tokens: int | None = Field(default=None, ge=FEWEST_PACK_TOKENS, le=REPLY_TOKENS)
    offset: NonNegativeInt = 0
    both: Tags | None = None
    dismiss: Tags | None = None
    accept: str | None = None
    reject: str | None = None
    finished: bool = False
    personal: bool | None = None
    limit: SkipJsonSchema[int | None] = None
    """Its schema is the operation's. But a model may send "5", and `Remote` counts with it."""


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
    effect: Literal["reads", "adds", "takes away"] = "adds"
    """The last archives, rewrites or discards something, though nothing is ever erased."""
    gives: Mapping[str, str] | None = None
    """The types of its reply's main fields, as far as the tool list has room for them."""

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

    def described(self) -> dict[str, Any]:
        """As the protocol lists it."""
        hints = {"readOnlyHint": True} if self.effect == "reads" else {}
        hints = hints or {"destructiveHint": self.effect == "takes away"}
        about = {"description": self.description, "inputSchema": self.schema()}
        if self.gives:
            items = {"array": {"items": {"type": "object"}}}
            fields = {k: {"type": kind, **items.get(kind, {})} for k, kind in self.gives.items()}
            about["outputSchema"] = {"type": "object", "properties": fields}
        return about | {"annotations": hints | {"openWorldHint": False}}


def _plain(argument: dict[str, Any]) -> dict[str, Any]:
    """An optional argument is one that may be left out, not a choice between a type and null."""
    merged = argument.get("anyOf", [{}])[0] | argument
    plain = {key: merged[key] for key in _PLAIN_KEYS if merged.get(key) not in (None, [], False)}
    return plain | ({"items": _plain(plain["items"])} if "items" in plain else {})


def _save(given: Arguments) -> tuple[str, Arguments]:
    return "save", {**given, "by_agent": True}


def _edit(given: Arguments) -> tuple[str, Arguments]:
    return "edit", {**given, "by_agent": True}


def _context(given: Arguments) -> tuple[str, Arguments]:
    return "context", {**given, "tokens": min(given.get("tokens", PACK_TOKENS), TEXT_TOKENS)}


def _commit(given: Arguments) -> tuple[str, Arguments]:
    return "reflections.commit", {"approved_tokens": None, **given}


def _show(given: Arguments) -> tuple[str, Arguments]:
    return "get", {name: value for name, value in given.items() if name != "offset"}


def _conflicts(given: Arguments) -> tuple[str, Arguments]:
    chosen = {name: value for name, value in given.items() if value}
    if ids := chosen.pop("dismiss", None):
        if chosen.keys() - {"if_version"}:
            raise InvalidInputError("Give `dismiss` without `keep`, `over` or `both`.")
        return "conflicts.dismiss", chosen | ({"all": True} if ids == ["all"] else {"ids": ids})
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


_FILTERS = {"store": "", "tag": "", "since": "YYYY-MM-DD", "until": "", "source": "", "file": ""}
_IF_VERSION = {"if_version": "The updated_at that you saw"}


def listed() -> list[dict[str, Any]]:
    return [{"name": name, **tool.described()} for name, tool in TOOLS.items()]


TOOLS = {
    "memory_save": Tool(
        "save",
        "Remember one lasting fact, preference, decision or procedure. It overwrites nothing.",
        {
            "title": "3-8 words",
            "content": "Complete on its own",
            "when": "Tasks or symptoms that call for it, in a user's words, parted by ;",
            "tags": "A domain and an object",
            "store": "core: constraints; episodic: events; procedural: how-tos; vault: the user "
            "said to keep it for good; else semantic",
            "source": "",
            "importance": "0-1",
            "replaces": "Id to archive, if the user stated the change or it is proven wrong",
            "personal": "Holds for the user in every project",
            "metadata": "",
        },
        route=_save,
        required=("title", "content"),  # An agent writes better titles than can be derived.
        gives={"memory": "object"},
    ),
    "memory_search": Tool(
        "search",
        "Search long-term memory before answering. Ask the user about conflicts. A weak hit is "
        "probably no answer.",
        {
            "query": "With the subject and the domain",
            "limit": "",
            "include_archived": "",
            **_FILTERS,
            "where": "Metadata",
        },
        effect="reads",
        gives={"hits": "array", "conflicts": "array"},
    ),
    "memory_list": Tool(
        "list",
        "List memories, newest first. The tag journal has past work.",
        {**_FILTERS, "limit": "", "offset": ""},
        effect="reads",
        gives={"memories": "array", "total": "integer"},
    ),
    "memory_edit": Tool(
        "edit",
        "Correct a memory, only if the user stated the change or it is proven wrong.",
        dict.fromkeys(("id", "content", "title", "when", "tags", "importance"), "") | _IF_VERSION,
        route=_edit,
        effect="takes away",
        gives={"memory": "object"},
    ),
    "memory_forget": Tool(
        "forget",
        "Archive a memory, only if the user asked, or it is proven wrong and replaced. An "
        "ambiguous query only lists candidates.",
        {"id": "", "query": "", "reason": "", "replaced_by": "", **_IF_VERSION},
        effect="takes away",
        gives={"archived": "array"},
    ),
    "memory_reflect": Tool(
        "reflections.draft",
        "Draft a reflection. Show the user its reflectionId and token request, and wait.",
        dict.fromkeys(
            (
                *("query", "limit", "min_decay_score", "requested_tokens", "extra_tokens"),
                *("penalty_tokens", "extra_reason", "penalty_reason"),
            ),
            "",
        ),
    ),
    "memory_reflect_commit": Tool(
        "reflections.commit",
        "Record the user's decision on the pending reflection. Never decide for them.",
        {"reflection_id": "", "decision": "", "approved_tokens": "", "reason": ""},
        route=_commit,
    ),
    "memory_context": Tool(
        "context",
        "Conflicts, core memories and the best hits for a task, within a token budget.",
        {"query": "", "tokens": ""},
        route=_context,
        effect="reads",
    ),
    "memory_show": Tool(
        "get",
        "Read a memory that was cut short.",
        {"id": "", "offset": ""},
        route=_show,
        effect="reads",
    ),
    "memory_conflicts": Tool(
        "conflicts.resolve",
        "List open conflicts; or record the user's choice by ids: keep and over, both, or "
        "dismiss false alarms.",
        {"keep": "", "over": "", "both": "", "dismiss": 'Or ["all"]', "if_version": ""},
        route=_conflicts,
        effect="takes away",
    ),
    "memory_candidates": Tool(
        "candidates.list",
        "List what sub-agents proposed; or accept or reject one by id.",
        {"accept": "", "reject": ""},
        route=_candidates,
        effect="takes away",
    ),
    "memory_progress": Tool(
        "tasks.record",
        "Long tasks. Record task, stage and next. With task alone, check its record before you "
        "continue. With nothing, list unfinished ones.",
        {"task": "", "stage": "", "next": "", "artifacts": "File paths", "finished": ""},
        required=(),
        route=_progress,
    ),
}
