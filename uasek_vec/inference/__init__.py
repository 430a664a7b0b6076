"""The models: prepared once with sentence-transformers, then run through ONNX alone."""

import os

# Unless this is set before it is imported, onnxruntime makes a device id and uploads its use.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
