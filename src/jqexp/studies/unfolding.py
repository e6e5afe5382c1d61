"""A study's classes through a correction, with the closure tests that judge it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator
from scipy import stats

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.plugins import chosen_from, error_at
from jqexp.core.streams import half_of
from jqexp.corrections.base import Correction
from jqexp.corrections.problem import Measurement, Problem, Simulation, Unfolded
from jqexp.observables.base import Observable
from jqexp.readers.export import write_jets
from jqexp.results.base import Verdict
from jqexp.results.unfolding import UnfoldingReport
from jqexp.statistics.bootstrap import SplitBootstrap, effective_size
from jqexp.studies.base import Context, Need, Study
from jqexp.studies.summaries import CLOSURE_RATE, ClosureSums, Summaries, Summarise, Sums, summed

_WEIGHT_EDGES = np.linspace(-2, 2, 41)
# A shape closure has half the events, and uneven weights. Unless it is significant, it shows only their noise.
_SHAPE_SIGNIFICANCE = 0.05


class CorrectableStudy(Study):
    """A study that can `correct` its result to truth level."""

    correct: Annotated[Correction, chosen_from("correction")] | None = None

    @model_validator(mode="after")
    def _names_the_classes(self) -> Self:
        correct = self.correct
        if correct and isinstance(correct.response, dict) and set(correct.response) != set(self.classes):
            raise error_at(("correct", "response"), f"give one response for each of: {', '.join(self.classes)}")
        if correct and isinstance(correct.closure_samples, dict) and set(correct.closure_samples) - set(self.classes):
            raise error_at(("correct", "closure_samples"), f"the classes are: {', '.join(self.classes)}")
        return self

    def needs(self) -> list[Need]:
        if (correct := self.correct) is None:
            return super().needs()
        samples = [
            s for c in self.classes for s in (correct.response_of(c), *correct.closure_samples_of(c, self.classes))
        ]
        views, places = [*self.views, correct.to], ("correct", "correct")
        return super().needs() + [Need(s, view, self.particle_fields(), places) for s in samples for view in views]

    def measured(self) -> list[list[Observable]]:
        """For each result that it corrects, the observables that an unbinned unfolding must see."""
        return [[]]

    def shared_trainings(self) -> dict[str, int]:
        if (correct := self.correct) is None:
            return {}
        counts = {}
        for view, name, observables in product(self.views, self.classes, self.measured()):
            same = view, correct.to, correct.response_of(name), correct.learning(observables)
            counts[repr((same, self.unfolded_jets(name), correct.trainings()))] = correct.trainings()
            tests = [*["statistical"] * (name == self.classes[0]), ("shape", self.unfolded_jets(name), repr(correct))]
            for test in [*tests, *correct.closure_samples_of(name, self.classes)] * correct.closure:
                counts[repr((same, test))] = correct.for_closure().trainings()
        return counts

    def unfolded_jets(self, name: str) -> str:
        """Which of a class's jets are unfolded."""
        return name

    def for_variation(self) -> Self:
        return super().for_variation().model_copy(update={"correct": self.correct and self.correct.for_variation()})

    def check(self, context: Context) -> None:
        super().check(context)
        for view in self.views if self.correct else []:
            for name in self.classes:
                self._require_independence(context, name, view)

    def _require_independence(self, context: Context, name: str, view: str) -> None:
        assert self.correct
        response = self.correct.response_of(name)
        simulated = context.jets(response, view, None).event
        for sample in (name, *self.correct.closure_samples_of(name, self.classes)):
            if np.isin(context.jets(sample, view, None).event, simulated).any():
                raise InputError(
                    f"'{sample}' and the response '{response}' hold the same events; use an independent "
                    "simulation, or a sample's .even half as data and its .odd half as response"
                )

    def unfold(
        self, context: Context, view: str, measurement: Measurement, data: Mapping[str, Jets] | None = None
    ) -> "Unfolding":
        """Correct each class's stored jets, or else these."""
        correct = self.correct
        assert correct
        bootstrap = SplitBootstrap(context.seed, self.replicas + self.replicas % 2)
        simulations = {
            sample: Simulation.of(*(context.jets(sample, level, None) for level in (view, correct.to)))
            for sample in map(correct.response_of, self.classes)
        }
        problems = {
            name: Problem(
                data[name] if data else context.jets(name, view, None), simulations[correct.response_of(name)]
            )
            for name in self.classes
        }
        results = dict(
            zip(problems, correct.unfold([*problems.values()], measurement, bootstrap, context), strict=True)
        )
        tests = self._pseudo_data(context, view, problems, results) if correct.closure else []
        solved = correct.for_closure().unfold([test.problem for test in tests], measurement, bootstrap, context)
        closures = [(test, unfolded.within(self.pt)) for test, unfolded in zip(tests, solved, strict=True)]
        within = {name: unfolded.within(self.pt) for name, unfolded in results.items()}
        return Unfolding(correct, view, self.pt, problems, within, closures)

    def _pseudo_data(
        self, context: Context, view: str, problems: dict[str, Problem], results: dict[str, Unfolded]
    ) -> list["PseudoData"]:
        """One half of the simulation against the other, as it is and shaped like each class; then other samples."""
        correct, tests = self.correct, []
        assert correct

        def halves(label: str, name: str, counts_below: float, shaped: Simulation) -> PseudoData:
            pseudo = shaped.select(lambda groups: half_of(groups, "closure") == 0)
            response = problems[name].simulation.select(lambda groups: half_of(groups, "closure") == 1)
            return PseudoData(label, name, counts_below, Problem(pseudo.detector, response), pseudo.truth)

        for name, problem in problems.items():
            if name == self.classes[0]:
                tests.append(halves("statistical closure", name, 0, problem.simulation))
            shaped = problem.simulation.reweighted(results[name].nominal)
            tests.append(halves(f"shape closure, {name}", name, _SHAPE_SIGNIFICANCE, shaped))
            for sample in correct.closure_samples_of(name, self.classes):
                detector, truth = (context.jets(sample, level, None) for level in (view, correct.to))
                tests.append(
                    PseudoData(f"closure on {sample}", name, np.inf, Problem(detector, problem.simulation), truth)
                )
        return tests


