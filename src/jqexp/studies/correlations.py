"""Distributions of several observables and their pairwise correlations."""

from itertools import combinations
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from jqexp.learning.sparse import Moments
from jqexp.observables.base import SingleObservable
from jqexp.results.design import CorrelationsResult, JointDistribution, ViewCorrelations
from jqexp.studies.base import Context
from jqexp.studies.distributions import distribution, placed, shown
from jqexp.studies.like_classes import ComparingStudy


class Correlations(ComparingStudy):
    """A corner plot of distributions and their correlations, as in figures 3 and 5 of arXiv:2111.14589."""

    type: Literal["correlations"] = "correlations"
    observables: Annotated[list[SingleObservable], Field(min_length=2, max_length=8)]
    """From two to eight observables, each shown alone and against every other."""

    def run(self, context: Context) -> CorrelationsResult:
        views = [self._view(context, view) for view in self.views]
        return CorrelationsResult(classes=self.classes, pt=self.pt, views=views)

    def _view(self, context: Context, view: str) -> ViewCorrelations:
        classes = {name: each.jets for name, each in zip(self.classes, self.like_classes(context, view), strict=True)}
        singles = [distribution(observable, view, classes, context.seed) for observable in self.observables]
        edges = [np.array(single.edges) for single in singles]
        tables = {
            name: np.column_stack(
                [
                    placed(shown(each, jets), bins, each.groomed)
                    for each, bins in zip(self.observables, edges, strict=True)
                ]
            )
            for name, jets in classes.items()
        }
        shares = {name: jets.weight / jets.weight.sum() for name, jets in classes.items()}
        joint = [
            JointDistribution(
                x=x,
                y=y,
                classes={
                    name: np.histogram2d(table[:, x], table[:, y], [edges[x], edges[y]], weights=shares[name])[
                        0
                    ].tolist()
                    for name, table in tables.items()
                },
            )
            for x, y in combinations(range(len(singles)), 2)
        ]
        pearson = {name: Moments.of(table, table[:, 0], shares[name]).gram.tolist() for name, table in tables.items()}
        return ViewCorrelations(view=view, distributions=singles, joint=joint, correlations=pearson)
