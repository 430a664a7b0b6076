"""What other memory servers keep or export. An entry that is of no use is counted, not refused."""

from collections.abc import Iterator
from typing import Any

from uasek_vec import limits, times
from uasek_vec.memories.bulk import Located
from uasek_vec.records import split_tags
from uasek_vec.transfer.json_items import as_object, items
from uasek_vec.transfer.reading import Reading

_MEM0_PAGE = 20
_MEM0_OWNERS = ("user_id", "agent_id", "app_id", "run_id")


def read_mcp_graph(reading: Reading) -> Iterator[Located]:
    """The MCP reference server: a memory for each observation, and for each relation."""
    for where, item in items(reading, lenient=True):
        match item:
            case {"name": str(name), "entityType": str(kind)} if name.strip():
                facts = [f"{name}: {fact}" for fact in _texts(item.get("observations"))]
                facts, tags = facts or [f"{name} ({kind})"], [name, kind]
            case {"from": str(one), "to": str(other), "relationType": str(relation)}:
                facts, tags = [f"{one} {relation.replace('_', ' ')} {other}"], [one, other]
            case _:
                reading.report.skip("neither an entity nor a relation", where)
                continue
        for fact in facts:
            yield Located(where, {"content": fact, "tags": _labels(tags), "source": "mcp-memory"})


def read_mem0(reading: Reading) -> Iterator[Located]:
    count, users = 0, set()
    for where, item in _objects(reading):
        if "relationship" in item:  # From its graph memory.
            target = item.get("target") or item.get("destination")
            words = _texts([item.get("source"), item["relationship"], target])
            item = {"memory": " ".join(words).replace("_", " ")}
        count += 1
        payload, metadata = (
            as_object(item.pop("source_payload", None)),
            as_object(item.get("metadata")),
        )
        item.setdefault("memory", payload.get("data"))
        tags = _texts(item.pop("categories", None)) + _texts(split_tags(metadata.pop("tags", None)))
        source = _labels(_texts([metadata.pop("source", None)]))
        owners = {key.removesuffix("_id"): item.pop(key, None) for key in _MEM0_OWNERS}
        users.add(str(owners["user"]))
        kept = dict(metadata)
        for key, value in {**owners, **metadata}.items():
            if isinstance(value, str | int | float):
                tags.append(f"{key}:{str(value).strip()}")
                metadata.pop(key, None)
        expiry = item.pop("expiration_date", None)
        item.pop("hash", None)
        record = reading.fields_of(item, where)
        record["tags"] = _labels(_texts(split_tags(record.get("tags"))) + tags)
        record["metadata"] = kept
        if reading.as_scopes:
            record.scope = _scope_of(owners)
            if record.scope is None:
                reading.report.skip("entry without an owner", where)
                continue
        record.setdefault("source", source[0] if source else "mem0")
        if isinstance(expiry, str) and "" < expiry < times.today().isoformat():
            record.update(archived_at=expiry, archive_reason="It had expired in mem0.")
        yield from _if_it_has_text(reading, record)
    if len(users - {"None"}) > 1 and not reading.as_scopes:
        reading.report.warn(
            f"{reading.source.name} has several users' memories, and tags do not keep them apart. "
            "--as-scopes does."
        )
    if count == _MEM0_PAGE:
        reading.report.warn(
            f"{reading.source.name} has exactly {_MEM0_PAGE} memories, which is all that mem0 "
            "returns by default. If you have more, export with get_all(..., top_k=100000)."
        )


def read_mcp_memory_service(reading: Reading) -> Iterator[Located]:
    for where, item in _objects(reading):
        for derived in ("content_hash", "embedding", "created_at_iso", "updated_at_iso"):
            item.pop(derived, None)
        # Its stores are named by the user, and are not ours even if one is called `core`.
        stores = [f"store:{name}" for name in _texts(item.pop("store", None)) if name != "default"]
        record = reading.fields_of(item, where)
        tags = _texts(split_tags(record.get("tags")))
        record["tags"] = _labels([tag for tag in tags if tag != "untagged"] + stores)
        record.setdefault("source", "mcp-memory-service")
        yield from _if_it_has_text(reading, record)


def _scope_of(owners: dict[str, Any]) -> str | None:
    """The user; or else the agent, the app or the run, named so that it is no user's."""
    names = (
        str(name) if kind == "user" else f"{kind}:{name}"
        for kind, name in owners.items()
        if name not in (None, "")
    )
    return next(names, None)


def _objects(reading: Reading) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((where, as_object(item)) for where, item in items(reading))


def _if_it_has_text(reading: Reading, record: Located) -> Iterator[Located]:
    if _texts([record.get("content")]):
        yield record
    else:
        reading.report.skip("entry without text", record.where)


def _texts(value: Any) -> list[str]:
    listed = value if isinstance(value, list) else [value]
    return [each for each in listed if isinstance(each, str) and each.strip()]


def _labels(texts: list[str]) -> list[str]:
    """Other tools have no limits, and a long name must not cost a memory."""
    return [text[: limits.LABEL_CHARACTERS] for text in texts[: limits.TAGS]]
