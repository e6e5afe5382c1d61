"""Closure tests: pseudo-data whose truth is known, unfolded as the data are."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy

from jqexp.core.arrays import Floats, ratio
from jqexp.core.compute import Compute, Handle
from jqexp.corrections.base import Correction
from jqexp.corrections.convergence import Convergence, Refolding
from jqexp.corrections.errors.unfolded import Unfolded, UnfoldedPiece
from jqexp.corrections.problem import Rows, Source
from jqexp.observables.entries import Entries
from jqexp.results.base import Verdict
from jqexp.statistics.bootstrap import Bootstrap, covariance
from jqexp.statistics.sums import REPLICAS, Histograms, Sums, added_up, with_replicas

RATE = 0.001
"""At which a closure test fails when nothing is wrong."""
MOST_REPLICAS = 100
"""They give the covariance of `_MOST_GROUPS` shares, and Hotelling's test allows for their number."""
_MOST_GROUPS = 6
# A shape closure has half the events, and uneven weights. The look-alikes measure the same bias without that noise,
# so it counts only from three standard deviations on.
_SHAPE_SIGNIFICANCE = 0.003
# Half the mean absolute value of a unit Gaussian: a jet that leaves one bin enters another.
_MISPLACED_PER_WIDTH = np.sqrt(2 / np.pi) / 2
# Fakes are reweighted in steps of 15% in pT, from 1 GeV to 20 TeV.
_PT_EDGES = 1.15 ** np.arange(72)


@dataclass(frozen=True)
class ClosureTest:
    """A test of one class's unfolding.

    - `statistical`: one half of its simulation, unfolded with the other half.
    - `shape`: the same, with the first half reweighted to the class's unfolded truth.
    - `sample`: the independent simulation `sample`, unfolded with the whole response.
    """

    kind: Literal["statistical", "shape", "sample"]
    of_class: str
    sample: str = ""

    @property
    def name(self) -> str:
        return f"closure on {self.sample}" if self.kind == "sample" else f"{self.kind} closure, {self.of_class}"

    def enters_error(self, verdict: Verdict) -> bool:
        return self.kind == "sample" or (self.kind == "shape" and verdict.p_value < _SHAPE_SIGNIFICANCE)


def closure_tests(correct: Correction, classes: list[str]) -> list[ClosureTest]:
    tests = []
    for name in classes if correct.closure else []:
        tests += [ClosureTest("statistical", name), ClosureTest("shape", name)]
        tests += [ClosureTest("sample", name, sample) for sample in correct.closure_samples_of(name, classes)]
    return tests


def reweighted(unfolded: Unfolded, context: Compute) -> Source:
    """The simulation with its unfolded weights. A fake gets the mean factor of the matched jets of its pT."""
    pieces = unfolded.central().pieces()
    factors, counts = np.sum(context.map(_factors_by_pt, [(piece,) for piece in pieces], "unfolded weights"), axis=0)
    filled = np.flatnonzero(counts)
    profile = np.interp(np.arange(len(counts)), filled, factors[filled] / counts[filled])
    rows = context.store(_reweighted, [(piece, profile) for piece in pieces], "pseudo-data")
    return replace(unfolded.simulation, rows=rows)


def _factors_by_pt(piece: UnfoldedPiece) -> Floats:
    """The sum of the matched rows' factors in each step of detector-level pT, and their number."""
    rows = piece.rows.load()
    steps = np.digitize(rows.detector_pt[rows.is_matched], _PT_EDGES)
    factors = piece.nominal_factors()[rows.is_matched]
    return np.array([np.bincount(steps, weights, len(_PT_EDGES) + 1) for weights in (factors, None)], np.float64)


def _reweighted(piece: UnfoldedPiece, profile: Floats) -> Rows:
    rows = piece.rows.load()
    factors = np.where(rows.has_truth, piece.nominal_factors(), profile[np.digitize(rows.detector_pt, _PT_EDGES)])
    return replace(rows, weight=rows.weight * factors)


def true_sums(
    pseudo_data: Source, entries: list[Handle[dict[str, Entries]]], bootstrap: Bootstrap, context: Compute
) -> Sums:
    """The histograms of the pseudo-data's own truth jets. Each replica has the draws of the unfolded one."""
    calls = [(rows, each, bootstrap) for rows, each in zip(pseudo_data.rows, entries, strict=True)]
    return added_up(context.store(_true_sums, calls, "true histograms"))


