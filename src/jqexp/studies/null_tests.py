"""Judging a measured AUC against an expected one."""

import numpy as np
import scipy

from jqexp.results.base import Verdict
from jqexp.results.roc import Curve
from jqexp.statistics.bootstrap import SHARED_NOISE

_CONFIDENCE = 0.95


def null_test(curve: Curve, expected: float, rate: float) -> tuple[Verdict, float]:
    """A two-sided test at this false-alarm rate, and the 95% upper limit on abs(AUC - expected)."""
    stat = curve.auc.stat
    if curve.training_auc is not None:
        stat *= SHARED_NOISE
    error = max(np.hypot(stat, curve.auc.syst), 1e-12)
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
