"""Writes each kind of built-in model as an ONNX graph in int8, straight from its weights and without torch."""
