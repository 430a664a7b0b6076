import json
import random
import time
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from bench import data
from tests.conftest import contents, engine_of, inside
from uasek_vec import InvalidInputError, MemoryStore, Settings
from uasek_vec.inference.models import Models
from uasek_vec.inference.runtime import Embedder, PairClassifier
from uasek_vec.search import ranking, reranking
from uasek_vec.search.query import parse_query
from uasek_vec.storage.filters import where
from uasek_vec.text.paths import names_file, segments
from uasek_vec.text.subjectless import is_only_about_days
from uasek_vec.text.time_phrases import asked_periods

NOTES = data.notes()[0]


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def ids(result):
    return [hit.memory.id for hit in result.hits]


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    with MemoryStore(tmp_path_factory.mktemp("notes")) as opened:
        opened.save_many(NOTES.memories)
        opened.save_many([{"content": "来週の会議は渋谷で行います"}])
        yield lambda query, **options: opened.search(query, touch=False, judge=False, **options)


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("which package manager?", "pnpm"),
        ("ERR_POOL_7731", "ERR_POOL_7731"),
        ("what does err_pool_7713 mean?", "ERR_POOL_7713"),
        ("src/db/pool.py", "src/db/pool.py"),
        ("retry.py", "src/net/retry.py"),
        ("OPS-4421", "OPS-4421"),
        ("杭州", "杭州"),
        ("渋谷", "渋谷"),
        ("nginx", "nginx"),
        ("nominas", "nóminas"),
        ("¿a qué es alérgico el usuario?", "peanuts"),
        ("how long is an SMS verification code valid?", "验证码"),
        ("用户的狗叫什么名字？", "Trufa"),
    ],
)
def test_the_answer_comes_first(notes, query, expected, fast):
    assert expected in contents(notes(query, fast=fast))[0]


def test_most_keyword_queries_find_their_note(notes):
    queries = NOTES.suites["Notes"]
    found = [data.recall(ids(notes(each["query"], fast=True)), each, 5) for each in queries]
    assert np.mean(found) > 85


def test_locomo_recall(shared_data, store, monkeypatch):
    corpus = data.locomo()[1]
    fitted_without_it = json.loads(data.LEFT_OUT_FILE.read_bytes())[corpus.fold]
    monkeypatch.setattr(ranking, "weights", lambda: fitted_without_it)
    store.save_many(corpus.memories)
    found = [
        data.recall(ids(store.search(each["query"], 10, touch=False, judge=False)), each, 10)
        for each in corpus.suites["LoCoMo"]
    ]
    assert np.mean(found) > 78


@pytest.mark.parametrize("fast", [False, True])
def test_one_word_or_tag_finds_its_notes_before_scraps_of_long_texts(store, fast):
    log = "\n".join(f"step {n} of the release build passed with no warning" for n in range(15))
    store.save_many({"content": f"{log}\n{scrap}"} for scrap in ("well.", "error:", "OK", "done"))
    store.save_many(each for each in NOTES.memories if "备份" not in each["content"])
    store.save_many(
        [
            {
                "id": "a",
                "content": "每周日凌晨，脚本会把订单库的备份传到对象存储，保留九十天。",
            },
            {"id": "b", "content": "升级网关之前先做备份，然后通知客服团队，再逐台滚动重启。"},
            {"id": "tagged", "content": "Rotate the signing keys.", "tags": ["zebra-ops", "合规"]},
        ]
    )
    for query, expected in (("备份", {"a", "b"}), ("zebra-ops", {"tagged"}), ("合规", {"tagged"})):
        hits = store.search(query, len(expected), fast=fast, judge=False).hits
        assert {hit.memory.id for hit in hits if not hit.weak} == expected


def test_the_cross_encoder_reads_a_few_unless_the_languages_differ(monkeypatch):
    read, logits = [], PairClassifier.logits
    monkeypatch.setattr(
        PairClassifier, "logits", lambda self, pairs: read.append(len(pairs)) or logits(self, pairs)
    )
    models = Models(Settings.from_environment().models)
    texts = [f"The ferry to island {n} leaves from the north pier. " * 5 for n in range(10)]
    for query in ("When does the ferry leave?", "渡轮什么时候开？"):
        [scores] = reranking.cross_encode(query, texts, np.zeros(10), models).values()
        assert len(scores) == 10
    assert read == [2, 10]
    assert not reranking.cross_encode("Which ferry?", texts[:2], np.array([2, 0]), models)


