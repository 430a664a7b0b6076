import json

import pytest

from tests.conftest import REPOSITORY
from uasek_vec.conflicts.judging.claims import claims_in
from uasek_vec.conflicts.judging.reading import as_read
from uasek_vec.conflicts.judging.rivals import with_kinds


def test_a_claim_carries_its_heading_speaker_or_antecedent():
    text = "## Staging\n- Port 80.\n\n## Notes\nAda: Hello. Dr. Roy is away. He is ill. Who knew?"
    claims = claims_in(text)
    assert [claim.in_context for claim in claims] == [
        "Staging: Port 80.",
        "Notes: Ada: Hello.",
        "Notes: Ada: Dr. Roy is away.",
        "Notes: Ada: Dr. Roy is away. He is ill.",
    ]
    assert all(text[slice(*claim.span)] == claim.sentence for claim in claims)


def test_a_product_that_is_also_a_word_needs_its_capital():
    assert with_kinds("go with Go on AWS", "改用飞书和aws") == (
        "go with Go (language) on AWS",
        "改用飞书 (chat tool)和aws",
    )


def test_a_wrapped_line_is_not_a_sentence_but_a_short_one_is():
    text = "Always pass `--frozen` so uv doesn't\nrewrite `uv.lock`.\nport 80\nhost alpha"
    assert [claim.sentence for claim in claims_in(text)] == [
        "Always pass `--frozen` so uv doesn't\nrewrite `uv.lock`.",
        "port 80",
        "host alpha",
    ]


def test_what_differs_is_marked_only_in_texts_that_are_nearly_the_same():
    assert as_read("App > Limits: **Retries**: `3`", "App > Limits: Retries:\n5") == (
        "Limits: Retries: «3»",
        "Limits: Retries: «5»",
    )
    assert as_read("Owls nest in barns.", "Tea is at four.") == (
        "Owls nest in barns.",
        "Tea is at four.",
    )


@pytest.mark.parametrize(
    ("older", "newer", "read"),
    [
        ("The port is 80.", "The port is now 81.", "The port is «81.»"),
        ("The button says Buy", "The button says Buy now", "The button says Buy «now»"),
        ("For now the port is 80.", "For now the port is 81.", "For now the port is «81.»"),
    ],
)
def test_an_added_now_is_left_out_only_beside_a_changed_value(older, newer, read):
    assert as_read(older, newer)[1] == read


def test_no_benchmark_text_is_in_the_training_data(shared_data):
    files = (REPOSITORY / "training" / "judge" / "data").glob("*/*")
    training = "".join(file.read_text("utf-8") for file in files)
    assert "# project:" in training
    sets = ("conflicts/dev.jsonl", "updates/dev.jsonl", "months/*.memories.jsonl")
    lines = (
        line
        for name in sets
        for f in shared_data.glob(name)
        for line in f.read_bytes().splitlines()
    )
    texts = {row.get(key, "") for row in map(json.loads, lines) for key in ("a", "b", "content")}
    assert [text for text in texts if len(text.encode()) > 30 and text in training] == []
