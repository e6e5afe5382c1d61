"""From replicas and signed shifts to the errors of a result. All sources of error are combined here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.results.base import Estimate, Points
from jqexp.statistics.bootstrap import covariance

Number = TypeVar("Number", Points, Estimate)
Rule = Literal["rms", "max", "quadrature"]
Sources = Mapping[str, Floats]
"""Each systematic source as independent, signed shifts S, one to a row. Its covariance is S^T S."""

SEEDS = "seeds"
"""The shifts of an ensemble's members from their mean."""
UNRESOLVED = "unresolved"
"""Shifts that are random draws: the method's bias on each of some truths that look like the data."""
UNSEEN = "unseen"
"""The part of a tilt along the observable that is not recovered. Each class has its own, named `unseen: CLASS`."""
NON_CLOSURE = "non-closure"
# These and UNRESOLVED are all estimates of one bias, that of the regularisation. So only the largest counts.
_REGULARISATION = ("iterations", "prior", "pt_range", "binning")


@dataclass(frozen=True)
class Measured:
    """Some numbers, with all that is known of their errors.

    Every array has the numbers along its last axis. `replicas` resample the data and any simulation;
    `data_replicas` repeat the first of them with the data alone. `shifts[name]` has a row for each value of a
    variation: the varied numbers less the nominal ones. `biases[class, test]` is what a closure test of that class
    finds less its truth, in row 0, with the replicas of that difference below.

    Any linear function acts on all of these alike, so a difference keeps every source with its correlation.
    """

    value: Floats
    replicas: Floats
    data_replicas: Floats | None = None
    shifts: dict[str, Floats] = field(default_factory=dict)
    biases: dict[tuple[str, str], Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, samples: Floats) -> "Measured":
        """From values in row 0 and their replicas below."""
        return cls(samples[0], samples[1:])

    def __getitem__(self, columns: slice) -> "Measured":
        return self._combined(self, lambda own, _: own[..., columns])

    def __sub__(self, other: "Measured") -> "Measured":
        return self._combined(other, np.subtract)

    def _combined(self, other: "Measured", function: Callable[[Floats, Floats], Floats]) -> "Measured":
        data_replicas = None
        if self.data_replicas is not None and other.data_replicas is not None:
            data_replicas = function(self.data_replicas, other.data_replicas)
        return Measured(
            function(self.value, other.value),
            function(self.replicas, other.replicas),
            data_replicas,
            _by_name(self.shifts, other.shifts, function),
            _by_name(self.biases, other.biases, function),
        )

    def points(self) -> Points:
        matrix = covariance(self.replicas)
        statistical = Points(
            values=self.value.tolist(),
            stat=_errors(matrix),
            covariance=matrix.tolist(),
            syst=[0.0] * len(matrix),
            syst_covariance=np.zeros_like(matrix).tolist(),
            stat_sources=self._statistical_shares(np.diag(matrix)),
        )
        return with_sources(statistical, self.sources())

    def estimate(self) -> Estimate:
        """Of a single number."""
        return element(self.points(), 0)

    def _statistical_shares(self, variance: Floats) -> dict[str, list[float]]:
        """A replica less its data-only twin varies the simulation alone. The two parts are scaled to the total."""
        if self.data_replicas is None:
            return {}
        of_data = np.diag(covariance(self.data_replicas))
        of_simulation = np.diag(covariance(self.replicas[: len(self.data_replicas)] - self.data_replicas))
        scale = ratio(variance, of_data + of_simulation)
        return {"data": np.sqrt(scale * of_data).tolist(), "simulation": np.sqrt(scale * of_simulation).tolist()}

    def sources(self) -> dict[str, Floats]:
        sources: dict[str, Floats] = {}
        for name, shifts in self.shifts.items():
            if name.startswith(UNSEEN) and not shifts.any():
                # Another class's.
                continue
            if name == UNRESOLVED:
                sources[name] = shifts / np.sqrt(len(shifts))
            elif name == SEEDS:
                # The result is the members' mean.
                sources[name] = (shifts - shifts.mean(axis=0)) / np.sqrt(len(shifts) * (len(shifts) - 1))
            else:
                sources[name] = largest(shifts)
        varied = {f"unfolding: {name}": sources.pop(name) for name in _REGULARISATION if name in sources}
        if UNRESOLVED in sources:
            varied[UNRESOLVED] = sources[UNRESOLVED]
        if varied:
            sources |= scaled(varied, "max")
        if self.biases:
            sources[NON_CLOSURE] = self._non_closure()
        return sources

    def _non_closure(self) -> Floats:
        """For each class its largest bias, less what the test's statistical error explains; classes add up."""
        by_class: dict[str, list[Floats]] = {}
        for (name, _), samples in self.biases.items():
            bias = samples[0]
            excess = bias**2 - np.diag(covariance(samples[1:]))
            by_class.setdefault(name, []).append(np.sign(bias) * np.sqrt(np.maximum(excess, 0)))
        of_classes = np.concatenate([largest(shifts) for shifts in by_class.values()])
        # A class's spectrum is not moved by another's test.
        moves = of_classes.any(axis=1)
        return of_classes[moves] if moves.any() else of_classes[:1]


