import ast
import re

from tests.conftest import REPOSITORY

LAYERS = [
    "app",
    "interfaces",
    "__init__",
    "langgraph",
    "asynchronous",
    "context",
    "project",
    "transfer",
    "store",
    "capture",
    "maintenance",
    "packs",
    "governance",
    "memories",
    "conflicts",
    "engine",
    "search",
    "storage",
    "inference",
    "text",
]


def depth(name):
    """The other modules at the top of the package are shared by all layers."""
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


def imported_parts(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "uasek_vec" and name[1:])


def test_imports_point_down_the_layers():
    package = REPOSITORY / "uasek_vec"
    edges = {
        (file.relative_to(package).with_suffix("").parts[0], imported)
        for file in package.rglob("*.py")
        for imported in imported_parts(file)
    }
    assert ("memories", "storage") in edges
    assert [edge for edge in edges if depth(edge[0]) > depth(edge[1])] == []


def test_all_sql_is_in_storage():
    statement = re.compile(
        r"\b(SELECT .*FROM|INSERT .*INTO|DELETE FROM|UPDATE \w+ SET|PRAGMA|CREATE TABLE)\b"
        r"|\bsqlite3\b(?!\")|\bdb\.(execute|value|column)"
    )
    package = REPOSITORY / "uasek_vec"
    holders = {
        file.relative_to(package).parts[0]
        for file in package.rglob("*.py")
        if statement.search(file.read_text("utf-8").replace(r"\.sqlite3", ""))
    }
    assert holders == {"storage"}
