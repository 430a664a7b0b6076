"""Low-rank adapters: small corrections of our own to a downloaded model's weights."""

from pathlib import Path
from typing import Any

import numpy as np
import torch


def merge_adapter(model: Any, path: Path) -> None:
    """Add `up @ down` to each layer that the file names, so the adapter costs nothing to run."""
    with np.load(path) as factors, torch.no_grad():
        for layer in {name.rpartition(".")[0] for name in factors}:
            up, down = (factors[f"{layer}.{part}"].astype(np.float32) for part in ("up", "down"))
            model.get_submodule(layer).weight += torch.from_numpy(up @ down)
