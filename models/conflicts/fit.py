"""Fit the judge's adapter to the pairs in this folder: python models/conflicts/fit.py

An NLI model assumes that two sentences are about one thing, so it takes "staging uses SQLite"
to contradict "production uses PostgreSQL". A low-rank adapter on its upper layers teaches it
our question instead: can both be true now? Its three outputs keep their places, and come to
mean duplicate (entailment), compatible (neutral) and conflict (contradiction).
"""

import argparse
import json
import random
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from uasek_vec.conflicts.judging.claims import claims_in
from uasek_vec.conflicts.judging.rivals import with_kinds
from uasek_vec.conflicts.judging.subjects import parallel_clauses
from uasek_vec.inference.manifest import manifest

HERE = Path(__file__).parent
LABELS = ("duplicate", "compatible", "conflict")
FROZEN_LAYERS = 6
RANK = 4
EPOCHS = 4
BATCH = 16
LEARNING_RATE = 1.5e-3
NEIGHBOURS_PER_EPOCH = 400


class Example(NamedTuple):
    first: str
    second: str
    label: str
    kind: str


class Adapted(torch.nn.Module):
    def __init__(self, frozen: torch.nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = torch.nn.Parameter(torch.randn(RANK, frozen.in_features) * 0.03)
        self.up = torch.nn.Parameter(torch.zeros(frozen.out_features, RANK))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.frozen(inputs) + inputs @ self.down.T.bfloat16() @ self.up.T.bfloat16()


class Student:
    """The judge, cut in two: the lower layers never change, so they run once for each pair."""

    def __init__(self) -> None:
        spec = manifest()["judge"]
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            spec.name, revision=spec.revision
        )
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            spec.name, revision=spec.revision, dtype=torch.bfloat16
        ).requires_grad_(False)
        self.layers = self.model.deberta.encoder.layer
        upper = (f"deberta.encoder.layer.{n}." for n in range(FROZEN_LAYERS, len(self.layers)))
        trained = (*upper, "pooler", "classifier")
        self.adapters = {
            name: Adapted(module)
            for name, module in self.model.named_modules()
            if isinstance(module, torch.nn.Linear) and name.startswith(trained)
        }
        for name, adapter in self.adapters.items():
            self.model.set_submodule(name, adapter)
        self.positions = self.model.deberta.encoder.get_rel_embedding()
        self.lower_states: dict[tuple[str, str], torch.Tensor] = {}

    @torch.no_grad()
    def read(self, pairs: list[tuple[str, str]]) -> None:
        self.model.eval().deberta.encoder.layer = self.layers[:FROZEN_LAYERS]
        for batch in batches(pairs, 64):
            inputs = self.tokenizer(*zip(*batch, strict=True), padding=True, return_tensors="pt")
            self._reach(inputs.input_ids.shape[1])
            states = self.model.deberta(**inputs)[0]
            for pair, state, mask in zip(batch, states, inputs.attention_mask, strict=True):
                self.lower_states[pair] = state[: mask.sum()]
        self.model.deberta.encoder.layer = self.layers[FROZEN_LAYERS:]

    def logits(self, pairs: list[tuple[str, str]]) -> torch.Tensor:
        states = [self.lower_states[pair] for pair in pairs]
        mask = pad_sequence([torch.ones(len(state)) for state in states], batch_first=True)
        self._reach(mask.shape[1])
        upper = self.model.deberta.encoder(pad_sequence(states, batch_first=True), mask)[0]
        return self.model.classifier(self.model.pooler(upper)).float()

    def _reach(self, length: int) -> None:
        """Leave out the relative positions that this batch is too short to use: half the work."""
        middle = len(self.positions) // 2
        span = min(length, middle)
        near = self.positions[middle - span : middle + span]
        self.model.deberta.encoder.get_rel_embedding = lambda: near
        for layer in self.layers:
            layer.attention.self.pos_ebd_size = span

    def factors(self) -> dict[str, torch.Tensor]:
        return {
            f"{name}.{part}": getattr(adapter, part)
            for name, adapter in self.adapters.items()
            for part in ("up", "down")
        }


