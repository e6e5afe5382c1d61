"""What a kind of result contributes to the report."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatch
from itertools import chain, count
from typing import Any
from urllib.parse import quote

import hist
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from jqexp.report.canvas import Canvas
from jqexp.results.base import Estimate, JetCount, Points, StudyResult, Verdict

Name = tuple[str, ...]

# File systems allow 255 bytes, suffix included, and one Chinese letter takes nine once it is encoded.
_LONGEST_NAME = 240
_KEPT_OF_LONG_NAME = 90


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
class Series:
    """Points for publication, against `x`: bin edges, or one value for each point.

    `caption` is plain text and the axis labels may hold LaTeX. Where `defined` is false there is no value.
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


@singledispatch
def series(result: StudyResult) -> Iterable[Series]:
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
    return " ± ".join(f"{number:.{digits}f}" for number in numbers)


def count_table(counts: Sequence[JetCount]) -> Table:
    rows = [[each.sample, each.view, f"{each.jets:,}", f"{each.effective_jets:,.0f}"] for each in counts]
    return Table(
        ["sample", "view", "jets", "effective jets"], rows, "Effective jets: as many unweighted ones are as precise"
    )


def all_tables(result: StudyResult) -> list[Table]:
    """The study's own, and then its numbers of jets."""
    return [*tables(result), *([count_table(result.jet_counts)] if result.jet_counts else [])]


def verdict_table(tests: Sequence[Verdict]) -> Table:
    rows = [
        [
            test.name,
            "passed" if test.passed else "FAILED",
            f"{test.chi2:.1f} / {test.ndf}" if test.chi2 is not None else "",
            f"{test.p_value:.2g}",
            test.summary,
        ]
        for test in sorted(tests, key=lambda test: test.passed)
    ]
    return Table(["test", "verdict", "chi2 / ndf", "p", "finding"], rows)


def safe_name(names: Iterable[str], joint: str) -> str:
    """Names joined into a path, percent-encoded so that none can leave its folder."""
    return joint.join(quote(name, safe="").replace("..", "%2E%2E") if name != "." else "%2E" for name in names)


def file_name(*names: str) -> str:
    """Names joined into that of one file or folder. A long one is cut, and ends with a hash of the whole."""
    whole = safe_name(names, "_")
    if len(whole) <= _LONGEST_NAME:
        return whole
    return f"{whole[:_KEPT_OF_LONG_NAME]}-{hashlib.blake2b(whole.encode(), digest_size=8).hexdigest()}"


def unused(name: str, is_taken: Callable[[str], bool]) -> str:
    """The name, or else `name~2`, `name~3` and so on: the view `a_b` with `c`, and `a` with `b_c`, join alike."""
    options = chain([name], (f"{name}~{number}" for number in count(2)))
    return next(option for option in options if not is_taken(option))
