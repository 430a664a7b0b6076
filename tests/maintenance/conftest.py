import shutil

import pytest

from tests.maintenance.stores import notes
from uasek_vec import MemoryStore


@pytest.fixture(scope="session")
def filled_once(tmp_path_factory):
    """With enough vectors for Chroma to have flushed some, and to hold the rest in its queue."""
    root = tmp_path_factory.mktemp("filled")
    with MemoryStore(root) as store:
        store.save_many(notes(1_050))
        store.save_many(notes(1_100))
    return root


@pytest.fixture
def filled(filled_once, root):
    """A root with its own copy of 1,100 memories and their index."""
    return shutil.copytree(filled_once, root, dirs_exist_ok=True)
