import json
from pathlib import Path

import pytest

from uasek_vec import InvalidInputError
from uasek_vec.transfer.importing import import_path

SAMPLES = Path(__file__).parent / "samples"


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def json_lines(*items):
    return "".join(f"{json.dumps(item)}\n" for item in items)


def texts(memories):
    return [memory.content for memory in memories]


def skipped(result):
    return {each.reason: each.count for each in result.skipped_reasons}


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes in the folder `in`, by default under a name that gives nothing away."""

    def write(data, name="file"):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write


@pytest.fixture
def preview(store, write):
    """The first memories that a file gives. A dry run needs no model, so it is quick."""

    def preview(data, name="file", **options):
        return import_path(store, write(data, name), dry_run=True, **options).preview

    return preview


@pytest.fixture
def refusal(store, write):
    """The message with which a file is refused, having checked that nothing was saved."""

    def refusal(data, name="file", **options):
        with pytest.raises(InvalidInputError) as raised:
            import_path(store, write(data, name), **options)
        assert not list(store.root.iterdir())
        return str(raised.value)

    return refusal
