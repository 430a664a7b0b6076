"""python -m training.lasting: writes `models/lasting.npz`. `python -m bench capture` scores it.

`data/` has model-written sentences, a line each: `+` for lasting, and `-` for passing. No real
prompt is fitted on.
"""

from pathlib import Path

import numpy as np

from training.lasting import linear, readers
from uasek_vec import Settings
from uasek_vec.capture.lasting import MODEL_FILE
from uasek_vec.inference.models import Models
from uasek_vec.inference.runtime import INNER_LAYERS

THRESHOLD = 1.4
"""In log-odds. Over a third of the examples are lasting, and only a sixteenth of real prompts."""
SEEDS = 3
# To miss a plainly stated rule, or to take its look-alike, is worse than to err on a doubtful one.
PLAIN_WEIGHT = 2


def main() -> None:
    files = sorted(Path(__file__).with_name("data").glob("*.txt"))
    lines = [(f.stem, line) for f in files for line in f.read_text("utf-8").splitlines() if line]
    sentences = [line[2:] for _, line in lines]
    labels = np.array([line[0] == "+" for _, line in lines])
    weights = np.array([PLAIN_WEIGHT if name.startswith("plain") else 1 for name, _ in lines])
    embedder = Models(Settings.from_environment().models).embedder
    vectors, states = zip(*map(embedder.read, sentences), strict=True)

    bias, of_vector, of_runs = linear.fit(sentences, np.array(vectors), labels, weights)
    fitted = [
        readers.fit([each[layer] for each in states], labels, weights, seed) | {"layer": layer}
        for layer in range(len(INNER_LAYERS))
        for seed in range(SEEDS)
    ]
    arrays = {name: np.array([each[name] for each in fitted]) for name in fitted[0]}
    # The linear model has half the vote, and the readers share the rest.
    arrays["of_pooled"] /= 2 * len(fitted)
    arrays["bias"] = np.array((bias + arrays["bias"].mean()) / 2 - THRESHOLD)
    arrays |= {"of_vector": of_vector / 2, "of_runs": np.array(list(of_runs.values())) / 2}
    np.savez_compressed(
        MODEL_FILE,
        runs=np.frombuffer("\n".join(of_runs).encode(), np.uint8),
        **{name: each.astype(np.float16) for name, each in arrays.items()},
    )


if __name__ == "__main__":
    main()
