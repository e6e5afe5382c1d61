"""Dense networks on tables of observables."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from jqexp.core.arrays import Floats, Ints
from jqexp.core.plugins import OneOrMore
from jqexp.core.spill import blocks, joined
from jqexp.learning.base import Widths
from jqexp.learning.network_classifier import NetworkClassifier
from jqexp.observables.base import AnyObservable, Observable, conditioned
from jqexp.observables.efps import MAX_DEGREE, Measure
from jqexp.observables.subjettiness import NSubjettiness

if TYPE_CHECKING:
    from optuna import Trial

    from jqexp.learning.networks.training import Batches, Network

_ROWS_FOR_MOMENTS = 20_000


class TableNetwork(NetworkClassifier):
    """These networks are fully connected, and read a table of observables for each jet."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {
            "conditioned": False,
            "sparsity": 0.0,
            "layers": [256, 256, 256],
            "batch_size": 1000,
            "learning_rate": 1e-3,
        }
    }
    # Directions with less than this share of the largest variance are not scaled up further.
    whitening_floor: ClassVar[float] = 1e-3
    layers: Widths = [64, 32]
    """The widths of the hidden layers."""
    conditioned: bool = True
    """Whether a basis enters by its logarithm and the inputs are decorrelated. Otherwise they are only standardised."""
    sparsity: NonNegativeFloat = 1e-3
    """The strength of a penalty on the number of inputs in use, which switches off those of pure noise. 0 is none."""

    def prepare(self, inputs: Floats, rows: Ints | None = None) -> Floats:
        tables = (inputs[block] for block in blocks(np.arange(len(inputs)) if rows is None else rows, inputs.shape[1]))
        if self.conditioned and self.inputs():
            tables = (conditioned(self.inputs(), table) for table in tables)
        return joined({"table": table.astype(np.float32)} for table in tables)["table"]

    def batches(self, prepared: Floats) -> "Batches":
        return lambda rows: (prepared[rows],)

    def network(self, prepared: Floats, seed: int = 0) -> "Network":
        from jqexp.learning.networks.dense import DenseNetwork
        from jqexp.learning.networks.training import Network

        return Network(
            lambda random: DenseNetwork(prepared.shape[1], self.layers, self.sparsity, random),
            self.batches(prepared),
            seed,
        )

    def adapt(self, model: Any, prepared: Floats, rows: Ints) -> None:
        sample = prepared[rows[:_ROWS_FOR_MOMENTS]].astype(np.float64)
        centre, spread = sample.mean(axis=0), sample.std(axis=0)
        projection = np.diag(np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6 * np.abs(centre)))
        if self.conditioned:
            standard = (sample - centre) @ projection
            variances, directions = np.linalg.eigh(standard.T @ standard / len(sample))
            variances = np.maximum(variances, self.whitening_floor * variances[-1])
            projection = projection @ directions / np.sqrt(variances + 1e-12)
        model.centre.assign(centre)
        model.projection.assign(projection)

    def widths(self, trial: "Trial") -> dict[str, list[int]]:
        return {"layers": [trial.suggest_int(f"layer {i}", 32, 512, log=True) for i in range(len(self.layers))]}


class DNN(TableNetwork):
    """A dense network on observables of your choice."""

    type: Literal["dnn"] = "dnn"
    observables: OneOrMore[AnyObservable]
    """The observables and bases that are the network's inputs."""

    def inputs(self) -> list[Observable]:
        return self.observables


class NsubDNN(TableNetwork):
    """A dense network on the N-subjettiness basis."""

    type: Literal["nsub_dnn"] = "nsub_dnn"
    # What sets one tau apart from its neighbours is mostly the noise of its axes.
    whitening_floor: ClassVar[float] = 1e-2
    m: Annotated[int, Field(ge=2, le=50)] = 30
    """The number of bodies whose phase space the basis spans. It has 3m - 4 observables."""

    def inputs(self) -> list[Observable]:
        return [NSubjettiness(m=self.m)]


class EfpDNN(Measure, TableNetwork):
    """A dense network on the connected energy flow polynomials (EFPs); the others are their products."""

    type: Literal["efp_dnn"] = "efp_dnn"
    # EFPs are so nearly collinear that much of what they tell lies in their small differences.
    whitening_floor: ClassVar[float] = 1e-6
    sparsity: NonNegativeFloat = 3e-4
    """The strength of the penalty on the number of EFPs in use. 0 is none."""
    degree: Annotated[int, Field(ge=1, le=MAX_DEGREE)] = MAX_DEGREE
    """The connected EFPs whose graphs have at most this many edges are used, up to 7."""

    def inputs(self) -> list[Observable]:
        return [self.basis(self.degree, connected=True)]
