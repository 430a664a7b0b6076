import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.capture.conftest import RULE
from uasek_vec import Settings
from uasek_vec.capture.lasting import lasting_in
from uasek_vec.capture.spoken import without_private
from uasek_vec.capture.words import gist, own_words, sentences
from uasek_vec.inference.models import Models

ASK = "what do you make of this"


@pytest.mark.parametrize(
    ("prompt", "own"),
    [
        (f"{ASK}\n```\n{RULE}\n\n{RULE}\n```\nbe brief", f"{ASK}\nbe brief"),
        (f"{ASK}: ```\n{RULE}\n```", ASK),
        (f"{ASK}\n```\n{RULE}", ASK),
        (f"{ASK}\n> {RULE}", ASK),
        (f"{ASK}:\n\n{RULE}\n\n{RULE}", f"{ASK}:"),
        (f"{ASK}：\n{RULE}\n\n对吗？", f"{ASK}：\n对吗？"),
        (f"{ASK}\n\n# Contributing\n\n- {RULE}\n\n{RULE}", ASK),
        (f"{ASK} [Pasted text #1 +40 lines]", ASK),
        (f"{ASK}\n<pasted_text>\n{RULE}\n</pasted_text>", ASK),
        (f"{ASK}\n--- Content from referenced files ---\n{RULE}", ASK),
        (f"<attached_files>{RULE}</attached_files><user_query>\n{ASK}\n</user_query>", ASK),
        (f"# Context from my IDE setup:\n{RULE}\n## My request for Codex:\n{ASK}", ASK),
        (f"{ASK}\n" + f"2026-03-01 10:00:00 WARN {RULE}\n" * 9_000 + "\nfix it", f"{ASK}\nfix it"),
        (f'Traceback (most recent call last):\n  File "a.py"\nValueError: {RULE}\n\nwhy?', "why?"),
        (f"{ASK}\nnpm WARN deprecated {RULE}", ASK),
        (f"<system-reminder>{RULE}</system-reminder>", ""),
        (f"{RULE} " * 20, ""),
        (f"my rules:\n- {RULE}\n- be brief", f"my rules:\n- {RULE}\n- be brief"),
        (f"ok\n\n{RULE}", f"ok\n{RULE}"),
        ("use `a[0]={}` in src/a/b_2.py", "use `a[0]={}` in src/a/b_2.py"),
    ],
    ids=lambda text: repr(text[:45]),
)
def test_only_the_users_own_words_are_kept(prompt, own):
    assert own_words(prompt).strip() == own


def test_a_gist_is_whole_sentences_of_prose():
    reply = (
        "**Fixed** it.\n\n| a | b |\n|---|---|\n\n- Added a test.\n" + "It was a long story. " * 40
    )
    assert gist(reply).startswith("Fixed it. Added a test. It was")
    assert gist(reply).endswith("story.…") and len(gist(reply)) <= 400


PIECES = ["<private>", "</private>", "```", "\n", "\n\n", ":", "# ", "- ", "<a>", "</a>", "\ud83d"]
TEXT = st.lists(st.sampled_from([*PIECES, "words. ", " ", "？", "<memories>", "\r"])).map("".join)


@settings(derandomize=True, max_examples=300)
@given(TEXT, TEXT)
def test_any_text_is_taken_and_no_private_part_comes_out(before, after):
    before = before.replace("<memories>", "")
    text = f"{before}<private>hush hush hush</private>{after}"
    assert b"hush" not in (own_words(text) + gist(text) + without_private(text)).encode(
        errors="replace"
    )


@pytest.mark.parametrize(
    "text",
    [
        "<a>\n" * 50_000,
        "a" * 10**6,
        "<private>" * 10**5,
        "`" * 10**5,
        " " * 10**5 + "x",
        "a.\n:" * 10**5,
    ],
    ids=len,
)
def test_a_huge_prompt_leaves_little(text):
    assert len(own_words(text)) < 2_000


# None of these is among the sentences that the model was fitted on.
@pytest.mark.parametrize(
    ("prompt", "lasting"),
    [
        ("Fix the header. From now on run the linter before you commit anything.", 1),
        ("no. we never call the payment gateway from a request handler. move it", 1),
        ("Remember that I prefer small pull requests over one large one.", 0),
        ("把这个按钮改成蓝色。以后所有接口的时间字段都统一用 UTC。", 1),
        ("Arregla el login. En este proyecto siempre escribimos los commits en inglés.", 1),
        ("can you add a dark mode toggle to the settings page", None),
        ("the build always fails on my branch since this morning, can you look?", None),
        ("ok thanks, looks good to me", None),
        ("帮我看一下这个测试为什么一直失败", None),
        ("cambia el color del botón y sube los cambios", None),
        (f'The old wiki said "{RULE}"', None),
    ],
)
def test_lasting_is_told_from_passing_in_three_languages(prompt, lasting):
    found = lasting_in(own_words(prompt), Models(Settings.from_environment().models).embedder)
    assert found == ([] if lasting is None else [sentences(prompt)[lasting]])
