"""Writes `schemas/` from the models and the table of operations. Run `make schemas`."""

from typing import Any

from pydantic import BaseModel

from uasek_vec.config import bundled
from uasek_vec.engine.operations import Operation, operations_of
from uasek_vec.files import write_text
from uasek_vec.interfaces.client import OPERATIONS_FILE
from uasek_vec.interfaces.mcp.greeting import TOOLS_FILE
from uasek_vec.interfaces.mcp.tools import TOOLS, listed
from uasek_vec.project.additions import Addition
from uasek_vec.project.checkpoints import Checkpoint
from uasek_vec.project.documents import formatted, schema_file
from uasek_vec.project.exchange import AdditionsEntry, MemoriesEntry, ProjectContextFile
from uasek_vec.project.lineage import SharedMemory
from uasek_vec.project.providers import ProviderContracts
from uasek_vec.project.state import ProjectState
from uasek_vec.records import Memory
from uasek_vec.store import MemoryStore

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_MODELS: list[type[BaseModel]] = [
    ProjectContextFile,
    MemoriesEntry,
    AdditionsEntry,
    Addition,
    SharedMemory,
    Memory,
    ProjectState,
    ProviderContracts,
    Checkpoint,
]


def operations_text() -> str:
    """Each row of the table, with the JSON Schema of each argument that JSON can carry."""
    return formatted({name: _row(each) for name, each in operations_of(MemoryStore()).items()})


def generated() -> dict[str, str]:
    """The text of each file, by its path inside `schemas/`."""
    schemas: dict[str, dict[str, Any]] = {
        schema_file(model.__name__): model.model_json_schema() for model in _MODELS
    }
    schemas |= {
        f"tools/{name}.schema.json": {"description": tool.description, **tool.schema()}
        for name, tool in TOOLS.items()
    }
    texts = {name: formatted(_DIALECT | schema) for name, schema in schemas.items()}
    return texts | {TOOLS_FILE.name: formatted(listed())}


def main() -> None:
    write_text(OPERATIONS_FILE, operations_text())  # First: the tools' schemas follow from it.
    folder, texts = bundled("schemas"), generated()
    for name, text in texts.items():
        write_text(folder / name, text)
    for path in folder.rglob("*.schema.json"):
        if path.relative_to(folder).as_posix() not in texts:
            path.unlink()


def _row(declared: Operation) -> dict[str, Any]:
    schema = declared.arguments_model().model_json_schema()
    return {
        "who": declared.who,
        "resident": declared.resident,
        "panel": declared.panel,
        "owner": declared.owner,
        "by_id": declared.by_id,
        "arguments": {
            name: {key: value for key, value in argument.items() if key != "title"}
            for name, argument in schema["properties"].items()
        },
        "required": schema.get("required", []),
        "result": declared.signature.return_annotation.__name__,
    }


if __name__ == "__main__":
    main()