def test_a_query_is_embedded_once_for_the_notes_and_the_journal(store, monkeypatch):
    entry = {"store": "episodic", "private": True, "expires_at": days_ago(-30)}
    store.save_many([{"content": "The ferry is slow."}, {"content": "Booked a ferry.", **entry}])
    asked, embed = [], Embedder.embed_query
    monkeypatch.setattr(
        Embedder, "embed_query", lambda self, text: asked.append(text) or embed(self, text)
    )
    assert {hit.memory.is_journal for hit in store.search("ferry", fast=True).hits} == {False, True}
    assert asked == ["ferry"]


def test_weak_hits_are_marked_and_not_hidden(notes):
    off_topic = notes("how do I tune a banjo?")
    assert [hit.weak for hit in off_topic.hits] == [True] * 5
    assert "Nothing matches well" in off_topic.notices[-1]
    assert not notes("ERR_POOL_7731").hits[0].weak
    assert notes("when do access tokens expire?").notices == []


@pytest.mark.parametrize(
    "query",
    ['"unclosed', "a AND NOT b*", "NEAR(x y)", "col:val ^x", "'; DROP TABLE--", "?!", "\x00"],
)
def test_operators_in_a_query_are_just_text(notes, query):
    assert len(notes(query).hits) == 5


@pytest.mark.parametrize(
    ("query", "options"),
    [
        (" ", {}),
        ("x" * 10_001, {}),
        ("x", {"limit": 0}),
        ("x", {"store": "attic"}),
        ("x", {"since": "soon"}),
        ("x", {"since": "2026-02-01", "until": "2026-01-01"}),
    ],
    ids=range(6),
)
def test_a_bad_search_is_refused(notes, query, options):
    with pytest.raises(InvalidInputError):
        notes(query, **options)


def test_explain_shows_each_factor(notes):
    hit = notes("ERR_POOL_7731", explain=True).hits[0]
    assert {"meaning", "words", "identifier", "importance", "decay"} <= hit.factors.keys()
    assert notes("ERR_POOL_7731").hits[0].factors is None


def test_the_end_of_a_long_note_is_found_once(store):
    plants = ["roses", "tomatoes", "tulips", "ferns", "beans", "dahlias", "apple trees"]
    chores = ["Water", "Prune", "Mulch", "Feed", "Weed around", "Stake"]
    lines = [f"{c} the {p} early in week {w}." for w in range(5) for p in plants for c in chores]
    text = " ".join(lines) + " The spare car key is in the blue tin in the shed."
    store.save_many([{"id": "garden", "content": text}, *NOTES.memories[:40]])
    result = store.search("backup key for the vehicle")
    assert ids(result).count("garden") == 1
    assert "spare car key" in result.hits[0].passage
    assert len(result.hits[0].passage) < 400
    assert result.hits[0].memory.content == text
    assert len(store.search("water the roses", limit=41, judge=False).hits) == 41


@pytest.mark.parametrize(
    ("winner", "loser"),
    [
        ({"importance": 0.7}, {"importance": 0.6}),
        ({"created_at": days_ago(400)}, {"created_at": days_ago(800)}),
        ({"store": "core", "importance": 0.8}, {"importance": 0.8}),
        ({"store": "vault", "created_at": days_ago(900)}, {"created_at": days_ago(30)}),
        ({"access_count": 9, "created_at": days_ago(90)}, {"created_at": days_ago(90)}),
    ],
)
def test_between_equally_relevant_memories(store, winner, loser):
    text = "The boiler is serviced in October."
    sides = [("loser", loser), ("winner", winner), ("loser too", loser)]
    store.save_many({"id": name, "content": text, **fields} for name, fields in sides)
    assert ids(store.search("when is the boiler serviced?"))[0] == "winner"


