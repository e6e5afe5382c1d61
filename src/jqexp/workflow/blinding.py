"""What a run must hide of its blind samples, and of all that was learned from them."""

from dataclasses import dataclass

from jqexp.config.model import Config
from jqexp.core.plugins import Model, parts_of, rebuilt
from jqexp.results.base import Name, SampleReport, StudyResult
from jqexp.results.blind import blind_study, hidden_numbers, without_counts
from jqexp.studies.base import Study
from jqexp.studies.references import BlindDesigned, Designed, Reference


@dataclass(frozen=True)
class Blinding:
    """The secrets of one run.

    `studies` are those whose formulas and models are secret: they have a blind class, or use what such a study made.
    `classes` has, for every study, the classes whose values it hides.
    """

    config: Config
    studies: set[str]
    classes: dict[str, list[str]]

    @classmethod
    def of(cls, config: Config) -> "Blinding":
        studies: set[str] = set()
        classes = {}
        for name, study in config.studies.items():
            uses_secret = any(each.results is None and each.name in studies for each in parts_of(study, Reference))
            # What a secret formula or model makes of any class tells what it has learned.
            is_secret = uses_secret and not study.is_null_test()
            classes[name] = list(study.classes) if is_secret else config.blind_classes(study)
            if uses_secret or classes[name]:
                studies.add(name)
        return cls(config, studies, classes)

    def with_secret_formulas(self, study: Study) -> Study:
        """Return a study whose references are resolved, so changed that it writes out no blind study's formula."""

        def change(model: Model) -> Model:
            if isinstance(model, Designed) and model.results is None and model.name in self.studies:
                return BlindDesigned.model_construct(**dict(model))
            return model

        return rebuilt(study, change)

    def hidden_numbers(self, name: str, result: StudyResult) -> set[Name]:
        return hidden_numbers(result, self.classes[name]) if self.classes[name] else set()

    def shown_study(self, name: str, result: StudyResult) -> StudyResult:
        """Return a study's result as the outputs have it. None counts a blind sample's jets, not even as a response."""
        read = {*result.classes, *(each.sample for each in result.jet_counts)}
        result = without_counts(result, {each for each in read if self._is_blind(each)})
        return blind_study(result, self.classes[name]) if self.classes[name] else result

    def shown_sample(self, sample: SampleReport) -> SampleReport:
        """Return a sample's report without that on a blind pool, whose vetoed events are those with a jet."""
        if sample.background and self._is_blind(sample.background.pool):
            return sample.model_copy(update={"background": None})
        return sample

    def _is_blind(self, name: str) -> bool:
        return self.config.samples[self.config.split_half(name)[0]].blind