def _true_sums(rows: Rows, entries: dict[str, Entries], bootstrap: Bootstrap) -> Sums:
    return Sums.of(rows.truth_entries(entries), with_replicas(bootstrap, rows.weight, rows.group))


@dataclass(frozen=True)
class ClosureSums:
    """A test's pseudo-data as unfolded, and as they truly are."""

    test: ClosureTest
    unfolded: Sums
    truth: Sums

    def deviations(self, function: Callable[[Histograms], Floats]) -> Floats:
        """Unfolded less true in row 0, and its replicas below."""
        found = [self.unfolded.nominal, *self.unfolded.of_kind(REPLICAS)]
        true = [self.truth.nominal, *self.truth.of_kind(REPLICAS)]
        return np.array([function(one) - function(other) for one, other in zip(found, true, strict=True)])

    def scaled(self, factor: float) -> "ClosureSums":
        return ClosureSums(self.test, self.unfolded.scaled(factor), self.truth.scaled(factor))


def closure_verdict(name: str, deviations: Floats, method_error: Floats, tolerance: float) -> Verdict:
    """Hotelling's test of a few shares' `deviations`, with their replicas' covariance and the method's own error.

    With n replicas and k independent shares, chi2 (n - k) / (k (n - 1)) follows an F distribution. A test that
    does not fail is inconclusive if it misplaces more than `tolerance` of the jets, or its noise is expected to.
    """
    statistical = covariance(deviations[1:])
    replicas = len(deviations) - 1
    # Shares add up to 1, so one direction has no variance but rounding.
    negligible = 1e-9
    rank = int(np.linalg.matrix_rank(statistical, negligible * statistical.max()))
    ndf = max(min(rank, replicas - 1), 1)
    inverse = np.linalg.pinv(statistical + np.diag(method_error**2), negligible, hermitian=True)
    chi2 = float(deviations[0] @ inverse @ deviations[0])
    p_value = float(scipy.special.fdtrc(ndf, replicas - ndf, max(chi2, 0) * (replicas - ndf) / (ndf * (replicas - 1))))
    misplaced = float(np.abs(deviations[0]).sum() / 2)
    by_noise = _MISPLACED_PER_WIDTH * float(np.sqrt(np.diag(statistical)).sum())
    summary = f"{misplaced:.1%} of the jets in the wrong bin"
    passed: bool | None = misplaced <= tolerance
    if (p_value >= RATE or misplaced <= tolerance) and max(misplaced, by_noise) > tolerance:
        passed = None
        summary += f"; noise alone puts {by_noise:.1%} there"
    return Verdict(
        name=name,
        passed=passed,
        p_value=p_value,
        rate=RATE,
        chi2=chi2,
        ndf=ndf,
        summary=summary,
    )


def refolding_verdict(name: str, convergence: Convergence, refolding: Refolding, tolerance: float) -> Verdict:
    """The result, folded, against the data. The chi-square is scaled to the mean and variance that noise gives it.

    An excess e means densities that differ by sqrt(e noise), as a root mean square. Enough jets show any difference,
    so a significant one that misplaces under `tolerance` of the measured jets is inconclusive.
    """
    chi2 = refolding.chi2
    p_value = 1.0
    if refolding.variance > 0:
        scale = 2 * refolding.mean / refolding.variance
        p_value = float(scipy.special.chdtrc(scale * refolding.mean, scale * chi2))
    passed: bool | None = p_value >= RATE
    summary = f"after {convergence.iterations} iterations; noise alone gives a chi2 of {refolding.mean:.0f}"
    if not passed and refolding.noise is not None:
        misplaced = _MISPLACED_PER_WIDTH * np.sqrt((chi2 - refolding.mean) * refolding.noise)
        summary += f"; {misplaced:.1%} of the measured jets misplaced"
        passed = None if misplaced <= tolerance else False
    return Verdict(
        name=name, passed=passed, p_value=p_value, rate=RATE, chi2=chi2, ndf=convergence.ndf, summary=summary
    )


def coarse_shares(histogram: Floats) -> Floats:
    """A histogram as shares of a few groups of bins."""
    groups = np.array([group.sum() for group in np.array_split(histogram, min(len(histogram), _MOST_GROUPS))])
    return ratio(groups, groups.sum())
