"""From sentence-transformers to ONNX. All but `environment` needs the `convert` extra."""
