import csv
import io
import unicodedata
from datetime import UTC, datetime

import pytest

from tests.transfer.conftest import sample, skipped
from uasek_vec.transfer.fields import TIMES
from uasek_vec.transfer.importing import import_path

CLEAN = sample("notes.csv")
HEADER, BODY = CLEAN.split("\n", 1)


def rewritten(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


def local(*parts):
    return datetime(*parts).astimezone(UTC)


def dates_in(memories):
    return [datetime.fromisoformat(memory["created_at"]) for memory in memories]


def dated(*dates):
    return "content;date\n" + "".join(f"Event {n};{date}\n" for n, date in enumerate(dates))


def test_every_column_is_kept(preview):
    first, _, third = preview(CLEAN)
    assert dates_in([first]) == [local(2025, 3, 14, 9, 30)]
    assert first == {
        "content": "Deploys go out on Thursdays, before noon",
        "title": "Deploy day is Thursday",
        "tags": ["ops", "release"],
        "store": "procedural",
        "importance": 0.75,
        "source": "wiki",
        "created_at": first["created_at"],
    }
    assert third["content"] == 'The "blue" cluster is staging'


SAVED = {
    "BOM": CLEAN.encode("utf-8-sig"),
    "Unicode text": rewritten(delimiter="\t").encode("utf-16"),
    "Windows": CLEAN.encode("cp1252"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "semicolons": "sep=;\n" + rewritten(delimiter=";").replace("0.", "0,"),
    "all quoted": rewritten(quoting=csv.QUOTE_ALL),
    "capitals": f"{HEADER.upper().replace('_', ' ')}\n{BODY.replace('core', 'CORE')}",
    "Spanish": f"Contenido,Título,Etiquetas,Almacén,Importancia (0-1),Fecha,Fuente\n{BODY}",
    "Chinese": f"内容,标题,标签,store,重要性,日期,来源\n{BODY}",
    "title": f"Notes,,,\nExported in March\n\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", ",,\n,,,\n\n"),
    "joined": CLEAN + HEADER,
    "totals": f"{CLEAN}Total,,,,2.15,,\n",
    "percent": CLEAN.replace("0.75", "75 %"),
    "tags": CLEAN.replace('"ops, release"', "ops; release"),
    "fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_tables_as_people_save_them(preview, way):
    assert preview(SAVED[way]) == preview(CLEAN)


def test_chinese_windows_text_is_read_with_a_warning(store, write):
    path = write("内容,标签\n备份保存在杭州机房,运维\n".encode("gbk"))
    result = import_path(store, path, dry_run=True)
    assert result.preview[0]["content"] == "备份保存在杭州机房"
    assert "gb18030" in result.warnings[0]


def test_another_encoding_has_to_be_named(preview, refusal):
    table = "content,tags\nВстреча в пятницу,работа\n".encode("cp1251")
    assert "--encoding" in refusal(table)
    assert preview(table, encoding="cp1251")[0]["content"] == "Встреча в пятницу"


@pytest.mark.parametrize(
    ("table", "content"),
    [
        ("Notes\nContent\nTea, not coffee; thanks\n", "Tea, not coffee; thanks"),
        ('content\ttags\n"Blue" is staging\tops\n', '"Blue" is staging'),
        ('content,tags\r\n"One\r\n\r\ntwo",ops\r\n', "One\n\ntwo"),
        pytest.param(f"content,tags\n{'x' * 200_000},ops\n", "x" * 200_000, id="long"),
    ],
)
def test_awkward_cells(preview, table, content):
    assert [each["content"] for each in preview(table, "notes.csv")] == [content]


def test_what_is_left_out_is_reported(store, write):
    result = import_path(store, write("Mine\ncontent,tags,owner\nOne,a,me\n,b,\n"), dry_run=True)
    assert skipped(result) == {"line above the header": 1, "row without content": 1}
    assert result.skipped_reasons[1].first.endswith("line 4")
    assert result.ignored_fields == ["owner"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("content,tags\nTea, not coffee,food\n", "line 2 has 3 cells"),
        ('content,tags\n"Two\nlines",a\n"Open,b\nMore,c\n', "line 4 has a quote"),
        ("content,importance\nOne,7\n", "line 2: `importance`"),
        ("content,Content\nOne,Two\n", "Rename one"),
        ("Remarks,Kind\nOne,fact\nTwo,idea\n", "--column content=NAME"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(refusal, table, cause):
    assert cause in refusal(table, "notes.csv")


@pytest.mark.parametrize(
    "written",
    [
        *("2025/3/14 15:30", "14/03/2025 15:30", "3/14/25 3:30 PM", "14.03.2025 15:30:00"),
        *("Friday, March 14th, 2025 at 3:30pm", "14-Mar-2025 15:30", "20250314153000"),
        *("viernes, 14 de marzo de 2025, 3:30 p. m.", "45730,6458333"),
        *("2025年3月14日 下午3:30", "2025年3月14日 15时30分"),
    ],
)
def test_local_dates(preview, written):
    assert dates_in(preview(dated(written))) == [local(2025, 3, 14, 15, 30)]


@pytest.mark.parametrize(
    ("name", "month"), [("ene", 1), ("Abr.", 4), ("AGO", 8), ("setiembre", 9), ("diciembre", 12)]
)
def test_spanish_months(preview, name, month):
    assert dates_in(preview(dated(f"14 {name} 2025"))) == [local(2025, month, 14)]


@pytest.mark.parametrize(
    "written",
    [
        *("1741966200", "1741966200000", "2025-03-14 15:30:00 UTC", "14 Mar 2025 10:30 EST"),
        "Fri Mar 14 2025 16:30:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_instants(preview, written):
    assert dates_in(preview(dated(written))) == [datetime(2025, 3, 14, 15, 30, tzinfo=UTC)]


@pytest.mark.parametrize(
    "written", ["March 2025", "14/03", "2025", "31/02/2025", "2025/3/4 9:00 CST"]
)
def test_nothing_is_made_up_for_a_date(refusal, written):
    assert "line 2: `created_at`" in refusal(dated(written))


def test_day_and_month_are_settled_by_the_file_or_the_user(preview, refusal):
    assert dates_in(preview(dated("01/02/2025", "25/02/2025")))[0] == local(2025, 2, 1)
    assert dates_in(preview(dated("01/02/2025", "02/25/2025")))[0] == local(2025, 1, 2)
    assert dates_in(preview(dated("01/02/2025"), date_order="mdy")) == [local(2025, 1, 2)]
    assert "--date-order dmy" in refusal(dated("01/02/2025"))
    assert "ambiguous" in refusal(dated("25/02/2025", "02/25/2025", "01/02/2025"))
    assert "does not fit" in refusal(dated("25/02/2025"), date_order="mdy")


def test_required_and_optional_times_are_read_as_dates():
    assert {"created_at", "updated_at", "last_accessed_at", "archived_at"} <= set(TIMES)
