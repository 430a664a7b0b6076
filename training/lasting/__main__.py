"""python -m training.lasting: writes `models/lasting.npz`. `python -m bench lasting` scores it."""

import numpy as np

from training.lasting.fit import examples, fit
from uasek_vec import Settings
from uasek_vec.capture.lasting import MODEL_FILE
from uasek_vec.inference.models import Models

if __name__ == "__main__":
    model = fit(examples(Models(Settings.from_environment().models).embedder))
    np.savez_compressed(
        MODEL_FILE,
        of_vector=model.of_vector,
        runs=np.frombuffer("\n".join(model.of_runs).encode(), np.uint8),
        of_runs=np.array(list(model.of_runs.values()), np.float16),
        bias=model.bias,
    )
