"""docs/python.md: every public class, function and error, and the models that they return."""

import ast
import inspect
from collections.abc import Callable, Iterator
from itertools import pairwise
from operator import attrgetter
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel

import uasek_vec
from tools.reference.markdown import anchor, prose, table
from uasek_vec.engine.operations import operations_of
from uasek_vec.progress import OnProgress

_WIDTH = 100
_OPENING = """\
# Python

Import the classes, functions and errors from `uasek_vec`. \
[Memories](memories.md#python) has an example, and \
[LangGraph](langgraph.md) has a page of its own.

[`MemoryStore`](#memorystore) · [`AsyncMemoryStore`](#asyncmemorystore) · \
[`ProjectContext`](#projectcontext) · [`Settings`](#settings) · [Functions](#functions) · \
[Errors](#errors) · [Results](#results)

The three handles are context managers, and have `close()` and `root`. A `progress` argument is \
called with a stage's name, the count so far, and the total or `None`."""


def page() -> Iterator[str]:
    public = {name: getattr(uasek_vec, name) for name in uasek_vec.__all__}
    functions = {name: each for name, each in public.items() if inspect.isfunction(each)}
    store = _methods("memories", uasek_vec.MemoryStore())
    project = _methods("project", uasek_vec.ProjectContext())

    yield _OPENING
    yield from _class(uasek_vec.MemoryStore, store)
    yield from _class(uasek_vec.AsyncMemoryStore, {})
    yield "It has the same methods, as coroutines. Each runs on a worker thread."
    yield from _class(uasek_vec.ProjectContext, project)
    yield from _class(uasek_vec.Settings, {})
    yield "See [Configuration](configuration.md#settings)."

    yield "## Functions"
    for name, function in functions.items():
        yield from _function(name, function)

    yield "## Errors"
    errors = [each for name, each in public.items() if name.endswith("Error")]
    rows = [
        (f"`{each.__name__}`", ", ".join(f"`{b.__name__}`" for b in each.__bases__), each.__doc__)
        for each in sorted(errors, key=lambda each: each is not uasek_vec.UasekError)
    ]
    yield table(("error", "is a", "means"), rows)

    yield "## Results"
    yield "These are pydantic models. `--json` and [HTTP](http.md) give the same fields."
    returned = [_returned(each) for each in (store | project | functions).values()]
    for model in sorted(_with_parts(returned), key=lambda each: (each.__name__, each.__module__)):
        yield f"### `{model.__name__}`"
        yield prose(model.__doc__)
        yield table(("field", "type", ""), _fields(model))


def _type_name(hint: Any) -> str:
    """Without modules or validators, and the same in each version of Python."""
    origin, inner = get_origin(hint), get_args(hint)
    if hint == OnProgress:
        return "Callable"
    if origin is Annotated:
        return _type_name(inner[0])
    if origin is Literal:
        return " | ".join(map(repr, inner))
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(map(_type_name, inner)))
    if origin:
        return f"{origin.__name__}[{', '.join(map(_type_name, inner))}]"
    return {NoneType: "None", Ellipsis: "..."}.get(hint) or str(hint.__name__)


def _methods(variable: str, handle: Any) -> dict[str, Callable[..., Any]]:
    """Its operations, then the plain methods that its own class adds."""
    plain = [name for name, each in vars(type(handle)).items() if inspect.isfunction(each)]
    names = dict.fromkeys([*operations_of(handle), *plain])
    return {f"{variable}.{name}": attrgetter(name)(handle) for name in names if name[0] != "_"}


def _class(kind: type, methods: dict[str, Callable[..., Any]]) -> Iterator[str]:
    yield f"## `{kind.__name__}`"
    yield _signature(kind.__name__, kind)
    yield prose(kind.__doc__)
    yield ", ".join(f"[`{name.split('.', 1)[1]}`](#{anchor(name)})" for name in methods)
    for name, method in methods.items():
        yield from _function(name, method)


def _function(name: str, function: Callable[..., Any]) -> Iterator[str]:
    yield f"### `{name}`"
    yield _signature(name, function)
    yield prose(function.__doc__)
    yield f"Returns {_linked(_returned(function))}."


def _signature(name: str, function: Callable[..., Any]) -> str:
    words: list[str] = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        word = f"{each.name}: {_type_name(each.annotation)}"
        if each.default is not each.empty:
            word += " = ..." if callable(each.default) else f" = {each.default!r}"
        words.append(word)
    text = f"{name}({', '.join(words)})"
    if len(text) > _WIDTH:
        text = "".join([f"{name}(\n", *(f"    {word},\n" for word in words), ")"])
    return f"```text\n{text}\n```"


def _returned(function: Callable[..., Any]) -> Any:
    hint = inspect.signature(function).return_annotation
    return uasek_vec.MemoryStore if hint is Self else hint


def _linked(hint: Any) -> str:
    models = _models_in(hint)
    target = f"](#{anchor(models[0].__name__)})" if models else ""
    return f"{'[' * bool(models)}`{_type_name(hint)}`{target}"


def _models_in(hint: Any) -> list[type[BaseModel]]:
    if not get_origin(hint) and inspect.isclass(hint) and issubclass(hint, BaseModel):
        return [hint]
    return [model for inner in get_args(hint) for model in _models_in(inner)]


def _with_parts(hints: list[Any]) -> set[type[BaseModel]]:
    found = set[type[BaseModel]]()
    while hints:
        for model in set(_models_in(hints.pop())) - found:
            found.add(model)
            hints += [field.annotation for field in model.model_fields.values()]
    return found


def _fields(model: type[BaseModel]) -> Iterator[tuple[str, str, str]]:
    notes = _field_docstrings(model)
    for name, field in model.model_fields.items():
        alias = f" In JSON, `{field.alias}`." if field.alias not in (None, name) else ""
        if not field.exclude:
            yield f"`{name}`", _linked(field.annotation), notes.get(name, "") + alias
    for name, computed in model.model_computed_fields.items():
        hint = _returned(getattr(model, name).fget)
        yield f"`{name}`", _linked(hint), computed.description or ""


def _field_docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Python drops the string under a field, so it is read from the source."""
    ours = [each for each in reversed(model.__mro__) if each.__module__.startswith("uasek_vec")]
    bodies = [ast.parse(inspect.getsource(each)).body[0] for each in ours]
    return {
        ast.unparse(field.target): ast.literal_eval(below.value)
        for body in bodies
        for field, below in pairwise(ast.iter_child_nodes(body))
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }
