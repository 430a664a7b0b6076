import pytest

from tests.conflicts.test_backlog import work_through
from uasek_vec import MemoryStore
from uasek_vec.config import Settings
from uasek_vec.conflicts import inquiry
from uasek_vec.conflicts.judging import weighing
from uasek_vec.inference.manifest import manifest
from uasek_vec.inference.models import Models
from uasek_vec.inference.runtime import Embedder

OLD, NEW = "Draft reports are deleted after 15 days.", "Draft reports are deleted after 40 days."
MISSED = pytest.mark.xfail(reason="the judge does not see this update yet", strict=True)
GARDENING = " ".join(
    f"Bed {n} needs {task} before the {season} rains."
    for n, (task, season) in enumerate(
        [("fresh mulch", "spring"), ("deep weeding", "autumn"), ("new stakes", "summer")] * 15
    )
)


@pytest.fixture
def judge_calls(monkeypatch):
    """Grows whenever the judge is asked for."""
    calls, real = [], Models.judge.fget
    monkeypatch.setattr(Models, "judge", property(lambda self: calls.append(1) or real(self)))
    return calls


def imported(store, /, *texts, **fields):
    store.save_many({"content": text, **fields} for text in texts)


def test_a_terse_update_is_flagged_on_save_and_in_search(store):
    store.save("The project uses pnpm")
    (conflict,) = store.save("We switched to yarn").conflicts
    assert conflict.sentences == ["The project uses pnpm", "We switched to yarn"]
    assert "from pnpm to yarn" in conflict.reason
    assert len(store.search("which package manager?").conflicts) == 1


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (OLD, NEW),
        ("Our tests run on Mocha", "We moved to Vitest"),
        ("The user lives in Berlin.", "The user lives in Madrid."),
        ("The gym opens at six.", "The gym opens at eight."),
        ("The ferry leaves at noon.", "The ferry leaves at 4 pm."),
        ("The shop closes on Mondays.", "The shop closes on Tuesdays."),
        ("I live in Lyon", "I moved to Nantes"),
        ("The kiln room is open to students.", "Students may not enter the kiln room."),
        ("客服热线的工作时间到晚上八点。", "客服热线晚上十点才下班。"),
        ("La sala Goya tiene 40 asientos.", "En la sala Goya hay 65 asientos."),
        ("The Vega cluster has 6 nodes.", "El clúster Vega tiene 10 nodos."),
        ("Priya owns the billing module.", "Tomasz is taking over billing."),
        ("compute_vat is in billing/tax.py.", "compute_vat is now in packages/levy/vat.py."),
        ("The queue is polled every 30 seconds.", "The queue is now polled every 45 seconds."),
        pytest.param(
            "The queue is polled every 30 seconds.",
            "The queue is now polled every 5 minutes.",
            marks=MISSED,
        ),
        ("Logs are written as plain text.", "Logs are now written as JSON."),
        ("The lock is held for 500 ms.", "The lock is now held for 2 s."),
        ("Los informes se envían por correo.", "Los informes ahora se envían por Slack."),
        ("上传文件最大10MB。", "上传文件现在最大1GB。"),
        pytest.param("Lint: `make check-style`", "Lint: `just lint`", marks=MISSED),
    ],
)
def test_contradictions_are_flagged(store, older, newer):
    store.save(older)
    saved = store.save(newer)
    assert saved.created
    assert [memory.content for memory in saved.conflicts[0].memories] == [older, newer]


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("The project uses pnpm", "We switched to PostgreSQL"),
        ("The test server has 4 GB of memory.", "The live server has 32 GB of memory."),
        ("Anika's desk is on floor 2.", "Bruno's desk is on floor 5."),
        ("The viewer opens PNG files.", "The viewer opens TIFF files."),
        ("The app is available in French.", "The app is now available in German."),
        ("The staging cache holds 500 MB.", "The production cache now holds 2 GB."),
        ("An invoice freezes its rate on the issue date.", "An issued invoice is immutable."),
        (
            "Always pass `--frozen` so uv doesn't\nrewrite `uv.lock` as a side effect.",
            "Type check: `uv run --frozen pyright`",
        ),
        ("Ticket OPS-311 is assigned to Omar.", "Ticket OPS-317 is assigned to Ingrid."),
        ("On 3 March the import took 10 minutes.", "On 9 April the import took 25 minutes."),
    ],
)
def test_what_can_both_be_true_is_not_flagged(store, older, newer):
    store.save(older)
    saved = store.save(newer)
    assert (saved.conflicts, saved.duplicates) == ([], [])


def test_a_paraphrase_is_saved_and_pointed_out(store):
    store.save("The office closes at six on Fridays.")
    saved = store.save("On Fridays, the office shuts at 6 pm.")
    assert saved.created
    assert (len(saved.duplicates), saved.conflicts) == (1, [])
    assert store.conflicts.list().duplicates == saved.duplicates


@pytest.mark.parametrize("long_one_first", [True, False])
def test_the_clashing_sentences_are_named_inside_a_long_note(store, long_one_first):
    texts = [f"{GARDENING} {OLD} {GARDENING.replace('Bed', 'Pot')}", NEW]
    store.save(texts[not long_one_first])
    (conflict,) = store.save(texts[long_one_first]).conflicts
    assert sorted(conflict.sentences) == [OLD, NEW]
    assert "15" in conflict.reason and "40" in conflict.reason


