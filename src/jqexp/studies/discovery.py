"""Automated discovery of an analysis (arXiv:1810.00835)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from jqexp.core.arrays import Floats, Ints
from jqexp.core.errors import InputError
from jqexp.core.plugins import Model, OneOrMore, chosen_from, error_at
from jqexp.core.streams import key
from jqexp.core.work import Work
from jqexp.learning.base import Classifier, Lesson
from jqexp.learning.compute import fit, inputs_for, score_all, tabulate
from jqexp.learning.discovery_training import Architecture, Discovered, NetworkInputs, discover
from jqexp.learning.experiments import Experiments, Population, accuracy, nearest
from jqexp.learning.ffx import Found
from jqexp.learning.particle_classifiers import PFN
from jqexp.observables.base import AnyObservable, Observable, conditioned
from jqexp.observables.efps import EFPs
from jqexp.observables.formula import rounded
from jqexp.observables.shapes import Girth
from jqexp.observables.symbolic import Polynomial, Symbolic, identifiers
from jqexp.reconstruction.views import View
from jqexp.results import discovery as records
from jqexp.statistics.logistic import equal_classes
from jqexp.statistics.refit import COMBINATORIAL
from jqexp.statistics.uncertainty import largest, with_sources
from jqexp.studies.base import Context, JetCounter, Names, ViewNames
from jqexp.studies.calibration import calibrate, estimated
from jqexp.studies.class_views import view_of
from jqexp.studies.discovery_jets import DiscoveryJets
from jqexp.studies.distillation import distil, mean_name, network_statistic, separation
from jqexp.studies.distributions import designed
from jqexp.studies.like_classes import ComparingStudy, own_jets

_SIZES = (1, 3, 10, 30, 100, 300, 1000, 3000)
_LEAST_EXPERIMENTS = 3
# Fewer leave the validation set too few jets of a class.
_LEAST_JETS = 200
# The sparsest network is chosen that keeps this share of the best separation on validation jets.
_KEPT = 0.97
Decide = Callable[[Experiments], Ints]
Cuts = Sequence[Experiments]


class Parameter(Model):
    """A physical quantity that labels the classes of a `discovery` study, and that the study learns to estimate."""

    name: str
    """What results call the quantity, such as `T` for a temperature."""
    values: dict[str, float]
    """Its value for each class, by the class's name. They must all differ."""


