"""A study with its own result, table and figure. Importing this module registers all three."""

from typing import Literal

import numpy as np

from jqexp.observables.base import SingleObservable
from jqexp.report.canvas import Canvas
from jqexp.report.parts import Table, figures, tables, with_error
from jqexp.results.base import Estimate, StudyResult
from jqexp.statistics.bootstrap import estimate
from jqexp.studies.base import Context, Study


class MeanResult(StudyResult):
    """Systematics find each number by its place here: `means`, then the class."""

    type: Literal["mean"] = "mean"
    symbol: str
    means: dict[str, Estimate]


class Mean(Study):
    """Each class's mean of an `observable`, in the first view."""

    type: Literal["mean"] = "mean"
    observable: SingleObservable

    def run(self, context: Context) -> MeanResult:
        means = {}
        for name in self.classes:
            jets = context.jets(name, self.views[0], self.pt)
            values = self.observable(jets)
            replicas = self.bootstrap(context).weights(jets.weight, jets.group)
            means[name] = estimate(np.array([np.average(values, weights=weights) for weights in replicas]))
        return MeanResult(classes=self.classes, pt=self.pt, symbol=self.observable.symbols()[0], means=means)


@tables.register(MeanResult)
def _tables(result: MeanResult):
    yield Table(["class", "mean"], [[name, with_error(mean, 4)] for name, mean in result.means.items()])


@figures.register(MeanResult)
def _figures(result: MeanResult, canvas: Canvas):
    figure, axes = canvas.figure()
    means = result.means.values()
    labels = [canvas.label(name) for name in result.means]
    axes.errorbar(labels, [each.value for each in means], [np.hypot(each.stat, each.syst) for each in means], fmt="o")
    axes.set_ylabel(rf"$\langle {result.symbol}\rangle$")
    axes.margins(x=0.5)
    canvas.caption(axes)
    yield ("means",), figure
