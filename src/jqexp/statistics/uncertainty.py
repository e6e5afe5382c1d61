"""From replicas and signed shifts to the errors of a result. All sources of error are combined here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np

from jqexp.core.arrays import Floats, Ints, ratio
from jqexp.results.base import Estimate, Points
from jqexp.statistics.bootstrap import covariance

Number = TypeVar("Number", bound=Points | Estimate)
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
BUILT_IN = " (built-in)"
"""Follows the name of one of jqexp's own sources or variations, if the config uses that name too."""
UNFOLDING = "unfolding"
"""The group of the estimates of one bias, that of the regularisation. Only the largest of them counts."""
# Results name these variations `unfolding: NAME`. They and UNRESOLVED are that group's members.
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
        return with_sources(statistical, self.sources(), self._named_shifts())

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

    def _named_shifts(self) -> dict[str, Floats]:
        """Return the shifts under the names that results give them. Another class's tilt is left out."""
        named = {}
        for name, shifts in self.shifts.items():
            if name in _REGULARISATION:
                named[f"{UNFOLDING}: {name}"] = shifts
            elif shifts.any() or not name.startswith(UNSEEN):
                named[name] = shifts
        return named

    def sources(self) -> dict[str, Floats]:
        """Return the independent sources of error, which add in quadrature."""
        sources: dict[str, Floats] = {}
        regularisation = []
        for name, shifts in self._named_shifts().items():
            if name == UNRESOLVED:
                regularisation.append(shifts / np.sqrt(len(shifts)))
            elif name.startswith(f"{UNFOLDING}: "):
                regularisation.append(largest(shifts))
            elif name == SEEDS:
                # The result is the members' mean.
                sources[name] = (shifts - shifts.mean(axis=0)) / np.sqrt(len(shifts) * (len(shifts) - 1))
            else:
                sources[name] = largest(shifts)
        if regularisation:
            sources[UNFOLDING] = grouped(regularisation, "max")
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
        # A class's spectrum is not moved by another's test.
        return _moving(np.concatenate([largest(shifts) for shifts in by_class.values()]))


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


def source_names(groups: Mapping[str, str | None]) -> dict[str, str]:
    """Return the name of the source that each systematic enters, given its group or None.

    A group that has the name of a systematic is marked, unless the two are the same thing.
    """
    names = {}
    for title, group in groups.items():
        members = [each for each in groups if groups[each] == group]
        is_ambiguous = group in groups and members != [group]
        names[title] = f"{group} (group)" if is_ambiguous else group or title
    return names


def combined(errors: Floats, rule: Rule, counts: Ints) -> Floats:
    """Return a group's error in each bin, from a row of `errors` for each member.

    `counts` is the number of members that move each bin. The others do not count in its root mean square.
    """
    if rule == "max":
        return errors.max(axis=0)
    in_quadrature = np.linalg.norm(errors, axis=0)
    return ratio(in_quadrature, np.sqrt(counts)) if rule == "rms" else in_quadrature


def grouped(members: Sequence[Floats], rule: Rule) -> Floats:
    """Return the one source that a group of sources makes.

    Its size in each bin follows the rule, and its correlations between bins are those of the members' summed
    covariances. Its rows are scaled to that size, so they are no longer the members' shifts.
    """
    errors = np.array([np.linalg.norm(member, axis=0) for member in members])
    size = combined(errors, rule, np.count_nonzero(errors, axis=0))
    return _moving(np.concatenate(members)) * ratio(size, np.linalg.norm(errors, axis=0))


def _moving(source: Floats) -> Floats:
    """Return the rows that move something, or one row of zeros. A source that is left with one row has a direction."""
    moves = source.any(axis=1)
    return source[moves] if moves.any() else source[:1]


def element(measured: Points, index: int) -> Estimate:
    return Estimate(
        value=measured.values[index],
        stat=measured.stat[index],
        syst=measured.syst[index],
        sources={name: errors[index] for name, errors in measured.sources.items()},
        shifts={name: [row[index] for row in rows] for name, rows in measured.shifts.items()},
    )


def side_by_side(estimates: Sequence[Estimate]) -> Points:
    """Separate numbers as one series, without their correlations."""
    stat = [each.stat for each in estimates]
    syst = [each.syst for each in estimates]
    names = dict.fromkeys(name for each in estimates for name in each.sources)
    shifts = {}
    for name, present in {name: own for each in estimates for name, own in each.shifts.items()}.items():
        columns = [each.shifts.get(name, [0.0] * len(present)) for each in estimates]
        # Numbers whose variation has different values cannot share its rows.
        if all(len(column) == len(present) for column in columns):
            shifts[name] = np.transpose(columns).tolist()
    return Points(
        values=[each.value for each in estimates],
        stat=stat,
        syst=syst,
        covariance=np.diag(np.square(stat)).tolist(),
        syst_covariance=np.diag(np.square(syst)).tolist(),
        sources={name: [each.sources.get(name, 0) for each in estimates] for name in names},
        shifts=shifts,
    )


def points(samples: Floats) -> Points:
    """From values in row 0 and their replicas below."""
    return Measured.of(samples).points()


def with_sources(number: Number, sources: Sources, shifts: Mapping[str, Floats]) -> Number:
    """Return the number with further sources of error, and with the `shifts` of the variations that they come from."""
    assert not sources.keys() & number.sources.keys(), "a name stands for one source"
    if isinstance(number, Estimate):
        sizes: dict[str, float] = number.sources | {name: float(np.linalg.norm(rows)) for name, rows in sources.items()}
        moved = number.shifts | {name: rows[:, 0].tolist() for name, rows in shifts.items()}
        syst = float(np.linalg.norm([*sizes.values()]))
        return number.model_copy(update={"sources": sizes, "shifts": moved, "syst": syst})
    total = np.array(number.syst_covariance)
    for rows in sources.values():
        total = total + rows.T @ rows
    update = {
        "sources": number.sources | {name: np.linalg.norm(rows, axis=0).tolist() for name, rows in sources.items()},
        "signed": number.signed | {name: rows[0].tolist() for name, rows in sources.items() if len(rows) == 1},
        "shifts": number.shifts | {name: rows.tolist() for name, rows in shifts.items()},
        "syst": _errors(total),
        "syst_covariance": total.tolist(),
    }
    return number.model_copy(update=update)


def _errors(matrix: Floats) -> list[float]:
    return np.sqrt(np.diag(matrix)).tolist()
