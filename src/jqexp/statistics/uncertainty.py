"""From replicas and signed shifts to the errors of a result."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.results.base import Estimate, Points
from jqexp.statistics.bootstrap import covariance

Measured = TypeVar("Measured", Points, Estimate)
Rule = Literal["rms", "max", "quadrature"]
Sources = Mapping[str, Floats]
"""The covariance matrix of each systematic source."""


def largest(shifts: Sequence[Floats]) -> Floats:
    """The covariance of a variation with several values: in each bin, the largest shift.

    The bins are fully correlated, with the signs of the value that moves them most overall.
    """
    stacked = np.array(shifts)
    leading = stacked[np.argmax(np.abs(stacked).sum(axis=1))]
    signed = np.abs(stacked).max(axis=0) * np.where(leading < 0, -1, 1)
    return np.outer(signed, signed)


def grouped(group: str, members: Sources, rule: Rule) -> dict[str, Floats]:
    """The members of a group, scaled so that their quadrature sum follows the rule."""
    variances = np.array([np.diag(member) for member in members.values()])
    shares = {
        "quadrature": np.ones(variances.shape[1]),
        "rms": np.full(variances.shape[1], 1 / len(members)),
        "max": ratio(variances.max(axis=0), variances.sum(axis=0)),
    }[rule]
    return {f"{group}: {name}": member * np.sqrt(np.outer(shares, shares)) for name, member in members.items()}


def element(measured: Points, index: int) -> Estimate:
    sources = {name: errors[index] for name, errors in measured.sources.items()}
    return Estimate(value=measured.values[index], stat=measured.stat[index], syst=measured.syst[index], sources=sources)


def side_by_side(estimates: Sequence[Estimate]) -> Points:
    """Separate numbers as one series, without their correlations."""
    values, stat, syst = ([getattr(each, name) for each in estimates] for name in ("value", "stat", "syst"))
    names = dict.fromkeys(name for each in estimates for name in each.sources)
    return Points(
        values=values,
        stat=stat,
        syst=syst,
        covariance=np.diag(np.square(stat)).tolist(),
        syst_covariance=np.diag(np.square(syst)).tolist(),
        sources={name: [each.sources.get(name, 0) for each in estimates] for name in names},
    )


def points(samples: Floats) -> Points:
    """From values in row 0 and their replicas below."""
    matrix = covariance(samples)
    return Points(
        values=samples[0].tolist(),
        stat=_errors(matrix),
        covariance=matrix.tolist(),
        syst=[0.0] * len(matrix),
        syst_covariance=np.zeros_like(matrix).tolist(),
    )


def with_sources(measured: Measured, sources: Sources) -> Measured:
    """With these systematic sources added; one of a name that is there already adds in quadrature."""
    if isinstance(measured, Estimate):
        sizes: dict[str, float] = dict(measured.sources)
        for name, matrix in sources.items():
            sizes[name] = float(np.sqrt(sizes.get(name, 0) ** 2 + matrix.item()))
        return measured.model_copy(update={"sources": sizes, "syst": float(np.linalg.norm([*sizes.values()]))})
    errors = dict(measured.sources)
    for name, matrix in sources.items():
        errors[name] = np.hypot(errors.get(name, 0), _errors(matrix)).tolist()
    total = sum(sources.values(), np.array(measured.syst_covariance))
    return measured.model_copy(update={"sources": errors, "syst": _errors(total), "syst_covariance": total.tolist()})


def _errors(matrix: Floats) -> list[float]:
    return np.sqrt(np.diag(matrix)).tolist()