def test_an_old_answer_beats_a_fresh_important_irrelevance_and_vault_never_fades(store):
    old = {"created_at": days_ago(3 * 365), "importance": 0.2}
    store.save_many(
        [
            {"id": "old", "content": "The locker code is 4412.", "store": "episodic", **old},
            {"id": "new", "content": "Write code in Go.", "store": "core", "importance": 1},
            {"id": "vault", "content": "Grandmother's recipe.", "store": "vault", **old},
        ]
    )
    result = store.search("what is the code of my locker?")
    decay = {hit.memory.id: hit.decay for hit in result.hits}
    assert ids(result)[0] == "old"
    assert decay["old"] < 0.1
    assert decay["vault"] == 1


def test_only_a_real_hit_of_a_real_search_counts_as_use(store, root):
    store.save_many(
        [{"id": "a", "content": "Rent is due monthly."}, {"id": "b", "content": "Owls."}]
    )
    store.search("when is rent due?", touch=False)
    with MemoryStore(root, role="sub") as sub:
        sub.search("when is rent due?")
    store.search("when is rent due?")
    assert [store.get(name).access_count for name in "ab"] == [1, 0]


def test_a_reply_is_found_through_its_question_but_notes_do_not_lift_each_other(store):
    turns = ["Ada: Which instrument are you learning?", "Bo: The oud, since spring."]
    for kind in ("episodic", "semantic"):
        store.save_many(
            {"id": f"{kind}{number}", "content": text, "store": kind, "created_at": days_ago(9)}
            for number, text in enumerate(turns)
        )
    hits = store.search("Which instrument is Bo learning?", fast=True).hits
    relevance = {hit.memory.id: hit.relevance for hit in hits}
    assert relevance["episodic1"] > relevance["semantic1"] + 0.1


def test_events_that_are_no_conversation_do_not_lift_each_other(store):
    events = ["Raised the upload limit to 50 MB.", "Renamed the invoice columns."]
    store.save_many({"id": text, "content": text, "store": "episodic"} for text in events)
    hits = store.search("what is the upload limit?", explain=True).hits
    assert [hit.memory.id for hit in hits] == events
    assert not {"words just before", "words nearby", "episode", "next"} & hits[1].factors.keys()


@pytest.mark.parametrize(
    "query", ["what broke last week?", "上周什么坏了？", "¿qué falló la semana pasada?"]
)
def test_a_time_phrase_picks_the_memory_of_that_time(store, query):
    store.save_many(
        {"id": str(days), "content": "The build broke.", "created_at": days_ago(days)}
        for days in (60, 7, 200)
    )
    store.save_many([{"id": "0", "content": "The build broke.", "created_at": days_ago(0)}])
    assert ids(store.search(query))[0] == "7"


def test_yesterday_in_a_memory_means_the_day_before_it(store):
    store.save_many(
        {"id": day, "content": "I saw the dentist yesterday.", "created_at": f"2024-{day}T12:00Z"}
        for day in ("03-01", "06-01")
    )
    assert ids(store.search("what did I do on 29 February 2024?"))[0] == "03-01"


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_a_bare_date_is_the_users_own_day(memory, store):
    store.save_many([{"content": "Ferry booked.", "created_at": "2026-03-10T00:30:00+13:00"}])
    search = ("search", "ferry", "--since", "2026-03-10", "--until", "2026-03-10")
    assert len(memory.json(*search, env={"TZ": "Pacific/Auckland"})["hits"]) == 1
    assert memory.json(*search, env={"TZ": "UTC"})["hits"] == []


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_yesterday_counts_from_the_users_own_day(memory, root):
    rows = (
        {"id": day, "content": "I saw the dentist yesterday.", "created_at": f"{day}T23:00-08:00"}
        for day in ("2024-03-10", "2024-03-20")
    )
    (root / "diary.jsonl").write_text("\n".join(map(json.dumps, rows)))
    zone = {"TZ": "America/Anchorage"}
    memory("import", root / "diary.jsonl", env=zone)
    hits = memory.json("search", "what happened on 9 March 2024?", env=zone)["hits"]
    assert [(hit["memory"]["id"], hit["weak"]) for hit in hits] == [("2024-03-10", False)]
    assert "2024-03-10, 2024-03-10," in memory("context", "dentist", env=zone).stdout


@pytest.fixture
def diary(store):
    events = {
        0: "Raised the pool size.",
        1: "Renamed the invoice columns.",
        40: "Worked on the search page all day.",
        90: "We did some work on the onboarding.",
    }
    store.save_many(
        {"id": str(days), "content": text, "store": "episodic", "created_at": days_ago(days)}
        for days, text in events.items()
    )
    store.save_many([{"id": "fact", "content": "Owls hunt at dusk.", "created_at": days_ago(1)}])
    return store


