"""The check that no trigger tells the classes of an uncorrected comparison apart.

A trigger prefers jets that fragment hard. It is harmless if both classes have it, if it has nothing to do with the
jets, or if the study's cuts leave only jets that would fire it anyway.
"""

from dataclasses import replace
from itertools import permutations

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.core.events import PASSED_TRIGGER
from jqexp.core.jets import Jets
from jqexp.core.plugins import parts_of
from jqexp.corrections.base import Correction
from jqexp.reconstruction.ownership import LEADING_PT, is_from_own_event
from jqexp.reconstruction.views import is_found_in_detector
from jqexp.statistics.bootstrap import effective_size
from jqexp.statistics.roc import Ranking
from jqexp.studies.base import Study
from jqexp.studies.class_views import view_of
from jqexp.studies.like_classes import ComparingStudy
from jqexp.workflow.biased_cuts import FirstEvents
from jqexp.workflow.probe import Probe
from jqexp.workflow.session import Session

# A trigger that can lose this share of the jets moves an AUC by up to half of it.
_MOST_LOST = 0.01
# In standard errors, for the difference between the jets that a trigger keeps and those that it loses.
_SIGNIFICANCE = 3.0
# Events have a threshold in their hardest track if it is this many times that of the other class's events.
_CLEAR_THRESHOLD = 1.2
# The threshold is the pT below which this share of the events' hardest tracks lies.
_BELOW_THRESHOLD = 0.01


def require_like_triggers(study: Study, session: Session) -> None:
    """Raise if a trigger that only one class has changes the jets that the study compares."""
    if not isinstance(study, ComparingStudy) or parts_of(study, Correction):
        return
    config = session.plan.config
    for name, other in permutations(study.classes, 2):
        sample, other_sample = (config.split_half(each)[0] for each in (name, other))
        theirs = {cut.text for cut in config.samples[other_sample].select.cuts("events", "trigger")}
        events = FirstEvents(config.samples[sample], session.plan.inputs[sample])
        for view in study.scored_views():
            if not all(is_found_in_detector(view_of(view, each), config.views) for each in (name, other)):
                continue
            for cut in events.sample.select.cuts("events"):
                if cut.text not in theirs and events.depends_on_jets(cut):
                    raise InputError(
                        f"the cut '{cut.text}' of '{name}' depends on the jets as a trigger does, and '{other}' does "
                        "not have it. Give it to both, or move it to 'select.trigger' and even it out with a cut"
                    )
            if any(cut.text not in theirs for cut in events.sample.select.cuts("trigger")):
                _require_no_bias(study, session, view, name, other, events)


def _require_no_bias(study: Study, session: Session, view: str, name: str, other: str, events: FirstEvents) -> None:
    trigger = events.sample.select
    if events.passing(trigger.cuts("trigger")).all():
        lost, leading_track = _lost_in_a_skim(study, session, view, other, events)
    else:
        lost, leading_track = _lost(*_leading_tracks(study, session, view, name))
    if lost > _MOST_LOST:
        raise InputError(
            f"only '{name}' has the trigger '{trigger.trigger}', which loses {lost:.0%} of such jets, and mostly those "
            f"with soft tracks. That would pass for a difference from '{other}'. Even it out with 'leading_track: "
            f"{leading_track:.2g}' on the view or with a higher pT window, give both classes the trigger, or 'correct' "
            "with a response that has it"
        )


def _lost(leading_pt: Floats, weights: Floats, passed: Floats) -> tuple[float, float]:
    """Return the share of the jets that the trigger loses, and the leading track above which it loses none.

    A loss that does not depend on the leading track, such as a prescale's, counts as none.
    """
    is_kept = passed > 0
    if is_kept.all() or not is_kept.any():
        return 0.0, 0.0
    preference = Ranking(leading_pt, is_kept).auc(weights) - 0.5
    # This is the error of an AUC of 0.5.
    error = np.sqrt(sum(1 / effective_size(weights[each]) for each in (is_kept, ~is_kept)) / 12)
    if abs(preference) < _SIGNIFICANCE * error:
        return 0.0, 0.0
    plateau = np.quantile(leading_pt[~is_kept], 1 - _MOST_LOST)
    return float(weights[~is_kept].sum() / weights.sum()), float(np.ceil(plateau))


def _lost_in_a_skim(study: Study, session: Session, view: str, other: str, events: FirstEvents) -> tuple[float, float]:
    """Return the same for files that hold only events that fired.

    The hardest tracks of those events start at the trigger's threshold. The other class shows how many jets have none
    as hard.
    """
    config = session.plan.config
    threshold = float(np.quantile(events.hardest, _BELOW_THRESHOLD))
    theirs = Probe(config, session.plan.inputs).hardest_tracks(config.split_half(other)[0])
    if threshold < _CLEAR_THRESHOLD * np.quantile(theirs, _BELOW_THRESHOLD):
        return 0.0, 0.0
    leading_pt, weights, _ = _leading_tracks(study, session, view, other)
    softest = events.hardest.min()
    return float(weights[leading_pt < softest].sum() / weights.sum()), float(softest)


def _leading_tracks(study: Study, session: Session, view: str, name: str) -> Floats:
    """Return the leading track's pT, the weight and the trigger's decision of each jet that passes all other cuts."""
    (pieces,) = session.stored_pieces(name, [view])
    calls = [(replace(piece, needs_trigger=False), study.pt_range()) for piece in pieces]
    return np.hstack(session.map(_columns, calls, "triggers"))


def _columns(jets: Jets, pt: tuple[float, float] | None) -> Floats:
    passed = jets.scalars.get(PASSED_TRIGGER, np.ones(len(jets)))
    return np.array([jets.scalars[LEADING_PT], jets.weight, passed])[:, jets.within(pt) & is_from_own_event(jets)]
