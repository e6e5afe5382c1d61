"""Automatically binned distributions, for looking at an observable rather than publishing it."""

from collections.abc import Mapping

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.jets import Jets
from jqexp.observables.base import UNTAGGED, Observable
from jqexp.observables.efps import EFPs
from jqexp.observables.formula import Expression, rounded
from jqexp.results.design import Designed
from jqexp.results.distribution import Distribution
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.uncertainty import points

_BINS = 24
# Every fifth percent.
_QUANTILES = np.linspace(0, 1, 21)
REPLICAS = 100
ByClass = Mapping[str, Floats]


def shown(observable: Observable, jets: Jets) -> Floats:
    """The values as they are drawn: a product by its logarithm."""
    values = observable(jets)
    return np.log10(values) if observable.is_product() else values


def automatic_edges(values: Floats, groomed: bool) -> Floats:
    """Equal bins over all but the far tails. Counts get whole-number bins, and untagged jets one of their own."""
    tagged = values[values != UNTAGGED] if groomed else values
    low, high = np.quantile(tagged, [0.002, 0.99]) if len(tagged) else (0, 0)
    if np.all(tagged == np.round(tagged)):
        step = np.ceil((high - low + 1) / _BINS)
        edges = np.arange(np.floor(low) - 0.5, high + step, step)
    else:
        edges = np.linspace(low, high if high > low else low + 1, _BINS + 1)
    return np.concatenate([[2 * edges[0] - edges[1]], edges]) if groomed else edges


def placed(values: Floats, edges: Floats, groomed: bool) -> Floats:
    """The values, with untagged jets in the first bin and no others."""
    return np.where(values == UNTAGGED, edges[0], np.maximum(values, edges[1])) if groomed else values


def density(values: Floats, edges: Floats, jets: Jets, bootstrap: Bootstrap) -> Floats:
    """(1/N) dN/dx in row 0, and its replicas below."""
    cells = np.digitize(values, edges)
    draws = bootstrap.weights(jets.weight, jets.group)
    counts = np.array([np.bincount(cells, drawn, len(edges) + 1) for drawn in draws])
    return ratio(counts, counts.sum(axis=1, keepdims=True))[:, 1:-1] / np.diff(edges)


def distribution(
    observable: Observable, view: str, classes: Mapping[str, Jets], seed: int, values: ByClass | None = None
) -> Distribution:
    """Normalised to all jets, also those in the tails that the bins leave out. Given `values` are not computed anew."""
    values = values or {name: shown(observable, jets) for name, jets in classes.items()}
    edges = automatic_edges(np.concatenate([*values.values()]), observable.groomed)
    densities = {
        name: points(density(placed(values[name], edges, observable.groomed), edges, jets, Bootstrap(seed, REPLICAS)))
        for name, jets in classes.items()
    }
    symbol = (r"\log_{10}\," if observable.is_product() else "") + observable.symbols()[0]
    symbol += r"\ \mathrm{(first\ bin:\ untagged)}" if observable.groomed else ""
    return Distribution(view=view, label=observable.title(), symbol=symbol, edges=edges.tolist(), classes=densities)


def designed(
    formula: Expression,
    view: str,
    classes: Mapping[str, Jets],
    seed: int,
    symbol: str = "",
    values: ByClass | None = None,
) -> Designed:
    """A formula's record, with its graphs and its distributions."""
    graphs = {name: g for basis in formula.sources() if isinstance(basis, EFPs) for name, g in basis.graphs().items()}
    values = values or {name: shown(formula, jets) for name, jets in classes.items()}
    drawn = distribution(formula, view, classes, seed, values)
    last = list(classes)[-1]
    quantiles = np.quantile(values[last], _QUANTILES, weights=np.abs(classes[last].weight), method="inverted_cdf")
    if formula.is_product():
        quantiles = 10**quantiles
    return Designed(
        view=view,
        formula=formula.text(),
        latex=formula.to_latex(),
        terms=formula.size(),
        definition=formula.settings(),
        graphs={name: list(graphs[name]) for name in formula.members() if name in graphs},
        distribution=drawn.model_copy(update={"symbol": symbol or drawn.symbol}),
        quantiles=list(map(rounded, quantiles)),
    )
