"""The numbers behind the plots that a collaboration's review asks for. None of them is a result."""

from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from jqexp.core.arrays import Floats
from jqexp.results.record import Matrix, Record, Vector


class PlottedBins(Record):
    """A value and its statistical error in each bin. A bin that nothing fills has 0 for both."""

    has_systematics: ClassVar[bool] = False
    edges: Vector
    values: Vector
    errors: Vector


def rounded(numbers: ArrayLike) -> Floats:
    """To the five digits that a plot needs. That keeps the file small, and the same for any order of summing."""
    return np.char.mod("%.5g", np.asarray(numbers, np.float64)).astype(np.float64)


def plotted_bins(edges: ArrayLike, values: ArrayLike, errors: ArrayLike) -> PlottedBins:
    return PlottedBins(edges=rounded(edges).tolist(), values=rounded(values).tolist(), errors=rounded(errors).tolist())


class Stability(Record):
    """The tracks and the jets per event of each run or file, over those of the whole sample."""

    has_systematics: ClassVar[bool] = False
    by: Literal["run", "file"]
    names: list[str]
    tracks: PlottedBins
    jets: PlottedBins


class InputReport(Record):
    """A sample's selected events at one `level`, as the jet finding of the `view` gets them.

    `histograms` are densities per event, of the particles' `pt`, `eta` and `phi`, of the events' `vz` and `centrality`
    if they have those, and of `random_cones`: their pT less rho times their area. `pthat` has the summed event weights
    per GeV, for each pT-hat bin.
    """

    has_systematics: ClassVar[bool] = False
    level: Literal["truth", "detector"]
    view: str
    radius: float
    histograms: dict[str, PlottedBins]
    pthat: list[PlottedBins]
    stability: Stability


class ResponseInPt(Record):
    """What a simulation does to a jet's pT. All but `purity` and `fluctuations` are against the truth pT.

    `matrix[i][j]` is the share of the matched jets of truth bin j that are in detector bin i. `scale` is the mean of
    detector over truth pT, and `resolution` its standard deviation. Of the truth jets, `trigger` is the share whose
    event passed. Of those, `matched` is the share with a stored detector-level jet, and of those `kinematic` is the
    share within the detector-level range. `purity` is the share of the jets in that range that have a truth jet.
    `fluctuations` is the density of the pT that a background adds to a jet.
    """

    has_systematics: ClassVar[bool] = False
    matrix: Matrix
    scale: PlottedBins
    resolution: PlottedBins
    trigger: PlottedBins | None
    matched: PlottedBins
    kinematic: PlottedBins
    purity: PlottedBins
    fluctuations: PlottedBins | None


class DetectorLevel(Record):
    """One distribution of the measured jets. `label` is its axis, and `title` its pT window or slice.

    `data` and `simulation` have unit area, and are null for a blind class. `refolded` is the result, taken back
    through the simulation, over the data.
    """

    has_systematics: ClassVar[bool] = False
    title: str
    label: str
    is_falling: bool
    data: PlottedBins | None
    simulation: PlottedBins | None
    refolded: PlottedBins


class TruthLevel(Record):
    """One corrected distribution after several numbers of `iterations`, over the result.

    `closures` has each closure test's unfolded distribution over its true one.
    """

    has_systematics: ClassVar[bool] = False
    title: str
    label: str
    iterations: dict[int, PlottedBins]
    closures: dict[str, PlottedBins]


class Review(Record):
    """Of one class's correction."""

    has_systematics: ClassVar[bool] = False
    response: ResponseInPt
    detector_level: list[DetectorLevel]
    truth_level: list[TruthLevel]
