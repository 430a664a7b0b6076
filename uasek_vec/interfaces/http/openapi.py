"""The OpenAPI document, from the table of operations."""

import inspect
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from uasek_vec import __version__
from uasek_vec.engine.operations import Operation
from uasek_vec.interfaces.http import protocol

_SCHEMAS = "#/components/schemas/"
_HEADERS = {
    protocol.SCOPE_HEADER: "The scope, percent-encoded. A token that has one reaches no other.",
    protocol.KEY_HEADER: "Any unique text. A write that is sent again with it is applied once.",
    protocol.ROLE_HEADER: "`sub` makes saves into candidates, whatever the token's role.",
    protocol.OFFSET_HEADER: 'The user\'s, such as +02:00, for dates and for "yesterday".',
}
_FAILURES = {
    "400": "The input is malformed, or beyond a limit.",
    "401": "The token is missing, wrong or revoked.",
    "403": "The token's role or scope does not allow it.",
    "404": "Nothing has that id or name.",
    "409": "It would lose something; or, as a ChangedError, `if_version` is out of date.",
    "413": "The body is too large.",
    "429": "The token has sent too many requests. See Retry-After.",
    "503": "The store or a model cannot be used now.",
}


class Failure(BaseModel):
    error: str
    """The cause, and the fix."""
    kind: str


def document(operations: Mapping[str, Operation]) -> dict[str, Any]:
    offered = {name: each for name, each in operations.items() if not each.owner}
    arguments = {name: each.arguments_model(_title(name)) for name, each in offered.items()}
    results = [Failure, *(each.signature.return_annotation for each in offered.values())]
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [
        *((each, "validation") for each in arguments.values()),
        *((each, "serialization") for each in results),
    ]
    references, schemas = models_json_schema(models, ref_template=_SCHEMAS + "{model}")

    def content(model: type[BaseModel], mode: JsonSchemaMode = "serialization") -> dict[str, Any]:
        return {"content": {"application/json": {"schema": references[model, mode]}}}

    def path(name: str, declared: Operation) -> dict[str, Any]:
        result = {"description": "The result.", **content(declared.signature.return_annotation)}
        return {
            "operationId": name,
            "description": inspect.getdoc(declared.function) or "",
            "parameters": [{"$ref": f"#/components/parameters/{each}"} for each in _HEADERS],
            "requestBody": content(arguments[name], "validation"),
            "responses": {"200": result}
            | {status: {"$ref": f"#/components/responses/{status}"} for status in _FAILURES},
        }

    health = {"security": [], "responses": {"200": {"description": "The server is up."}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "uasek-vec", "version": __version__},
        "security": [{"token": []}],
        "paths": {f"/v1/{name}": {"post": path(name, each)} for name, each in offered.items()}
        | {"/health": {"get": {"operationId": "health", **health}}},
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {
                name: {
                    "name": name,
                    "in": "header",
                    "description": about,
                    "schema": {"type": "string"},
                }
                for name, about in _HEADERS.items()
            },
            "responses": {
                status: {"description": about, **content(Failure)}
                for status, about in _FAILURES.items()
            },
        },
    }


def _title(operation: str) -> str:
    return operation.title().replace(".", "").replace("_", "") + "Arguments"