Key = TypeVar("Key")


def _by_name(
    first: Mapping[Key, Floats], second: Mapping[Key, Floats], function: Callable[[Floats, Floats], Floats]
) -> dict[Key, Floats]:
    """A source that only one side has does not move the other."""
    combined = {}
    for name, present in {**first, **second}.items():
        nothing = np.zeros_like(present)
        combined[name] = function(first.get(name, nothing), second.get(name, nothing))
    return combined


def largest(shifts: Sequence[Floats] | Floats) -> Floats:
    """The source of a variation with several values: in each bin, the largest shift.

    The bins are fully correlated, as the value that moves them most overall has them. The whole points the way of the
    first value, so that one source has one direction in all results.
    """
    stacked = np.array(shifts)
    leading = stacked[np.argmax(np.abs(stacked).sum(axis=1))]
    signed = np.abs(stacked).max(axis=0) * np.where(leading < 0, -1, 1)
    if signed @ stacked[0] < 0:
        signed = -signed
    return signed[None, :]


def grouped(group: str, members: Sources, rule: Rule) -> dict[str, Floats]:
    """The `scaled` members, named after their group."""
    return {f"{group}: {name}": member for name, member in scaled(members, rule).items()}


def scaled(members: Sources, rule: Rule) -> dict[str, Floats]:
    """The members of a group, scaled so that their quadrature sum follows the rule.

    A member that leaves a number as it is does not count in its root mean square.
    """
    variances = np.array([np.sum(member**2, axis=0) for member in members.values()])
    shares = {
        "quadrature": np.ones(variances.shape[1]),
        "rms": ratio(np.ones(variances.shape[1]), np.count_nonzero(variances, axis=0)),
        "max": ratio(variances.max(axis=0), variances.sum(axis=0)),
    }[rule]
    return {name: member * np.sqrt(shares) for name, member in members.items()}


def element(measured: Points, index: int) -> Estimate:
    sources = {name: errors[index] for name, errors in measured.sources.items()}
    return Estimate(value=measured.values[index], stat=measured.stat[index], syst=measured.syst[index], sources=sources)


def side_by_side(estimates: Sequence[Estimate]) -> Points:
    """Separate numbers as one series, without their correlations."""
    stat = [each.stat for each in estimates]
    syst = [each.syst for each in estimates]
    names = dict.fromkeys(name for each in estimates for name in each.sources)
    return Points(
        values=[each.value for each in estimates],
        stat=stat,
        syst=syst,
        covariance=np.diag(np.square(stat)).tolist(),
        syst_covariance=np.diag(np.square(syst)).tolist(),
        sources={name: [each.sources.get(name, 0) for each in estimates] for name in names},
    )


def points(samples: Floats) -> Points:
    """From values in row 0 and their replicas below."""
    return Measured.of(samples).points()


def with_sources(number: Number, sources: Sources) -> Number:
    """With these systematic sources added; one of a name that is there already adds in quadrature."""
    if isinstance(number, Estimate):
        sizes: dict[str, float] = dict(number.sources)
        for name, shifts in sources.items():
            sizes[name] = float(np.hypot(sizes.get(name, 0), np.linalg.norm(shifts)))
        return number.model_copy(update={"sources": sizes, "syst": float(np.linalg.norm([*sizes.values()]))})
    errors = dict(number.sources)
    signed = dict(number.signed)
    total = np.array(number.syst_covariance)
    for name, shifts in sources.items():
        signed.pop(name, None)
        if len(shifts) == 1 and name not in errors:
            signed[name] = shifts[0].tolist()
        errors[name] = np.hypot(errors.get(name, 0), np.linalg.norm(shifts, axis=0)).tolist()
        total = total + shifts.T @ shifts
    update = {"sources": errors, "signed": signed, "syst": _errors(total), "syst_covariance": total.tolist()}
    return number.model_copy(update=update)


def _errors(matrix: Floats) -> list[float]:
    return np.sqrt(np.diag(matrix)).tolist()
