"""The models: prepared once with sentence-transformers, then run through ONNX alone."""