@pytest.mark.parametrize(
    "query",
    [
        "what did we work on yesterday?",
        "Yesterday",
        "Give me a recap of what happened yesterday, please",
        "我们昨天都做了些什么？",
        "¿En qué trabajamos ayer?",
    ],
)
def test_a_question_about_a_period_alone_gives_its_memories(diary, query):
    result = diary.search(query)
    assert [(hit.memory.id, hit.weak) for hit in result.hits] == [("1", False), ("fact", False)]
    assert diary.recall(query).ids[0] == "1"


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("what have we done since 2026-04-01?", (4, 1), (4, 10)),
        ("what changed since last week?", (3, 30), (4, 10)),
        ("what did we do since Monday?", (4, 6), (4, 10)),
        ("上周以来有什么变化", (3, 30), (4, 10)),
        ("¿qué hicimos desde el 2 de abril?", (4, 2), (4, 10)),
        ("what did we do from March 2 to March 6", (3, 2), (3, 6)),
        ("what happened between March 2 and March 6?", (3, 2), (3, 6)),
        ("3月2日到3月6日做了什么", (3, 2), (3, 6)),
    ],
)
def test_since_and_ranges_cover_every_day_between(query, first, last):
    today = date(2026, 4, 10)
    [period] = asked_periods(query, today)
    assert period[:2] == (date(2026, *first), date(2026, *last))
    assert is_only_about_days(query, today)


@pytest.mark.parametrize(
    "text", ["That is all for today", "what's new in Go in 2024", "what happened today in LA?"]
)
def test_small_talk_and_short_names_are_no_question_about_a_period(text):
    assert not is_only_about_days(text, date(2026, 4, 10))


def test_a_subject_beside_a_period_still_counts_and_an_empty_period_says_so(diary):
    assert ids(diary.search("what did we do to the pool size yesterday?"))[0] == "0"
    assert "Nothing matches" in diary.search("what happened 15 days ago?").notices[-1]


def test_a_label_is_not_a_speaker(store):
    notes = ["Staging: the API listens on port 8081.", "Staging: deploys run at noon."]
    notes += ["Production: the API listens on port 443.", "Ada: I moved to Lima!"]
    store.save_many(
        {"content": text, "store": "episodic", "source": "chat" if "Ada" in text else "ops"}
        for text in notes
    )
    with inside(store) as call, call.finding() as finder:
        label, speaker = (
            parse_query(f"Which port does {name} use?", finder.catalog, date.today())
            for name in ("Staging", "Ada")
        )
    assert (label.to_embed, label.speaker) == ("Which port does Staging use?", None)
    assert speaker.speaker
    for hit in store.search("When does Staging deploy?", explain=True).hits:
        assert not {"other speaker", "late in episode", "only asks"} & hit.factors.keys()


@pytest.mark.parametrize(
    ("text", "path", "is_named"),
    [
        ("See src/db/pool.py:42.", "src/db/pool.py", True),
        ("See `pool.py`.", "src/db/pool.py", True),
        ("See ./db/pool.py.", "/home/ada/shop/src/db/pool.py", True),
        ("See src/db/pool.py", "./pool.py", True),
        ("See src\\db\\pool.py", "db\\pool.py", True),
        ("连接池在src/db/pool.py里", "src/db/", True),
        ("说明在 文档/说明.md", "文档/说明.md", True),
        ("The Makefile has it.", "Makefile", True),
        ("See ~/.config/x.toml", "/home/ada/.config/x.toml", True),
        ("See $ROOT/db/pool.py", "src/db/pool.py", True),
        ("See (/db/pool.py)", "src/db/pool.py", True),
        ("The Users table", "src/Users", False),
        ("We use v2 of it", "api/v2", False),
        ("See src/net/pool.py", "src/db/pool.py", False),
        ("See src/mydb/pool.py", "db/pool.py", False),
        ("See test_pool.py and pool.pyi", "pool.py", False),
        ("The db is slow.", "src/db", False),
        ("See axb.py", "a_b.py", False),
    ],
)
def test_which_texts_name_a_file(text, path, is_named):
    assert names_file(text, "/".join(segments(path))) == is_named


