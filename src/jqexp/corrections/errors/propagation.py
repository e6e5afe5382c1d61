"""From each class's histograms in every trial to any function of them, with its errors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.corrections.errors.closure import ClosureSums, closure_verdict
from jqexp.results.base import Verdict
from jqexp.statistics.sums import DATA_REPLICAS, REPLICAS, Histograms, Sums
from jqexp.statistics.uncertainty import UNSEEN, Measured

Quantity = Callable[[Mapping[str, Histograms]], Floats]
"""A function of each class's histograms, such as a density, a ratio or an AUC."""


@dataclass(frozen=True)
class ClassSums:
    """Each class's sums, and the closure tests whose bias is to enter the errors."""

    classes: dict[str, Sums]
    closures: list[ClosureSums] = field(default_factory=list)

    @property
    def nominal(self) -> dict[str, Histograms]:
        return {name: sums.nominal for name, sums in self.classes.items()}

    @property
    def first(self) -> Histograms:
        """The first class's nominal histograms."""
        return next(iter(self.classes.values())).nominal

    def beside(self, other: "ClassSums", suffix: str) -> "ClassSums":
        """With the classes of another unfolding by the same method, and their tests, under names with this suffix."""
        classes = {name + suffix: sums for name, sums in other.classes.items()}
        closures = [
            replace(each, test=replace(each.test, of_class=each.test.of_class + suffix)) for each in other.closures
        ]
        return ClassSums(self.classes | classes, self.closures + closures)

    def measure(self, quantity: Quantity) -> Measured:
        value = quantity(self.nominal)
        kinds = next(iter(self.classes.values())).variations()
        shifts: dict[str, Floats] = {
            kind: self._in_each(kind, quantity, len(value)) - value for kind in kinds if kind != UNSEEN
        }
        for name in self.classes if UNSEEN in kinds else []:
            shifts[f"{UNSEEN}: {name}"] = self._in_one(name, UNSEEN, quantity) - value
        data_replicas = self._in_each(DATA_REPLICAS, quantity, len(value))
        return Measured(
            value,
            replicas=self._in_each(REPLICAS, quantity, len(value)),
            data_replicas=data_replicas if len(data_replicas) else None,
            shifts=shifts,
            biases={(each.test.of_class, each.test.name): self._bias(each, quantity) for each in self.closures},
        )

    def _in_each(self, kind: str, quantity: Quantity, size: int) -> Floats:
        """The quantity in each trial of a kind. The classes vary together, as they share their method and its prior."""
        trials = zip(*(sums.of_kind(kind) for sums in self.classes.values()), strict=True)
        values = [quantity(dict(zip(self.classes, histograms, strict=True))) for histograms in trials]
        return np.reshape(values, (-1, size))

    def _in_one(self, name: str, kind: str, quantity: Quantity) -> Floats:
        """The same for one class, with the others as they are."""
        nominal = self.nominal
        return np.array([quantity(nominal | {name: histograms}) for histograms in self.classes[name].of_kind(kind)])

    def _bias(self, closure: ClosureSums, quantity: Quantity) -> Floats:
        """With the pseudo-data in the place of their class, and all else as it is."""
        nominal = self.nominal
        name = closure.test.of_class
        return closure.deviations(lambda histograms: quantity(nominal | {name: {**nominal[name], **histograms}}))

    def judged(
        self, shares: Callable[[Histograms], Floats], tolerance: float, prefix: str
    ) -> tuple["ClassSums", list[Verdict]]:
        """A verdict on these `shares` for each closure test, and the sums with only the tests that enter the error."""
        verdicts = []
        entering = []
        for closure in self.closures:
            alone = ClassSums({"": closure.unfolded}).measure(lambda classes: shares(classes[""]))
            name = f"{prefix}: {closure.test.name}"
            verdict = closure_verdict(name, closure.deviations(shares), np.array(alone.points().syst), tolerance)
            verdicts.append(verdict)
            if closure.test.enters_error(verdict):
                entering.append(closure)
        return ClassSums(self.classes, entering), verdicts
