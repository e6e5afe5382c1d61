"""What a kind of result contributes to the report."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import hist
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from jqexp.report.canvas import Canvas
from jqexp.results.base import Estimate, StudyResult

Name = tuple[str, ...]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    caption: str = ""


@singledispatch
def figures(result: StudyResult, canvas: Canvas) -> Iterable[tuple[Name, Figure]]:
    return ()


@singledispatch
def histograms(result: StudyResult) -> Iterable[tuple[Name, hist.Hist]]:
    return ()


@singledispatch
def tables(result: StudyResult) -> Iterable[Table]:
    return ()


def histogram(values: ArrayLike, variances: ArrayLike, *edges: ArrayLike, label: str = "") -> hist.Hist:
    """With `Weight` storage, the only one that keeps variances through a ROOT file."""
    axes: list[Any] = [hist.axis.Variable(np.asarray(each, float), label=label) for each in edges]
    filled = hist.Hist(*axes, storage=hist.storage.Weight())
    filled[...] = np.stack(np.broadcast_arrays(np.asarray(values, float), np.asarray(variances, float)), axis=-1)
    return filled


def with_error(estimate: Estimate, digits: int = 3) -> str:
    return f"{estimate.value:.{digits}f} ± {estimate.stat:.{digits}f}"
