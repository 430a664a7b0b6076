"""Writes `schemas/` from the pydantic models. Run it with `make schemas`."""

from typing import Any

from pydantic import BaseModel

from uasek_vec.config import bundled
from uasek_vec.files import write_text
from uasek_vec.interfaces.mcp.tools import input_schemas
from uasek_vec.project.checkpoints import Checkpoint
from uasek_vec.project.documents import formatted, schema_file
from uasek_vec.project.exchange import MemoriesEntry, ProjectContextFile
from uasek_vec.project.lineage import SharedMemory
from uasek_vec.project.providers import ProviderContracts
from uasek_vec.project.state import ProjectState
from uasek_vec.records import Memory

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_MODELS: list[type[BaseModel]] = [
    ProjectContextFile,
    MemoriesEntry,
    SharedMemory,
    Memory,
    ProjectState,
    ProviderContracts,
    Checkpoint,
]


def generated() -> dict[str, str]:
    """The text of each file, by its path inside `schemas/`."""
    schemas: dict[str, dict[str, Any]] = {
        schema_file(model.__name__): model.model_json_schema() for model in _MODELS
    }
    schemas |= {f"tools/{tool}.schema.json": schema for tool, schema in input_schemas().items()}
    return {name: formatted(_DIALECT | schema) for name, schema in schemas.items()}


def main() -> None:
    folder, texts = bundled("schemas"), generated()
    for name, text in texts.items():
        write_text(folder / name, text)
    for path in folder.rglob("*.schema.json"):
        if path.relative_to(folder).as_posix() not in texts:
            path.unlink()


if __name__ == "__main__":
    main()
