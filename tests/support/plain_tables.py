"""OmniFold's inner parts on plain tables, with no learned features and no halves."""

import numpy as np

from jqexp.corrections.arrays import tables_of
from jqexp.corrections.trials import Trial
from jqexp.corrections.unbinned.features import Features
from jqexp.corrections.unbinned.first_order import Derivatives, relative_factors
from jqexp.corrections.unbinned.halves import Half
from jqexp.corrections.unbinned.iteration import Iteration
from jqexp.corrections.unbinned.terms import Modes, flexible, smooth


class Plain:
    """From `omnifold`'s arguments. Rows keep the order in which they were given."""

    def __init__(self, **arguments):
        tables = tables_of(**arguments)
        (data,), (simulation,) = tables.data, tables.simulation
        self.rows = simulation.rows.load()
        detector = simulation.detector.table.load()
        truth = simulation.truth.table.load()
        columns = np.hstack([truth, Modes.fit(truth, has_pt=False)(truth)])
        expansion = flexible(detector, detector.shape[1], has_pt=False)
        self.detector = Features(expansion, detector)
        self.truth = Features(flexible(truth, truth.shape[1], has_pt=False), columns)
        self.smooth = Features(smooth(columns, range(truth.shape[1], columns.shape[1]), has_pt=False), columns)
        seen = self.rows.select(self.rows.has_detector)
        order = np.argsort(seen.is_fake, kind="stable")
        is_matched = self.rows.has_detector[self.rows.has_truth]
        self.half = Half(
            data.rows.load(),
            seen.select(order),
            data=Features(expansion, data.detector.table.load()),
            seen=Features(expansion, detector[order]),
            truth=self.truth.select(is_matched),
            smooth=self.smooth.select(is_matched),
        )

    def logarithms(self, coefficients):
        """Without the offset."""
        rows = self.rows
        terms = np.zeros((*coefficients.offset.shape[:-1], len(rows)))
        terms[..., rows.has_truth] = self.truth.times(coefficients.truth) + self.smooth.times(coefficients.smooth)
        terms[..., rows.is_fake] = self.detector.times(coefficients.fakes)[..., rows.is_fake[rows.has_detector]]
        return terms

    def factors(self, iterations, trial=None, **options):
        coefficients = Iteration(self.half.used_by(trial or Trial()), **options).after(iterations)
        return np.exp(coefficients.offset + self.logarithms(coefficients))

    def first_order(self, replicas, iterations, is_warm=True):
        nominal = Iteration(self.half.used_by(Trial()), is_warm).after(iterations)
        changes = Derivatives(self.half, nominal, iterations, is_warm).changes(replicas)
        factors = np.exp(nominal.offset + self.logarithms(nominal))
        return factors * np.exp(changes.offset) * relative_factors(self.logarithms(changes))
