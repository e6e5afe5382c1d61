"""Classifiers and their training. Only the modules under `networks` import TensorFlow."""
