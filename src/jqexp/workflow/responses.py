"""The checks of each correction to the truth level that need a look at the events of its samples."""

from jqexp.config.load import Source, blamed_on
from jqexp.config.model import Config
from jqexp.reconstruction.views import lineage, tag_of
from jqexp.studies.class_views import view_of
from jqexp.studies.spectrum_keys import SpectrumKeys
from jqexp.studies.unfolding import CorrectableStudy
from jqexp.workflow.biased_cuts import FirstEvents
from jqexp.workflow.probe import Probe
from jqexp.workflow.triggers import (
    TriggeredSample,
    refuse_counting_a_skim,
    refuse_jet_dependent_cuts,
    require_same_trigger,
)


def check_responses(probe: Probe, source: Source, is_variation: bool) -> None:
    """Raise if a simulation cannot correct its class. A variation may change a response's trigger on purpose."""
    config = probe.config
    samples = {
        name: TriggeredSample(name, FirstEvents(sample, probe.inputs[name])) for name, sample in config.samples.items()
    }
    studies = {}
    simulations: dict[str, str] = {}
    corrected: dict[str, None] = {}
    for name, study in config.studies.items():
        if not isinstance(study, CorrectableStudy) or study.correct is None:
            continue
        if all(config.views[view].source == "detector" for view in lineage(study.correct.to, config.views)):
            continue
        studies[name] = study
        for each in study.classes:
            corrected[config.split_half(each)[0]] = None
            for sample in (study.correct.response_of(each), *study.correct.closure_samples_of(each, study.classes)):
                simulations.setdefault(config.split_half(sample)[0], name)

    for sample, name in simulations.items():
        with blamed_on(source, "studies", name, "correct"):
            probe.refuse_cut_truth(sample)
    for sample in corrected | simulations:
        with blamed_on(source, "samples", sample, "select", "events"):
            refuse_jet_dependent_cuts(samples[sample])
    if is_variation:
        return
    for name, study in studies.items():
        with blamed_on(source, "studies", name, "correct"):
            _check_triggers(study, config, samples)


def _check_triggers(study: CorrectableStudy, config: Config, samples: dict[str, TriggeredSample]) -> None:
    assert study.correct
    for name in study.classes:
        data = samples[config.split_half(name)[0]]
        response = samples[config.split_half(study.correct.response_of(name))[0]]
        leading_track = min(_leading_track(view_of(view, name), config) for view in study.views)
        require_same_trigger(data, response, leading_track, may_be_skim=True)
        for closure in study.correct.closure_samples_of(name, study.classes):
            require_same_trigger(samples[config.split_half(closure)[0]], response, leading_track, may_be_skim=False)
        if _divides_by_counted_events(study, data):
            refuse_counting_a_skim(data, response)


def _leading_track(view: str, config: Config) -> float:
    """Return the pT that an event's hardest particle needs to enter this view. A tag counts even without a jet."""
    if tag_of(view, config.views):
        return 0.0
    return max(config.views[each].leading_track for each in lineage(view, config.views))


def _divides_by_counted_events(study: CorrectableStudy, data: TriggeredSample) -> bool:
    if not isinstance(study, SpectrumKeys):
        return False
    exposure = data.events.sample.exposure
    if study.normalise == "cross_section" and exposure:
        return exposure.given() is None
    return study.normalise == "events"
