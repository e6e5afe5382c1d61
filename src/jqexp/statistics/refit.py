"""The bootstrap of weights that were fitted to the jets themselves, so that every replica needs a fit of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Ids, Mask
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.uncertainty import Measured

COMBINATORIAL = "combinatorial"
"""The variations of the combinatorial jets that a result was given, or relieved of."""


@dataclass(frozen=True)
class Refit:
    """Another fit multiplies a jet's weight by exp(its row of `terms` . the step of the parameters).

    `steps` has a row for each replica of the `bootstrap`, and `variations` one for each variation of the combinatorial
    jets. Weights that were not fitted have no terms.
    """

    bootstrap: Bootstrap
    terms: Floats
    steps: Floats
    variations: Floats

    @classmethod
    def none(cls, bootstrap: Bootstrap, jets: int, variations: int = 0) -> "Refit":
        return cls(bootstrap, np.zeros((jets, 0)), np.zeros((bootstrap.replicas, 0)), np.zeros((variations, 0)))

    @classmethod
    def concatenate(cls, parts: Sequence["Refit"]) -> "Refit":
        """Join the jets of these parts, which have equally many variations."""
        return cls(
            parts[0].bootstrap,
            scipy.linalg.block_diag(*(part.terms for part in parts)),
            np.hstack([part.steps for part in parts]),
            np.hstack([part.variations for part in parts]),
        )

    def select(self, keep: Mask) -> "Refit":
        return replace(self, terms=self.terms[keep])

    def weights(self, weights: Floats, groups: Ids) -> Iterator[Floats]:
        """Yield the weights as given, then those of each replica, and then those of each variation."""
        drawn = self.bootstrap.weights(weights, groups)
        yield next(drawn)
        for replica, step in zip(drawn, self.steps, strict=True):
            yield replica * np.exp(self.terms @ step) if len(step) else replica
        for step in self.variations:
            yield weights * np.exp(self.terms @ step)

    def measured(self, samples: Floats) -> Measured:
        """Return numbers with their errors, from their values under each of the `weights`."""
        end = 1 + self.bootstrap.replicas
        shifts = {COMBINATORIAL: samples[end:] - samples[0]} if len(self.variations) else {}
        return Measured(samples[0], samples[1:end], shifts=shifts)
