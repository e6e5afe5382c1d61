"""The fit that describes measured jets as embedded jets plus background jets.

    measured = embedded x exp(f(pT before the embedding) + h(rho)) + background x c exp(b (pT / pivot - 1))

f is a spline in log pT. It gives the embedded jets the measured spectrum *before* the background moves it, and so the
same admixture of background at each measured pT. h is a parabola, since jets are found in busier events than the
average one. Both follow from the measured spectra in pT and in rho.

The background jets are those of mixed events. Real events have fewer of them, since hard jets take up area and raise
rho. A higher rho shifts their nearly Gaussian tail down, which is a factor that falls exponentially with pT. As in
arXiv:1702.01108, c and b follow from a control region alone, where nearly only combinatorial jets lie: low pT, and a
soft leading track. The embedded jets say how many hard ones are among them.

Spectra are compared by their moments, the weighted sums of smooth functions, so that no bin can be empty.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Ids, Mask, ratio
from jqexp.core.errors import InputError
from jqexp.corrections.fitted_factor import (
    VARIATIONS,
    BackgroundTerms,
    EmbeddedTerms,
    FittedFactor,
    JetColumns,
    splines_over,
)
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.logistic import Splines

# In log pT, for the moments of the measured spectrum. They must be more than the terms of f.
_KNOT_DISTANCE = 0.2
# Of log c and of b. In events that are crowded with jets, c is a half and b is -0.5.
_SCALE_WIDTH = np.log(2)
_SLOPE_WIDTH = 1.0
# The control region holds this share of the background jets, those with the softest leading tracks. A tighter one,
# with fewer hard jets, checks it.
_CONTROL_SHARE = 0.5
_TIGHT_CONTROL_SHARE = 0.2
# It ends at the pT below which this share of the background jets lies.
_CONTROL_PT_SHARE = 0.97
# It is used only if the background jets are at least this share of its measured ones. Otherwise jets that quenching
# has softened would pass for combinatorial.
_LEAST_CONTROL_PURITY = 0.5
# Newton's method changes no weight by more than a factor e in a step, and stops once none changes by this share.
_MOST_STEPS = 60
_PRECISION = 1e-4


@dataclass(frozen=True)
class EmbeddingFit:
    """The factors on the embedded and on the background jets.

    `misplaced` is the share of the measured jets that the fit leaves at another pT or rho, and `chi2` says whether
    that is more than noise. With a control region, the background `is_normalised` to the data.
    """

    embedded: FittedFactor
    background: FittedFactor
    is_normalised: bool
    misplaced: float
    chi2: float


@dataclass(frozen=True)
class _Equations:
    """The moments of the spectra, which fix f and h, and then two of a control region, which fix c and b."""

    measured: JetColumns
    embedded: JetColumns
    background: JetColumns
    embedded_terms: EmbeddedTerms
    background_terms: BackgroundTerms
    control_share: float | None
    centre: tuple[float, float] = (0.0, 0.0)
    """The centre of the prior of log c and b. Without a control region, the fit keeps them there."""

    @cached_property
    def _pt_splines(self) -> Splines:
        return splines_over(np.log(self.measured.pt), _KNOT_DISTANCE)

    @cached_property
    def _leading_power(self) -> float:
        """The power of its pT with which the leading track of a background jet rises."""
        log_pt = np.log(self.background.pt)
        line = np.column_stack([log_pt - log_pt.mean(), np.ones(len(log_pt))])
        return float(np.linalg.lstsq(line, np.log(self.background.leading_pt))[0][0])

    def _hardness(self, jets: JetColumns) -> Floats:
        """Return the leading track's pT without that rise, so that the control region has jets of every pT."""
        return jets.leading_pt / jets.pt**self._leading_power

    def in_control(self, jets: JetColumns) -> Mask:
        background = self.background
        if self.control_share is None:
            return np.zeros(len(jets), bool)
        is_soft = self._hardness(jets) <= background.quantile(self._hardness(background), self.control_share)
        return is_soft & (jets.pt <= background.quantile(background.pt, _CONTROL_PT_SHARE))

    def _functions(self, jets: JetColumns) -> Floats:
        of_control = self.in_control(jets)[:, None] * self.background_terms(jets)
        return np.hstack([self._pt_splines(np.log(jets.pt)), self.embedded_terms.of_rho(jets), of_control])

    @cached_property
    def functions(self) -> Floats:
        """Jets x moments, for the measured, the embedded and the background jets one after another."""
        return np.vstack([self._functions(each) for each in (self.measured, self.embedded, self.background)])

    @cached_property
    def terms(self) -> Floats:
        """The same jets x parameters."""
        fitted = self.embedded_terms(self.embedded), self.background_terms(self.background)
        return scipy.linalg.block_diag(np.zeros((len(self.measured), 0)), *fitted)

    @cached_property
    def groups(self) -> Ids:
        return np.concatenate([each.group for each in (self.measured, self.embedded, self.background)])

    @cached_property
    def precision(self) -> Floats:
        of_background = np.diag([_SCALE_WIDTH**-2, _SLOPE_WIDTH**-2])
        return scipy.linalg.block_diag(self.embedded_terms.precision(), of_background)

    def weights(self, parameters: Floats) -> Floats:
        """Return the weights whose moments are the model less the measurement."""
        signed = np.concatenate([-self.measured.weight, self.embedded.weight, self.background.weight])
        return signed * np.exp(self.terms @ parameters)

    def inverse_covariances(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return those of the spectra's moments and of the control region's."""
        scaled = self.functions * weights[:, None]
        covariance = scaled.T @ scaled
        return _inverse(covariance[:-2, :-2]), _inverse(covariance[-2:, -2:])

    def linearised(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return A and H. The fit solves A residuals + precision (parameters - centre) = 0, whose derivative is H.

        That is least squares, except that each of the two sets of parameters sees only its own moments.
        """
        weights = self.weights(parameters)
        jacobian = (self.functions * weights[:, None]).T @ self.terms
        of_spectra, of_control = self.inverse_covariances(weights)
        projection = scipy.linalg.block_diag(jacobian[:-2, :-2].T @ of_spectra, jacobian[-2:, -2:].T @ of_control)
        return projection, projection @ jacobian + self.precision

    def solved(self, start: Floats) -> Floats:
        parameters = start
        centre = np.zeros(len(start))
        centre[-2:] = self.centre
        for _ in range(_MOST_STEPS):
            projection, derivative = self.linearised(parameters)
            pull = projection @ (self.weights(parameters) @ self.functions) + self.precision @ (parameters - centre)
            step = -np.linalg.lstsq(derivative, pull)[0]
            change = np.abs(self.terms @ step).max()
            parameters = parameters + step / max(change, 1)
            if change < _PRECISION:
                break
        return parameters

    def steps(self, parameters: Floats, bootstrap: Bootstrap) -> Floats:
        """Return replicas x how far a refit moves each parameter, to first order."""
        residuals = np.array(
            [drawn @ self.functions for drawn in bootstrap.weights(self.weights(parameters), self.groups)]
        )
        projection, derivative = self.linearised(parameters)
        return -np.linalg.lstsq(derivative, projection @ (residuals[1:] - residuals[0]).T)[0].T


def _inverse(covariance: Floats) -> Floats:
    """Return the inverse along the directions that vary. The moments of a steep spectrum differ much in size."""
    scale = np.sqrt(np.diag(covariance))
    scales = np.outer(scale, scale)
    return ratio(np.linalg.pinv(ratio(covariance, scales), rtol=1e-9, hermitian=True), scales)


def fit_embedding(
    measured: JetColumns, embedded: JetColumns, background: JetColumns, bootstrap: Bootstrap, known_to: float | None
) -> EmbeddingFit:
    """Fit all these jets. A background whose size is `known_to` some share is not normalised, but varied by that."""
    if min(measured.weight.sum(), embedded.weight.sum()) <= 0:
        raise InputError("the measured or the embedded sample has no jets of its own in this range of pT")
    pivot = background.quantile(background.pt, 0.5) if len(background) else 1.0
    terms = EmbeddedTerms.of(measured, embedded), BackgroundTerms(pivot)
    equations = _Equations(measured, embedded, background, *terms, _CONTROL_SHARE)
    is_normalised = known_to is None and len(background) > 0 and _is_pure_enough(equations)
    if not is_normalised:
        equations = replace(equations, control_share=None)

    start = np.zeros(len(equations.precision))
    start[:-2][terms[0].is_of_pt] = np.log(measured.weight.sum() / embedded.weight.sum())
    parameters = equations.solved(start)
    steps = equations.steps(parameters, bootstrap)

    varied = np.zeros((VARIATIONS, len(parameters)))
    if len(background):
        ends = np.log([1 + known_to, 1 - known_to]) if known_to else (_SCALE_WIDTH, -_SCALE_WIDTH)
        varied[:2] = [replace(equations, centre=(end, 0.0)).solved(parameters) - parameters for end in ends]
    if is_normalised:
        varied[2] = _disagreement(equations, parameters, steps, bootstrap)

    weights = equations.weights(parameters)
    residuals = (weights @ equations.functions)[:-2]
    return EmbeddingFit(
        FittedFactor(terms[0], parameters[:-2], steps[:, :-2], varied[:, :-2]),
        FittedFactor(terms[1], parameters[-2:], steps[:, -2:], varied[:, -2:]),
        is_normalised,
        misplaced=float(np.abs(residuals[:-1]).sum() / (2 * measured.weight.sum())),
        chi2=float(residuals @ equations.inverse_covariances(weights)[0] @ residuals),
    )


def _is_pure_enough(equations: _Equations) -> bool:
    measured, background = (
        each.weight @ equations.in_control(each) for each in (equations.measured, equations.background)
    )
    return bool(background >= _LEAST_CONTROL_PURITY * measured)


def _disagreement(equations: _Equations, parameters: Floats, steps: Floats, bootstrap: Bootstrap) -> Floats:
    """Return the step to as many background jets as the tighter control region asks for, beyond its noise."""
    in_tight = replace(equations, control_share=_TIGHT_CONTROL_SHARE).functions[:, -2]
    weights = equations.weights(parameters) * in_tight
    surplus, *replicas = (drawn.sum() for drawn in bootstrap.weights(weights, equations.groups))
    noise = np.var(replicas + steps @ (weights @ equations.terms))
    excess = np.sign(surplus) * np.sqrt(max(surplus**2 - noise, 0))
    log_factor = -excess / weights[-len(equations.background) :].sum()
    log_scale, slope = parameters[-2:]
    return (
        replace(equations, control_share=None, centre=(log_scale + log_factor, slope)).solved(parameters) - parameters
    )
