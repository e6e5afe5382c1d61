"""Results as files, figures and tables. Each module named here registers those of its kinds of study."""

from jqexp.report import blind, design, discovery, information_map, roc, spectrum, subtraction

__all__ = ["blind", "design", "discovery", "information_map", "roc", "spectrum", "subtraction"]
