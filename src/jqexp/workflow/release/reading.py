"""A released unfolding's histograms in every trial, from its files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from uproot.deserialization import DeserializationError

from jqexp.core.arrays import Array, Floats
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.pieces import Share
from jqexp.corrections.errors.closure import ClosureSums, ClosureTest
from jqexp.corrections.errors.propagation import ClassSums
from jqexp.observables.entries import Measurement
from jqexp.readers.export import read_jets
from jqexp.results.release import Divisor, Patched, ReleasedClass, ReleasedUnfolding, Weights
from jqexp.statistics.sums import NOMINAL, Sums
from jqexp.statistics.uncertainty import UNSEEN


@dataclass(frozen=True)
class Files:
    """One unfolding in its `folder`: the nominal one, or as it is under one `patch`, a systematic and a number."""

    folder: Path
    unfolding: ReleasedUnfolding
    patch: tuple[str, int] | None = None

    def patches(self) -> Iterator[tuple[str, "Files"]]:
        first = next(iter(self.unfolding.classes.values()))
        for title, patches in first.systematics.items():
            for number in range(len(patches)):
                yield title, replace(self, patch=(title, number))

    def _of_class(self, name: str) -> ReleasedClass | Patched:
        nominal = self.unfolding.classes[name]
        return nominal.systematics[self.patch[0]][self.patch[1]] if self.patch else nominal

    def divisors(self, name: str) -> Mapping[str, Divisor]:
        return self._of_class(name).divisors

    def jets(self, name: str, pt: tuple[float, float], is_bounded: bool = False) -> Jets:
        """With their unfolded weights. If it `is_bounded`, only those that a run fits a score to."""
        own = self._of_class(name)
        share = Share(own.fitted_share if is_bounded else 1.0)
        branch = own.branches[NOMINAL]
        weighted = (replace(jets, weight=more[branch]) for jets, more in self._batches(own, [branch]))
        return Jets.concatenate(jets.select(jets.within(pt) & share(jets.group)) for jets in weighted)

    def scalar_names(self) -> set[str]:
        """Those that the jets of all classes have."""
        firsts = [next(self._batches(each, []))[0] for each in self.unfolding.classes.values()]
        return set.intersection(*(set(jets.scalars) for jets in firsts))

    def sums(self, measurement: Measurement, tilts: Sequence[int], sign: int = 1) -> ClassSums:
        """Return the sums as a run has them.

        `tilts` number the observables along which the truth is tilted. A run tilts along a score, which is the
        observable times its `sign`.
        """
        if self.patch:
            return ClassSums({name: self._sums(self._of_class(name), measurement) for name in self.unfolding.classes})
        classes = {}
        closures = []
        for name, own in self.unfolding.classes.items():
            classes[name] = self._sums(own, measurement, [own.tilts[number] for number in tilts if own.tilts], sign)
            for closure in own.closures:
                unfolded = self._sums(closure.unfolded, measurement)
                true = self._sums(closure.true, measurement)
                closures.append(ClosureSums(ClosureTest(closure.kind, name, closure.sample), unfolded, true))
        return ClassSums(classes, closures)

    def _sums(self, weights: Weights, measurement: Measurement, tilts: Sequence[str] = (), sign: int = 1) -> Sums:
        kinds = [*weights.branches.items(), *((UNSEEN, branch) for branch in tilts)]

        def sets(tables: Mapping[str, Array]) -> Iterator[tuple[str, Floats]]:
            for kind, branch in kinds:
                columns = np.atleast_2d(np.ascontiguousarray(tables[branch].T))
                if kind == UNSEEN and sign < 0:
                    # Each of the two tilts is stored upwards in the observable, and then downwards.
                    columns = columns[[1, 0, 3, 2]]
                for column in columns:
                    yield kind, column

        batches = self._batches(weights, [branch for _, branch in kinds])
        parts = (Sums.of(measurement(jets), sets(tables)) for jets, tables in batches)
        return sum(parts, next(parts))

    def _batches(self, weights: Weights, branches: list[str]) -> Iterator[tuple[Jets, dict[str, Array]]]:
        # The name alone, so that a description cannot point out of its folder.
        path = self.folder / Path(weights.file).name
        try:
            yield from read_jets(path, branches)
        except FileNotFoundError:
            raise InputError(f"{path}: this file of the release is missing; copy the whole folder") from None
        except (OSError, ValueError, KeyError, DeserializationError) as cause:
            raise InputError(f"{path}: this file of the release is damaged ({type(cause).__name__})") from None
