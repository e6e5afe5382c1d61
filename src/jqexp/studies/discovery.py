"""Automated discovery of an analysis (arXiv:1810.00835)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from jqexp.core.arrays import Floats, Ints
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.plugins import Model, OneOrMore, chosen_from, error_at
from jqexp.core.streams import half_of, key, slice_of
from jqexp.core.work import Work
from jqexp.learning.base import Classifier, Lesson
from jqexp.learning.compute import fit, inputs_for, score_all, tabulate
from jqexp.learning.discovery_training import Architecture, Discovered, discover
from jqexp.learning.experiments import Experiments, Population, accuracy, nearest
from jqexp.learning.ffx import Found
from jqexp.learning.particle_classifiers import PFN
from jqexp.observables.base import AnyObservable, Observable, conditioned
from jqexp.observables.efps import EFPs
from jqexp.observables.formula import rounded
from jqexp.observables.shapes import Girth
from jqexp.observables.symbolic import Symbolic, identifiers
from jqexp.results import discovery as records
from jqexp.statistics.balancing import balance
from jqexp.statistics.logistic import equal_classes
from jqexp.studies.base import Context, JetCounter, Names, Study, ViewNames
from jqexp.studies.calibration import calibrate
from jqexp.studies.class_views import view_of
from jqexp.studies.comparison import kinematics
from jqexp.studies.distillation import Distilled, distil, mean_name, network_statistic, separation
from jqexp.studies.distributions import designed

_SIZES = (1, 3, 10, 30, 100, 300, 1000, 3000)
_LEAST_EXPERIMENTS = 3
_VALIDATION_SLICES = 2
# The sparsest network is chosen that keeps this share of the best separation on validation jets.
_KEPT = 0.93
Decide = Callable[[Experiments], Ints]


class Parameter(Model):
    """What labels the classes, such as a temperature, and its value for each."""

    name: str
    values: dict[str, float]


class Discovery(Study):
    """Learns an analysis that tells the classes apart from `jets_per_experiment` jets, and turns it into formulas.

    `inputs` default to the 489 connected EFPs with beta 1, normalised to the cone's pT less the mean background.
    The regulariser is tried at each of `strengths`. Half of the events are held out from everything.
    """

    type: Literal["discovery"] = "discovery"
    classes: Annotated[Names, Field(min_length=2)]
    views: Annotated[ViewNames, Field(max_length=1)]
    jets_per_experiment: Annotated[int, Field(ge=2, le=100_000)] = 300
    inputs: OneOrMore[AnyObservable] | None = None
    balance: list[Literal["pt", "eta"]] = ["pt", "eta"]
    network: Architecture = Architecture()
    strengths: Annotated[list[NonNegativeFloat], Field(min_length=1, max_length=20)] = [1e-5, 1e-4, 1e-3, 1e-2]
    max_terms: Annotated[int, Field(ge=1, le=20)] = 5
    baseline: Annotated[Classifier, chosen_from("classifier")] = PFN()
    parameter: Parameter | None = None

    @model_validator(mode="after")
    def _labels_the_classes(self) -> Self:
        if self.parameter is None and len(self.classes) > 2:
            raise error_at(
                ("parameter",), "three or more classes need a parameter, as {name: T, values: {a: 300, ...}}"
            )
        values = self.parameter.values if self.parameter else {}
        if self.parameter and (set(values) != set(self.classes) or len({*values.values()}) < len(values)):
            raise error_at(("parameter", "values"), f"give a different value for each of: {', '.join(self.classes)}")
        return self

    def work(self, jets: JetCounter) -> list[Work]:
        counted = sum(jets(view_of(self.views[0], name), name) for name in self.classes)
        return [Work("ensemble training", counted, len(self.strengths)), self.baseline.work(counted / 2, fits=1)]

    def check(self, context: Context) -> None:
        for name in self.classes:
            jets = context.jets(name, self.views[0], self.pt)
            if (jets.weight < 0).any():
                raise InputError(f"pseudo-experiments cannot be drawn from '{name}', which has negative weights")
            if len(jets) < max(2.5 * _LEAST_EXPERIMENTS * self.jets_per_experiment, 200):
                raise InputError(
                    f"'{name}' has {len(jets):,} jets: too few to hold out {_LEAST_EXPERIMENTS} experiments of "
                    f"{self.jets_per_experiment:,}. Lower jets_per_experiment, or widen the pT window"
                )

    def run(self, context: Context) -> records.DiscoveryResult:
        view, size = self.views[0], self.jets_per_experiment
        parts = [context.jets(name, view, self.pt) for name in self.classes]
        jets, labels = Jets.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        weights = balance(jets.weight, labels, [kinematics(jets)[name] for name in sorted({*self.balance})])
        known = Population(labels, weights, jets.group, half_of(jets.group, "discovery") == 0)
        checking = slice_of(jets.group, context.seed) < _VALIDATION_SLICES
        training, validation = (replace(known, members=known.members & side) for side in (~checking, checking))
        held_out = replace(known, members=~known.members)
        experiments, inputs = held_out.disjoint(size, context.seed), self._inputs(jets, known)
        table, names = tabulate(context, inputs, jets), identifiers(inputs)

        shared, seed = context.share(conditioned(inputs, table).astype(np.float32)), key(context.seed) % 2**31
        calls = [(shared, training, size, self.network, strength, seed) for strength in self.strengths]
        networks = context.map(discover, calls, "ensemble networks")
        chosen = self._choose(networks, validation, seed)
        call = (
            context.share(networks[chosen]),
            context.share(table),
            names,
            (training, validation),
            size,
            self._values(),
            self.max_terms,
        )
        (distilled,) = context.map(distil, [call], "symbolic regression")

        formulas = {
            name: Symbolic(inputs=inputs, **dict(front[-1].formula)) for name, front in distilled.fronts.items()
        }
        columns = dict(zip(names, table.T, strict=True))
        per_jet = distilled.analysis.formula.of({mean_name(name): each.of(columns) for name, each in formulas.items()})
        deciders: dict[str, Decide] = {
            "network": _by_logits(networks[chosen]),
            "formulas": _by_mean(per_jet, known),
            "mean girth": _by_mean(Girth()(jets), known),
            f"summed {self.baseline.type} score": _by_mean(self._baseline(context, jets, training, validation), known),
        }
        classes = {
            name: replace(jets, weight=weights).select(held_out.members & (labels == i))
            for i, name in enumerate(self.classes)
        }
        parameter = self.parameter
        return records.DiscoveryResult(
            classes=self.classes,
            pt=self.pt,
            view=view,
            jets_per_experiment=size,
            jets={name: len(part) for name, part in zip(self.classes, parts, strict=True)},
            accuracy=_judged(deciders["network"], experiments),
            formula_accuracy=_judged(deciders["formulas"], experiments),
            observables=[
                records.DiscoveredObservable(
                    **dict(designed(each, view, classes, context.seed, rf"c_{{{name[1:]}}}")),
                    name=name,
                    front=[
                        _point(found, Symbolic(inputs=inputs, **dict(found.formula)).to_latex())
                        for found in distilled.fronts[name]
                    ],
                )
                for name, each in formulas.items()
            ],
            analysis=_in_means(distilled.analysis, distilled),
            centres=dict(zip(self.classes, known.moments(per_jet)[0], strict=True)),
            analysis_front=[_in_means(found, distilled) for found in distilled.analysis_front],
            strength=self.strengths[chosen],
            strengths=[
                records.StrengthPoint(
                    strength=s, inputs_used=each.inputs_used(), accuracy=_judged(_by_logits(each), experiments)
                )
                for s, each in zip(self.strengths, networks, strict=True)
            ],
            sizes=self._sizes(deciders, held_out, context.seed),
            inputs=names,
            bounds={
                step: np.round(bound.astype(float) / bound.max(), 4).tolist()
                for step, bound in networks[chosen].bounds.items()
            },
            parameter=parameter
            and calibrate(
                parameter.name, {c: parameter.values[c] for c in self.classes}, per_jet, known, experiments, seed
            ),
        )

    def _inputs(self, jets: Jets, known: Population) -> list[Observable]:
        if self.inputs:
            return self.inputs
        excess = (jets.particles.sum(jets.particles.pt) - jets.anchor_pt)[known.members]
        pedestal = rounded(np.average(excess, weights=known.weights[known.members]))
        return [EFPs(degree=7, beta=1.0, connected=True, pedestal=pedestal)]

    def _values(self) -> Floats | None:
        if self.parameter is None or len(self.classes) == 2:
            return None
        return np.array([self.parameter.values[name] for name in self.classes])

    def _choose(self, networks: list[Discovered], validation: Population, seed: int) -> int:
        drawn = validation.resampled(500, self.jets_per_experiment, np.random.default_rng(seed))
        reached = np.array([separation(network_statistic(each, drawn, self._values()), drawn) for each in networks])
        return int(
            min(np.flatnonzero(reached >= _KEPT * reached.max()), key=lambda index: networks[index].inputs_used())
        )

    def _baseline(self, context: Context, jets: Jets, training: Population, validation: Population) -> Floats:
        """A per-jet classifier's scores. Of more than two classes, it learns from the two extremes."""
        values = self._values()
        first, second = (0, 1) if values is None else (values.argmax(), values.argmin())
        labels, used = training.labels == first, (training.labels == first) | (training.labels == second)
        rows = (np.flatnonzero(each.members & used) for each in (training, validation))
        lesson = Lesson(
            labels, equal_classes(training.weights * used, labels), next(rows), next(rows), key(context.seed) % 2**31
        )
        inputs = context.share(inputs_for(context, self.baseline, jets))
        (model,) = context.map(fit, [(self.baseline, inputs, lesson)], f"{self.baseline.title()} baseline")
        return context.map(score_all, [(self.baseline, model, inputs)], "scoring jets")[0]

    def _sizes(self, deciders: dict[str, Decide], held_out: Population, seed: int) -> list[records.SizePoint]:
        cuts = {size: held_out.disjoint(size, seed) for size in sorted({*_SIZES, self.jets_per_experiment})}
        return [
            records.SizePoint(jets=size, accuracies={name: _judged(decide, cut) for name, decide in deciders.items()})
            for size, cut in cuts.items()
            if len(cut.labels) >= _LEAST_EXPERIMENTS * len(self.classes)
        ]


def _by_logits(network: Discovered) -> Decide:
    return lambda experiments: network.logits(experiments).argmax(axis=1)


def _by_mean(per_jet: Floats, known: Population) -> Decide:
    centres = known.moments(per_jet)[0]
    return lambda experiments: nearest(experiments.means(per_jet), centres)


def _judged(decide: Decide, experiments: Experiments) -> records.Accuracy:
    return accuracy(decide(experiments) == experiments.labels)


def _point(found: Found, latex: str) -> records.FrontPoint:
    return records.FrontPoint(formula=found.formula.text(), latex=latex, terms=found.formula.size(), error=found.error)


def _in_means(found: Found, distilled: Distilled) -> records.FrontPoint:
    return _point(found, found.formula.latex_in(distilled.symbols))
