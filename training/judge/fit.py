"""Fit the judge's adapter: python -m training.judge.fit

An NLI model assumes that two sentences are about one thing, so it takes "staging uses SQLite"
to contradict "production uses PostgreSQL", and sees no clash between a bug and its fix. The
adapter teaches it our question instead: does the newer text make the older one wrong? Its three
outputs keep their places, and come to mean duplicate, compatible and conflict.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import torch

from training.judge.corpus import Example, examples
from training.judge.student import Student
from uasek_vec.config import Settings, bundled
from uasek_vec.conflicts.judging.reading import as_read
from uasek_vec.inference.manifest import manifest
from uasek_vec.inference.models import Models

LABELS = ("duplicate", "compatible", "conflict")
BATCH = 16
LEARNING_RATE = 7e-4
WARM_UP = 0.06
# The share of compatible pairs that is used, by how near the two are.
SHARE_BY_RANK = (0.9, 0.5, 0.3)
# Of each pair in each order, in one epoch. The judge is asked both ways round.
SHARE_IN_AN_EPOCH = 0.8


def as_taught(example: Example) -> list[Example]:
    """Most products are in no list, so the judge must also learn to do without their kinds."""
    forms = (as_read(*example[:2], kinds=random.random() < 0.7)[::order] for order in (1, -1))
    return [example._replace(older=first, newer=second) for first, second in forms]


def is_used(example: Example) -> bool:
    return example.label != "compatible" or random.random() < SHARE_BY_RANK[example.nearness.rank]


def train(student: Student, taught: list[Example], epochs: int) -> None:
    factors = list(student.factors.values())
    optimizer = torch.optim.AdamW(factors, weight_decay=0.05)
    for epoch in range(epochs):
        chosen = [each for each in taught if random.random() < SHARE_IN_AN_EPOCH]
        student.read([each[:2] for each in chosen])
        batches = student.batches(chosen, BATCH)
        for step, batch in enumerate(batches):
            done = (epoch + (step + 0.5) / len(batches)) / epochs
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(done / WARM_UP, 1 - done)
            logits = student.logits([each[:2] for each in batch])
            labels = torch.tensor([LABELS.index(each.label) for each in batch])
            torch.nn.functional.cross_entropy(logits, labels, label_smoothing=0.04).backward()
            torch.nn.utils.clip_grad_norm_(factors, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            if step % 100 == 0:
                print(f"epoch {epoch + 1} of {epochs}: step {step} of {len(batches)}")


@torch.no_grad()
def score(student: Student, held_out: list[Example]) -> str:
    student.read([each[:2] for each in held_out])
    outcomes = defaultdict(list)
    for batch in student.batches(held_out, 32):
        odds = student.logits([each[:2] for each in batch]).softmax(1)[:, LABELS.index("conflict")]
        for each, odd in zip(batch, odds.tolist(), strict=True):
            outcomes[each.kind].append((odd > 0.5, each.label == "conflict"))
    return "; ".join(
        f"{kind}: {seen.count((True, True))} found, {seen.count((False, True))} missed, "
        f"{seen.count((True, False))} false"
        for kind, seen in sorted(outcomes.items())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the judge's adapter.")
    parser.add_argument("--to", type=Path, default=bundled("models") / manifest()["judge"].adapter)
    parser.add_argument("--from", dest="start", type=Path, help="go on from this adapter")
    parser.add_argument("--epochs", type=int, default=3)
    options = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)

    used = filter(is_used, examples(Models(Settings.from_environment().models).embedder))
    pairs = [form for example in used for form in as_taught(example)]
    student = Student()
    if options.start:
        student.load(options.start)
    train(student, [each for each in pairs if not each.is_held_out], options.epochs)
    student.save(options.to)
    print("Held out:", score(student, [each for each in pairs if each.is_held_out]))


if __name__ == "__main__":
    main()