class Discovery(ComparingStudy):
    """Learns an analysis that tells the classes apart from many jets, and turns it into formulas (arXiv:1810.00835).

    Half of the events are held out from everything.
    """

    type: Literal["discovery"] = "discovery"
    classes: Annotated[Names, Field(min_length=2)]
    """The names of two or more samples to tell apart. More than two need a `parameter`."""
    views: Annotated[ViewNames, Field(max_length=1)]
    """The one view whose jets are used."""
    jets_per_experiment: Annotated[int, Field(ge=2, le=100_000)] = 300
    """The number of jets in one pseudo-experiment, from which the analysis must tell the class."""
    inputs: OneOrMore[AnyObservable] | None = None
    """The observables and bases that the formulas are built from. Null means the 489 connected EFPs with beta 1,
    normalised to the cone's pT less the mean background.
    """
    balance: list[Literal["pt", "eta"]] = ["pt", "eta"]
    """The jet variables, among `pt` and `eta`, in which the classes are reweighted to the same spectrum. An empty list
    balances neither.
    """
    network: Architecture = Architecture()
    """The layers and the training of the network that the formulas are distilled from."""
    strengths: Annotated[list[NonNegativeFloat], Field(min_length=1, max_length=20)] = [1e-5, 1e-4, 1e-3, 1e-2]
    """A network is trained at each of these strengths of the regulariser, which prunes inputs. Among those that keep
    97% of the best separation, the one with the fewest inputs is chosen.
    """
    max_terms: Annotated[int, Field(ge=1, le=20)] = 5
    """The most terms in each formula."""
    baseline: Annotated[Classifier, chosen_from("classifier")] = PFN()
    """A classifier of single jets, whose summed score is shown for comparison."""
    parameter: Parameter | None = None
    """A quantity that labels the classes, and is then estimated from each experiment. Null only tells two classes
    apart.
    """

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

    def balances_pt(self, views: Mapping[str, View]) -> bool:
        return "pt" in self.balance

    def check(self, context: Context) -> None:
        for name in self.classes:
            jets = own_jets(context, name, self.views[0], self.pt)
            if (jets.weight < 0).any():
                raise InputError(f"pseudo-experiments cannot be drawn from '{name}', which has negative weights")
            if len(jets) < _LEAST_JETS:
                raise InputError(f"'{name}' has under {_LEAST_JETS} jets: too few to learn from. Widen the pT window")
        super().check(context)
        held_out = self._jets(context).held_out
        if self._fills(held_out, self.jets_per_experiment, context.seed):
            return
        counts = held_out.unweighted(context.seed).counts()
        label = int(np.argmin(counts))
        raise InputError(
            f"'{self.classes[label]}' has held-out jets whose weights make under "
            f"{_LEAST_EXPERIMENTS * self.jets_per_experiment:,} unweighted ones: too few for {_LEAST_EXPERIMENTS} "
            f"experiments of {self.jets_per_experiment:,}. Lower jets_per_experiment, or choose another pT window"
        )

    def run(self, context: Context) -> records.DiscoveryResult:
        given = self._jets(context)
        if self._nominal:
            return self._varied(self._nominal, context, given)

        inputs = self._inputs(given)
        table = tabulate(context, inputs, given.jets)
        networks = self._networks(context, given, conditioned(inputs, table), self.strengths)
        chosen = self._choose(networks, given.validation, _seed(context))
        names = identifiers(inputs)
        size = self.jets_per_experiment
        learned_from = given.training, given.validation
        call = context.share(networks[chosen]), context.share(table), names, learned_from, size
        (distilled,) = context.map(distil, [(*call, self._values(), self.max_terms)], "symbolic regression")

        view = self.views[0]
        held_out = {name: given.is_held_out(label) for label, name in enumerate(self.classes)}
        balanced = replace(given.jets, weight=given.held_out.weights)
        classes = {name: balanced.select(rows) for name, rows in held_out.items()}
        columns = dict(zip(names, table.T, strict=True))
        observables = []
        per_jet_formulas = {}
        for name, front in distilled.fronts.items():
            formulas = [Symbolic(inputs=inputs, **dict(each.formula)) for each in front]
            points = [_point(each, formula.to_latex()) for each, formula in zip(front, formulas, strict=True)]
            found = formulas[-1].of(columns)
            by_class = {sample: found[rows] for sample, rows in held_out.items()}
            record = designed(formulas[-1], view, classes, context.seed, rf"c_{{{name[1:]}}}", by_class)
            observables.append(records.DiscoveredObservable(**dict(record), name=name, front=points))
            per_jet_formulas[mean_name(name)] = found
        per_jet = distilled.analysis.formula.of(per_jet_formulas)

        cuts = given.held_out.cuts(size, context.seed)
        strengths = []
        for strength, network in zip(self.strengths, networks, strict=True):
            reached = _judged(_by_logits(network), cuts)
            strengths.append(
                records.StrengthPoint(strength=strength, inputs_used=network.inputs_used, accuracy=reached)
            )
        calibration = None
        if self.parameter:
            values = {name: self.parameter.values[name] for name in self.classes}
            calibration = calibrate(self.parameter.name, values, per_jet, given.known, cuts[0], _seed(context))
        sizes = [each for each in sorted({*_SIZES, size}) if self._fills(given.held_out, each, context.seed)]
        bounds = networks[chosen].bounds
        return records.DiscoveryResult(
            classes=self.classes,
            pt=self.pt,
            view=view,
            jets_per_experiment=size,
            jets=dict(zip(self.classes, np.bincount(given.known.labels).tolist(), strict=True)),
            **self._accuracies(context, given, networks[chosen], per_jet, sizes),
            observables=observables,
            analysis=_in_means(distilled.analysis, distilled.symbols),
            analysis_definition=distilled.analysis.formula.model_dump(),
            centres=dict(zip(self.classes, given.known.means(per_jet), strict=True)),
            analysis_front=[_in_means(each, distilled.symbols) for each in distilled.analysis_front],
            strength=self.strengths[chosen],
            strengths=strengths,
            inputs=names,
            bounds={step: np.round(each.astype(float) / each.max(), 4).tolist() for step, each in bounds.items()},
            parameter=calibration,
        )

    def _varied(
        self, nominal: records.DiscoveryResult, context: Context, given: DiscoveryJets
    ) -> records.DiscoveryResult:
        """Under a systematic. The formulas stay the nominal ones, and so does the parameter's calibration."""
        formulas = {mean_name(each.name): Symbolic.model_validate(each.definition) for each in nominal.observables}
        nominal_inputs = next(iter(formulas.values())).inputs
        table = tabulate(context, nominal_inputs, given.jets)
        columns = dict(zip(identifiers(nominal_inputs), table.T, strict=True))
        analysis = Polynomial.model_validate(nominal.analysis_definition)
        per_jet = analysis.of({name: formula.of(columns) for name, formula in formulas.items()})

        inputs = self.inputs or nominal_inputs
        if inputs != nominal_inputs:
            table = tabulate(context, inputs, given.jets)
        (network,) = self._networks(context, given, conditioned(inputs, table), [nominal.strength])
        update = self._accuracies(context, given, network, per_jet, [point.jets for point in nominal.sizes])
        if nominal.parameter:
            experiments = given.held_out.disjoint(self.jets_per_experiment, context.seed)
            update["parameter"] = estimated(nominal.parameter, self.classes, per_jet, experiments)
        return nominal.model_copy(update=update)

    def _jets(self, context: Context) -> DiscoveryJets:
        return DiscoveryJets.of(self.like_classes(context, self.views[0]), self.balance, context.seed)

    def _fills(self, held_out: Population, size: int, seed: int) -> bool:
        return len(held_out.disjoint(size, seed).labels) >= _LEAST_EXPERIMENTS * len(self.classes)

    def _inputs(self, given: DiscoveryJets) -> list[Observable]:
        if self.inputs:
            return self.inputs
        jets = given.jets
        rows = given.known.members
        excess = jets.particles.sum(jets.particles.pt) - jets.anchor_pt
        pedestal = rounded(np.average(excess[rows], weights=given.known.weights[rows]))
        return [EFPs(degree=7, beta=1.0, connected=True, pedestal=pedestal)]

    def _values(self) -> Floats | None:
        if self.parameter is None or len(self.classes) == 2:
            return None
        return np.array([self.parameter.values[name] for name in self.classes])

    def _networks(
        self, context: Context, given: DiscoveryJets, table: Floats, strengths: Sequence[float]
    ) -> list[Discovered]:
        values = self._values()
        labels = given.known.labels
        target = labels.astype(float) if values is None else values[labels]
        inputs = context.share(NetworkInputs.of(table, target, given.training, given.validation))
        call = inputs, given.training, self.jets_per_experiment, self.network
        return context.map(discover, [(*call, strength, _seed(context)) for strength in strengths], "ensemble networks")

    def _choose(self, networks: list[Discovered], validation: Population, seed: int) -> int:
        drawn = validation.resampled(500, self.jets_per_experiment, np.random.default_rng(seed))
        reached = np.array([separation(network_statistic(each, drawn, self._values()), drawn) for each in networks])
        good = np.flatnonzero(reached >= _KEPT * reached.max())
        return int(min(good, key=lambda index: networks[index].inputs_used))

    def _baseline(self, context: Context, given: DiscoveryJets) -> Floats:
        """A per-jet classifier's scores. Of more than two classes, it learns from the two extremes."""
        values = self._values()
        first, second = (0, 1) if values is None else (values.argmax(), values.argmin())
        labels = given.known.labels == first
        is_used = labels | (given.known.labels == second)
        training = np.flatnonzero(given.training.members & is_used)
        validation = np.flatnonzero(given.validation.members & is_used)
        weights = equal_classes(given.known.weights * is_used, labels)
        lesson = Lesson(labels, weights, training, validation, _seed(context))
        inputs = context.share(inputs_for(context, self.baseline, given.jets))
        (model,) = context.map(fit, [(self.baseline, inputs, lesson)], f"{self.baseline.title()} baseline")
        return context.map(score_all, [(self.baseline, model, inputs)], "scoring jets")[0]

    def _accuracies(
        self, context: Context, given: DiscoveryJets, network: Discovered, per_jet: Floats, sizes: Sequence[int]
    ) -> dict[str, Any]:
        """The result's fields that hold them. `per_jet` is what the formulas' analysis takes the mean of."""
        deciders = {
            "network": _by_logits(network),
            "formulas": _by_mean(per_jet, given.known),
            "mean girth": _by_mean(Girth()(given.jets), given.known),
            f"summed {self.baseline.type} score": _by_mean(self._baseline(context, given), given.known),
        }
        by_size = {}
        for size in sorted({*sizes, self.jets_per_experiment}):
            cuts = given.held_out.cuts(size, context.seed)
            if len(cuts[0].labels):
                varied = [each.cuts(size, context.seed) for each in given.varied()]
                varied = [each for each in varied if len(each[0].labels)]
                by_size[size] = {name: _judged(decide, cuts, varied) for name, decide in deciders.items()}
        return {
            "accuracy": by_size[self.jets_per_experiment]["network"],
            "formula_accuracy": by_size[self.jets_per_experiment]["formulas"],
            "sizes": [records.SizePoint(jets=size, accuracies=found) for size, found in by_size.items()],
        }


def _seed(context: Context) -> int:
    return key(context.seed) % 2**31


def _by_logits(network: Discovered) -> Decide:
    return lambda experiments: network.logits(experiments).argmax(axis=1)


def _by_mean(per_jet: Floats, known: Population) -> Decide:
    centres = known.means(per_jet)
    return lambda experiments: nearest(experiments.means(per_jet), centres)


def _judged(decide: Decide, cuts: Cuts, varied: Sequence[Cuts] = ()) -> records.Accuracy:
    """Return the accuracy in these cuts. Its shifts in the `varied` ones are the error of the combinatorial jets."""
    nominal = accuracy(*(decide(each) == each.labels for each in cuts if len(each.labels)))
    if not varied:
        return nominal
    shifts = np.array([[_judged(decide, each).value - nominal.value] for each in varied])
    return with_sources(nominal, {COMBINATORIAL: largest(shifts)}, {COMBINATORIAL: shifts})


def _point(found: Found, latex: str) -> records.FrontPoint:
    return records.FrontPoint(formula=found.formula.text(), latex=latex, terms=found.formula.size(), error=found.error)


def _in_means(found: Found, symbols: dict[str, str]) -> records.FrontPoint:
    return _point(found, found.formula.latex_in(symbols))
