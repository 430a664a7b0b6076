"""Context packs: memories as text that is ready for a prompt."""

from pydantic import BaseModel

from uasek_vec.memory.workspace import Workspace

DEFAULT_TOKENS = 2_000
TokenBudget = int


class ContextPack(BaseModel):
    text: str


def build_pack(workspace: Workspace, query: str, tokens: int, *, touch: bool) -> ContextPack:
    raise NotImplementedError
