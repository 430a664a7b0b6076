"""Text to token ids, without transformers."""

from collections.abc import Callable
from pathlib import Path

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
