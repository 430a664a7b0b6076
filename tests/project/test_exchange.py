import json
import shutil
import tempfile
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.project.conftest import Place, digest, entry, write_sealed
from tests.project.test_redaction import BEGIN, BODY, END, KEY
from uasek_vec import InvalidInputError, RefusedError, UasekError
from uasek_vec.context import ProjectContext
from uasek_vec.project import exchange
from uasek_vec.project.lineage import SharedMemory
from uasek_vec.records import new_memory


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck]
    )


texts = st.text(min_size=1, max_size=30).filter(str.strip)
instants = st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC))
numbers = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
any_json = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
records = st.fixed_dictionaries(
    {"id": texts, "content": texts, "created_at": instants, "importance": st.floats(0, 1)},
    optional={
        "title": texts,
        "tags": st.lists(texts, max_size=3),
        "store": st.sampled_from(["core", "episodic", "vault"]),
        "source": texts,
        "last_accessed_at": instants,
        "access_count": st.integers(0, 10**9),
        "archived_at": instants,
        "archive_reason": texts,
        "replaced_by": texts,
    },
)
TASK = {"id": "T0001", "title": "t", "agent": "a", "acceptance": "", "status": "todo"}
tasks = st.dictionaries(texts, any_json, max_size=2).map(
    lambda extra: [extra | TASK | {"depends_on": [], "evidence": []}]
)
states = st.fixed_dictionaries(
    {"architecture": texts, "tasks": tasks, "decisions": st.lists(texts, max_size=3)}
    | dict.fromkeys(["stack", "audits"], st.lists(any_json, max_size=3))
)


@seeded(15)
@given(states, st.lists(records, max_size=5, unique_by=lambda record: record["id"]))
def test_a_round_trip_changes_nothing(state, memories):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as exits:
        origin, receiver = (Place(Path(folder, name), exits) for name in "ab")
        origin.project.update(state)
        origin.store.save_many(memories)
        if memories:
            origin.store.edit(memories[0]["id"], tags=["edited"])
        first = origin.export()["state"]
        receiver.project.import_file(origin.file)
        second = receiver.export()["state"]
        assert receiver.memories() == origin.memories()
    assert "imported" in second["history"].pop()
    assert digest(second | {"updated_at": ""}) == digest(first | {"updated_at": ""})
    assert digest(first["stack"]) == digest(state["stack"])
    assert digest(first["tasks"]) == digest(state["tasks"])


def test_the_receiver_reports_and_searches_as_the_origin_does(origin, receiver):
    receiver.project.switch_provider("claude")
    result = receiver.project.import_file(origin.file).model_dump()
    expected = {
        "imported_project": "origin",
        "tasks": 2,
        "memories": 2,
        "unverified_evidence": [{"task": "T0001", "path": "report.md"}],
        "local_provider_preserved": {"name": "claude", "mode": "assistant"},
        "dry_run": False,
        "previous_checkpoint": None,
    }
    assert {key: result[key] for key in expected} == expected
    assert receiver.project.show().provider.name == "claude"
    assert not (receiver.root / "report.md").exists()
    for query in ("who repairs the heating?", "package manager"):
        here, there = (each.store.search(query, touch=False).hits for each in (receiver, origin))
        assert [hit.memory.id for hit in here] == [hit.memory.id for hit in there]


def test_the_file_is_as_uasek_writes_it(origin, receiver):
    envelope = origin.export()
    assert (
        origin.file.read_text("utf-8") == json.dumps(envelope, ensure_ascii=False, indent=2) + "\n"
    )
    assert [*envelope] == ["format", "format_version", "exported_at", "state", "state_sha256"]
    assert envelope["state_sha256"] == digest(envelope["state"])
    assert "provider" not in envelope["state"]
    fields = [*type(origin.store.get("pnpm")).model_fields]
    assert [*entry(envelope)["memories"][0]] == [
        name for name in fields if name not in ("when", "metadata", "private", "expires_at")
    ]
    assert receiver.export()["state"]["audits"] == []


