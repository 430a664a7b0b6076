"""Models as sentence-transformers defines them: the source of a graph, and its reference."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
import sentence_transformers
import torch

from uasek_vec.errors import ModelError
from uasek_vec.inference.download_policy import WITHOUT_A_NETWORK
from uasek_vec.inference.manifest import Card, ModelSpec, Template
from uasek_vec.inference.runtime import Floats
from uasek_vec.inference.weights import read_adapter

Pairs = list[tuple[str, str]]

_MAX_TOKENS = 512
# Some models ship as bfloat16, which ONNX cannot run; and plain attention traces cleanly.
_TRACEABLE = {"dtype": torch.float32, "attn_implementation": "eager"}


class OriginalEmbedder(torch.nn.Module):  # type: ignore[misc]
    """The model's whole pipeline, so that its own pooling ends up in the graph."""

    inputs = ("tokens",)

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.model = _load(sentence_transformers.SentenceTransformer, spec)

    def forward(self, tokens: Any) -> Any:
        encoder, *heads = self.model
        token_vectors = encoder.auto_model(input_ids=tokens)[0]
        mask = torch.ones_like(token_vectors[..., 0], dtype=torch.int64)
        features = {"token_embeddings": token_vectors, "attention_mask": mask}
        for head in heads:
            features = head(features)
        return torch.nn.functional.normalize(features["sentence_embedding"])

    def drop_unread_tokens(self) -> None:
        if any(getattr(module, "pooling_mode", None) == "cls" for module in self.model):
            keep_first_token_only(self.model[0].auto_model)

    def answers(self, pairs: Pairs) -> Floats:
        """The vectors of the queries, then of the passages."""
        queries, passages = zip(*pairs, strict=True)
        options = {"normalize_embeddings": True, "show_progress_bar": False}
        return np.concatenate(
            [
                self.model.encode(list(queries), prompt=self._prefix("query"), **options),
                self.model.encode(list(passages), prompt=self._passage_prefix(), **options),
            ]
        )

    def card(self, name: str, pairs: Pairs) -> Card:
        queries, passages = np.split(self.answers(pairs), 2)
        cosines = queries @ passages.T
        return Card(
            name=name,
            fingerprint=_fingerprint(
                self.model, f"{self._prefix('query')} {self._passage_prefix()}"
            ),
            template=_template(self.model),
            query_prefix=self._prefix("query"),
            passage_prefix=self._passage_prefix(),
            dimensions=queries.shape[1],
            unrelated_cosine=round(float(cosines[~np.eye(len(pairs), dtype=bool)].mean()), 3),
            related_cosine=round(float(cosines.diagonal().mean()), 3),
        )

    def _passage_prefix(self) -> str:
        return self._prefix("document", "passage", "corpus")

    def _prefix(self, *names: str) -> str:
        prompts = (
            self.model.prompts.get(name) for name in (*names, self.model.default_prompt_name)
        )
        return next(filter(None, prompts), "")


class OriginalClassifier(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.model = _load(sentence_transformers.CrossEncoder, spec)
        if spec.adapter:
            _merge_adapter(self.model.model, spec.adapter)
        has_segments = self.model.config.type_vocab_size > 1
        self.inputs = ("tokens", "segments") if has_segments else ("tokens",)

    def forward(self, tokens: Any, segments: Any = None) -> Any:
        return self.model.model(input_ids=tokens, token_type_ids=segments).logits

    def drop_unread_tokens(self) -> None:
        keep_first_token_only(self.model.model.base_model)

    def answers(self, pairs: Pairs) -> Floats:
        logits = self.model.predict(
            pairs, activation_fn=torch.nn.Identity(), show_progress_bar=False
        )
        return np.asarray(logits, dtype=np.float32).reshape(len(pairs), -1)

    def card(self, name: str, pairs: Pairs) -> Card:
        return Card(
            name=name,
            fingerprint=_fingerprint(self.model),
            template=_template(self.model),
            labels=[label for _, label in sorted(self.model.config.id2label.items())],
        )


def _merge_adapter(model: Any, adapter: str) -> None:
    """Add our low-rank correction to each layer. It then costs nothing to run."""
    with torch.no_grad():
        for name, (up, down) in read_adapter(adapter).items():
            model.get_parameter(name).add_(torch.from_numpy(up @ down))


def keep_first_token_only(transformer: Any) -> None:
    """Where only the first token is read, the last layer need not finish the others."""
    if transformer.config.model_type in ("bert", "roberta", "xlm-roberta", "deberta-v2"):
        transformer.encoder.layer[-1].attention.output.register_forward_pre_hook(
            lambda _, states: tuple(each[:, :1] for each in states)
        )


def _load(loader: Callable[..., Any], spec: ModelSpec) -> Any:
    try:
        return loader(spec.name, revision=spec.revision, device="cpu", model_kwargs=_TRACEABLE)
    except Exception as error:  # The hub, its HTTP client and transformers each raise their own.
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        raise ModelError(
            f"Cannot load the model {spec.name}: {cause}\nCheck its name and the network. "
            f"{WITHOUT_A_NETWORK}"
        ) from error


def _template(model: Any) -> Template:
    """Find the special tokens by seeing what the tokenizer puts around a known word."""
    tokenizer = model.tokenizer
    word = tokenizer.encode("a", add_special_tokens=False)
    single, pair = tokenizer.encode("a"), tokenizer.encode("a", "a")
    start = single[: single.index(word[0])]
    end = single[len(start) + len(word) :]
    between = pair[len(start) + len(word) : len(pair) - len(word) - len(end)]
    max_tokens = min(model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
    return Template(start=start, between=between, end=end, max_tokens=max_tokens)


def _fingerprint(model: Any, prefixes: str = "") -> str:
    digest = hashlib.sha256(prefixes.encode())
    for module in model:
        digest.update(str(getattr(module, "pooling_mode", "")).encode())
    for weights in model.parameters():
        digest.update(weights.detach().contiguous().numpy())
    return digest.hexdigest()[:16]
