"""Two stores' versions of one memory, made into one; or into two, for the user to choose from.

The result does not depend on which side merges, so clones that each merge the other agree.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from uasek_vec import limits
from uasek_vec.memories.unmerged import shared_id
from uasek_vec.project.documents import digest
from uasek_vec.project.lineage import (
    ADDED,
    LABELS,
    SharedMemory,
    Split,
    descended,
    mark,
    unredacted,
)
from uasek_vec.records import ARCHIVE, FlatObject, Memory, derive_title, flat_object, split_tags
from uasek_vec.text.redaction import redact


class Merged(NamedTuple):
    memory: SharedMemory
    rival: SharedMemory | None = None
    """The other version, under an id of its own, if the two could not be made one."""
    overruled: SharedMemory | None = None
    """The version whose label gave way, if both sides changed the same one."""


def merge(local: SharedMemory, incoming: SharedMemory, history: Sequence[Memory]) -> Merged:
    """`history` is the local versions, oldest first, the stored one included."""
    ours, theirs = mark(local), mark(incoming)
    incoming = unredacted(incoming, local)
    if theirs == ours or theirs in local.earlier:
        merged = Merged(local)
    elif ours in incoming.earlier:
        merged = Merged(incoming)
    else:
        base = _common_version(incoming, history)
        incoming = unredacted(incoming, base) if base else incoming
        older, newer = sorted([local, incoming], key=lambda each: (each.updated_at, mark(each)))
        merged = _split(older, newer) if _clash(older, newer, base) else _join(older, newer, base)
    memory = merged.memory.but(
        # Each side's count includes uses that the other has heard of, so they cannot be added.
        access_count=max(local.access_count, incoming.access_count),
        last_accessed_at=max(local.last_accessed_at, incoming.last_accessed_at),
    )
    return merged._replace(
        memory=descended(memory, [ours, theirs, *local.earlier, *incoming.earlier])
    )


def _common_version(incoming: SharedMemory, history: Sequence[Memory]) -> Memory | None:
    if shared := [version for version in history if mark(version) in incoming.earlier]:
        return shared[-1]
    # It came by a route that keeps no marks, such as `memory export`.
    first = history[0]
    follows = incoming.created_at == first.created_at and incoming.updated_at > first.updated_at
    return first if follows and first.updated_at == first.created_at else None


def _clash(one: Memory, other: Memory, base: Memory | None) -> bool:
    if one.content == other.content:
        return False
    if base is None or base.content not in (one.content, other.content):
        return True
    edited, unedited = (other, one) if one.content == base.content else (one, other)
    return edited.is_active and base.is_active and not unedited.is_active


def _split(older: SharedMemory, newer: SharedMemory) -> Merged:
    keeper, rival = (newer, older) if newer.is_active > older.is_active else (older, newer)
    rival_id = digest([shared_id(rival.id), mark(rival)])[:12]
    reason = "Two copies of the project changed this memory in different ways."
    if keeper.is_active and not rival.is_active:
        # Only an active memory is put before the user, and neither side may win by default.
        why = f" ({redact(rival.archive_reason)[0]})" if rival.archive_reason else ""
        reason = f"One copy of the project edited this memory, and another archived it{why}."
        rival = rival.but(**dict.fromkeys(ARCHIVE))
    split = Split(of=keeper.id, reason=reason[: limits.REASON_CHARACTERS])
    return Merged(keeper, rival.but(id=rival_id, earlier=[], split=split))


def _join(older: SharedMemory, newer: SharedMemory, base: Memory | None) -> Merged:
    """Each part comes from the side that changed it; if both did, from the newer."""
    fields: dict[str, Any] = {}
    contested = False
    for part in [("content",), *((name,) for name in (*LABELS, *ADDED)), ARCHIVE]:
        old, new, was = (
            [getattr(each, name, None) for name in part] for each in (older, newer, base)
        )
        if old == new or (base and old == was):
            continue
        if base and new == was:
            fields |= zip(part, old, strict=True)
        elif part == ("tags",):
            removed = set(base.tags if base else ()) - (set(older.tags) & set(newer.tags))
            tags = [tag for tag in (*older.tags, *newer.tags) if tag not in removed]
            fields["tags"] = split_tags(tags)[: limits.TAGS]
        elif part == ("title",) and newer.title == derive_title(newer.content):
            fields["title"] = older.title
        elif part[0] in ADDED and not base and not new[0]:
            fields[part[0]] = old[0]
        elif part == ("metadata",):
            fields["metadata"], clashed = _joined_metadata(older, newer, base)
            contested |= clashed
        elif part == ARCHIVE and not (older.is_active or newer.is_active):
            fields |= {name: a or b for name, a, b in zip(part, old, new, strict=True)}
        else:
            contested = True
    return Merged(newer.but(**fields), overruled=older if contested else None)


def _joined_metadata(older: Memory, newer: Memory, base: Memory | None) -> tuple[FlatObject, bool]:
    """Key by key; and whether the older lost anything."""
    old, new, was, gone = older.metadata, newer.metadata, base.metadata if base else {}, object()
    changed = {key for key in (*old, *was) if old.get(key, gone) != was.get(key, gone)}
    taken = {key for key in changed if new.get(key, gone) == was.get(key, gone)}
    joined = {key: new[key] for key in new if key not in taken}
    joined |= {key: old[key] for key in old if key in taken}
    try:
        flat_object(joined)
    except ValueError:  # Together they are over the limit.
        return new, True
    return joined, any(old.get(key, gone) != joined.get(key, gone) for key in changed)
