"""Stores to break, and ways to look at what is left of them."""

import itertools
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np

from tests.conftest import REPOSITORY, engine_of, inside
from uasek_vec.config import DATABASE_FILE, MEMORY_FOLDER

PEOPLE = ["Ana", "Bo", "Chen", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jun", "Kit"]
THINGS = ["violin", "kayak", "ladder", "atlas", "kettle", "tent", "camera", "drill", "quilt", "saw"]
PLACES = ["Lima", "Oslo", "Cairo", "Delhi", "Perth", "Quito", "Riga", "Seoul", "Turin", "York"]


def notes(count):
    """Up to 1,100 records, each about another person, thing and place."""
    facts = itertools.islice(itertools.product(PLACES, THINGS, PEOPLE), count)
    return [
        {"id": f"n{number}", "content": f"{person} left the {thing} in {place}."}
        for number, (place, thing, person) in enumerate(facts)
    ]


def quick_search(store, query, limit=5):
    return store.search(query, limit, fast=True, touch=False, judge=False)


def index_recall(store):
    """The share of vectors that Chroma itself finds. Keywords would hide its losses."""
    with inside(store) as call:
        ids = np.arange(1, call.passages.last_id() + 1, 11)
        vectors = call.passages.vectors(ids)
    found = (engine_of(store).index.nearest(vector, 5, print).ids for vector in vectors)
    return np.mean([each in nearest for each, nearest in zip(ids, found, strict=True)])


def everything(store):
    return {memory.id: memory.content for memory in store.export()}


def database_of(root):
    return root / MEMORY_FOLDER / DATABASE_FILE


def run_sql(root, script):
    with closing(sqlite3.connect(database_of(root))) as connection:
        connection.executescript(script)


def overwrite(file, offset, data):
    with file.open("r+b") as opened:
        opened.seek(offset)
        opened.write(data)


def python(code, *arguments, status=0, env=None, prefix=()):
    """Run code in a process of its own, and return what it printed."""
    done = subprocess.run(
        [*prefix, sys.executable, "-c", code, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=REPOSITORY,
        env={**os.environ, **(env or {})},
        timeout=300,
    )
    assert done.returncode == status, done.stderr
    return done.stdout


def files_holding(folder, *texts):
    """Read by another process: reading a database here would drop this one's locks on it."""
    code = """if True:
        import pathlib, sys
        for file in sorted(pathlib.Path(sys.argv[1]).rglob("*")):
            data = file.read_bytes().lower() if file.is_file() else b""
            if any(text.lower().encode() in data for text in sys.argv[2:]):
                print(file)"""
    return python(code, folder, *texts).splitlines()
