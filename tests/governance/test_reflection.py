import json
from datetime import timedelta

import numpy as np
import pytest
from markdown_it import MarkdownIt

from tests.conftest import snapshot
from tests.governance.notes import RECORDS, SUBJECTS
from uasek_vec import InvalidInputError, NotFoundError, RefusedError, StorageError, times
from uasek_vec.governance.reflections import ledger
from uasek_vec.governance.reflections.themes import average_linkage
from uasek_vec.text.tokens import estimate_tokens


@pytest.fixture
def meta(root):
    return root / ".agents/memory/meta"


@pytest.fixture
def filled(store):
    store.save_many(RECORDS)
    return store


def names(meta):
    return sorted(path.relative_to(meta).as_posix() for path in snapshot(meta))


def cited(store, section):
    entries = store.reflections.pending().pending.entries
    return {quote.id for entry in entries if entry.section == section for quote in entry.quotes}


def test_a_draft_is_two_files_and_a_token_request(filled, meta):
    draft = filled.reflections.draft(
        requested_tokens=4000, extra_tokens=700, penalty_tokens=200, extra_reason="Good week"
    )
    assert names(meta) == ["pending-reflection.json", "pending-reflection.md"]
    stored = json.loads((meta / "pending-reflection.json").read_bytes())
    assert stored["reflectionId"] == draft.reflection_id
    assert stored["tokenRequest"]["totalTokens"] == 4500
    assert stored["tokenRequest"]["extraReason"] == "Good week"
    assert "4,500 tokens" in draft.summary
    assert (meta / "pending-reflection.md").read_text("utf-8") == draft.markdown


def test_themes_follow_subjects_and_are_named_for_them(filled):
    filled.reflections.draft()
    themes = {}
    for entry in filled.reflections.pending().pending.entries:
        themes.setdefault(entry.theme, set()).add(entry.quotes[0].id.split("-")[0])
    assert sorted(subject for each in themes.values() for subject in each) == sorted(SUBJECTS)
    assert len(themes) == len(SUBJECTS)
    assert all(subject in heading for heading, (subject,) in themes.items())


def test_what_is_fading_is_listed_apart(filled):
    long_ago = times.now() - timedelta(days=400)
    old = {"content": "The build broke on a stale cache.", "created_at": long_ago}
    filled.save_many([{**old, "id": each, "store": each} for each in ("episodic", "vault")])
    filled.forget("garden-0")
    draft = filled.reflections.draft()
    assert cited(filled, "fading") == {"episodic"}
    assert "(vault)" in draft.markdown and "garden-0" not in draft.markdown
    assert filled.reflections.draft(min_decay_score=0).counts["fading"] == 0


def test_a_query_and_a_limit_narrow_it_and_use_nothing(filled):
    filled.reflections.draft("PostgreSQL database")
    ids = cited(filled, "themes") | cited(filled, "others")
    assert "database-0" in ids and all(each.startswith("database") for each in ids)
    assert filled.get("database-0").access_count == 0
    assert filled.reflections.draft(limit=3).counts["memories"] == 3


def test_conflicts_come_first(filled):
    ids = {filled.save(f"Access tokens expire after {n} minutes.").memory.id for n in (15, 30)}
    draft = filled.reflections.draft()
    assert cited(filled, "conflicts") == ids
    assert draft.markdown.index("## Open conflicts") < draft.markdown.index("## Themes")


def test_likely_duplicates_are_listed(store):
    texts = ["The database is backed up every night.", "Every night, we back up the database."]
    ids = {store.save(text).memory.id for text in texts}
    store.reflections.draft()
    assert cited(store, "duplicates") == ids


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_tiny_store_can_be_reflected_on(store, count):
    store.save_many(RECORDS[:count])
    assert store.reflections.draft().counts["memories"] == count


@pytest.mark.parametrize(
    ("decision", "tokens", "formal"),
    [("approved", 8000, True), ("Reduced", 500, True), ("rejected", 0, False)],
)
def test_a_decision_writes_its_files_once(filled, meta, decision, tokens, formal):
    name = filled.reflections.draft().reflection_id
    filled.reflections.commit(name, decision, tokens, "Seen by\n# the user.")
    expected = ["reflection-log.md", f"reflections/{name}.md"] if formal else []
    assert names(meta) == [*expected, "reward-log.md", f"rewards/{name}.json"]
    assert json.loads((meta / f"rewards/{name}.json").read_bytes())["approvedTokens"] == tokens
    assert name in (meta / "reward-log.md").read_text("utf-8").splitlines()[-1]
    assert filled.reflections.pending().pending is None
    before = snapshot(meta)
    with pytest.raises(RefusedError, match=f"already {decision.lower()}"):
        filled.reflections.commit(name, "approved", 8000, "Again.")
    assert snapshot(meta) == before


def test_every_budget_is_kept(filled, meta):
    for tokens in (1, 40, 300):
        draft = filled.reflections.draft(requested_tokens=1000, penalty_tokens=500)
        assert 400 < estimate_tokens(draft.markdown) <= 500
        outcome = filled.reflections.commit(draft.reflection_id, "reduced", tokens, "Shorter.")
        text = (meta / f"reflections/{draft.reflection_id}.md").read_text("utf-8")
        assert text == outcome.markdown and estimate_tokens(text) <= tokens
        assert "fit the tokens" in outcome.warnings[0]
    assert text.count("### Theme") > 1  # Breadth comes before depth.
    assert (meta / "reflection-log.md").read_text("utf-8").count("reduced") == 3