def test_two_long_notes_clash_in_one_sentence(store):
    store.save(f"{GARDENING} {OLD}")
    cooking = " ".join(f"Step {n} of the soup is to stir in more stock." for n in range(15))
    assert store.save(f"{cooking} {NEW}").conflicts[0].sentences == [OLD, NEW]


def test_an_update_finds_its_subject_among_closer_memories(store):
    others = ("oat milk", "night shifts", "wool socks", "cotton thread", "a new loom", "bamboo")
    imported(store, "The project uses pnpm", *(f"We switched to {each}" for each in others))
    conflicts = store.save("We switched to yarn").conflicts
    assert any("The project uses pnpm" in conflict.sentences for conflict in conflicts)


def test_an_imported_conflict_shows_its_other_side_though_that_is_no_hit(store):
    imported(store, OLD)
    assert store.search("draft reports").conflicts == []
    imported(store, NEW)
    assert store.search("draft reports", judge=False).conflicts == []
    result = store.search("draft reports", limit=1)
    assert len(result.hits) == 1
    assert result.conflicts[0].sentences == [OLD, NEW]


def test_a_repeated_search_runs_no_judge_even_after_reopening(root, store, judge_calls):
    imported(store, OLD, NEW)
    first = store.search("draft reports").conflicts
    assert first and judge_calls
    judge_calls.clear()
    with MemoryStore(root) as reopened:
        assert reopened.search("draft reports").conflicts[0].sentences == first[0].sentences
    assert not judge_calls


def test_unrelated_memories_need_no_judge(store, judge_calls):
    store.save(OLD)
    store.save("Grandma's lemon cake needs four eggs.")
    store.search("cake")
    assert not judge_calls


def test_events_that_both_happened_need_no_model(store, judge_calls, monkeypatch):
    imported(store, "The nightly build failed.", "The nightly build passed.", store="episodic")
    imported(store, "Ada: I won the race!", "Ada: I lost the race!")
    monkeypatch.delattr(Embedder, "embed_passages")
    assert store.search("nightly build race").conflicts == []
    assert not judge_calls


@pytest.mark.parametrize("texts", [(OLD, NEW), ("The project uses pnpm", "We switched to yarn")])
def test_lasting_statements_clash_even_as_episodes(store, texts):
    imported(store, *texts, store="episodic")
    assert len(store.search(texts[0]).conflicts) == 1


def test_a_search_says_what_its_budget_left_and_a_scan_does_the_rest(store, monkeypatch):
    monkeypatch.setattr(inquiry, "SEARCH", inquiry.SEARCH._replace(work=1))
    imported(store, OLD, NEW, "Draft reports are deleted after 90 days.")
    result = store.search("draft reports")
    assert (len(result.conflicts), result.unchecked_pairs) == (1, 2)

    steps = []
    scanned = store.conflicts.scan(progress=lambda stage, done, total: steps.append((done, total)))
    assert len(scanned.conflicts) == 3
    assert steps[-1] == (3, 3)
    assert store.search("draft reports").unchecked_pairs == 0


def test_without_the_judge_a_save_succeeds_and_says_so(root, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    models, spec = tmp_path / "models", manifest()["embedder"]
    models.mkdir()
    spec.folder(models).symlink_to(spec.folder(Models(Settings.from_environment().models).folder))
    with MemoryStore(root, settings=Settings(models=str(models))) as store:
        store.save(OLD)
        saved = store.save(NEW)
    assert saved.created
    assert any("memory models" in warning for warning in saved.warnings)
    with MemoryStore(root) as store:
        assert store.search("draft reports").conflicts


def test_another_judge_judges_again_and_the_users_decisions_stay(store, monkeypatch):
    ids = [store.save(f"The gym opens at {hour} am.").memory.id for hour in (7, 9)]
    store.conflicts.resolve(both=ids)
    with monkeypatch.context() as patch:
        patch.setattr(weighing, "version", lambda: "one that errs")
        patch.setattr(weighing, "confidence", lambda clash, texts, *_: float("Anika" in texts[0]))
        for text in (OLD, NEW, "Anika's desk is on floor 2.", "Bruno's desk is on floor 5."):
            store.save(text)
        (false,) = store.conflicts.list().conflicts
        assert "Anika" in false.sentences[0]
    listed = store.conflicts.list()
    assert (listed.conflicts, listed.unchecked) == ([false], 6)
    work_through(store)
    assert [each.sentences for each in store.conflicts.list().conflicts] == [[OLD, NEW]]


def test_a_machine_with_only_the_first_judge_uses_it_and_says_so(root, store, tmp_path):
    """Today's judge stands in for the first one, in that one's folder."""
    models, prepared = tmp_path / "models", Models(Settings.from_environment().models).folder
    models.mkdir()
    for spec in manifest().values():
        (models / (spec.fallback or spec.folder(models).name)).symlink_to(spec.folder(prepared))
    with MemoryStore(root, settings=Settings(models=str(models))) as offline:
        offline.save(OLD)
        saved = offline.save(NEW)
        assert saved.conflicts
        assert any("first release's judge" in warning for warning in saved.warnings)
        (check,) = (each for each in offline.care.check().checks if each.name == "models")
        assert check.ok and "first release's judge" in check.message
        assert offline.conflicts.list().unchecked == 0
    assert store.conflicts.list().unchecked == 2
