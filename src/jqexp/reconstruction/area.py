"""Corrections of a jet's pT that leave its constituents and its axis alone."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets, Momenta
from jqexp.core.streams import SIDES, half_of
from jqexp.reconstruction.base import Catchment, JetSubtractor
from jqexp.reconstruction.density import Density

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingRegressor

_THRESHOLDS = (1.0, 2.0, 3.0, 5.0)
_LEAST_JETS = 200


class AreaMedian(Density, JetSubtractor):
    """The transverse momentum less rho times the four-vector area (arXiv:0707.1378)."""

    type: Literal["area"] = "area"

    def subtract_jets(self, caught: Catchment) -> Jets:
        jets, background = caught.jets, Momenta.of(caught.ghosts)
        left = jets.total.pt * np.exp(1j * jets.total.phi) - background.pt * np.exp(1j * background.phi)
        along = (left * np.exp(-1j * jets.phi)).real
        # A cone's axis is given, and its fluctuations must come out symmetric about zero.
        return replace(jets, pt=along if caught.is_cone else np.sign(along) * np.abs(left))


class LearnedCorrection(AreaMedian):
    """Area-median subtraction, then boosted trees that predict the rest of the background from the jet.

    The idea is that of arXiv:1810.06324.
    """

    type: Literal["learned"] = "learned"  # type: ignore[assignment]
    train_on: str
    """The name of the embedded sample that the trees learn from, where the pT of the particles that are not background
    is known. They also learn its fragmentation, which quenching changes.
    """

    def fit(self, jets: Jets, seed: int) -> list["HistGradientBoostingRegressor"]:
        """A model for each half of the events, trained on the other half with a flattened pT spectrum."""
        from sklearn.ensemble import HistGradientBoostingRegressor

        particles, half = jets.particles, half_of(jets.group, "learned")
        if not particles.background.any() or len(jets) < _LEAST_JETS:
            raise InputError(f"'train_on' needs {_LEAST_JETS} embedded jets or more, which '{self.train_on}' lacks")
        true, inputs = Momenta.of(particles.select(~particles.background)).pt, _features(jets)
        cell = (true // 10).astype(int)
        counts = np.bincount(cell)
        flat = 1 / np.maximum(counts, 0.05 * counts.max())[cell]
        return [
            HistGradientBoostingRegressor(
                max_iter=300, max_leaf_nodes=16, early_stopping=True, random_state=seed % 2**31
            ).fit(inputs[half != side], (true - jets.pt)[half != side], flat[half != side])
            for side in SIDES
        ]

    def corrected_pt(self, models: list["HistGradientBoostingRegressor"], jets: Jets) -> Floats:
        if len(jets) == 0:
            return jets.pt
        inputs = _features(jets)
        return jets.pt + np.choose(half_of(jets.group, "learned"), [model.predict(inputs) for model in models])


def _features(jets: Jets) -> Floats:
    """The background's expected pT, and the number and pT of the constituents by hardness.

    The jet's own pT is left out, so that the trees cannot pull it towards the training spectrum.
    """
    particles, expected = jets.particles, jets.total.pt - jets.pt
    columns = [jets.rho, expected, particles.counts, ratio(particles.counts, expected)]
    for threshold in _THRESHOLDS:
        soft = particles.pt < threshold
        columns += [particles.sum(soft * particles.pt) - expected, particles.sum(~soft)]
    return np.column_stack(columns)
