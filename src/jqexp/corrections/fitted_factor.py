"""The factors on embedded and on background jets that `embedding_fit` fits, and the terms that they are made of.

Its docstring has the equation, in which f, h, c and b stand.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Ids, Mask, ratio
from jqexp.core.jets import Jets
from jqexp.reconstruction.ownership import ANCHOR_RHO, LEADING_PT, PT_BEFORE_EMBEDDING
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.logistic import Splines
from jqexp.statistics.refit import Refit

VARIATIONS = 3
"""The number of variations of the background: its prior moved up and down, and the tighter control region."""

# In log pT. f must be smooth on the scale on which a background smears a soft jet.
_KNOT_DISTANCE = 0.5
# The knots leave out this share of the jets at each end, where f is constant.
_BEYOND_KNOTS = 0.002
# The widths of the priors. Quenching changes a spectrum's power by 1 or 2, and that over a factor of e or more in pT.
_SLOPE_WIDTH = 5.0
_CURVATURE_WIDTH = 1.5
# Of h's two terms, with rho in units of its standard deviation. Beyond three of those, h is constant.
_RHO_WIDTHS = (1.0, 0.3)
_RHO_REACH = 3.0
# In GeV. Events whose rho is below this have no background that an embedding could be like.
_RHO_OF_PP = 3.0


@dataclass(frozen=True)
class JetColumns:
    """What the fit needs of each jet. A cone has the values of its anchor."""

    pt: Floats
    leading_pt: Floats
    rho: Floats
    pt_before_embedding: Floats
    weight: Floats
    group: Ids

    @classmethod
    def of(cls, jets: Jets) -> "JetColumns":
        scalars = jets.scalars
        before = scalars.get(PT_BEFORE_EMBEDDING, jets.anchor_pt)
        return cls(jets.anchor_pt, scalars[LEADING_PT], scalars[ANCHOR_RHO], before, jets.weight, jets.group)

    @classmethod
    def concatenate(cls, parts: Sequence["JetColumns"]) -> "JetColumns":
        none = np.zeros(0)
        parts = [cls(none, none, none, none, none, np.zeros(0, np.uint64)), *parts]
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def __len__(self) -> int:
        return len(self.pt)

    def select(self, keep: Mask) -> "JetColumns":
        return JetColumns(*(getattr(self, each.name)[keep] for each in fields(self)))

    def within(self, low: float, high: float) -> "JetColumns":
        return self.select((self.pt >= low) & (self.pt < high))

    def quantile(self, values: Floats, share: float) -> float:
        return float(np.quantile(values, share, weights=np.abs(self.weight), method="inverted_cdf"))


def splines_over(log_pt: Floats, distance: float) -> Splines:
    low, high = np.quantile(log_pt, [_BEYOND_KNOTS, 1 - _BEYOND_KNOTS])
    high = max(high, low + distance)
    return Splines(np.linspace(low, high, round((high - low) / distance) + 1))


def _log_pt_before(jets: JetColumns) -> Floats:
    """A jet of an embedded event can have next to nothing from it. 1 GeV keeps its logarithm finite."""
    return np.log(np.maximum(jets.pt_before_embedding, 1.0))


@dataclass(frozen=True)
class EmbeddedTerms:
    """The terms of f, then the two of h."""

    splines: Splines
    mean_rho: float
    rho_width: float

    @classmethod
    def of(cls, measured: JetColumns, embedded: JetColumns) -> "EmbeddedTerms":
        splines = splines_over(_log_pt_before(embedded), _KNOT_DISTANCE)
        mean_rho = float(measured.rho.mean())
        return cls(splines, mean_rho, float(measured.rho.std()) if mean_rho > _RHO_OF_PP else 0.0)

    def of_rho(self, jets: JetColumns) -> Floats:
        standard = np.clip(ratio(jets.rho - self.mean_rho, np.array(self.rho_width)), -_RHO_REACH, _RHO_REACH)
        return np.column_stack([standard, standard**2])

    def __call__(self, jets: JetColumns) -> Floats:
        return np.hstack([self.splines(_log_pt_before(jets)), self.of_rho(jets)])

    @property
    def is_of_pt(self) -> Mask:
        return np.arange(len(self.splines.knots) + 3) <= len(self.splines.knots)

    def precision(self) -> Floats:
        """Return the inverse of the prior's covariance. It leaves the overall factor free."""
        distance = self.splines.knots[1] - self.splines.knots[0]
        coefficients = np.eye(len(self.splines.knots) + 1)
        slopes = np.diff(coefficients, axis=0) / (distance * _SLOPE_WIDTH)
        curvatures = np.diff(coefficients, 2, axis=0) / (distance**2 * _CURVATURE_WIDTH)
        of_pt = slopes.T @ slopes + curvatures.T @ curvatures
        return scipy.linalg.block_diag(of_pt, np.diag(np.power(_RHO_WIDTHS, -2)))


@dataclass(frozen=True)
class BackgroundTerms:
    """The terms of log c and of b."""

    pivot: float

    def __call__(self, jets: JetColumns) -> Floats:
        return np.column_stack([np.ones(len(jets)), jets.pt / self.pivot - 1])


@dataclass(frozen=True)
class FittedFactor:
    """The factor exp(`parameters` . `terms`) on each jet's weight.

    `steps` has the change of the parameters in each bootstrap replica, and `variations` under each variation of the
    background.
    """

    terms: EmbeddedTerms | BackgroundTerms
    parameters: Floats
    steps: Floats
    variations: Floats

    def __call__(self, jets: JetColumns) -> Floats:
        return np.exp(self.terms(jets) @ self.parameters)

    def refit(self, jets: JetColumns, bootstrap: Bootstrap, variations: int = VARIATIONS) -> Refit:
        """Return how these jets' weights change. A result without background jets asks for no `variations`."""
        return Refit(bootstrap, self.terms(jets), self.steps, self.variations[:variations])

    def flat_in_pt(self, jets: JetColumns) -> "FittedFactor":
        """Return the factor with a constant in the place of f, which gives these jets the same total in every fit."""
        assert isinstance(self.terms, EmbeddedTerms)
        terms = self.terms(jets)
        is_of_pt = self.terms.is_of_pt

        def flattened(parameters: Floats) -> Floats:
            flat = np.where(is_of_pt, 0, parameters)
            # The splines add up to 1, so equal coefficients are a constant.
            fitted_total, flat_total = (jets.weight @ np.exp(terms @ each) for each in (parameters, flat))
            return flat + is_of_pt * np.log(fitted_total / flat_total)

        nominal = flattened(self.parameters)
        steps, variations = (
            np.array([flattened(self.parameters + step) - nominal for step in each])
            for each in (self.steps, self.variations)
        )
        return FittedFactor(self.terms, nominal, steps, variations)
