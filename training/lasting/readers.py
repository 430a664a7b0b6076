"""A small convolution over the tokens' states in one layer of the embedder."""

import random

import numpy as np
import torch
from torch import nn

_NARROW, _PATTERNS = 96, 128
_EPOCHS, _BATCH, _RATE = 5, 64, 2e-3
_SMOOTHING = 0.04


class Reader(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrowing, self.dropout = nn.Linear(width, _NARROW), nn.Dropout(0.25)
        self.of_three = nn.Conv1d(_NARROW, _PATTERNS, 3, padding=1)
        self.of_pooled = nn.Linear(2 * _PATTERNS, 1)

    def forward(self, batch: list[torch.Tensor]) -> torch.Tensor:
        states = nn.utils.rnn.pad_sequence(batch, batch_first=True)
        is_token = states.any(-1, keepdim=True)
        narrow = self.narrowing(self.dropout(states)).relu() * is_token
        found = self.of_three(narrow.mT).mT.relu() * is_token
        pooled = torch.cat([found.amax(1), found.sum(1) / is_token.sum(1)], 1)
        return self.of_pooled(self.dropout(pooled))[:, 0]


def fit(
    states: list[np.ndarray], labels: np.ndarray, weights: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Its weights, as `capture.lasting.Model` has them."""
    torch.manual_seed(seed)
    chance, sample = random.Random(seed), np.concatenate(states[::5])
    middle, spread = sample.mean(0), sample.std(0)
    inputs = [torch.from_numpy((each - middle) / spread) for each in states]
    targets = torch.tensor(labels * (1 - _SMOOTHING) + _SMOOTHING / 2).float()
    shares, reader = torch.tensor(weights / weights.mean()).float(), Reader(len(middle))
    batches = []
    for _ in range(_EPOCHS):  # Of like lengths, so that little time goes to padding.
        order = sorted(range(len(inputs)), key=lambda n: len(inputs[n]) + 8 * chance.random())
        epoch = [order[at : at + _BATCH] for at in range(0, len(order), _BATCH)]
        batches += chance.sample(epoch, len(epoch))
    optimiser = torch.optim.AdamW(reader.parameters(), _RATE, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=len(batches))
    for batch in batches:
        logits = reader([inputs[n] for n in batch])
        optimiser.zero_grad()
        nn.BCEWithLogitsLoss(shares[batch])(logits, targets[batch]).backward()
        optimiser.step()
        schedule.step()

    fitted = {name: each.numpy() for name, each in reader.state_dict().items()}
    narrowing = fitted["narrowing.weight"].T / spread[:, None]
    return {
        "narrowing": narrowing,
        "narrowing_bias": fitted["narrowing.bias"] - middle @ narrowing,
        "of_three": fitted["of_three.weight"].transpose(2, 1, 0).reshape(-1, _PATTERNS),
        "of_three_bias": fitted["of_three.bias"],
        "of_pooled": fitted["of_pooled.weight"][0],
        "bias": fitted["of_pooled.bias"][0],
    }
