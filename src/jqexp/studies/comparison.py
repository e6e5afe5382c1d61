"""Two classes of jets, balanced and split into folds: the ground that classifying studies share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from jqexp.core.arrays import Floats, Mask
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.streams import SIDES, SLICES, slice_of
from jqexp.core.work import Work
from jqexp.learning.base import Classifier
from jqexp.learning.folds import Folds
from jqexp.reconstruction.views import View
from jqexp.results.base import Estimate
from jqexp.results.roc import Curve, Kinematics
from jqexp.statistics.balancing import SpectrumBasis, balance
from jqexp.statistics.bootstrap import Bootstrap, effective_size, estimate
from jqexp.statistics.logistic import held_out_log_odds
from jqexp.statistics.performance import Performance, measure
from jqexp.statistics.refit import Refit
from jqexp.statistics.roc import Ranking
from jqexp.studies.base import Context, JetCounter, Names
from jqexp.studies.best import AnyScorer, leaves
from jqexp.studies.class_views import view_of
from jqexp.studies.like_classes import ComparingStudy, own_jets


class ClassifyingStudy(ComparingStudy):
    """These studies tell two classes of jets apart."""

    classes: Annotated[Names, Field(min_length=2, max_length=2)]
    """The names of the two samples to compare. The first is the positive class, such as the quenched jets."""
    balance: list[Literal["pt", "eta"]] = ["pt", "eta"]
    """The jet variables, among `pt` and `eta`, in which the classes are reweighted to the same spectrum, so that these
    alone cannot tell them apart. An empty list balances neither.
    """
    folds: Annotated[int, Field(ge=2, le=SLICES)] = 5
    """The number of parts, from 2 to 10, that the events are split into. Each is scored by a model trained on the
    others.
    """

    def balances_pt(self, views: Mapping[str, View]) -> bool:
        return "pt" in self.balance

    def check(self, context: Context) -> None:
        for sample, view in product(self.classes, self.scored_views()):
            jets = own_jets(context, sample, view, self.pt)
            if (np.bincount(slice_of(jets.group, context.seed), jets.weight, SLICES) <= 0).any():
                raise InputError(
                    f"sample '{sample}' has jets in view '{view}' and the pT window, but too few to fill {SLICES} "
                    "slices of events for cross-validation"
                )
        super().check(context)

    def compare(self, context: Context, view: str) -> "Comparison":
        positive, negative = self.like_classes(context, view)
        weights = np.concatenate([positive.weights, negative.weights])
        jets, folds = self.balanced(context.seed, positive.jets, negative.jets, weights=weights)
        refit = Refit.concatenate([positive.refit, negative.refit])
        nominal = self.nominal_curves(view)
        return Comparison(view, self.classes, jets, folds, refit, context, nominal, sorted({*self.balance}))

    def balanced(
        self, seed: int, positive: Jets, negative: Jets, *, weights: Floats | None = None
    ) -> tuple[Jets, Folds]:
        """Return both classes' jets, and their folds, which have these `weights` or the jets' own after balancing."""
        jets = Jets.concatenate([positive, negative])
        labels = np.arange(len(jets)) < len(positive)
        variables = [kinematics(jets)[name] for name in sorted({*self.balance})]
        weights = balance(jets.weight if weights is None else weights, labels, variables)
        return jets, Folds(labels, weights, slice_of(jets.group, seed), self.folds, seed)

    def nominal_curves(self, view: str) -> list[Curve]:
        """In a systematic, the nominal result's curves in this view, or in the view that this one stands in for."""
        curves: list[Curve] = getattr(self._nominal, "all_curves", list)()
        views = list(dict.fromkeys(curve.view for curve in curves))
        if curves and view not in views:
            dropped = [each for each in views if each not in self.scored_views()]
            added = [each for each in self.scored_views() if each not in views]
            view = dict(zip(added, dropped, strict=False)).get(view, view)
        return [curve for curve in curves if curve.view == view]

    def training_work(self, jets: JetCounter, view: str, scorers: Sequence[AnyScorer], fits: int = 0) -> list[Work]:
        """Of cross-fitting those of these scorers that learn, and of more `fits` of each."""
        counted = sum(jets(view_of(view, name), name) for name in self.classes)
        return [each.work(counted, self.folds + fits) for each in leaves(scorers) if isinstance(each, Classifier)]


def kinematics(jets: Jets) -> dict[str, Floats]:
    return {"pt": np.log(jets.anchor_pt), "eta": jets.eta}


@dataclass(frozen=True)
class Comparison:
    """The jets of both classes in one view, the positive class first. A systematic's has the `nominal` curves."""

    view: str
    classes: list[str]
    jets: Jets
    folds: Folds
    refit: Refit
    context: Context
    nominal: Sequence[Curve] = ()
    balanced: Sequence[str] = ()

    @property
    def bootstrap(self) -> Bootstrap:
        return self.refit.bootstrap

    def by_class(self) -> dict[str, Jets]:
        labels = self.folds.labels
        return {self.classes[0]: self.jets.select(labels), self.classes[1]: self.jets.select(~labels)}

    def counts(self) -> dict[str, int]:
        return {name: len(weights) for name, weights in self._class_weights().items()}

    def effective_counts(self) -> dict[str, float]:
        return {name: effective_size(weights) for name, weights in self._class_weights().items()}

    def _class_weights(self) -> dict[str, Floats]:
        weights, labels = self.folds.weights, self.folds.labels
        return {self.classes[0]: weights[labels], self.classes[1]: weights[~labels]}

    def select(self, keep: Mask) -> "Comparison":
        return replace(self, jets=self.jets.select(keep), folds=self.folds.select(keep), refit=self.refit.select(keep))

    def performance(self, scores: Floats) -> Performance:
        folds = self.folds
        return measure(scores, folds.labels, folds.weights, self.jets.group, folds.fold, self.refit)

    def kinematic_auc(self) -> Kinematics:
        """How well pT and eta alone tell the classes apart: one score, without and with balancing.

        Each half of the events is scored by a fit to the other, and is balanced by itself. Weights that balance all
        jets at once give one half the opposite of the other's noise, and so an AUC below 0.5.
        """
        variables = kinematics(self.jets)
        basis = SpectrumBasis.of([*variables.values()])([*variables.values()])
        labels = self.folds.labels
        side = self.folds.slices % len(SIDES)
        by_half = np.empty(len(labels))
        for each in SIDES:
            rows = side == each
            own = [variables[name][rows] for name in self.balanced]
            by_half[rows] = balance(self.jets.weight[rows], labels[rows], own)
        ranking = Ranking(held_out_log_odds(basis, labels, self.jets.weight, side, ridge=3.0), labels)

        def auc_with(weights: Floats) -> Estimate:
            draws = self.bootstrap.weights(weights, self.jets.group)
            return estimate(np.array([ranking.auc(drawn) for drawn in draws]))

        return Kinematics(view=self.view, unbalanced=auc_with(self.jets.weight), balanced=auc_with(by_half))
