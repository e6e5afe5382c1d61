"""Collecting the curves of a study, with their paired differences and their checks."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from jqexp.core.plugins import parts_of
from jqexp.observables.base import Observable
from jqexp.results.base import Verdict
from jqexp.results.roc import Curve, Difference, Headroom, Kinematics
from jqexp.statistics.bootstrap import with_shared_noise
from jqexp.statistics.performance import Performance, bits
from jqexp.statistics.roc import FPR
from jqexp.studies.corrected_roc import CorrectableCurves
from jqexp.studies.references import SavedModel, spelled_out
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
        if scored.training:
            performance = _with_shared_noise(performance)
        before = sum((curve.view, curve.classifier) == (comparison.view, scorer.type) for curve in self.curves)
        name = [comparison.view, scorer.type, *([str(before + 1)] if before else [])]
        # A model's file stands alone, and a member that was saved before is a file of its own.
        model = None
        if scored.model and not parts_of(scored.model.classifier, SavedModel):
            model = replace(scored.model, classifier=spelled_out(scored.model.classifier))
        curve = Curve(
            **dict(performance.record()) | {"headroom": _headroom(scored)},
            view=comparison.view,
            classifier=scorer.type,
            jets=comparison.counts(),
            effective_jets=comparison.effective_counts(),
            training_auc=scored.training_auc(),
            sign=scored.sign,
            symbol=scorer.symbols()[0] if isinstance(scorer, Observable) else None,
            irc_safe=scorer.is_irc_safe(),
            model=comparison.context.keep("models", name, ".npz", model.save) if model else None,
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
        in_auc = (one.auc - other.auc).estimate()
        in_bits = (one.bits - other.bits).estimate()
        return Difference(first=first, second=second, auc=in_auc, bits=in_bits)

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
            "curves": [_with_capacity(curve, self.curves) for curve in self.curves],
            "differences": differences,
            "kinematics": self.kinematics,
            "tests": self.tests,
        }


def _with_shared_noise(performance: Performance) -> Performance:
    """Of the modified share, since among unmodified jets a model learns only noise."""
    share = performance.modified
    replicas = with_shared_noise(share.value, share.replicas)
    return replace(performance, modified=replace(share, replicas=replicas))


def _headroom(scored: Scored) -> Headroom | None:
    """A fit to n jets gains as much on them as it loses on others, so endless jets would give the mean of the two.

    That is Akaike's argument, and holds to first order in 1 / n.
    """
    if scored.training is None:
        return None
    folds = scored.comparison.folds
    rows = scored.training.rows
    same_jets = folds.labels[rows], folds.weights[rows], folds.fold[rows]
    gap = bits(scored.training.scores, *same_jets) - bits(scored.scores[rows], *same_jets)
    return Headroom(training_size=max(gap / 2, 0))


def _with_capacity(curve: Curve, curves: list[Curve]) -> Curve:
    """What another classifier finds in the same jets, and more training jets would not give to this one."""
    if curve.headroom is None:
        return curve
    rivals = [each for each in curves if (each.view, each.value) == (curve.view, curve.value)]
    lead = max(each.bits.value for each in rivals if each.irc_safe or not curve.irc_safe) - curve.bits.value
    if lead == 0:
        return curve
    size = curve.headroom.training_size
    return curve.model_copy(update={"headroom": Headroom(training_size=size, capacity=max(lead - size, 0))})
