"""The NLI model, with a low-rank adapter on its upper layers that can be trained on a CPU."""

import random
from pathlib import Path

import numpy as np
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from uasek_vec.inference.converting.originals import keep_first_token_only
from uasek_vec.inference.manifest import manifest

Pair = tuple[str, str]

FROZEN_LAYERS = 4
RANK = 8
# Where the processor lacks it, bfloat16 takes three times as long as float32.
PRECISION = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


class Adapted(torch.nn.Module):
    def __init__(self, frozen: torch.nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = torch.nn.Parameter(torch.randn(RANK, frozen.in_features) * 0.03)
        self.up = torch.nn.Parameter(torch.zeros(frozen.out_features, RANK))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.frozen(inputs) + inputs @ self.down.T.to(PRECISION) @ self.up.T.to(PRECISION)


class Student:
    """The judge, cut in two: the lower layers never change, so they run once for each pair."""

    def __init__(self) -> None:
        spec = manifest()["judge"]
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            spec.name, revision=spec.revision
        )
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            spec.name, revision=spec.revision, dtype=PRECISION
        ).requires_grad_(False)
        self.layers = self.model.deberta.encoder.layer
        upper = (f"deberta.encoder.layer.{n}." for n in range(FROZEN_LAYERS, len(self.layers)))
        trained = (*upper, "pooler", "classifier")
        self.factors: dict[str, torch.nn.Parameter] = {}
        for name, module in list(self.model.named_modules()):
            if isinstance(module, torch.nn.Linear) and name.startswith(trained):
                self.model.set_submodule(name, adapter := Adapted(module))
                self.factors |= {f"{name}.up": adapter.up, f"{name}.down": adapter.down}
        keep_first_token_only(self.model.deberta)
        self.positions = self.model.deberta.encoder.get_rel_embedding()
        self.lower_states: dict[Pair, torch.Tensor] = {}

    def logits(self, pairs: list[Pair]) -> torch.Tensor:
        states = [self.lower_states[pair] for pair in pairs]
        mask = pad_sequence([torch.ones(len(state)) for state in states], batch_first=True)
        self._reach(mask.shape[1])
        upper = self.model.deberta.encoder(pad_sequence(states, batch_first=True), mask)[0]
        return self.model.classifier(self.model.pooler(upper)).float()

    @torch.no_grad()
    def read(self, pairs: list[Pair]) -> None:
        """Run the lower layers. `logits` takes only pairs that were read."""
        self.model.eval().deberta.encoder.layer = self.layers[:FROZEN_LAYERS]
        for batch in batches(list(set(pairs) - self.lower_states.keys()), 32):
            inputs = self.tokenizer(*zip(*batch, strict=True), padding=True, return_tensors="pt")
            self._reach(inputs.input_ids.shape[1])
            states = self.model.deberta(**inputs)[0]
            for pair, state, mask in zip(batch, states, inputs.attention_mask, strict=True):
                self.lower_states[pair] = state[: mask.sum()]
        self.model.deberta.encoder.layer = self.layers[FROZEN_LAYERS:]

    def batches(self, items: list, size: int) -> list[list]:
        """Of like length, to spare padding; in random order. An item starts with its pair."""
        return batches(items, size, lambda item: len(self.lower_states[item[:2]]))

    def load(self, path: Path) -> None:
        with np.load(path) as saved:
            for name, factor in self.factors.items():
                factor.data = torch.from_numpy(saved[name]).float()

    def save(self, path: Path) -> None:
        np.savez(path, **{name: x.detach().half().numpy() for name, x in self.factors.items()})

    def _reach(self, length: int) -> None:
        """Leave out the relative positions that this batch is too short to use: half the work."""
        middle = len(self.positions) // 2
        span = min(length, middle)
        near = self.positions[middle - span : middle + span]
        self.model.deberta.encoder.get_rel_embedding = lambda: near
        for layer in self.layers:
            layer.attention.self.pos_ebd_size = span


def batches(items: list, size: int, length=lambda pair: len("".join(pair).encode())) -> list[list]:
    ordered = sorted(sorted(items), key=lambda item: length(item) * random.uniform(0.9, 1.1))
    cut = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    return random.sample(cut, len(cut))
