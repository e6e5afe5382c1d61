"""What all neural classifiers share: presets, training, and tuning by Hyperband."""

import json
import threading
from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from jqexp.core.arrays import Floats, Ints
from jqexp.core.errors import suggest
from jqexp.core.plugins import Model, error_at
from jqexp.learning.base import FeatureLearner, Lesson, Parameters, Schedule

if TYPE_CHECKING:
    from optuna import Trial

    from jqexp.learning.networks.training import Batches, Network

# Each thread has its own, since a network holds the parameters that were last loaded into it.
_BUILT = threading.local()
_MOST_BUILT = 8


class Tuning(Model):
    """Hyperband (arXiv:1603.06560) over the learning rate and the layer widths, anew in each fold."""

    trials: Annotated[int, Field(ge=2, le=1000)] = 12
    """How many random choices of them are trained in a fold. Poor ones are stopped early, and the one with the least
    validation loss is kept.
    """


class NetworkClassifier(Schedule, FeatureLearner):
    """Neural networks are trained until their loss on validation jets stops falling."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    preset: str | None = None
    """Fills the keys that the config leaves out: `paper` with the settings of arXiv:2111.14589 and, for `efn` and
    `pfn`, `paper_doubled` with layers twice as wide. `attention` has none; null keeps the defaults.
    """
    tune: Tuning | None = None
    """Searches for the learning rate and the layer widths; `{}` turns that on. With null they are used as given."""

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or (name := given.get("preset")) is None:
            return given
        if str(name) not in cls.presets:
            raise error_at(("preset",), f"no preset '{name}'; {suggest(str(name), cls.presets)}")
        return cls.presets[name] | given

    def preset_values(self) -> dict[str, Any]:
        return self.presets.get(self.preset or "", {})

    @abstractmethod
    def prepare(self, inputs: Any, rows: Ints | None = None) -> Any:
        """The inputs, or these rows of them, as the network reads them."""

    @abstractmethod
    def batches(self, prepared: Any) -> "Batches": ...

    @abstractmethod
    def network(self, prepared: Any, seed: int = 0) -> "Network": ...

    @abstractmethod
    def adapt(self, model: Any, prepared: Any, rows: Ints) -> None:
        """Set the model's standardisation from these training rows."""

    @abstractmethod
    def widths(self, trial: "Trial") -> dict[str, list[int]]:
        """A trial's layer widths, by key."""

    def trainings(self) -> int:
        return self.tune.trials if self.tune else 1

    def fit(self, inputs: Any, lesson: Lesson) -> Parameters:
        prepared = self.prepare(inputs)
        if lesson.start:
            as_started = self._with_settings_of(lesson.start)._changed({"learning_rate": self.learning_rate})
            return lesson.start | as_started._train(prepared, lesson, lambda loss: None)
        return self._tuned(prepared, lesson) if self.tune else self._train(prepared, lesson, lambda loss: None)

    def features(self, parameters: Parameters, inputs: Any, rows: Ints) -> Floats:
        return self._outputs(parameters, inputs, rows, None)

    def score(self, parameters: Parameters, inputs: Any, rows: Ints) -> Floats:
        return self._outputs(parameters, inputs, rows, 1)[:, 0].astype(np.float64)

    def _outputs(self, parameters: Parameters, inputs: Any, rows: Ints, columns: int | None) -> Floats:
        chosen = self._with_settings_of(parameters)
        prepared = self.prepare(inputs, rows)
        # Building and compiling a network takes longer than applying it to a piece's jets.
        built = vars(_BUILT).setdefault("networks", {})
        shape = repr(chosen), *(values.shape for values in parameters.values())
        if shape not in built:
            if len(built) == _MOST_BUILT:
                built.clear()
            built[shape] = chosen.network(prepared)
        built[shape].load(parameters)
        return built[shape].outputs(self.batches(prepared), np.arange(len(rows)), columns)

    def _changed(self, settings: dict[str, Any]) -> Self:
        return self.model_copy(update=settings)

    def _with_settings_of(self, parameters: Parameters) -> Self:
        """Return the classifier with what a search may have chosen for these parameters."""
        return self._changed(json.loads(str(parameters.get("tuned", "{}"))))

    def _train(self, prepared: Any, lesson: Lesson, report: Callable[[float], None]) -> Parameters:
        network = self.network(prepared, lesson.seed)
        if lesson.start:
            network.load(lesson.start)
        else:
            self.adapt(network.model, prepared, np.random.default_rng(lesson.seed).permutation(lesson.training))
        return network.fit(self.batches(prepared), lesson, self, report)

    def _tuned(self, prepared: Any, lesson: Lesson) -> Parameters:
        """The trial with the least validation loss. The held-out fold takes no part."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        finished: list[tuple[float, Parameters]] = []

        def objective(trial: "Trial") -> float:
            settings = {"learning_rate": trial.suggest_float("learning_rate", 1e-3, 1e-2, log=True)} | self.widths(
                trial
            )
            losses: list[float] = []

            def report(loss: float) -> None:
                losses.append(loss)
                trial.report(loss, len(losses))
                if trial.should_prune():
                    raise optuna.TrialPruned

            parameters = self._changed(settings)._train(prepared, lesson, report)
            finished.append((float(np.nanmin(losses)), parameters | {"tuned": np.array(json.dumps(settings))}))
            return finished[-1][0]

        # Hyperband's brackets depend on the study's name, so it needs a fixed one.
        optuna.create_study(
            study_name="jqexp",
            sampler=optuna.samplers.RandomSampler(lesson.seed),
            pruner=optuna.pruners.HyperbandPruner(1, self.epochs),
        ).optimize(objective, self.trainings())
        return min(finished, key=lambda trial: trial[0])[1]
