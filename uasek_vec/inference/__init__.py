"""The models: fetched once, filled into the graphs that we ship, and run through ONNX alone."""

import os

# Unless this is set before it is imported, onnxruntime makes a device id and uploads its use.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
