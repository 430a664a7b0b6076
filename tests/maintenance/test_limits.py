"""Under a cap on memory and processor time, which work that grows faster than its input breaks."""

import sys

import pytest

from tests.maintenance.stores import python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces both caps")

CAPPED = """
import pathlib, resource, sys
import pytest
from uasek_vec import InvalidInputError, MemoryStore, limits
from uasek_vec.transfer.importing import import_path
root = pathlib.Path(sys.argv[1])
store = MemoryStore(root)
resource.setrlimit(resource.RLIMIT_DATA, (1_000_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
"""
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # Each thread's buffers count towards the cap.


def test_beyond_a_limit_the_refusal_is_quick_and_short(root, tmp_path):
    code = """
def file(name, start, size=None):
    path = pathlib.Path(sys.argv[2], name)
    with path.open("w") as written:
        written.write(start)
        while size and written.tell() < size and written.tell() < 20_000_000:
            written.write("a" * 1_000_000)
        written.truncate(size)
    return path

huge, deep = "word " * 10_000_000, "[" * 1_000_000
for refused in [
    lambda: store.save("a" * (limits.CONTENT_BYTES + 1)),
    lambda: store.save("记" * (limits.CONTENT_BYTES // 3 + 1)),
    lambda: store.save(huge),
    lambda: store.save("Fine.", title=huge),
    lambda: store.save("Fine.", source=huge),
    lambda: store.save("Fine.", tags=[huge]),
    lambda: store.save("Fine.", tags=[str(each) for each in range(limits.TAGS + 1)]),
    lambda: store.save("Fine.", tags=",".join(map(str, range(1_000_000)))),
    lambda: store.save_many([{"content": huge}]),
    lambda: store.search("a" * (limits.QUERY_CHARACTERS + 1)),
    lambda: store.search(huge),
    lambda: store.search("fine", limits.SEARCH_HITS + 1),
    lambda: store.search("fine", 10**30),
    lambda: store.search("fine", since=huge),
    lambda: store.forget("id", reason=huge),
    lambda: store.care.purge(huge),
    lambda: import_path(store, file("large.json", '{"memories": ["', 2_000_000_000)),
    lambda: import_path(store, file("large.md", "# Notes", 2_000_000_000)),
    lambda: import_path(store, file("line.jsonl", '{"content": "', 2_000_000_000)),
    lambda: import_path(store, file("cell.csv", 'content\\n"', 2_000_000_000)),
    lambda: import_path(store, file("deep.json", deep)),
    lambda: import_path(store, file("deep.jsonl", '{"content": "Fine.", "tags": ' + deep)),
]:
    with pytest.raises(InvalidInputError) as refusal:
        refused()
    assert len(str(refusal.value)) < 1_000, str(refusal.value)[:200]
assert "onnxruntime" not in sys.modules
"""
    python(CAPPED + code, root, tmp_path, env=ONE_THREAD)
    assert list(root.iterdir()) == []


def test_at_the_limit_awkward_text_takes_linear_time(root):
    """All of a save but the model, whose work is bounded for each passage."""
    code = """
from uasek_vec.text.keywords import passage_terms, query_terms
from uasek_vec.text.passages import passage_spans

for unit in ["a", "a.", "aB_", " \\n", "记", "password=", "://a:", "-----BEGIN PRIVATE KEY-----"]:
    text = "x" + unit * (limits.CONTENT_BYTES // len(unit.encode()) - 1)
    assert store.save_many([{"content": text}], dry_run=True).added == 1
    spans = passage_spans(text)
    assert sum(stop - start for start, stop in spans) < 3 * len(text)
    for start, stop in spans[:200]:
        passage_terms(text[start:stop])
    query_terms(text[: limits.QUERY_CHARACTERS])
"""
    python(CAPPED + code, root, env=ONE_THREAD)
