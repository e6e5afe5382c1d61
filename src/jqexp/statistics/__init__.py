"""Weighted ROC curves, information, balancing and the bootstrap."""

from jqexp.statistics.roc import auc

__all__ = ["auc"]