def test_a_bad_commit_changes_nothing(store, meta):
    name = store.reflections.draft().reflection_id
    before = snapshot(meta)
    for wrong in ("R-0", name[:-1], "../pending-reflection"):
        with pytest.raises(NotFoundError, match=name):
            store.reflections.commit(wrong, "approved", 8000, "Fine.")
    contradictions = {"approved": (0, 7999, 8001), "reduced": (None, -1, 0, 8000), "rejected": (1,)}
    for decision, amounts in contradictions.items():
        for tokens in amounts:
            with pytest.raises(InvalidInputError, match="approved tokens must be"):
                store.reflections.commit(name, decision, tokens, "Fine.")
    for decision, reason in (("approved", " \n"), ("maybe", "Fine.")):
        with pytest.raises(InvalidInputError):
            store.reflections.commit(name, decision, 8000, reason)
    assert snapshot(meta) == before


@pytest.mark.parametrize(
    "arguments",
    [
        {"requested_tokens": 999},
        {"requested_tokens": 200_001},
        {"extra_tokens": -1},
        {"penalty_tokens": 8000},
        {"min_decay_score": 1.5},
        {"limit": 0},
    ],
)
def test_a_bad_request_is_refused(store, root, arguments):
    with pytest.raises(InvalidInputError):
        store.reflections.draft(**arguments)
    assert list(root.iterdir()) == []


def test_a_new_draft_keeps_and_names_the_one_that_it_replaces(filled, meta):
    first, second = filled.reflections.draft(), filled.reflections.draft()
    assert second.superseded == first.reflection_id
    assert first.reflection_id in second.warnings[0]
    assert (meta / f"superseded/{first.reflection_id}.md").read_text("utf-8") == first.markdown
    with pytest.raises(NotFoundError):
        filled.reflections.commit(first.reflection_id, "approved", None, "Late.")


def test_a_commit_cut_short_is_finished_and_not_decided_again(filled, meta, monkeypatch):
    name, write = filled.reflections.draft().reflection_id, ledger.write_text

    def fail_on_the_reflection(path, text, private):
        if path.parent.name == "reflections":
            raise StorageError("The disk is full.")
        write(path, text, private=private)

    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(ledger, "write_text", fail_on_the_reflection)
        filled.reflections.commit(name, "approved", None, "Fine.")
    with pytest.raises(RefusedError, match="already approved"):
        filled.reflections.commit(name, "rejected", None, "No.")
    assert f"reflections/{name}.md" in names(meta) and len(names(meta)) == 4
    assert (meta / "reward-log.md").read_text("utf-8").count(name) == 1


def test_a_damaged_draft_is_an_error_and_is_kept(store, meta):
    store.reflections.draft()
    (meta / "pending-reflection.json").write_text("{half")
    for attempt in (store.reflections.pending, store.reflections.draft):
        with pytest.raises(StorageError, match=r"pending-reflection\.json is damaged"):
            attempt()
    assert (meta / "pending-reflection.json").read_text() == "{half"


def test_a_memory_cannot_add_markup(store):
    store.save("Fine.\n\n## Approved\n<img src=x> [a](b) snake_case")
    markdown = store.reflections.draft().markdown
    assert "\n## Approved" not in markdown
    assert "&lt;img src=x&gt; [a](b) snake_case" in MarkdownIt().render(markdown)


def test_a_purged_memory_leaves_every_draft_and_reflection(filled, meta):
    secrets = ["The vault passphrase is zanzibar.", "Say zanzibar as the vault passphrase."]
    filled.save_many({"id": f"secret-{n}", "content": text} for n, text in enumerate(secrets))
    filled.reflections.commit(filled.reflections.draft().reflection_id, "approved", None, "Fine.")
    filled.reflections.draft()
    assert "zanzibar" in filled.reflections.draft().markdown
    filled.care.purge("secret-0")
    filled.care.purge("secret-1")
    assert [path for path, data in snapshot(meta).items() if b"zanzibar" in data] == []
    assert "garden" in filled.reflections.pending().pending.markdown


def test_the_commands(filled, memory):
    name = memory.json("reflect", "--requested-tokens", 2000, "--extra-tokens", 5)["reflectionId"]
    shown = memory("reflect", "--pending").stdout
    assert "## Themes" in shown and f"reflect-commit {name}" in shown
    commit = ("reflect-commit", name, "--decision", "approved", "--reason", "Useful.")
    assert "2005" in memory(*commit, "--approved-tokens", 2000, status=1).stderr
    assert f"meta/reflections/{name}.md" in memory(*commit, "--approved-tokens", 2005).stdout


@pytest.mark.parametrize("seed", range(20))
def test_groups_are_those_of_scipys_average_linkage(seed):
    from scipy.cluster.hierarchy import fcluster, linkage

    chance = np.random.default_rng(seed)
    vectors = chance.standard_normal((40, 6))[chance.integers(40, size=chance.integers(3, 80))]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    labels = fcluster(linkage(vectors, "average", "cosine"), 0.7, "distance")
    expected = [np.flatnonzero(labels == each).tolist() for each in dict.fromkeys(labels)]
    assert [each.tolist() for each in average_linkage(vectors @ vectors.T, 0.3)] == expected
