import json

import pytest

from tests.conftest import snapshot
from uasek_vec import MemoryStore, RefusedError
from uasek_vec.transfer.exporting import Scoped, export_path
from uasek_vec.transfer.importing import import_path

AWKWARD = [
    "# Heading\n- bullet\n```\nnever closed",
    "---\ntitle: not mine\n---\nbody\n---",
    "  one  \r\ntwo\rthree\t\n\n",
    "\ufeffnul \x00 &#13; &amp; \x1a \u2028 \x85",
    "Đà Nẵng → 杭州 🎉 e\u0301",
    "The same text",
    "The same text",
]
both_formats = pytest.mark.parametrize("format", ["jsonl", "markdown"])


@pytest.fixture
def filled(store):
    store.save_many([{"content": "Uses pnpm"}])
    return store


@both_formats
def test_every_field_comes_back(store, tmp_path, format):
    records = [
        {"id": f"../{n}", "content": text, "created_at": "2025-01-01T00:00:00.000001Z"}
        | {"title": "CON: [a]/b\n", "tags": ["a, b", "no"], "source": "null"}
        | {"store": ["vault", "episodic"][n % 2], "importance": 1 / 3, "access_count": n}
        for n, text in enumerate(AWKWARD)
    ]
    store.save_many(records)
    store.forget("../0", reason="Wrong:\n---\nnow", replaced_by="../1")
    assert export_path(store, tmp_path / "out", format=format).exported == len(AWKWARD)
    with MemoryStore(tmp_path / "other") as other:
        result = import_path(other, tmp_path / "out")
        assert list(other.export()) == list(store.export())
    assert (result.skipped, result.ignored_fields, result.warnings) == (0, [], [])


@both_formats
def test_a_situation_that_looks_like_a_date_comes_back(store, tmp_path, format):
    store.save_many([{"id": "deploys", "content": "Do not deploy.", "when": "on Friday"}])
    export_path(store, tmp_path / "out", format=format)
    with MemoryStore(tmp_path / "other") as other:
        assert import_path(other, tmp_path / "out").ignored_fields == []
        assert other.get("deploys").when == "on Friday"


def test_markdown_is_readable_and_survives_editors(filled, tmp_path):
    filled.save_many([{"content": "Hard break  \nhere"}])
    export_path(filled, tmp_path / "out", format="markdown")
    index = (tmp_path / "out" / "README.md").read_text(encoding="utf-8")
    assert "- [Uses pnpm](semantic/000001-uses-pnpm.md)" in index
    for page in (tmp_path / "out").rglob("*.md"):
        lines = page.read_text(encoding="utf-8").replace('"semantic"', "semantic").split("\n")
        page.write_bytes("\r\n".join(map(str.rstrip, lines)).encode("utf-8-sig"))
    result = import_path(filled, tmp_path / "out")
    assert (result.added, result.already_there) == (0, 2)


def test_a_private_memory_stays_so_after_an_editor_has_rewritten_its_page(store, tmp_path):
    store.save_many([{"id": "tabs", "content": "I prefer tabs.", "private": True}])
    export_path(store, tmp_path / "out", format="markdown", include_private=True)
    (page,) = (tmp_path / "out" / "semantic").iterdir()
    page.write_text(page.read_text("utf-8").replace('"semantic"', "semantic"), "utf-8")
    with MemoryStore(tmp_path / "other") as other:
        assert import_path(other, tmp_path / "out").ignored_fields == []
        assert other.get("tabs").private and list(other.export()) == []


@both_formats
def test_an_earlier_export_is_replaced_but_not_by_nothing(filled, tmp_path, format):
    out = tmp_path / "exports" / "out"
    export_path(filled, out, format=format)
    filled.save_many([{"content": "Uses Go"}])
    export_path(filled, out, format=format)
    with MemoryStore(tmp_path / "empty") as empty:
        with pytest.raises(RefusedError, match="has no memories"):
            export_path(empty, out, format=format)
        assert import_path(empty, out, dry_run=True).added == 2
    assert list(out.parent.iterdir()) == [out]


@both_formats
@pytest.mark.parametrize("target", ["", "notes.jsonl"])
def test_other_files_are_left_alone(filled, write, format, target):
    folder = write('{"content": "Written by hand"}\n', "notes.jsonl").parent
    before = snapshot(folder)
    with pytest.raises(RefusedError, match=r"Name a (new|file)"):
        export_path(filled, folder / target, format=format)
    assert snapshot(folder) == before


def test_an_export_from_before_a_field_was_added_is_replaced(filled, tmp_path, monkeypatch):
    class Later(Scoped):
        mood: str | None = None

    export_path(filled, tmp_path / "out")
    monkeypatch.setattr("uasek_vec.transfer.exporting.Scoped", Later)
    assert export_path(filled, tmp_path / "out").exported == 1


@pytest.mark.parametrize(
    "edit",
    [
        lambda fields: fields | {"mine": 1},
        lambda fields: dict(sorted(fields.items())),
        lambda fields: {name: value for name, value in fields.items() if value is not None},
    ],
    ids=["a key more", "sorted", "no nulls"],
)
def test_lines_that_only_resemble_an_export_are_left_alone(filled, write, edit):
    path = write(json.dumps(edit(next(filled.export()).model_dump(mode="json"))))
    with pytest.raises(RefusedError, match="Name a new file"):
        export_path(filled, path)


@pytest.mark.parametrize("name", ["README.md", "semantic/000001-uses-pnpm.md", ".mine"])
def test_an_edited_export_is_left_alone(filled, tmp_path, name):
    export_path(filled, tmp_path / "out", format="markdown")
    with (tmp_path / "out" / name).open("a") as file:
        file.write("My own words\n")
    with pytest.raises(RefusedError):
        export_path(filled, tmp_path / "out", format="markdown")


@both_formats
def test_an_interrupted_export_leaves_the_earlier_one(filled, tmp_path, monkeypatch, format):
    out = tmp_path / "exports" / "out"
    export_path(filled, out, format=format)
    before, first = snapshot(out.parent), next(filled.export())

    def interrupted(**_):
        yield first.changed(content="Changed")
        raise KeyboardInterrupt

    monkeypatch.setattr(filled, "export", interrupted)
    with pytest.raises(KeyboardInterrupt):
        export_path(filled, out, format=format)
    assert snapshot(out.parent) == before
