"""The newer side of an update comes first, in searches and in packs."""

import pytest

from tests.conftest import contents, inside
from uasek_vec import MemoryStore, ProjectContext
from uasek_vec.conflicts.findings import declare_conflict
from uasek_vec.errors import NotFoundError, RefusedError

BUG = (
    "Known bug: the label printer skips the last parcel of every batch. Reprint it by hand. "
    "The warehouse has been told, and keeps a tally on the whiteboard by the loading bay. "
    "Nobody has had time to look for the cause."
)
FIX = "Fixed the skipped last parcel in label batches. The loop stopped one short. No reprinting."
SEVEN, NINE, FIVE = (f"The gym opens at {hour} am." for hour in (7, 9, 5))


def saved(store, /, *texts, **fields):
    return [store.save(text, **fields).memory.id for text in texts]


def order(store, query, **options):
    return [(hit.memory.id, hit.outdated_by) for hit in store.search(query, **options).hits]


@pytest.mark.parametrize("kind", ["semantic", "episodic"])
@pytest.mark.parametrize("fast", [False, True])
def test_the_fix_ranks_above_the_bug_that_the_query_quotes(store, kind, fast):
    bug, fix = saved(store, BUG, FIX, store=kind)
    hits = store.search(BUG, fast=fast).hits
    assert [(hit.memory.id, hit.outdated_by) for hit in hits] == [(fix, None), (bug, fix)]
    assert hits[0].score >= hits[1].score and not hits[0].weak
    assert order(store, BUG, limit=1) == [(fix, None)]


def test_the_end_of_a_chain_of_updates_comes_first(store):
    *_, last = saved(store, SEVEN, NINE, FIVE)
    first, *older = order(store, SEVEN)
    assert first == (last, None)
    assert [newer for _, newer in older] == [last, last]


def test_an_edit_and_a_repeated_save_state_it_again_but_a_new_tag_does_not(store):
    one, other = saved(store, SEVEN, NINE)
    store.edit(one, tags=["sport"])
    assert order(store, "gym")[0] == (other, None)
    (conflict,) = store.edit(one, content=FIVE).conflicts
    assert conflict.sentences == [NINE, FIVE]
    store.edit(other, importance=0.9)
    assert order(store, "gym") == [(one, None), (other, one)]
    store.save(NINE)
    assert order(store, "gym") == [(other, None), (one, other)]


def test_a_vault_memory_is_marked_but_keeps_its_rank(store):
    (vault,), (newer,) = saved(store, SEVEN, store="vault"), saved(store, NINE)
    assert order(store, SEVEN) == [(vault, newer), (newer, None)]


def test_a_filter_holds_for_what_is_put_above(store):
    (older,), (newer,) = saved(store, SEVEN, tags=["old"]), saved(store, NINE)
    assert order(store, "gym", tag="old") == [(older, newer)]


def test_keeping_both_ends_the_mark(store):
    one, other = saved(store, SEVEN, NINE)
    store.conflicts.resolve(both=[one, other])
    assert order(store, SEVEN) == [(one, None), (other, None)]


def test_a_query_that_matches_a_replaced_memory_finds_the_end_of_its_chain(store):
    (first,) = saved(store, "Hold lxml at 4.9: renovate's bumps break the feed parser.")
    second = store.save("Feeds go through the standard library.", replaces=first).memory.id
    last = store.save("A vendor now reads them for us.", replaces=second).memory.id
    saved(store, "The office plants are watered on Mondays.")
    query = "renovate bumps lxml, ok to merge?"
    hit = store.search(query).hits[0]
    assert (hit.memory.id, hit.weak, hit.passage) == (last, False, hit.memory.content)
    assert store.recall(query).ids == [last]
    assert order(store, query, include_archived=True)[:2] == [(first, last), (last, None)]
    assert store.forget(query=query).archived == []
    store.forget(last)
    assert len(store.search(query).hits) == 1


def test_a_long_chain_of_replacements_crowds_out_nothing(store):
    chain = [
        {"id": f"v{n}", "content": f"The kiln fires at {900 + n} degrees."}
        | ({"archived_at": "2026-01-01", "replaced_by": f"v{n + 1}"} if n < 60 else {})
        for n in range(61)
    ]
    store.save_many([*chain, {"id": "tea", "content": "Tea is at four."}])
    assert order(store, "kiln degrees", limit=2, fast=True) == [("v60", None), ("tea", None)]


@pytest.mark.parametrize("pack", ["recall", "context"])
def test_a_pack_gives_the_newer_whole_and_the_older_in_a_line(store, pack):
    bug, fix = saved(store, BUG, FIX)
    text = getattr(store, pack)("does the label printer skip the last parcel of a batch?").text
    (line,) = (line for line in text.splitlines() if line.lstrip().startswith(f"versus [{bug}"))
    assert f"outdated by {fix}" in line
    assert text.index(FIX) < text.index(line)
    assert text.count(FIX) == 1 and "whiteboard" not in text


def test_no_budget_leaves_the_outdated_note_alone(store):
    bug, fix = saved(store, BUG, FIX)
    shown = [store.context(BUG, tokens).ids for tokens in range(50, 260, 10)]
    assert [] in shown and [fix, bug] in shown
    assert [bug] not in shown


def test_an_agent_is_asked_only_about_conflicts_that_bear_on_its_task(store):
    saved(store, SEVEN, NINE, "Invoices are numbered by year, and sent as PDF.")
    text = store.context("how are invoices numbered?").text
    assert "Invoices" in text and "conflict" not in text and SEVEN not in text


