"""Observable design: short products or sums of a basis that tell the classes apart."""

from collections import Counter
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from jqexp.core.arrays import Floats, Ids, Mask
from jqexp.core.errors import InputError
from jqexp.core.pieces import Choice, Half
from jqexp.core.plugins import make_plugin
from jqexp.learning.compute import tabulate
from jqexp.learning.sparse import Moments, SparseFit
from jqexp.observables.base import AnyObservable, Basis, Observable, SingleObservable
from jqexp.observables.formula import Formula, rounded
from jqexp.observables.subjettiness import NSubjettiness
from jqexp.results.design import LassoObservable, LassoResult
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.roc import FPR
from jqexp.studies.base import Context
from jqexp.studies.comparison import Comparison
from jqexp.studies.corrected_roc import CorrectableCurves, must_unfold
from jqexp.studies.curves import Curves
from jqexp.studies.distributions import designed, distribution
from jqexp.studies.scoring import Scored, score

_TRADITIONAL = [make_plugin(name, "observable") for name in ("girth", "thrust", "zg", "theta_g")]


# The events that take no part in the design.
_MEASURING = Half("design", 1)


def fronts(
    inputs: Floats, labels: Mask, weights: Floats, groups: Ids, max_terms: int, bootstrap: Bootstrap
) -> list[dict[int, SparseFit]]:
    """The best fit of the labels for each number of terms, then the same for each replica."""
    target = labels.astype(np.float64)
    return [Moments.of(inputs, target, drawn).front(max_terms) for drawn in bootstrap.weights(weights, groups)]


class Lasso(CorrectableCurves):
    """Short formulas that tell the classes apart, designed on half of the events and measured on the other half."""

    type: Literal["lasso"] = "lasso"
    basis: AnyObservable
    """The basis whose members the formulas are made of, such as `nsubjettiness` or `efp`."""
    form: Literal["product", "sum"] | None = None
    """Whether a formula is a `product` of powers or a weighted `sum`. Null means a product for N-subjettiness, and a
    sum otherwise.
    """
    max_terms: Annotated[int, Field(ge=1, le=50)] = 10
    """A formula is designed for each number of terms from 1 to this."""
    stability_replicas: Annotated[int, Field(ge=2, le=1000)] = 40
    """The number of bootstrap replicas on which the design is repeated, to show how often each term is chosen."""
    traditional: list[SingleObservable] = _TRADITIONAL
    """The known observables that each formula's AUC is compared with, on the same jets."""

    @field_validator("basis")
    @classmethod
    def _is_a_basis(cls, basis: Observable) -> Observable:
        if not isinstance(basis, Basis):
            raise ValueError("name a basis, such as nsubjettiness or efp")
        return basis

    def measured(self) -> list[list[Observable]]:
        return [[self.basis], *map(must_unfold, self.traditional)]

    def unfolded_events(self) -> Choice:
        return _MEASURING

    def run(self, context: Context) -> LassoResult:
        observables, traditional, distributions, tests = [], [], [], []
        for view in self.views:
            comparison = self.compare(context, view)
            designing = ~_MEASURING(comparison.jets.group)
            measured, found = comparison.select(~designing), Curves()
            classes = measured.by_class()
            for scored in score([(measured, each) for each in self.traditional]) if self.traditional else []:
                found.add(scored)
                traditional.append(found.correct_last(self, scored))
            distributions += [distribution(each, view, classes, context.seed) for each in self.traditional]
            for formula, stability in self._formulas(comparison.select(designing)):
                scored = Scored(measured, formula, formula(measured.jets), formula)
                found.add(scored)
                curve = found.correct_last(self, scored)
                last = len(found.curves) - 1
                gain = {each.title(): found.difference(last, i).auc for i, each in enumerate(self.traditional)}
                record = dict(curve) | dict(designed(formula, view, classes, context.seed))
                observables.append(LassoObservable(**record, stability=stability, gain=gain))
            tests += found.tests
        return LassoResult(
            tests=tests,
            correction=self.correct and self.correct.type,
            classes=self.classes,
            pt=self.pt,
            fpr=FPR.tolist(),
            observables=observables,
            traditional=traditional,
            distributions=distributions,
        )

    def _formulas(self, comparison: Comparison) -> list[tuple[Formula, dict[str, float]]]:
        """Each with the stability of its terms. A systematic moves the nominal formulas' curves, and designs none."""
        if self._nominal is None:
            return self._design(comparison)
        nominal = [curve for curve in comparison.nominal if isinstance(curve, LassoObservable)]
        return [(make_plugin(each.definition, "observable"), each.stability) for each in nominal]

    def _design(self, comparison: Comparison) -> list[tuple[Formula, dict[str, float]]]:
        context, folds, columns = comparison.context, comparison.folds, self.basis.columns()
        form = self.form or ("product" if isinstance(self.basis, NSubjettiness) else "sum")
        inputs = tabulate(context, [self.basis], comparison.jets)
        inputs = self.basis.conditioned(inputs) if form == "product" else inputs
        bootstrap = Bootstrap(context.seed, self.stability_replicas)
        call = context.share(inputs), folds.labels, folds.weights, comparison.jets.group, self.max_terms, bootstrap
        nominal, *replicas = context.map(fronts, [call], f"lasso on {comparison.view}")[0]
        if not nominal:
            raise InputError(f"no member of the basis varies between the jets of view '{comparison.view}'")
        formulas = []
        for size, fit in nominal.items():
            scaled = fit.coefficients / np.abs(fit.coefficients).max()
            coefficients = {columns[term]: rounded(c) for term, c in zip(fit.terms, scaled, strict=True)}
            chosen = Counter(columns[term] for front in replicas if size in front for term in front[size].terms)
            stability = {name: chosen[name] / len(replicas) for name in coefficients}
            formulas.append((Formula(basis=self.basis, form=form, coefficients=coefficients), stability))
        return formulas