def examples_in(row: dict) -> Iterator[Example]:
    """A labelled pair of texts, as the pairs that the judge would be asked about."""
    a, b, label, kind = row["a"], row["b"], row["label"], row["kind"]
    if label == "duplicate" or kind == "neighbour":
        yield Example(*with_kinds(a, b), label, kind)
        return
    for pair in parallel_clauses(a, b)[:1] if kind in ("buried", "long") else ():
        if row.get("clash") in (None, [a[slice(*pair[0].span)], b[slice(*pair[1].span)]]):
            yield Example(*with_kinds(*in_context(pair)), label, kind)
    pairs = [(first, second) for first in claims_in(a) for second in claims_in(b)]
    if clash := row.get("clash"):
        others = [p for p in pairs if not all(map(str.__contains__, in_context(p), clash))]
        for pair in random.sample(others, min(2, len(others))) if kind == "buried" else ():
            yield Example(*with_kinds(*in_context(pair)), "compatible", "long")
        pairs = [pair for pair in pairs if [claim.sentence for claim in pair] == clash]
    for pair in random.sample(pairs, min(4, len(pairs))):
        plain = in_context(pair)
        yield Example(*with_kinds(*plain), label, kind)
        # Most products are in no list, so it must also learn to do without their kinds.
        if kind in ("terse", "unrelated", "swap") and with_kinds(*plain) != plain:
            yield Example(*plain, label, kind)


def in_context(pair: tuple) -> tuple[str, str]:
    return pair[0].in_context, pair[1].in_context


def batches(items: list, size: int) -> list[list]:
    """Of like length, to spare padding; in random order."""
    ordered = sorted(items, key=lambda x: len((x[0] + x[1]).encode()) * random.uniform(0.8, 1.2))
    cut = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    return random.sample(cut, len(cut))


def train(student: Student, examples: list[Example], held_out: list[Example]) -> None:
    neighbours = [example for example in examples if example.kind == "neighbour"]
    written = [example for example in examples if example.kind != "neighbour"]
    steps = EPOCHS * -(-(len(written) + NEIGHBOURS_PER_EPOCH) // BATCH)
    factors = list(student.factors().values())
    optimizer = torch.optim.AdamW(factors, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, total_steps=steps, pct_start=0.1, anneal_strategy="linear"
    )
    for epoch in range(EPOCHS):
        for batch in batches(written + random.sample(neighbours, NEIGHBOURS_PER_EPOCH), BATCH):
            logits = student.logits([each[:2][:: random.choice((1, -1))] for each in batch])
            labels = torch.tensor([LABELS.index(each.label) for each in batch])
            torch.nn.functional.cross_entropy(logits, labels, label_smoothing=0.03).backward()
            torch.nn.utils.clip_grad_norm_(factors, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        print(f"epoch {epoch + 1} of {EPOCHS}", score(student, held_out), flush=True)


@torch.no_grad()
def score(student: Student, examples: list[Example]) -> str:
    if not examples:
        return ""
    logits = sum(student.logits([each[:2][::order] for each in examples]) for order in (1, -1))
    flagged = (logits / 2).softmax(1)[:, LABELS.index("conflict")] > 0.5
    true = torch.tensor([example.label == "conflict" for example in examples])
    found = (flagged & true).sum()
    return f"held out: precision {found / flagged.sum():.3f}, recall {found / true.sum():.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the judge's adapter.")
    parser.add_argument("--hold-out", action="store_true", help="score on a seventh of the pairs")
    parser.add_argument("--to", type=Path, default=HERE / "adapter.npz")
    options = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)

    examples: list[Example] = []
    held_out: list[Example] = []
    for file in sorted(HERE.glob("*.jsonl")):
        for row in map(json.loads, file.read_bytes().splitlines()):
            # By the first text, which several pairs share.
            is_held = options.hold_out and zlib.crc32(row["a"].encode()) % 7 == 0
            (held_out if is_held else examples).extend(examples_in(row))

    student = Student()
    student.read([each[:2][::order] for each in examples + held_out for order in (1, -1)])
    train(student, examples, held_out)
    halves = {name: factor.detach().half().numpy() for name, factor in student.factors().items()}
    np.savez(options.to, **halves)


if __name__ == "__main__":
    main()
