"""Runs side by side, such as data against generators."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy

from jqexp.core.arrays import ratio
from jqexp.report.canvas import Canvas, colour, legend, marker, plain
from jqexp.report.panels import draw_points
from jqexp.report.parts import Name, Series, series
from jqexp.results.base import Points, Results, StudyResult
from jqexp.results.spectrum import BinnedPoints, SpectrumResult
from jqexp.statistics.chi_square import chi_square, varying_directions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A ROC curve's neighbouring points are almost fully correlated, so a chi-square takes only a few.
_ROC_POINTS = (0.1, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class Agreement:
    """A run against the first one, from the sum of their full covariances."""

    study: str
    series: str
    run: str
    chi2: float
    ndf: int
    p_value: float


@dataclass(frozen=True)
class Overlay:
    """One series of one study, in each run that has it on the same axis. The first run is the reference."""

    study: str
    runs: dict[str, Series]

    @property
    def first(self) -> Series:
        return next(iter(self.runs.values()))

    @property
    def binned(self) -> bool:
        return len(self.first.x) > len(self.first.points.values)

    def agreements(self) -> list[Agreement]:
        """The runs are taken as independent. Normalisation takes one degree of freedom from a spectrum."""
        agreements = []
        for run, other in list(self.runs.items())[1:]:
            filled = np.all([each.defined or [True] * len(each.points.values) for each in (self.first, other)], axis=0)
            used = np.flatnonzero(filled if self.binned else np.isin(np.array(self.first.x), _ROC_POINTS))
            both = self.first.points, other.points
            statistical, systematic = (
                sum(np.array(getattr(p, m))[np.ix_(used, used)] for p in both)
                for m in ("covariance", "syst_covariance")
            )
            for points in both:
                if isinstance(points, BinnedPoints):
                    shift = points.global_error * np.array(points.values)[used]
                    systematic = systematic + np.outer(shift, shift)
            # Only along directions that the statistics can move: a normalised spectrum has one fewer.
            directions = varying_directions(np.asarray(statistical))
            difference = np.subtract(other.points.values, self.first.points.values)[used]
            chi2 = chi_square(difference, np.asarray(statistical + systematic), directions)
            ndf = directions.shape[1]
            p_value = float(scipy.special.chdtrc(ndf, chi2)) if ndf else 1.0
            agreements.append(Agreement(self.study, "/".join(self.first.name), run, chi2, ndf, p_value))
        return agreements


def why_not(first: StudyResult, other: StudyResult) -> str | None:
    """Why two studies of one name are not measurements of one thing, if they are not."""
    if first.type != other.type:
        return f"one is a {first.type} and the other a {other.type}"
    if first.pt != other.pt:
        return "their pT windows differ"
    if isinstance(first, SpectrumResult) and isinstance(other, SpectrumResult):
        return first.differs_from(other)
    return None if first.selection == other.selection else "their tags or cuts differ"


def _kind(each: Series) -> tuple[object, ...]:
    """What must be equal for two series to be compared."""
    return each.x, each.x_label, each.y_label, each.pt, each.of


def overlays(runs: Mapping[str, Results]) -> Iterator[Overlay]:
    """Studies are paired by name, and their spectra and curves by name or else, with as many, by position."""
    (reference, first), *others = runs.items()
    for study, result in first.studies.items():
        own = [each for each in series(result) if each.correlated]
        for index, each in enumerate(own):
            if each.points.is_hidden():
                continue
            found = {reference: each}
            for run, results in others:
                if study not in results.studies or why_not(result, results.studies[study]):
                    continue
                theirs = [other for other in series(results.studies[study]) if other.correlated]
                candidates = [other for other in theirs if other.name == each.name]
                candidates += [other for other in theirs if other.name[1:] == each.name[1:]]
                if len(theirs) == len(own):
                    candidates.append(theirs[index])
                alike = [other for other in candidates if _kind(other) == _kind(each)]
                if alike and not alike[0].points.is_hidden():
                    found[run] = alike[0]
            if len(found) > 1:
                yield Overlay(study, found)


def _over(points: Points, reference: Points) -> Points:
    scaled = {
        name: ratio(np.array(getattr(points, name)), np.array(reference.values)) for name in ("values", "stat", "syst")
    }
    return points.model_copy(
        update={name: np.where(scaled["values"] == 0, np.nan, each).tolist() for name, each in scaled.items()}
    )


def draw_overlay(overlay: Overlay, runs: Mapping[str, Results]) -> tuple[Name, Figure]:
    reference = next(iter(runs.values()))
    first = overlay.first
    canvas = Canvas(reference, reference.studies[overlay.study]).showing(first.view, first.pt)
    figure, (top, bottom) = canvas.figure((3, 1.3), (8, 8.5))
    tests = {each.run: rf", $\chi^2$/ndf = {each.chi2:.1f}/{each.ndf}" for each in overlay.agreements()}
    entries, x = [], [float(value) for value in first.x]
    for index, (run, each) in enumerate(overlay.runs.items()):
        for axes, points in ((bottom, _over(each.points, first.points)), (top, each.points)):
            if overlay.binned:
                drawn = draw_points(axes, x, points, colour(index), marker(index))
                continue
            values, error = np.array(points.values), np.hypot(points.stat, points.syst)
            axes.fill_between(x, values - error, values + error, color=colour(index), alpha=0.25, linewidth=0)
            (drawn,) = axes.plot(x, values, color=colour(index))
        entries.append((drawn, plain(run) + tests.get(run, "")))
    top.set(ylabel=first.y_label + (f" ({first.y_unit})" if first.y_unit else ""), ylim=(0, 1.2 * top.get_ylim()[1]))
    bottom.set(xlim=(x[0], x[-1]), xlabel=first.x_label + (f" ({first.x_unit})" if first.x_unit else ""))
    bottom.set_ylabel("Over the first", loc="center", fontsize=14)
    legend(top, entries, loc="best")
    others = list(overlay.runs)[1:]
    notes = [f"{run}: {note}" for run in others for sample in runs[run].samples.values() for note in sample.notes]
    notes += [
        f"{run} FAILED a null or closure test" for run in others if runs[run].studies[overlay.study].passed is False
    ]
    canvas.caption(top, *map(plain, [first.caption, *notes]))
    return first.name, figure
