import io
import json
import tracemalloc
from itertools import count

import pytest

from tests.transfer.conftest import SAMPLES, json_lines, sample, skipped, texts
from uasek_vec import InvalidInputError, NotFoundError, RefusedError, limits
from uasek_vec.transfer.importing import import_path

LINES = sample("notes.jsonl")
ITEMS = [json.loads(line) for line in LINES.splitlines()]
GOOD = '{"content": "Fine"}\n'


def test_fields_are_kept_and_a_second_import_adds_nothing(store):
    first, second = (import_path(store, SAMPLES / "notes.jsonl") for _ in range(2))
    assert (first.added, second.added, second.already_there) == (3, 0, 3)
    for item in ITEMS:
        assert store.get(item["id"]).model_dump(mode="json", include=set(item)) == item
    assert store.search("杭州").hits[0].memory.id == "n3"


@pytest.mark.parametrize(
    "saved",
    [
        *(LINES.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        LINES.replace("\n", "\r\n\r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace("\n", "\n\ufeff"),
        LINES.replace('"content"', '"Text"').replace("created_at", "createdAt"),
        LINES.replace("vault", " Vault").replace("0.75", '"0,75"'),
        f"// Notes\n{LINES}",
        f"```json\n{LINES}```\n",
        json.dumps(ITEMS),
        json.dumps(ITEMS, indent=2),
        json.dumps({"note": "Exported today", "memories": ITEMS}, indent=0),
        "\n".join(json.dumps(item, indent=2) for item in ITEMS),
    ],
    ids=count(),
)
def test_json_as_people_save_it(preview, saved):
    assert preview(saved, "notes.json") == preview(LINES)


def test_a_list_of_strings(preview):
    assert [each["content"] for each in preview('["Uses pnpm", "Uses Go"]')] == [
        "Uses pnpm",
        "Uses Go",
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"content": "cut sho', "not valid JSON"),
        (b'{"content": "a"} and more', "not valid JSON"),
        (b'{"content": "a",}', "comma before"),
        (b'["a"]', "should be an object"),
        (b'{"contnet": "a"}', "no `content`"),
        (b'{"content": " "}', "empty"),
        (b'{"content": ["a"]}', "should be text"),
        (b'{"content": "a", "Content": "b"}', "Rename one"),
        (b'{"content": "a", "importance": NaN}', "importance"),
        (b'{"content": "a", "store": "attic"}', "attic"),
        (b'{"content": "a", "created_at": "soon"}', "soon"),
        (b'{"content": "\\ud800"}', "Unicode"),
        (b'{"content": "\x81\x8d"}', "--encoding"),
        pytest.param(b'{"content": ' + b"[" * 100_000, "too deeply", id="deep"),
        pytest.param(b" " * (limits.LINE_BYTES + 1), "is over", id="long"),
    ],
)
def test_a_broken_line_refuses_everything_and_is_named(refusal, line, cause):
    message = refusal(GOOD.encode() * 2 + line + b"\n" + GOOD.encode())
    assert "line 3" in message and cause in message and "Nothing was saved" in message


def test_a_broken_first_line_is_not_taken_for_another_format(refusal):
    assert "line 1 is not valid JSON" in refusal(f"oops\n{LINES}")


def test_unknown_fields_are_named_and_can_be_mapped(store, write, refusal):
    lines = json_lines({"remark": "Uses pnpm", "mood": "glad", "empty": None})
    assert "--column content=NAME" in refusal(lines)
    result = import_path(store, write(lines), columns={"content": "Remark"}, dry_run=True)
    assert (result.preview[0]["content"], result.ignored_fields) == ("Uses pnpm", ["mood"])


def test_an_id_prefix_settles_a_clash_and_keeps_links(store, write):
    store.save_many([{"id": "1", "content": "Ours"}])
    old = {"id": 1, "content": "Old", "archived_at": "2025-01-01", "replaced_by": 2}
    path = write(json_lines(old, {"id": 2, "content": "New"}))
    with pytest.raises(RefusedError, match="--id-prefix"):
        import_path(store, path)
    import_path(store, path, id_prefix="b-")
    assert store.get(store.get("b-1").replaced_by).content == "New"


def test_a_default_store_and_added_tags(preview):
    lines = json_lines({"content": "One", "tags": "a"}, {"content": "Two", "store": "vault"})
    read = preview(lines, store="Core", tags=["old"])
    assert [(each["store"], each["tags"]) for each in read] == [
        ("core", ["a", "old"]),
        ("vault", ["old"]),
    ]


@pytest.mark.parametrize(
    "option", ["format", "encoding", "date_order", "delimiter", "store", "columns"]
)
def test_a_bad_option_is_named(refusal, option):
    assert "wrong" in refusal(GOOD, **{option: {"wrong": "x"} if option == "columns" else "wrong"})


def test_a_dry_run_counts_warns_of_secrets_and_creates_nothing(store, root):
    key = {"content": "-----BEGIN RSA PRIVATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----"}
    result = import_path(store, io.BytesIO((GOOD * 2 + json_lines(key)).encode()), dry_run=True)
    assert (result.added, result.already_there) == (2, 1)
    assert "standard input, line 3" in result.warnings[0]
    assert not list(root.iterdir())


def test_what_is_not_memories_says_what_to_do(store, refusal, tmp_path):
    context = {"format": "uasek.project-context", "state": {}}
    assert "uasek-vec context import" in refusal(json.dumps(context, indent=2))
    assert "Save it as CSV" in refusal(b"PK\x03\x04\x14\x00", "notes.xlsx")
    assert "not a text file" in refusal(bytes(1000))
    assert "--format" in refusal("Some words\nand more words\n")
    with pytest.raises(NotFoundError):
        import_path(store, tmp_path / "missing.jsonl")


def test_a_document_over_the_limit_is_refused_unread(store, write):
    path = write("[\n" + '"A line",\n' * 20_000)
    with path.open("r+b") as file:
        file.truncate(limits.DOCUMENT_BYTES + 1)
    with pytest.raises(InvalidInputError, match="Write it as JSON Lines"):
        import_path(store, path, encoding="utf-8")


@pytest.mark.parametrize("row", ['{"content": "%s"}\n', "%s,x\n"])
def test_lines_and_rows_are_streamed(store, write, row):
    header = "" if row.startswith("{") else "content,tags\n"
    path = write(header + "".join(row % f"{n} {'word ' * 2000}" for n in range(1000)))
    tracemalloc.start()
    added = import_path(store, path, dry_run=True).added
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert added == 1000 and peak < path.stat().st_size / 3


def test_the_reference_servers_graph(store, write):
    damaged = sample("graph.jsonl").replace('"is_owned_by"}', '"is_owned_by"}ned_by"}')
    result = import_path(store, write(damaged + '{"type": "other"}\n'))
    assert texts(store.export()) == [
        "billing-api: Listens on port 7040",
        "billing-api: Written in Go",
        "Tesorería (team)",
        "billing-api is owned by Tesorería",
    ]
    assert next(store.export()).tags == ["billing-api", "service"]
    assert skipped(result) == {"damaged line": 1, "neither an entity nor a relation": 1}

    *entities, relation = map(json.loads, sample("graph.jsonl").splitlines())
    whole = json.dumps({"entities": entities, "relations": [relation]})
    assert import_path(store, write(whole)).already_there == 4


def test_mem0(store):
    result = import_path(store, SAMPLES / "mem0.json")
    memory = store.get("7c1d")
    assert (result.formats, result.ignored_fields) == (["mem0"], [])
    assert (memory.content, memory.source) == ("Cycles to the office", "mem0")
    assert memory.tags == ["habits", "user:u42", "topic:travel"]
    assert memory.created_at.isoformat() == "2025-06-20T14:45:00+00:00"
    assert memory.is_active and not store.get("7c1e").is_active


def test_a_part_of_mem0_draws_a_warning(store, write):
    page = {"count": 45, "results": [{"id": f"m{n}", "memory": f"Fact {n}"} for n in range(20)]}
    page["results"][3]["memory"] = None
    result = import_path(store, write(json.dumps(page)), dry_run=True)
    assert (result.added, skipped(result)) == (19, {"entry without text": 1})
    assert "20 of 45" in result.warnings[0] and "top_k" in result.warnings[1]


def test_mcp_memory_services_stores_are_not_ours(preview):
    item = {"content_hash": "0a", "export_source": "laptop"}
    stores = [{**item, "content": name, "store": name} for name in ("default", "core")]
    read = preview(json_lines({"export_metadata": {}, "memories": stores}))
    assert [each["tags"] for each in read] == [[], ["store:core"]]
    assert {each["store"] for each in read} == {"semantic"}


def test_mcp_memory_service(preview):
    first, second = preview(sample("memory-service.json"))
    assert (first["tags"], second["tags"]) == (["network", "env:prod"], [])
    assert first["created_at"] == "2025-06-15T15:06:40.500000Z"
    assert first["source"] == "mcp-memory-service"


def test_a_transcript_gives_only_what_was_said(store, write):
    path = write(sample("transcript.jsonl").encode() + '{"type": "user", "m": "é'.encode()[:-1])
    result = import_path(store, path)
    memories = list(store.export())
    assert texts(memories) == [
        "User: Why is the build slow?",
        "Assistant: I will look at the cache.\n\nIt is rebuilt on every run.",
        "User: Gracias, déjalo así.",
    ]
    assert {(each.store, each.source) for each in memories} == {("episodic", "claude-code:s7")}
    assert [each.created_at.second for each in memories] == [1, 3, 9]
    assert skipped(result) == {
        "not said by the user or the assistant": 4,
        "tool call, tool result or thinking": 3,
        "repeated line": 1,
        "damaged line": 1,
    }
    assert import_path(store, path).added == 0


def test_a_tag_that_is_only_mentioned_stays(preview):
    said = {"type": "user", "message": {"content": "What is the <memories> tag for?"}}
    assert preview(json_lines(said))[0]["content"] == "User: What is the <memories> tag for?"


def test_only_a_redacted_copy_of_the_same_version_is_already_there(store):
    record = {"id": "db", "content": "DB key: abc. Rotate it.", "updated_at": "2026-01-01T00:00Z"}
    store.save_many([record])
    copy = record | {"content": "DB key: [REDACTED]. Rotate it."}
    assert store.save_many([copy]).already_there == 1
    with pytest.raises(RefusedError):
        store.save_many([copy | {"updated_at": "2026-01-02T00:00Z"}])
