"""Changing a memory. What it was stays in its history."""

import re
from typing import Any, Unpack

from uasek_vec.engine.call import Call
from uasek_vec.engine.unchanged import require_unchanged
from uasek_vec.engine.writing import revise, transact
from uasek_vec.errors import InvalidInputError, RefusedError
from uasek_vec.memories.citations import note_cited_files
from uasek_vec.memories.saving import remember, replace
from uasek_vec.records import (
    TITLE_WORDS,
    USERS_OWN_STORES,
    Label,
    Labels,
    Memory,
    count_words,
    derive_title,
    new_memory,
)
from uasek_vec.results import SaveResult
from uasek_vec.versions import Version

_HEADINGS_CHARACTERS = 2_000


def edit(
    call: Call,
    id: Label,
    *,
    content: str | None = None,
    by_agent: bool = False,
    if_version: Version | None = None,
    **labels: Unpack[Labels],
) -> SaveResult:
    """Change the given fields. What the memory was stays in its history.

    If it is edited `by_agent`, a core or vault memory stays as it is: the new text is saved
    beside it, as a conflict for the user. With `if_version`, it is refused unless that is still
    the memory's `updated_at`.
    """
    call.memories.find_to_change(id)  # So that a refusal creates no store.
    fields = {"content": content, **{name: labels.get(name) for name in Labels.__annotations__}}
    if not (given := {name: value for name, value in fields.items() if value is not None}):
        raise InvalidInputError(f"Nothing to change. Give one of: {', '.join(fields)}.")

    def change() -> SaveResult:
        before, title = call.memories.find_to_change(id), labels.get("title")
        require_unchanged(call, [before], if_version)
        wanted = dict(given)
        if title is None and content:
            wanted["title"] = _following_title(before, content)
        elif title is not None and not title.strip():
            wanted["title"] = derive_title(content or before.content)
        if by_agent and before.store in USERS_OWN_STORES:
            return _put_to_the_user(call, before, wanted)
        after = revise(call, before.id, **wanted)
        note_cited_files(call, [after.content])
        changes = [name for name in fields if getattr(after, name) != getattr(before, name)]
        return SaveResult(memory=after, created=False, changes=changes)

    return transact(call, change)


def _following_title(before: Memory, content: str) -> str:
    """One that was made from the old text is made from the new, in the same way."""
    old, new = _derived_titles(before.content), _derived_titles(content)
    if before.title in old:
        return new[min(old.index(before.title), len(new) - 1)]
    opening = before.title.rstrip(".… ")  # Other tools take the text's first so many characters.
    was_quoted = count_words(opening) >= TITLE_WORDS[0] and before.content.startswith(opening)
    return new[0] if was_quoted and not content.startswith(opening) else before.title


def _derived_titles(content: str) -> list[str]:
    """A note from a file starts `Guide > Setup: …`, and its title starts at the last heading."""
    start = content[:_HEADINGS_CHARACTERS]
    headings = start.partition("\n")[0].count(" > ")
    rests = (start.split(" > ", skipped)[-1] for skipped in range(headings + 1))
    joined = (re.sub(r"\A(.*:)\r?\n", r"\1 ", rest) for rest in rests)
    return [derive_title(content), *map(derive_title, joined)]


def _put_to_the_user(call: Call, before: Memory, wanted: dict[str, Any]) -> SaveResult:
    if wanted.get("content", before.content) == before.content:
        raise RefusedError(
            f"{before.id} is a {before.store} memory, whose labels only the user changes. "
            f"They can, with `memory edit {before.id}`."
        )
    same = before.model_dump(include={*Labels.__annotations__, "private"})
    result = remember(call, new_memory(same | wanted), importance_given=False)
    replace(call, result, [before.id], by_agent=True)
    return result
