"""The tools: what each takes, and the operation that it stands for. Needs no MCP SDK.

A class's docstring is its tool's description, which every agent pays for in every session.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from uasek_vec import limits
from uasek_vec.errors import InvalidInputError
from uasek_vec.records import Importance, StoreName, lower_case, split_tags, validated

REPLY_TOKENS = 20_000
"""The most that a reply may cost. Claude Code refuses one of over 25,000."""

Call = tuple[str, dict[str, Any]]
"""An operation's name, and its arguments."""

Words = Annotated[list[str], BeforeValidator(split_tags)]
Decision = Annotated[Literal["approved", "reduced", "rejected"], BeforeValidator(lower_case)]


def _about(description: str, **constraints: Any) -> Any:
    return Field(default=None, description=description, **constraints)


class ToolInput(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, defer_build=True)

    operation: ClassVar[str]
    read_only: ClassVar[bool] = False

    @classmethod
    def parse(cls, arguments: Mapping[str, Any]) -> "ToolInput":
        """Models often fill an argument that they do not need with null or an empty string."""
        optional = {field.alias for field in cls.model_fields.values() if not field.is_required()}
        given = {k: v for k, v in arguments.items() if k not in optional or v not in (None, "")}
        return validated(cls, given)

    def call(self) -> Call:
        return self.operation, self.model_dump(exclude_none=True)


class Save(ToolInput):
    """Remember one lasting fact, preference, decision or procedure. Nothing is overwritten:
    known content returns the existing memory, and a contradiction is saved and reported."""

    # Asked for, since an agent writes better titles than can be derived; but not insisted on.
    model_config = ConfigDict(json_schema_extra={"required": ["title", "content"]})
    operation = "save"

    title: str | None = _about("3-8 words")
    content: str = Field(description="Complete, so that it makes sense on its own")
    tags: Words | None = _about("At least a domain and an object")
    store: StoreName | None = _about(
        "core: lasting constraints and preferences; episodic: what happened; semantic (default): "
        "knowledge; procedural: how-tos; vault: what the user said to keep for good"
    )
    source: str | None = _about("The skill or flow that wrote it")
    importance: Importance | None = _about("Default 0.6; 0.8 for core")


class Search(ToolInput):
    """Search long-term memory before answering. Conflicts come first: ask the user about them.
    A hit marked weak is near, but probably not an answer."""

    operation = "search"
    read_only = True

    query: str = Field(description="A question or keywords, with the subject and the domain")
    limit: int = Field(default=5, ge=1, le=limits.SEARCH_HITS)
    store: StoreName | None = None
    include_archived: bool = False
    tag: Words | None = _about("Only memories with all these tags")
    since: str | None = _about("YYYY-MM-DD")
    until: str | None = _about("YYYY-MM-DD")


class Forget(ToolInput):
    """Archive a memory, by id or by query: only if the user asked, or if it is proven wrong and
    its replacement is stored. An ambiguous query archives nothing and lists the candidates."""

    operation = "forget"

    id: str | None = None
    query: str | None = None
    reason: str | None = None
    replaced_by: str | None = _about("The id of its replacement")


class Reflect(ToolInput):
    """Draft a reflection on the memories. Show the user its reflectionId and token request
    (requested + extra - penalty), and wait for their decision."""

    operation = "reflections.draft"

    query: str | None = _about("The subject")
    limit: int | None = _about("The most memories to draw on")
    min_decay_score: float | None = _about("Default 0.3", ge=0, le=1)
    requested_tokens: int | None = _about("Default 8000", ge=1_000, le=200_000)
    extra_tokens: int | None = None
    penalty_tokens: int | None = None
    extra_reason: str | None = None
    penalty_reason: str | None = None


class ReflectCommit(ToolInput):
    """Record the user's decision on the pending reflection. Never decide for them."""

    model_config = ConfigDict(
        json_schema_extra={"required": ["reflectionId", "decision", "approvedTokens", "reason"]}
    )

    reflection_id: str
    decision: Decision
    approved_tokens: int | None = _about("The whole request if approved; 0 if rejected")
    reason: str

    def call(self) -> Call:
        return "reflections.commit", self.model_dump()


class Context(ToolInput):
    """Text to work from, within a token budget: open conflicts, core memories, then the best
    hits. Use it as you start a task, or to brief a sub-agent."""

    operation = "context"
    read_only = True

    query: str = Field(description="The task or subject")
    tokens: int | None = _about("Default 2000", ge=50, le=REPLY_TOKENS)


class Show(ToolInput):
    """Read a memory that another reply cut short."""

    read_only = True

    id: str
    offset: int = Field(default=0, ge=0, description="The character to start at")

    def call(self) -> Call:
        return "get", {"id": self.id}


class Conflicts(ToolInput):
    """With no arguments, list open conflicts. Once the user has chosen, settle one: give keep
    and over, or both."""

    operation = "conflicts.resolve"

    keep: str | None = _about("The id that holds")
    over: str | None = _about("The id to archive")
    both: Words | None = _about("Two ids that both hold")

    def call(self) -> Call:
        return super().call() if self.keep or self.over or self.both else ("conflicts.list", {})


class Candidates(ToolInput):
    """With no arguments, list what sub-agents have proposed. The main agent accepts or rejects
    each by its id."""

    accept: str | None = None
    reject: str | None = None

    def call(self) -> Call:
        if self.accept and self.reject:
            raise InvalidInputError("Give `accept` or `reject`, one in each call.")
        if chosen := self.accept or self.reject:
            return f"candidates.{'accept' if self.accept else 'reject'}", {"id": chosen}
        return "candidates.list", {}


class Progress(ToolInput):
    """Long tasks. With task, stage and next: record progress. With task alone: check its record
    before you continue, and stop if that fails. With no arguments: list unfinished tasks."""

    task: str | None = _about("A short name")
    stage: str | None = None
    next: str | None = _about("The next action")
    artifacts: list[str] | None = _about("Paths of the files made so far")
    finished: bool = Field(default=False, description="With task: mark it done")

    def call(self) -> Call:
        if self.finished:
            return "tasks.finish", self.model_dump(include={"task"}, exclude_none=True)
        if self.stage or self.next or self.artifacts:
            return "tasks.record", self.model_dump(exclude={"finished"}, exclude_none=True)
        return ("tasks.resume", {"task": self.task}) if self.task else ("tasks.unfinished", {})


TOOLS: dict[str, type[ToolInput]] = {
    "memory_save": Save,
    "memory_search": Search,
    "memory_forget": Forget,
    "memory_reflect": Reflect,
    "memory_reflect_commit": ReflectCommit,
    "memory_context": Context,
    "memory_show": Show,
    "memory_conflicts": Conflicts,
    "memory_candidates": Candidates,
    "memory_progress": Progress,
}


def input_schemas() -> dict[str, dict[str, Any]]:
    """Each tool's JSON Schema, kept to what Gemini accepts: one plain type for each argument."""
    schemas = {name: tool.model_json_schema() for name, tool in TOOLS.items()}
    for schema in schemas.values():
        del schema["title"]
        schema["description"] = " ".join(schema["description"].split())
        schema["properties"] = {name: _plain(each) for name, each in schema["properties"].items()}
    return schemas


def _plain(argument: dict[str, Any]) -> dict[str, Any]:
    """An optional argument is one that may be left out, not a choice between a type and null."""
    merged = {**argument.get("anyOf", [{}])[0], **argument}
    return {k: v for k, v in merged.items() if k not in ("anyOf", "title") and v is not None}
