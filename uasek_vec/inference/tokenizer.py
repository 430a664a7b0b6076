"""Text to token ids, without transformers."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Any

PIECES_FILE = "tokenizer.model"
TOKENIZER_FILE = "tokenizer.json"

Tokenize = Callable[[str], list[int]]


def load_tokenizer(folder: Path) -> Tokenize:
    """The folder's tokenizer. It adds no special tokens, and reads none from the text."""
    if (folder / PIECES_FILE).exists():
        from sentencepiece import SentencePieceProcessor

        encode: Tokenize = SentencePieceProcessor(
            model_proto=(folder / PIECES_FILE).read_bytes()
        ).encode
        return encode

    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str((folder / TOKENIZER_FILE).read_text(encoding="utf-8"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return lambda text: tokenizer.encode(text, add_special_tokens=False).ids


def as_sentencepiece(definition: dict[str, Any]) -> bytes:
    """A unigram tokenizer with the same ids and normalisation."""
    from sentencepiece import sentencepiece_model_pb2

    model = sentencepiece_model_pb2.ModelProto()
    special = {token["id"] for token in definition["added_tokens"] if token["special"]}
    for number, (piece, score) in enumerate(definition["model"]["vocab"]):
        entry = model.pieces.add(piece=piece, score=score)
        if number == definition["model"]["unk_id"]:
            entry.type = entry.UNKNOWN
        elif number in special:
            entry.type = entry.CONTROL
    normalizer = definition["normalizer"] or {}
    for step in normalizer.get("normalizers", [normalizer]):
        if table := step.get("precompiled_charsmap"):
            model.normalizer_spec.precompiled_charsmap = base64.b64decode(table)
    return bytes(model.SerializeToString())
