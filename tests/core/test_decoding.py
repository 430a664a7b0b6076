import pytest

from uasek_vec import InvalidInputError
from uasek_vec.text.decoding import decode, likely_encoding

TEXT = '{"name": "Zoë 杭州 🎉"}'


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["bare", "marked"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_form_of_unicode_is_read(encoding, mark):
    assert decode((mark + TEXT).encode(encoding), "a.json") == TEXT


def test_one_zero_does_not_make_it_utf_16():
    assert decode(b"a\0bc", "The input") == "a\0bc"


@pytest.mark.parametrize("data", ["Zoë".encode("cp1252"), "Zoë".encode() + b"\xff"])
def test_anything_else_is_refused_by_name(data):
    with pytest.raises(InvalidInputError, match=r"a\.json is not UTF-8 text \(see byte [24]\)"):
        decode(data, "a.json")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Diseño", "cp1252"), ("½ cup, 25 °C ±2", "cp1252"), ("备份保存在杭州机房", "gb18030")],
)
def test_a_line_from_windows_is_recognised(text, encoding):
    assert likely_encoding(f"- {text}\n".encode(encoding)) == encoding


@pytest.mark.parametrize(
    "data",
    [
        "회의는 금요일입니다\n".encode("cp949"),
        "会議は金曜日です\n".encode("shift_jis"),
        "會議在星期五舉行\n".encode("big5"),
        "Встреча в пятницу\n".encode("cp1251"),
        "Diseño ".encode() + b"\x92\n",
    ],
    ids=["Korean", "Japanese", "Big5", "Cyrillic", "one bad byte"],
)
def test_no_other_encoding_is_taken_for_one_of_those(data):
    with pytest.raises(UnicodeDecodeError):
        data.decode(likely_encoding(data))
