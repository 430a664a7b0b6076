import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uasek_vec.config import Settings
from uasek_vec.inference.models import Models
from uasek_vec.text.tokens import clip_to_tokens, estimate_tokens

SAMPLES = {
    "english": "The nightly build copies the staging database before it runs the migrations.",
    "spanish": "La compilación nocturna copia la base de datos antes de ejecutar las migraciones.",
    "chinese": "每晚的构建会先复制预发布环境的数据库，然后再运行迁移脚本。",
    "code": "def retry(call, *, times=3):\n    for n in range(times):\n        yield call(n)\n",
    "hex": hashlib.sha256(b"id").hexdigest(),
    "emoji": "🎉🚀👩‍👩‍👧🇪🇸✅",
}


@pytest.mark.parametrize("text", SAMPLES.values(), ids=SAMPLES)
def test_the_estimate_is_not_under_a_real_tokenizers_count(text):
    tokenize = Models(Settings.from_environment().models).embedder.tokenize
    assert len(tokenize(text)) <= estimate_tokens(text) <= len(text.encode())


def test_prose_is_not_priced_like_code():
    assert estimate_tokens(SAMPLES["english"]) < 2.2 * len(SAMPLES["english"].split())


@given(st.text() | st.sampled_from(list(SAMPLES.values())), st.integers(3, 60))
def test_a_clipped_text_fits(text, tokens):
    clipped = clip_to_tokens(text, tokens)
    assert estimate_tokens(clipped) <= tokens
    assert len(clipped) <= 4 * tokens
    assert text.startswith(clipped.removesuffix("…"))