def test_files_pass_both_ways_with_uasek(shared_data, origin, receiver):
    result = receiver.project.import_file(shared_data / "uasek" / "PROJECT_CONTEXT.json")
    assert (result.tasks, len(result.unverified_evidence)) == (4, 11)
    best = receiver.store.search("how are checkpoints recovered?").hits[0].memory
    assert (best.kind, best.content[:24]) == ("decision", "Checkpoints verificables")
    schema = json.loads((shared_data / "uasek" / "context.schema.json").read_bytes())
    for each in (origin, receiver):
        jsonschema.validate(each.export(), schema)


def test_twenty_thousand_memories_go_to_the_companion(receiver):
    fields = new_memory({"content": "The project uses pnpm."}).__dict__
    memories = [SharedMemory(**fields | {"id": str(number)}) for number in range(20_000)]
    rendered = exchange.render(receiver.project.show().facts(), memories, [], [])
    assert len(rendered.text) < 2_000
    assert entry(json.loads(rendered.text))["companion"]["count"] == 20_000
    assert [text.count("\n") for text in rendered.companions.values()] == [20_000]


@pytest.fixture
def companion(origin, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(exchange, "MOST_BYTES", len(origin.file.read_bytes()))
        origin.add(lines=f"Two\u2028lines\r\nand {KEY}")
        return Path(origin.project.export().companion)


def test_a_companion_travels_and_goes_when_it_is_not_needed(origin, receiver, companion):
    assert KEY not in companion.read_text("utf-8")
    companion.write_bytes(b"\xef\xbb\xbf" + companion.read_bytes().replace(b"\n", b"\r\n"))
    assert receiver.project.import_file(origin.file).memories == 3
    assert receiver.store.get("lines").content == "Two\u2028lines\r\nand [REDACTED]"
    assert len(entry(origin.export())["memories"]) == 3
    assert not companion.exists()


def assert_refused(receiver, file, cause, **options):
    before = receiver.files()
    for dry_run in (True, False):
        with pytest.raises(UasekError, match=cause):
            receiver.project.import_file(file, dry_run=dry_run, **options)
    assert receiver.files() == before


def test_a_companion_that_is_altered_or_missing_is_refused(origin, receiver, companion):
    companion.write_bytes(companion.read_bytes().replace(b"pnpm", b"yarn"))
    assert_refused(receiver, origin.file, "companion .* differs")
    companion.unlink()
    assert_refused(receiver, origin.file, "companion .* is missing")


MEMORY = "state.audits.2.memories.0"
FAULTS = [
    ("format", "other", "not a context file"),
    *(("format_version", each, r"unknown version: \$.format_v") for each in (2, True, "1", 1.0)),
    ("state.schema_version", 2, r"unknown version: \$.state.schema_version"),
    ("state.audits.2.version", 2, r"unknown version: \$.state.audits\[2\].version"),
    ("signature", "x", "'signature' was unexpected"),
    ("state.provider", {}, r"\$.state: .*'provider' was unexpected"),
    ("state.decisions.0", 7, r"\$.state.decisions\[0\]: 7 is not of type 'string'"),
    ("state.tasks.0.status", "nearly", r"\$.state.tasks\[0\].status"),
    ("state.tasks.1.id", "T0002\n", r"\$.state.tasks\[1\].id"),
    ("state.tasks.1.id", "T0001", "T0001 is a duplicate"),
    ("state.tasks.0.depends_on", ["T0009"], "T0009.*does not exist"),
    ("state.tasks.0.depends_on", ["T0002"], "cycle"),
    *(
        ("state.tasks.0.evidence.0", path, r"evidence\[0\].*outside the root")
        for path in ("../x", "a/../../x", "..\\x", "/etc/x", "C:x", "\\\\host\\x")
    ),
    (f"{MEMORY}.importance", "high", r"\$.state.audits\[2\].memories\[0\].importance"),
    (f"{MEMORY}.tags", "a, b", r"memories\[0\].tags"),
    (f"{MEMORY}.created_at", "yesterday", r"memories\[0\].created_at"),
    (f"{MEMORY}.id", "boiler", "duplicate memory id"),
    (f"{MEMORY}.kind", "task", "is not a `memory`"),
    ("state.audits.2.companion", {"file": "../x", "count": 1, "sha256": "0" * 64}, "companion"),
    ("state.audits.0", {"kind": "uasek-vec.memories"}, "duplicate entry"),
    ("state.stack.0", float("nan"), "not finite"),
    ("state.stack.0", json.loads("[" * 70 + "]" * 70), "too deeply nested"),
    ("state.architecture", "x" * 2_000_000, "too large"),
]


def put(envelope, path, value):
    *parents, last = (int(part) if part.isdigit() else part for part in path.split("."))
    for part in parents:
        envelope = envelope[part]
    envelope[last] = value


def test_each_fault_is_refused_with_its_cause(origin, receiver):
    good = origin.file.read_text("utf-8")
    for path, value, cause in FAULTS:
        envelope = json.loads(good)
        put(envelope, path, value)
        write_sealed(origin.file, envelope)
        assert_refused(receiver, origin.file, cause, replace_memory=True)
    for text, cause in [
        (good.replace("Priya", "Priyo"), "wrong digest"),
        (good.replace('"stack"', '"stack": [], "stack"'), "duplicate key 'stack'"),
        (good.replace("Priya", "\\ud800"), "not valid Unicode"),
        (good[:-20], "not valid JSON"),
        ("[" * 100_000, "too deeply nested"),
        ("", "is empty"),
    ]:
        origin.file.write_text(text, "utf-8")
        assert_refused(receiver, origin.file, cause)
    assert_refused(receiver, origin.root / "absent.json", "no file")
    assert_refused(receiver, origin.root, "Cannot read")


def test_evidence_behind_a_symlink_is_refused(origin, receiver):
    (receiver.root / "report.md").symlink_to(origin.root / "report.md")
    assert_refused(receiver, origin.file, "evidence is outside the root")


def test_the_receiver_must_be_initialised_and_free_of_work(origin, place, root):
    with ProjectContext(root) as bare, pytest.raises(RefusedError, match="uasek-vec init"):
        bare.import_file(origin.file)
    assert not any(root.iterdir())
    remembering, planning = place("remembering"), place("planning")
    remembering.add(own="Its own.")
    planning.project.update({"project": {"objectives": ["Its own."]}})
    assert_refused(remembering, origin.file, r"work of its own \(memories\)")
    assert_refused(planning, origin.file, r"work of its own \(objectives\)")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_that_was_saved_again_imports(origin, receiver, encoding):
    text = json.dumps(origin.export(), indent="\t", sort_keys=True).replace("\n", "\r\n")
    origin.file.write_bytes(text.encode(encoding))
    assert receiver.project.import_file(origin.file, dry_run=True).memories == 2


def paths_in(value, path=""):
    members = enumerate(value) if isinstance(value, list) else value.items()
    for key, member in members:
        yield f"{path}{key}"
        if isinstance(member, list | dict):
            yield from paths_in(member, f"{path}{key}.")


@seeded(300)
@given(data=st.data())
def test_no_file_crashes_the_readers(origin, receiver, data):
    good = origin.file.read_bytes()
    envelope = json.loads(good)
    if data.draw(st.booleans()):
        put(envelope, data.draw(st.sampled_from([*paths_in(envelope)])), data.draw(any_json))
        write_sealed(receiver.file, envelope)
    else:
        at, cut = data.draw(st.integers(0, len(good))), data.draw(st.integers(0, 9))
        receiver.file.write_bytes(good[:at] + data.draw(st.binary(max_size=4)) + good[at + cut :])
    receiver.project.status()
    with suppress(UasekError):
        receiver.project.import_file(dry_run=True)
    with suppress(UasekError):
        receiver.project.export(dry_run=True)


def test_a_dry_run_changes_no_byte(origin, receiver, place):
    receiver.add(own="Its own.")
    cases = [(place("empty"), {}), (origin, {"replace_memory": True})]
    cases += [(receiver, {option: True}) for option in ("replace_memory", "merge_memories")]
    for each, options in cases:
        before = each.files()
        assert each.project.import_file(origin.file, dry_run=True, **options).memories == 2
        assert each.project.export(dry_run=True).dry_run
        assert each.files() == before


def test_no_secret_is_exported_and_none_is_lost(origin, receiver):
    url = "postgres://administrator:" + "hunter2" * 12 + "@db"  # Its title ends before the @.
    fields = {"title": KEY, "tags": [KEY, f"{KEY}x"], "source": KEY, "archive_reason": KEY}
    origin.store.save_many(
        [
            {"id": "url", "content": url, "store": "core"},
            {"id": "pem", "content": f"{BEGIN}\n{BODY}\n{END}", "store": "vault"},
            {"id": KEY, "content": "Tokens expire after an hour.", **fields},
            {"id": "long", "content": "A long title.", "title": "x" * 491 + " token=ab"},
        ]
    )
    origin.store.conflicts.resolve(both=["url", KEY])
    origin.store.forget("pnpm", replaced_by=KEY)
    origin.project.update({"decisions": [f"Use {KEY}"], "stack": [{"password": "hunter2"}]})
    state, memories = origin.project.show(), origin.memories()
    decisions = origin.store.conflicts.decided()

    result = origin.project.handoff()
    assert len(result.redacted_memories) == 4 and result.redactions == 11
    origin.project.checkpoints.create(KEY)
    for path in [*origin.root.glob("project-memory/**/*.*"), *origin.root.glob("ai/*/*")]:
        text = "" if path == origin.state_file else path.read_text("utf-8")
        assert not any(secret in text for secret in (KEY, BODY, "hunter2")), path
    receiver.project.import_file(origin.file)
    assert "Tokens expire after an hour." in receiver.active()

    assert origin.merge(receiver).added == 0
    origin.project.import_file(receiver.file, replace_memory=True)
    assert origin.memories() == memories
    assert origin.store.conflicts.decided() == decisions
    assert (origin.project.show().decisions, origin.project.show().stack) == (
        state.decisions,
        state.stack,
    )
    assert origin.project.status().waiting_memories == 0
    origin.export()


def test_export_leaves_a_file_that_it_cannot_read(origin):
    newer = {"state": {"audits": [{"kind": "uasek-vec.memories", "version": 2, "packed": "..."}]}}
    for text in ("{ cut short", json.dumps(newer)):
        origin.file.write_text(text)
        with pytest.raises(RefusedError, match="move it away"):
            origin.project.export()
        assert origin.file.read_text() == text


def test_export_leaves_a_companion_that_has_lost_its_context_file(receiver, companion):
    stray = Path(shutil.copy(companion, receiver.file.parent))
    with pytest.raises(RefusedError, match=stray.name):
        receiver.project.export()
    assert stray.read_bytes() == companion.read_bytes()


def test_memories_that_uasek_kept_in_its_state_are_not_exported_twice(origin, receiver):
    state = origin.export()["state"] | {"provider": {"name": "manual", "mode": "assistant"}}
    receiver.state_file.write_text(json.dumps(state))
    assert "not in this store" in receiver.project.export(dry_run=True).warnings[0]
    shutil.copy(origin.file, receiver.file)
    receiver.project.import_file()
    assert receiver.export()["state"]["audits"] == state["audits"]


def test_a_state_too_large_for_the_format_is_refused(origin):
    origin.project.update({"architecture": "x" * 2_000_000})
    with pytest.raises(RefusedError, match="over 2,000,000 bytes"):
        origin.project.export()


def test_replacing_and_merging_exclude_each_other(origin):
    with pytest.raises(InvalidInputError, match="either"):
        origin.project.import_file(replace_memory=True, merge_memories=True)
