"""Whatever a file holds, only our own errors come out."""

import json
from contextlib import suppress
from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.transfer.conftest import SAMPLES, json_lines, sample
from uasek_vec import UasekError
from uasek_vec.records import new_memory
from uasek_vec.transfer import front_matter
from uasek_vec.transfer.dates import Dates
from uasek_vec.transfer.fields import FIELDS
from uasek_vec.transfer.formats import READERS
from uasek_vec.transfer.importing import import_path

fuzz = settings(
    max_examples=200,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
formats = st.sampled_from([None, *READERS])


def strings_of(*parts):
    return st.lists(st.sampled_from(parts) | st.text(max_size=2), max_size=12).map("".join)


def objects_of(inner):
    return st.dictionaries(st.sampled_from(KEYS), inner, max_size=4)


KEYS = [
    *FIELDS,
    *("type", "message", "text", "memory", "metadata", "name", "entityType", "observations"),
    *("results", "data", "count", "timestamp", "sessionId", "expiration_date", "description"),
]
scalars = st.none() | st.booleans() | st.integers() | st.floats()
scalars |= st.sampled_from(["user", "text", "", "\ud800", "0001-01-01", "9999-12-31", "1/2/2025"])
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | objects_of(inner), max_leaves=6
)


def attempt(store, path, format):
    with suppress(UasekError):
        import_path(store, path, dry_run=True, format=format, tags="a").model_dump_json()


@fuzz
@given(
    st.sampled_from(sorted(SAMPLES.iterdir())),
    st.lists(st.tuples(st.integers(0, 900), st.integers(0, 20), st.binary(max_size=4)), max_size=4),
    formats,
)
def test_damaged_samples(store, write, path, damage, format):
    data = bytearray(path.read_bytes())
    for start, length, replacement in damage:
        data[start : start + length] = replacement
    attempt(store, write(data), format)


@fuzz
@given(objects_of(values), formats)
def test_any_json_in_any_field(store, write, fields, format):
    usual = {"type": "user", "message": {"content": "Hi"}, "content": "Hi", "name": "a"}
    attempt(store, write(json_lines(usual | fields)), format)


@fuzz
@given(
    objects_of(values),
    st.sampled_from(["", 'uasek-vec: "memory"\n', "name: a\ntype: b\n"]),
    strings_of("\n", "# ", "- ", "  ", "```", ":", "1. ", "---", "<!--", "2025-13-01", "&#55296;"),
)
def test_any_markdown(store, write, fields, start, text):
    pairs = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
    attempt(store, write(f"---\n{start}{pairs}---\n{text}"), "markdown")


@fuzz
@given(
    st.lists(
        st.sampled_from(["---", "+++", "", "tags:", "a = 1", "```", "# A", "## B", "- ", "So:"])
        | strings_of("title: ", "tags: ", " ", "\t", "- ", "#", "[", "{", '"', ": ", "&a ", "*a"),
        max_size=10,
    )
)
def test_any_front_matter(store, write, lines):
    attempt(store, write("\n".join(["---", *lines])), "markdown")


@fuzz
@given(st.sampled_from(["chatgpt.json", "claude-ai.json"]), st.integers(0, 150), values)
def test_any_value_in_a_chat_export(store, write, name, place, value):
    places = count()

    def damaged(pairs):
        return {key: value if next(places) == place else old for key, old in pairs}

    attempt(store, write(json.dumps(json.loads(sample(name), object_pairs_hook=damaged))), None)


@fuzz
@given(strings_of("1", "31", "2025", "9" * 9, "/", "-", ":", ".", " ", "e", "+", "T", "May", "UTC"))
def test_any_date(text):
    with suppress(UasekError):
        new_memory({"content": "Hi", "created_at": Dates(None, list).read(text)})


@fuzz
@given(strings_of("\n", "\r", " ", "---", "&#", "13;", "&", "\ufeff").filter(str.strip))
def test_any_content_comes_back_from_a_page(preview, content):
    page = front_matter.page_of(new_memory({"content": content, "title": content}))
    (read,) = preview(page, "page.md")
    assert (read["content"], read["title"]) == (content, content)
