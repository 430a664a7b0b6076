"""What runs in the converter's own environment: `python -m … SPEC FOLDER`."""

import sys
from pathlib import Path

from uasek_vec.errors import UasekError
from uasek_vec.inference.converting.compile import compile_model
from uasek_vec.inference.manifest import ModelSpec
from uasek_vec.progress import silent

try:
    compile_model(ModelSpec.model_validate_json(sys.argv[1]), Path(sys.argv[2]), silent)
except UasekError as error:
    print(error)
    sys.exit(1)
