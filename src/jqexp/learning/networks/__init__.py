"""Keras models and their training loop. Importing this package starts TensorFlow, which takes seconds."""

import os
from importlib import import_module

import wurlitzer

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN builds and keeps kernels for every shape. Packed batches all differ, so it would double time and memory.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Workers share a GPU, so none may reserve all of its memory.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

# XRootD's library crashes if it loads after TensorFlow's, and a worker that has trained may be asked to read.
import_module("XRootD.client")

# TensorFlow's C++ prints notices while it loads, before its log level applies.
with wurlitzer.pipes(stdout=None):
    import_module("keras")
