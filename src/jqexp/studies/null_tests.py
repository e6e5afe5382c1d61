"""Judging a measured AUC against an expected one."""

import numpy as np
import scipy

from jqexp.results.base import Verdict
from jqexp.results.roc import Curve

_CONFIDENCE = 0.95


def null_test(curve: Curve, expected: float, rate: float) -> tuple[Verdict, float]:
    """A two-sided test at this false-alarm rate, and the 95% upper limit on abs(AUC - expected).

    The bootstrap holds a trained model fixed. But each fold's noise also trains the other folds' models, which
    at most doubles the variance when there is nothing to learn, so the test allows for that.
    """
    trained = curve.training_auc is not None
    error = max(np.hypot(curve.auc.stat * (np.sqrt(2) if trained else 1), curve.auc.syst), 1e-12)
    distance = abs(curve.auc.value - expected)
    p_value = float(2 * scipy.special.ndtr(-distance / error))
    limit = float(distance + scipy.special.ndtri(_CONFIDENCE) * error)
    verdict = Verdict(
        name=f"{curve.view}, {curve.label}: null test",
        passed=p_value >= rate,
        p_value=p_value,
        rate=rate,
        summary=f"AUC {curve.auc.value:.3f}; |AUC - {expected:g}| < {limit:.3f} at {_CONFIDENCE:.0%}",
    )
    return verdict, limit
