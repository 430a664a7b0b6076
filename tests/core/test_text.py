from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uasek_vec.records import derive_title
from uasek_vec.search.marks import period_marks
from uasek_vec.text.keywords import passage_terms, query_terms
from uasek_vec.text.passages import PASSAGE_BYTES, passage_spans
from uasek_vec.text.time_phrases import periods

FRIDAY = date(2026, 12, 25)
PIECES = """last next in May June 31 29 0 99 2024 1900 ago hace un par de week days meses pasado el
lunes 上 周 五 个 月 年 日 十二 前 yesterday , - / . ? 。 src/a.py ERR_1 \" * ß İ ﷺ ٣"""
texts = st.text() | st.builds(
    str.join,
    st.sampled_from(["", " ", "\n\n"]),
    st.lists(st.sampled_from(PIECES.split()), max_size=200),
)
fuzzing = settings(max_examples=200, deadline=None, derandomize=True)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("last week", "2026-12-14", "2026-12-20"),
        ("上周的会议", "2026-12-14", "2026-12-20"),
        ("la semana pasada", "2026-12-14", "2026-12-20"),
        ("yesterday", "2026-12-24", "2026-12-24"),
        ("the day before yesterday", "2026-12-23", "2026-12-23"),
        ("in May", "2026-05-01", "2026-05-31"),
        ("el 3 de junio de 2024", "2024-06-03", "2024-06-03"),
        ("on 8th December, 2023", "2023-12-08", "2023-12-08"),
        ("Dec 1,2023", "2023-12-01", "2023-12-01"),
        ("2024年2月", "2024-02-01", "2024-02-29"),
        ("2026-03-10", "2026-03-10", "2026-03-10"),
        ("hace un par de semanas", "2026-12-07", "2026-12-13"),
        ("三天前", "2026-12-22", "2026-12-22"),
        ("in the past 3 days", "2026-12-22", "2026-12-25"),
        ("last Friday", "2026-12-18", "2026-12-18"),
        ("上周二", "2026-12-15", "2026-12-15"),
        ("next month", "2027-01-01", "2027-01-31"),
        ("去年", "2025-01-01", "2025-12-31"),
    ],
)
def test_time_phrases(text, first, last):
    assert [(str(each.first), str(each.last)) for each in periods(text, FRIDAY)] == [(first, last)]


@pytest.mark.parametrize("text", ["May I march?", "port 2024", "June 31", "a weekly report"])
def test_what_only_looks_like_a_time_phrase(text):
    assert periods(text, FRIDAY) == []


@fuzzing
@given(texts, st.dates())
def test_any_text_gives_well_formed_periods(text, today):
    for period in periods(text, today):
        assert period.first <= period.last
        assert len(period_marks(period)) <= 14


@fuzzing
@given(texts)
def test_passages_are_short_and_cover_everything(text):
    pieces = [text[start:stop] for start, stop in passage_spans(text)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(len(piece.strip().encode()) <= PASSAGE_BYTES for piece in pieces)
    assert 0 < len(derive_title(text)) <= 80


@fuzzing
@given(texts)
def test_a_text_has_every_term_that_it_asks_for_as_a_query(text):
    have = set(passage_terms(text))
    assert all(term.split() == [term] and not term.startswith("@") for term in have)
    assert all(have.intersection(term.spellings) for term in query_terms(text))


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We are running late", "runs"),
        ("Las canciones de la boda", "canción"),
        ("see src\\db\\pool.py:42", "db/pool.py:42"),
        ("see src/db/pool.py:42", "pool.py"),
        ("call reserveStock()", "stock"),
        ("我养了一只猫", "猫"),
        ("ＡＢＣ", "abc"),
    ],
)
def test_other_forms_of_a_word_match(text, query):
    assert set(query_terms(query)[0].spellings) & set(passage_terms(text))
