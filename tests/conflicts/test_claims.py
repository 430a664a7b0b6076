import json

from tests.conftest import REPOSITORY
from uasek_vec.conflicts.judging.claims import claims_in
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


def test_no_benchmark_text_is_in_the_training_data(shared_data):
    def texts(*files):
        rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
        return {row[side] for row in rows for side in "ab"}

    training = texts(*(REPOSITORY / "models" / "conflicts").glob("*.jsonl"))
    assert not training & texts(shared_data / "conflicts" / "dev.jsonl")
