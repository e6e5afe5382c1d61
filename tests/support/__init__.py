"""Toy inputs and outside references, shared by tests and benchmarks."""
