"""docs/http.md: the server's OpenAPI document, for people."""

from collections.abc import Iterator

from tools.reference.markdown import anchor, link, prose, table
from uasek_vec import MemoryStore
from uasek_vec.engine.operations import Operation, operations_of
from uasek_vec.interfaces.http.openapi import document
from uasek_vec.interfaces.http.service import served_operations

_OPENING = """\
# HTTP

What `memory serve` answers. [Serving a store](serving.md) is the guide.

| route | |
|---|---|
| `POST /v1/OPERATION` | The body is its arguments, as a JSON object. The reply is its result. |
| `POST /mcp` | The [MCP tools](tools.md), over Streamable HTTP, with no session. |
| `GET /openapi.json` | The JSON Schema of every operation's arguments and result. |
| `GET /health` | The only one that needs no `Authorization: Bearer TOKEN`. |"""


def page() -> Iterator[str]:
    store = MemoryStore()
    served = served_operations(store._caller)
    components = document(served)["components"]
    methods = operations_of(store)

    yield _OPENING
    yield "## Operations"
    yield (
        "Each name links to its Python method, which has the types and the defaults. "
        "Arguments in bold are required."
    )
    rows = [_row(name, each) for name, each in methods.items() if not each.owner]
    yield table(("operation", "arguments", "role", "result"), rows)
    owners = ", ".join(f"`{name}`" for name, each in served.items() if each.owner)
    yield f"These are [the owner's](scopes.md#the-wall), and no token reaches them: {owners}."
    yield "These carry the files of `memory import` and `memory export`:"
    rows = [
        (f"`{name}`", _arguments(each), _role(each), prose(each.function.__doc__))
        for name, each in served.items()
        if name not in methods
    ]
    yield table(("operation", "arguments", "role", ""), rows)

    yield "## Headers"
    yield table(("header", "meaning"), _described(components["parameters"]))
    yield "## Failures"
    yield 'The body is `{"error": "the cause and the fix", "kind": "NotFoundError"}`.'
    yield table(("status", "meaning"), _described(components["responses"]))


def _row(name: str, declared: Operation) -> tuple[str, str, str, str]:
    method = f"[`{name}`](python.md#{anchor(f'memories.{name}')})"
    result = link(declared.signature.return_annotation.__name__, "python.md")
    return method, _arguments(declared), _role(declared), result


def _arguments(declared: Operation) -> str:
    fields = declared.arguments_model().model_fields.items()
    return ", ".join(
        f"**`{name}`**" if each.is_required() else f"`{name}`" for name, each in fields
    )


def _role(declared: Operation) -> str:
    return "any" if declared.who == "anyone" else declared.who


def _described(components: dict[str, dict[str, str]]) -> list[tuple[str, str]]:
    return [(f"`{name}`", each["description"]) for name, each in components.items()]
