"""Unbinned unfolding (arXiv:1911.09107): classifiers learn features once, and the iteration runs on those."""
