"""LangGraph's `BaseStore`, over a project's memory."""

import asyncio
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

try:
    from langgraph.store import base
except ImportError as error:
    raise ImportError(
        "uasek_vec.langgraph needs LangGraph. Install it: pip install 'uasek-vec[langgraph]'"
    ) from error

from uasek_vec import limits
from uasek_vec.config import Role, Settings
from uasek_vec.errors import InvalidInputError
from uasek_vec.memories.keyed_items import Change, KeyedItem, KeyedItems, Namespace
from uasek_vec.store import MemoryStore

__all__ = ["UasekStore"]

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class UasekStore(base.BaseStore):
    """Durable, and searchable by meaning with no embedding service.

    A put keeps the earlier value in the memory's history, and a delete archives it.
    `index` has the paths in a value that searches look at; by default, all of it.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        index: Sequence[str] = ("$",),
        role: Role = "main",
        settings: Settings | None = None,
        scope: str | None = None,
    ) -> None:
        if isinstance(index, str | Mapping):
            raise InvalidInputError('`index` should be a list of paths, such as ["text"].')
        self.memories = MemoryStore(root, role=role, settings=settings, scope=scope)
        """The store underneath, for history, export and the rest."""
        self._index = index

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.memories.close()

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """As in LangGraph's own stores, reads see what was there before the batch's puts."""
        ops = list(ops)
        changes = [self._change(op) for op in ops if isinstance(op, base.PutOp)]
        with self.memories._caller.call("main" if changes else "anyone") as call:
            items = KeyedItems(call)
            results = [None if isinstance(op, base.PutOp) else self._read(items, op) for op in ops]
            items.apply(changes)
        return results

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _change(self, op: base.PutOp) -> Change:
        if op.value is None:
            return Change(tuple(op.namespace), op.key, None, "")
        if not isinstance(op.value, Mapping):
            raise InvalidInputError(f"The value of {op.key!r} should be a dict.")
        value, paths = dict(op.value), self._index if op.index is None else op.index or ()
        texts = (
            "\n".join(_lines(value))
            if path == "$"
            else "\n".join(base.get_text_at_path(value, path))
            for path in paths
        )
        try:
            return Change(tuple(op.namespace), op.key, value, "\n".join(texts))
        except (TypeError, RecursionError) as error:
            raise InvalidInputError(f"The value of {op.key!r} should be JSON: {error}.") from None

    def _read(self, items: KeyedItems, op: base.Op) -> base.Result:
        if isinstance(op, base.GetOp):
            item = items.get(tuple(op.namespace), op.key)
            return None if item is None else base.Item(**_without_score(item))
        if not isinstance(op, base.SearchOp | base.ListNamespacesOp):
            raise InvalidInputError(f"{type(op).__name__} is not an operation of a store.")
        if min(op.limit, op.offset) < 0:
            raise InvalidInputError("`limit` and `offset` cannot be negative.")
        page = slice(op.offset, op.offset + op.limit)
        if isinstance(op, base.SearchOp):
            return [base.SearchItem(**item._asdict()) for item in self._search(items, op, page)]
        fitting = (
            namespace[: op.max_depth]
            for namespace in items.namespaces()
            if all(_meets(namespace, condition) for condition in op.match_conditions or ())
        )
        return sorted(set(fitting))[page]

    def _search(self, items: KeyedItems, op: base.SearchOp, page: slice) -> list[KeyedItem]:
        prefix = tuple(op.namespace_prefix)
        wanted = partial(_has_fields, op.filter) if op.filter else None
        # Graphs search with whatever the user last said, so a long query is cut, not refused.
        query = (op.query or "").strip()[: limits.QUERY_CHARACTERS]
        if query and op.limit:
            return items.nearest(prefix, wanted, query, page)
        return items.first(prefix, wanted, page.stop)[page]


def _without_score(item: KeyedItem) -> dict[str, Any]:
    return {name: field for name, field in item._asdict().items() if name != "score"}


def _lines(value: Any, label: str = "") -> Iterator[str]:
    """A value as prose, which embeds better than JSON does. A lone field needs no label."""
    if isinstance(value, Mapping):
        for name, field in value.items():
            is_alone = len(value) == 1 and isinstance(field, str) and " " in field
            yield from _lines(field, label if is_alone else f"{name}: ")
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _lines(each, label)
    elif value is not None:
        yield f"{label}{value}"


def _meets(namespace: Namespace, condition: base.MatchCondition) -> bool:
    path, is_prefix = condition.path, condition.match_type == "prefix"
    if not is_prefix and condition.match_type != "suffix":
        raise InvalidInputError("`match_type` should be 'prefix' or 'suffix'.")
    labels = namespace if is_prefix else namespace[len(namespace) - len(path) :]
    pairs = zip(path, labels, strict=False)
    return len(path) <= len(namespace) and all(want in ("*", label) for want, label in pairs)


def _has_fields(wanted: Mapping[str, Any], value: Mapping[str, Any]) -> bool:
    return all(_matches(value.get(name), each) for name, each in wanted.items())


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, Mapping):
        if any(str(name).startswith("$") for name in wanted):
            return all(_compares(value, name, operand) for name, operand in wanted.items())
        return isinstance(value, dict) and _has_fields(wanted, value)
    if isinstance(wanted, list | tuple):
        is_as_long = isinstance(value, list) and len(value) == len(wanted)
        return is_as_long and all(map(_matches, value, wanted))
    return bool(value == wanted)


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        known = ", ".join(["$eq", "$ne", *_ORDERINGS])
        raise InvalidInputError(f"{name} is not a filter operator. Use one of: {known}.")
    holds: Callable[[Any, Any], bool] = _ORDERINGS[name]
    try:
        return holds(float(value), float(operand))
    except (TypeError, ValueError, OverflowError):  # Text, such as a date; or a missing field.
        return isinstance(value, str) and isinstance(operand, str) and holds(value, operand)
