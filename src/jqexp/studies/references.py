"""Using what another study made, in this run or in an earlier one."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import PositiveFloat, PositiveInt

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError, suggest
from jqexp.core.jets import Jets
from jqexp.core.plugins import ConfigPath, Item, Model, Plugin, fields_of, make_plugin, rebuilt
from jqexp.learning.folds import Folds
from jqexp.learning.network_classifier import NetworkClassifier
from jqexp.learning.saved import TrainedModel
from jqexp.observables.base import Observable, SingleObservable
from jqexp.observables.conventions import as_stored
from jqexp.observables.quantile import Quantile


class Reference(Model):
    """Points at what another study made."""

    name: str
    """The name of the study that made it: one above in this config, or one in `results`."""
    results: ConfigPath | None = None
    """The output folder of an earlier run that holds that study, relative to the config's folder. Null
    means this run.
    """
    view: str | None = None
    """The view of that study in which it was made. Null means the study's first."""

    @abstractmethod
    def resolved(self, study: dict[str, Any], folder: Path) -> Self:
        """Filled in from the study's entry of the `results.json` in `folder`."""

    def _of_view(self, entries: list[dict[str, Any]], what: str) -> list[dict[str, Any]]:
        views = [entry["view"] for entry in entries]
        if not entries:
            raise InputError(f"the study '{self.name}' has no {what}")
        if self.view is not None and self.view not in views:
            raise InputError(f"the study '{self.name}' has no view '{self.view}'; {suggest(self.view, set(views))}")
        return [entry for entry in entries if entry["view"] == (self.view or views[0])]


class Designed(Reference, Observable):
    """A formula that a `lasso` or a `discovery` study has found."""

    type: Literal["designed"] = "designed"
    terms: PositiveInt = 5
    """Takes the study's longest formula with at most this many terms."""
    index: int | None = None
    """Takes the study's formula of this number, counted from 0, whatever its length. Null chooses by `terms`."""
    as_quantile: bool = False
    """Whether the value is the formula's quantile among the jets of that study's last class. That lies between 0 and 1,
    so bins can be chosen before the formula is known.
    """
    definition: SingleObservable | None = None
    """The formula itself. jqexp fills it in from the study, so leave it out."""

    def resolved(self, study: dict[str, Any], folder: Path) -> Self:
        entries = self._of_view([*study.get("observables", [])], "designed observables")
        if self.index is not None and not 0 <= self.index < len(entries):
            raise InputError(f"the study '{self.name}' has {len(entries)} observables; count from 0")
        short = (
            [entry for entry in entries if entry["terms"] <= self.terms]
            if self.index is None
            else [entries[self.index]]
        )
        if not short:
            raise InputError(f"the study '{self.name}' has no observable of at most {self.terms} terms")
        chosen = max(short, key=lambda entry: entry["terms"])
        definition = as_stored(make_plugin(chosen["definition"], "observable"))
        if self.as_quantile:
            if not chosen["quantiles"]:
                raise InputError(f"the stored study '{self.name}' has no quantiles; run it again")
            definition = Quantile(observable=definition, values=chosen["quantiles"])
        return self.model_copy(update={"definition": definition})

    def title(self) -> str:
        return f"{self.name}: {self.definition.title()}" if self.definition else self.name

    def as_shown(self) -> Observable:
        """Return what results state as this observable's definition."""
        return self.definition or self

    def is_irc_safe(self) -> bool:
        return self.definition is not None and self.definition.is_irc_safe()

    def symbols(self) -> list[str]:
        return self.definition.symbols() if self.definition else super().symbols()

    def __call__(self, jets: Jets) -> Floats:
        assert self.definition, "a reference is resolved before it is used"
        return self.definition(jets)


class BlindDesigned(Designed):
    """A formula of a blind study. It is computed like any other, but results show only where it comes from."""

    def as_shown(self) -> Observable:
        return Designed(
            name=self.name, view=self.view, terms=self.terms, index=self.index, as_quantile=self.as_quantile
        )

    def title(self) -> str:
        return Plugin.title(self.as_shown())

    def symbols(self) -> list[str]:
        return [r"\mathcal{O}^\mathrm{ML}"]


class SavedModel(Reference, Plugin):
    """A classifier that another study has trained."""

    kind: ClassVar[str] = "classifier"
    classifier: str | None = None
    """Which of that study's classifiers, by its label or its type. Null means the first that was trained."""
    file: ConfigPath | None = None
    """The path of the saved model. jqexp fills it in from the study, so leave it out."""

    def resolved(self, study: dict[str, Any], folder: Path) -> Self:
        curves = self._of_view([curve for curve in study.get("curves", []) if curve["model"]], "trained models")
        chosen = [curve for key in ("label", "classifier") for curve in curves if self.classifier in (None, curve[key])]
        if not chosen:
            labels = {curve["label"] for curve in curves}
            raise InputError(
                f"the study '{self.name}' trained no '{self.classifier}'; {suggest(str(self.classifier), labels)}"
            )
        return self.model_copy(update={"file": str(folder / chosen[0]["model"]), "classifier": chosen[0]["label"]})

    def model(self) -> TrainedModel:
        return TrainedModel.load(Path(str(self.file)))

    def is_irc_safe(self) -> bool:
        return self.model().classifier.is_irc_safe()

    def title(self) -> str:
        return f"{self.classifier or 'model'} of {self.name}"

    def particle_fields(self) -> set[str]:
        return fields_of(self.model().classifier) if self.file else set()


class Frozen(SavedModel):
    """A classifier that another study has trained, applied without further training."""

    type: Literal["frozen"] = "frozen"


class FineTuned(SavedModel):
    """A network that another study has trained, usually on simulation, and that goes on learning from these jets."""

    type: Literal["fine_tuned"] = "fine_tuned"
    learning_rate: PositiveFloat = 1e-3
    """The step size of the further training. At a network's usual one, it forgets more of what it knew."""

    def title(self) -> str:
        return f"fine-tuned {super().title()}"

    def network(self) -> NetworkClassifier:
        classifier = self.model().classifier
        if not isinstance(classifier, NetworkClassifier):
            raise InputError(f"only a network can be fine-tuned, and '{self.name}' has trained '{classifier.type}'")
        return classifier.model_copy(update={"learning_rate": self.learning_rate})

    def started(self, folds: Folds) -> Folds:
        """Each fold starts from the model that held out the same events, should the two studies share any."""
        model = self.model()
        if (len(model.folds), model.seed) != (folds.count, folds.seed):
            raise InputError(
                f"fine-tuning needs the folds of '{self.name}', so that no jet is scored by a model that has met it. "
                f"Give 'folds: {len(model.folds)}' and 'seed: {model.seed}'"
            )
        return replace(folds, starts=model.folds)


def spelled_out(model: Item) -> Item:
    """With each designed observable replaced by its formula, wherever that came from, unless it is blind."""
    return rebuilt(model, lambda each: each.as_shown() if isinstance(each, Designed) else each)