def test_an_outdated_core_memory_is_marked_as_a_session_starts(store):
    (older,), (newer,) = saved(store, SEVEN, store="core"), saved(store, NINE)
    pack = store.recall()
    assert pack.ids == [newer, older]
    assert f"outdated by {newer}" in pack.text
    (last,) = saved(store, "The kettle has moved.")
    with inside(store) as call, call.db.write():
        declare_conflict(call, store.get(newer), store.get(last), "Declared.")
    assert store.recall().ids == [last, newer, older]


def test_a_save_names_up_to_three_related_memories(store):
    others = [f"The gym has {what}." for what in ("a sauna", "a pool", "lockers", "a cafe")]
    saved(store, "Invoices are numbered by year.", SEVEN, *others)
    for _ in range(2):
        related = [each.content for each in store.save(NINE).related]
        assert len(related) == 3 and related[0] == SEVEN and set(related[1:]) < set(others)
    assert store.save("Owls nest in barns.").related == []


def test_replaces_saves_and_archives_in_one_step(store, memory):
    (older,) = saved(store, SEVEN, store="core")
    with pytest.raises(NotFoundError):
        store.save(NINE, replaces=[older, "nothing"])
    assert store.stats().memories == 1
    reply = memory.json("save", NINE, "--replaces", older[:6])
    assert reply["conflicts"] == [] and reply["replaced"][0]["id"] == older
    assert store.get(older).replaced_by == reply["memory"]["id"]
    assert contents(store.search("gym")) == [NINE]


def test_a_memory_does_not_replace_itself_nor_one_that_is_replaced(store):
    (older,) = saved(store, SEVEN)
    assert "very text" in store.save(SEVEN, replaces=older).warnings[0]
    newer = store.save(NINE, replaces=older).memory.id
    assert f"{newer} has replaced it" in store.save(FIVE, replaces=older).warnings[0]
    assert store.get(newer).is_active


@pytest.mark.parametrize("kind", ["core", "vault"])
def test_an_agents_change_to_the_users_own_memory_becomes_a_conflict(store, kind):
    (older,) = saved(store, "Answer in English.", store=kind)
    result = store.save("The kettle is in the cupboard.", replaces=older, by_agent=True)
    assert result.replaced == [] and store.get(older).is_active
    assert [each.id for each in result.conflicts[0].memories] == [older, result.memory.id]
    assert store.conflicts.scan().conflicts == result.conflicts


def test_a_sub_agents_replacement_waits_for_acceptance(root, store):
    (plain,), (core,) = saved(store, SEVEN), saved(store, "Answer in English.", store="core")
    with MemoryStore(root, role="sub") as sub:
        candidate = sub.save(NINE, replaces=[plain, core]).memory.id
    assert store.get(plain).is_active
    assert store.candidates.list().replacing == {candidate: [plain, core]}
    accepted = store.candidates.accept(candidate)
    assert [each.id for each in accepted.replaced] == [plain]
    assert accepted.conflicts[0].memories[0].id == core


@pytest.mark.parametrize("query", ["ticket OPS-317", "ticket DEV-311", "the ticket of Omer"])
def test_a_query_that_names_something_else_archives_nothing(store, query):
    (ticket,) = saved(store, "Ticket OPS-311 is assigned to Omar.")
    result = store.forget(query=query)
    assert (result.archived, [each.id for each in result.candidates]) == ([], [ticket])
    assert store.forget(query="ticket OPS-311").archived


def test_the_projects_decisions_are_judged(root, store):
    with ProjectContext(root) as project:
        project.init()
        (older,) = saved(store, "Backups are kept for 30 days.")
        project.update({"decisions": ["Backups are kept for 90 days.", SEVEN]})
        (conflict,) = store.conflicts.scan().conflicts
        decision = conflict.memories[1].id
        assert order(store, "30 days of backups")[:2] == [(decision, None), (older, decision)]
        assert store.save(NINE).conflicts[0].memories[0].kind == "decision"
        assert project.export().path

        with pytest.raises(RefusedError, match="context update"):
            store.conflicts.resolve(keep=older, over=decision)
        assert store.conflicts.resolve(keep=decision, over=older).archived[0].id == older
        store.conflicts.undo(decision, older)
        assert len(store.conflicts.list().conflicts) == 2
        project.update({"decisions": []})
        assert store.conflicts.list().conflicts == []


def test_a_long_text_keeps_its_rank_for_a_part_that_is_not_disputed(store):
    handbook = (
        f"{SEVEN} Lockers are emptied by the staff every night, so take your things home. "
        "Towels can be hired at the front desk, and must be returned to the blue basket. "
        "Members may bring one guest a month, who signs the visitors' book on arrival. "
        "Bicycles go in the rack behind the building, which has a roof and a camera. "
        "The sauna is for adults only, and is cleaned on the first day of each month. "
        "Lost property is kept for six weeks, and then given to a charity in the town. "
        "Complaints are read by the manager, who answers each one of them in writing. "
        "Chalk is allowed only on the lifting platforms at the far end of the hall."
    )
    old, new = saved(store, handbook, NINE)
    assert order(store, "where do I leave my bicycle?") == [(old, new), (new, None)]
    assert order(store, "when does the gym open?") == [(new, None), (old, new)]
