import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.capture.conftest import RULE
from uasek_vec import Settings
from uasek_vec.capture.lasting import candidates_in, lasting_in
from uasek_vec.capture.spoken import without_private
from uasek_vec.capture.words import gist, hidden_in, own_words, sentences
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
        (f"{ASK}\n\nHi team,\n\n{RULE}\n\nBest,\nBob", ASK),
        (f"<private>a</private> {ASK} <private>b</private>.", f"{ASK} [REDACTED]."),
        (f"<system-reminder>{RULE}</system-reminder>", ""),
        (f"{RULE} " * 20, ""),
        (f"my rules:\n- {RULE}\n- be brief", f"my rules:\n- {RULE}\n- be brief"),
        (f"{ASK}\n\x1b[32m{RULE}\x1b[0m", ASK),
        ("the DB is on 10.0.3.17:5433", "the DB is on 10.0.3.17:5433"),
        (f"ok\n\n{RULE}", f"ok\n{RULE}"),
        ("use `a[0]={}` in src/a/b_2.py", "use `a[0]={}` in src/a/b_2.py"),
    ],
    ids=lambda text: repr(text[:45]),
)
def test_only_the_users_own_words_are_kept(prompt, own):
    assert own_words(prompt).strip() == own


@pytest.mark.parametrize(
    "typed",
    [
        "log in with password {}",
        "数据库密码 {}，连一下",
        "entra con la contraseña {}",
        "set STRIPE_KEY={} and run it",
        "always connect with mysql -u root -p{} here",
        "run deploy --password {} please",
        "try curl -u ann:{} against staging",
        "post it to https://hooks.slack.com/services/T01/B02/{} when done",
        "here it is {0}{0} use that",
    ],
)
def test_a_secret_is_redacted_however_it_is_typed_and_no_reply_repeats_it(typed):
    prompt = typed.format(secret := "Xk29fjq8Lm")
    assert "[REDACTED]" in own_words(prompt) and secret not in own_words(prompt)
    echo = secret * prompt.count(secret)
    kept = gist(f"It works. I wrote {echo} down.", hidden_in(prompt))
    assert kept in ("It works.", "It works. I wrote [REDACTED] down.")


@pytest.mark.parametrize(
    "typed",
    [
        "the password reset page passes tests, keyboard and token handling too",
        "use key `user_id` for the cache and pass utf-8 to sha256",
        "revert 0381a524da4c363a02ecd2ee720d8b641b187af9 in AbstractSingletonProxyFactoryBean",
        "run mkdir -p build and git push -u origin main, then mysql -p",
    ],
)
def test_what_only_speaks_of_secrets_stays(typed):
    assert own_words(typed) == typed


def test_an_item_keeps_its_lead_in_and_a_sentence_with_a_hole_is_no_candidate():
    prompt = "Never do these:\n- Use default exports.\n\nNever run it <private>on X</private> here."
    assert candidates_in(own_words(prompt)) == ["Never do these: Use default exports."]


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


def test_reading_the_inner_layers_changes_no_vector():
    embedder = Models(Settings.from_environment().models).embedder
    vector, states = embedder.read(RULE)
    assert vector == pytest.approx(embedder.embed_passages([RULE])[0], abs=1e-3)
    assert states.shape == (2, len(embedder.tokenize(RULE)) + 2, len(vector))