def test_filters_by_source_and_file(memory, store, root):
    (root / "RULES.md").write_text("- Keep the pool small.\n")
    memory("import", root / "RULES.md")
    store.save("The pool is built in src/db/pool.py.", source="review")
    store.save("Threads come from src/net/pool.py.")

    def found(*options):
        hits = [hit["memory"] for hit in memory.json("search", "pool", "--fast", *options)["hits"]]
        listed = memory.json("list", *options)["memories"]
        assert {each["id"] for each in hits} == {each["id"] for each in listed}
        return sorted(each["content"].split()[0] for each in hits)

    assert found("--source", "review") == found("--file", root / "src/db/pool.py") == ["The"]
    assert found("--file", "src") == ["The", "Threads"]
    assert found("--file", "RULES.md") == ["Keep"]
    assert found("--source", "review", "--file", "src/net") == found("--source", "nobody") == []
    assert store.search("pool", file="COPY.md").hits == []
    (root / "COPY.md").write_text("- Keep the pool small.\n")
    memory("import", root / "COPY.md")
    assert contents(store.search("pool", file="COPY.md")) == ["Keep the pool small."]
    assert "Name a file" in memory("list", "--file", "./", status=1).stderr


def test_a_warm_process_that_compares_in_memory_finds_the_same_and_still_mends_the_index(store):
    store.save_many(NOTES.memories)
    cold = ids(store.search("session expiry", fast=True, touch=False, store="semantic"))

    def is_warm():
        with inside(store) as call, call.finding() as finder:
            return finder.catalog.is_warm

    while not is_warm():
        store.save(f"Filler {store.stats().memories}", store="episodic")
        store.search("filler", fast=True)
    assert ids(store.search("session expiry", fast=True, touch=False, store="semantic")) == cold
    store.save("The ferry leaves at noon.")
    (store.root / ".agents/memory/chroma/chroma.sqlite3").write_bytes(b"")
    result = store.search("when does the ferry leave?", fast=True)
    assert contents(result)[0] == "The ferry leaves at noon."
    assert "rebuilt" in result.notices[0]


def test_filters_lose_no_match_and_the_index_agrees_with_exact_search(store):
    chance = random.Random(0)
    words = " ".join(memory["content"] for memory in NOTES.memories[:70]).split()
    store.save_many({"content": " ".join(chance.sample(words, 4))} for _ in range(1500))
    rare = {"content": "Owls nest in barns.", "store": "vault", "tags": "birds"}
    store.save_many([{**rare, "created_at": "2020-01-01T12:00Z"}])
    store.save("A gap: this was saved after the index last caught up.")
    for only in ({"store": "vault"}, {"tag": "birds"}, {"until": "2020-06-01"}):
        assert contents(store.search("database backup", **only)) == [rare["content"]]

    queries = ["saved after the index caught up", *(q["query"] for q in NOTES.suites["Notes"][:20])]
    with inside(store) as call, call.finding() as finder:
        allowed, overlaps = finder.catalog.allowed(where()), []
        for vector in map(call.embedder().embed_query, queries):
            indexed = engine_of(store).index.nearest(vector, 10, print)
            exact = replace(finder, index=None).nearest(vector, 10, allowed)
            overlaps.append(len(np.intersect1d(indexed.ids, exact)))
    assert np.mean(overlaps) > 9.5
    assert indexed.covered == 1501


@pytest.mark.parametrize(
    ("query", "sign"),
    [
        ("which port does the API use", "cross-encoder"),
        ("Is the API on port 80?", "cross-encoder"),
        ("Move the API to /v2?page=1 and test it", "cross-encoder, on no question"),
        ("¿En qué puerto está la API?", "multilingual cross-encoder"),
        ("接口用哪个端口", "multilingual cross-encoder"),
        ("接口 端口", "multilingual cross-encoder, on no question"),
    ],
)
def test_a_cross_encoder_is_trusted_most_on_a_question(store, query, sign):
    texts = ["The API is served on port 80.", "The API of the shop has a health check."]
    assert [*reranking.cross_encode(query, texts, np.zeros(2), engine_of(store).models)] == [sign]
    assert ranking.weights()[sign] <= ranking.weights()[sign.partition(",")[0]]
