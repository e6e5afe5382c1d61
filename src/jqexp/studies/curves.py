"""Collecting the curves of a study, with their paired differences and their checks."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from jqexp.results.base import Verdict
from jqexp.results.roc import Curve, Difference, Kinematics
from jqexp.statistics.performance import Performance
from jqexp.statistics.roc import FPR
from jqexp.studies.corrected_roc import CorrectableCurves
from jqexp.studies.scoring import Scored

# Some gap is normal, as a model fits the noise of its training set. This much costs held-out performance.
_OVERTRAINED = 0.05


@dataclass
class Curves:
    curves: list[Curve] = field(default_factory=list)
    performances: list[Performance] = field(default_factory=list)
    kinematics: list[Kinematics] = field(default_factory=list)
    tests: list[Verdict] = field(default_factory=list)

    def add(self, scored: Scored, **more: Any) -> Curve:
        """Measure held-out scores, and save the model that gave them."""
        comparison, scorer = scored.comparison, scored.scorer
        performance = comparison.performance(scored.scores)
        before = sum((curve.view, curve.classifier) == (comparison.view, scorer.type) for curve in self.curves)
        name = [comparison.view, scorer.type, *([str(before + 1)] if before else [])]
        curve = Curve(
            **dict(performance.record()),
            view=comparison.view,
            classifier=scorer.type,
            jets=comparison.counts(),
            effective_jets=comparison.effective_counts(),
            training_auc=scored.training_auc,
            sign=scored.sign,
            model=comparison.context.keep("models", name, ".npz", scored.model.save) if scored.model else None,
            **{"label": scorer.title()} | more,
        )
        self.curves.append(curve)
        self.performances.append(performance)
        return curve

    def correct_last(self, study: CorrectableCurves, scored: Scored) -> Curve:
        """Replace the curve just added by its corrected form, if the study asks for one."""
        if study.correct:
            tag = f"{scored.scorer.type}_{len(self.curves)}"
            corrected = study.corrected(scored, self.curves[-1], tag)
            self.curves[-1] = corrected.curve
            self.performances[-1] = corrected.performance
            self.tests += corrected.tests
        return self.curves[-1]

    def difference(self, first: int, second: int) -> Difference:
        """Replica by replica and shift by shift, so that what the two curves share cancels."""
        one = self.performances[first]
        other = self.performances[second]
        auc = (one.auc - other.auc).estimate()
        bits = (one.bits - other.bits).estimate()
        return Difference(first=first, second=second, auc=auc, bits=bits)

    def remarks(self) -> list[str]:
        return [
            f"{curve.label} on '{curve.view}' is overtrained: its AUC is {curve.training_auc:.3f} in training and "
            f"{curve.auc.value:.3f} held out. The held-out value stands; more jets would raise it."
            for curve in self.curves
            if curve.training_auc is not None
            and curve.detector_level is None
            and curve.training_auc - curve.auc.value > max(_OVERTRAINED, 3 * np.sqrt(2) * curve.auc.stat)
        ]

    def fields(self) -> dict[str, Any]:
        """What every result with curves holds. Curves that share a view or a label get a difference."""
        pairs = [
            (i, j)
            for (i, one), (j, other) in combinations(enumerate(self.curves), 2)
            if one.view == other.view or one.label == other.label
        ]
        differences = [self.difference(*pair) for pair in pairs]
        return {
            "fpr": FPR.tolist(),
            "curves": self.curves,
            "differences": differences,
            "kinematics": self.kinematics,
            "tests": self.tests,
        }