@dataclass(frozen=True)
class PseudoData:
    """A problem whose `truth` is known. Its non-closure is an error of the class `of_class` if its test's
    p-value is less than `counts_below`.
    """

    name: str
    of_class: str
    counts_below: float
    problem: Problem
    truth: Jets


@dataclass(frozen=True)
class Unfolding:
    """The unfolded classes and closure tests of one view, within the pT window."""

    correct: Correction
    view: str
    pt: tuple[float, float] | None
    problems: dict[str, Problem]
    classes: dict[str, Unfolded]
    closures: list[tuple[PseudoData, Unfolded]]

    def summaries(
        self, summarise: Summarise, shares: Callable[[Floats], Floats], prefix: str
    ) -> tuple[Summaries, list[Verdict]]:
        """The classes' sums; their refolding tests, then each closure test on these `shares` of the sums."""
        closures, verdicts = [], self._refoldings(prefix)
        for test, unfolded in self.closures:
            truth = test.truth.select(test.truth.within(self.pt))
            true = summed(summarise(truth), unfolded.bootstrap.of("data", truth.weight, truth.group))
            closure = ClosureSums(test.name, test.of_class, Sums.of(unfolded, summarise), true)
            verdicts.append(closure.verdict(shares, self.correct.tolerance, prefix))
            closures += [closure] * (verdicts[-1].p_value < test.counts_below)
        sums = {name: Sums.of(unfolded, summarise) for name, unfolded in self.classes.items()}
        return Summaries(sums, closures), verdicts

    def _refoldings(self, prefix: str) -> list[Verdict]:
        verdicts = []
        for name, unfolded in self.classes.items():
            if self.correct.closure and (found := unfolded.convergence):
                chi2 = found.chi2[found.iterations]
                p_value = float(stats.chi2.sf(chi2, found.ndf))
                verdicts.append(
                    Verdict(
                        name=f"{prefix}: refolding, {name}",
                        passed=p_value >= CLOSURE_RATE,
                        p_value=p_value,
                        rate=CLOSURE_RATE,
                        chi2=chi2,
                        ndf=found.ndf,
                        summary=f"after {found.iterations} iterations",
                    )
                )
        return verdicts

    def reports(self, context: Context, *tag: str) -> dict[str, UnfoldingReport]:
        """Each class's diagnostics. Its jets are exported on the way, if the correction asks for it."""
        reports = {}
        for name, unfolded in self.classes.items():
            found, prior, factors = unfolded.convergence, unfolded.truth.weight, unfolded.nominal
            relative = factors / np.average(factors, weights=prior)
            logarithms = np.log10(np.clip(relative, *10.0 ** _WEIGHT_EDGES[[0, -1]]))
            exported = [self.view, name, *tag], ".root", partial(_export, unfolded=unfolded)
            reports[name] = UnfoldingReport(
                response=self.correct.response_of(name),
                truth_view=self.correct.to,
                iterations=found.iterations if found else None,
                chi2_iterations=list(found.chi2) if found else [],
                chi2=list(found.chi2.values()) if found else [],
                ndf=found.ndf if found else 0,
                effective_jets=effective_size(prior * factors),
                largest_weight=relative.max(),
                weight_edges=_WEIGHT_EDGES.tolist(),
                weight_counts=np.histogram(logarithms, _WEIGHT_EDGES)[0].tolist(),
                export=context.keep("unfolded", *exported) if self.correct.export else None,
            )
        return reports


def _export(path: Path, unfolded: Unfolded) -> None:
    weights = SplitBootstrap.joint(np.array([*unfolded.samples()]))
    more = {"weight": weights[0], "prior_weight": unfolded.truth.weight, "replica_weights": weights[1:].T.astype("f4")}
    write_jets(path, [(unfolded.truth, more)])
