"""What a kind of result contributes to the report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from jqexp.report.canvas import Canvas
from jqexp.results.base import Estimate, JetCount, Name, Points, StudyResult, Verdict

if TYPE_CHECKING:
    import hist
    from matplotlib.figure import Figure


__all__ = ["Name", "Qualifier", "Series", "Table", "figures", "histograms", "series", "tables"]

BLIND = "blind"
"""Stands in a table for a value that is hidden."""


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


@dataclass(frozen=True)
class Qualifier:
    """A fact about a series, as HEPData lists it above a column. Its texts may hold LaTeX, and are not HTML."""

    name: str
    value: float | str
    unit: str = ""


@dataclass(frozen=True)
class Series:
    """Points for publication, against `x`: bin edges, or one value for each point.

    `caption` is plain text and the axis labels may hold LaTeX. Where `defined` is false there is no value.
    `pt` is its window, if that is not the study's. If its name starts with a view, it has that view's jet definition.
    `of` is what it is a curve of, with its parameters, if its axes do not say so. `classes` are those that it is
    about, if not all of its study's.
    """

    name: Name
    caption: str
    x_label: str
    x_unit: str
    x: Sequence[float] | Sequence[str]
    y_label: str
    points: Points
    defined: Sequence[bool] | None = None
    correlated: bool = True
    pt: tuple[float, float] | None = None
    of: str = ""
    y_unit: str = ""
    classes: Sequence[str] = ()
    qualifiers: Sequence[Qualifier] = ()

    @property
    def view(self) -> str | None:
        return self.name[0] if self.name else None


@singledispatch
def series(result: StudyResult) -> Iterable[Series]:
    return ()


@singledispatch
def tables(result: StudyResult) -> Iterable[Table]:
    return ()


def histogram(values: ArrayLike, variances: ArrayLike, *edges: ArrayLike, label: str = "") -> hist.Hist:
    """With `Weight` storage, the only one that keeps variances through a ROOT file."""
    import hist

    axes: list[Any] = [hist.axis.Variable(np.asarray(each, float), label=label) for each in edges]
    filled = hist.Hist(*axes, storage=hist.storage.Weight())
    filled[...] = np.stack(np.broadcast_arrays(np.asarray(values, float), np.asarray(variances, float)), axis=-1)
    return filled


def point_histograms(name: Name, points: Points, edges: ArrayLike, label: str) -> Iterator[tuple[Name, hist.Hist]]:
    """The values with statistical variances, their covariance, and the same for any systematic error."""
    *folder, last = name
    yield name, histogram(points.values, np.square(points.stat), edges, label=label)
    yield (*folder, f"{last}_covariance"), histogram(points.covariance, 0, edges, edges)
    if points.sources:
        yield (*folder, f"{last}_syst"), histogram(points.values, np.square(points.syst), edges, label=label)
        yield (*folder, f"{last}_syst_covariance"), histogram(points.syst_covariance, 0, edges, edges)


def with_error(estimate: Estimate, digits: int = 3) -> str:
    numbers = [estimate.value, estimate.stat, *([estimate.syst] if estimate.syst else [])]
    return " ± ".join(BLIND if np.isnan(number) else f"{number:.{digits}f}" for number in numbers)


def count_table(counts: Sequence[JetCount]) -> Table:
    rows = [[each.sample, each.view, f"{each.jets:,}", f"{each.effective_jets:,.0f}"] for each in counts]
    return Table(
        ["sample", "view", "jets", "effective jets"], rows, "Effective jets: as many unweighted ones are as precise"
    )


def all_tables(result: StudyResult) -> list[Table]:
    """The study's own, and then its numbers of jets."""
    return [*tables(result), *([count_table(result.jet_counts)] if result.jet_counts else [])]


def verdict_table(tests: Sequence[Verdict]) -> Table:
    words = {False: "FAILED", None: "inconclusive", True: "passed"}
    rows = [
        [
            test.name,
            words[test.passed],
            f"{test.chi2:.1f} / {test.ndf}" if test.chi2 is not None else "",
            f"{test.p_value:.2g}",
            test.summary,
        ]
        for test in sorted(tests, key=lambda test: list(words).index(test.passed))
    ]
    return Table(["test", "verdict", "chi2 / ndf", "p", "finding"], rows)
