"""The check that a response has the trigger of the events that it corrects.

A response restores the jets that its own trigger loses. The result is right only if the data have lost the same ones.
"""

from dataclasses import dataclass

import numpy as np

from jqexp.core.errors import InputError
from jqexp.readers.expression import Term
from jqexp.workflow.biased_cuts import FirstEvents

# It takes this many events to say that none of a kind passes a trigger, or that all do.
_ENOUGH_EVENTS = 30
# A skim has hardly any event that is softer than all simulated ones that fire. Minimum-bias data have mostly such.
_MOST_TOO_SOFT = 0.2
# A trigger that loses less of a simulation than this may be the minimum-bias one, which does not make data a skim.
_LEAST_LOSS_OF_A_SKIM = 0.1


@dataclass(frozen=True)
class TriggeredSample:
    """A sample by its `name`, with its first `events`."""

    name: str
    events: FirstEvents

    def trigger(self) -> list[Term]:
        return self.events.sample.select.cuts("trigger")

    def has_same_outcome(self, one: list[Term], other: list[Term], leading_track: float) -> bool:
        """Return whether two triggers keep the same ones of the selected events that can hold a jet of the view."""
        is_selected = self.events.passing(self.events.sample.select.cuts("events"))
        can_hold_jet = is_selected & (self.events.hardest >= leading_track)
        compared = can_hold_jet if can_hold_jet.sum() >= _ENOUGH_EVENTS else is_selected
        return np.array_equal(self.events.passing(one)[compared], self.events.passing(other)[compared])


def refuse_jet_dependent_cuts(sample: TriggeredSample) -> None:
    """Raise if a cut in `select.events` acts like a trigger, since the truth jets that it drops are no misses."""
    if cuts := sample.events.jet_dependent_cuts():
        raise InputError(
            f"the cut '{cuts[0].text}' of '{sample.name}' depends on the jets: it keeps events by how hard their "
            "particles are. Its loss would not be corrected. Move it from 'select.events' to 'select.trigger', in the "
            "data and in their response"
        )


def require_same_trigger(
    measured: TriggeredSample, response: TriggeredSample, leading_track: float, may_be_skim: bool
) -> None:
    """Raise if the `measured` events and their `response` lose different jets to their triggers.

    Two conditions are one trigger if they keep the same events, in each sample that has the scalars of both. If neither
    has, they are taken for two spellings of one trigger. A view's cut on the `leading_track`, in GeV, can make a
    trigger harmless. Data that `may_be_skim` need no condition, if their files hold only events that have fired.
    """
    own = measured.trigger() + _skimming_cuts(measured, response)
    theirs = response.trigger()
    if {cut.text for cut in own} == {cut.text for cut in theirs}:
        return
    counts_as_skim = may_be_skim and not own
    judges = [measured] if counts_as_skim else [measured, response]
    judges = [each for each in judges if each.events.can_evaluate(own + theirs)]
    if judges:
        agree = all(each.has_same_outcome(own, theirs, leading_track) for each in judges)
        # In a skim every event fires, so its own events cannot show that the trigger loses nothing.
        agree = agree and (bool(theirs) or len(judges) == 2)
    elif counts_as_skim:
        agree = not _is_too_soft(measured, response, leading_track)
    else:
        agree = bool(own and theirs)
    if agree:
        return
    advice = "Give both the same 'select.trigger'; a cut that does not depend on the jets belongs under 'select.events'"
    if counts_as_skim:
        advice = f"'{measured.name}' is no skim of that trigger, as it has events that fail it. {advice}"
    raise InputError(
        f"'{measured.name}' has {_in_words(own)}, but its response '{response.name}' has {_in_words(theirs)}, so the "
        f"correction would restore other jets than were lost. {advice}"
    )


def is_skim(data: TriggeredSample, response: TriggeredSample) -> bool:
    """Return whether the data hold only events that fired a trigger which loses many collisions."""
    if not response.trigger():
        return False
    trigger = data.trigger() or response.trigger()
    if data.events.can_evaluate(trigger):
        has_fired = data.events.passing(trigger)
        if len(has_fired) < _ENOUGH_EVENTS or not has_fired.all():
            return False
    return bool(np.mean(~response.events.passing(response.trigger())) > _LEAST_LOSS_OF_A_SKIM)


def refuse_counting_a_skim(data: TriggeredSample, response: TriggeredSample) -> None:
    """Raise if the data are a skim. The correction gives the jets of all collisions, which they cannot count."""
    if is_skim(data, response):
        raise InputError(
            f"'{data.name}' holds only events that fired its trigger, so their number is not that of its collisions. "
            "Normalise to a 'cross_section', with a 'luminosity' or with 'events' in its exposure"
        )


def _skimming_cuts(measured: TriggeredSample, response: TriggeredSample) -> list[Term]:
    """Return the data's cuts on events that the response shows to be triggers. In a skim, all events pass those."""
    cuts = measured.events.sample.select.cuts("events")
    return [cut for cut in cuts if response.events.can_evaluate([cut]) and response.events.depends_on_jets(cut)]


def _is_too_soft(data: TriggeredSample, response: TriggeredSample, leading_track: float) -> bool:
    """Return whether many of the data's events are so soft that the response's trigger does not fire on their like."""
    simulated = response.events.hardest
    softest_fired = simulated[response.events.passing(response.trigger())].min(initial=np.inf)
    never_fired = (simulated >= leading_track) & (simulated < softest_fired)
    if never_fired.sum() < _ENOUGH_EVENTS:
        return False
    return bool(np.mean(data.events.hardest < softest_fired) > _MOST_TOO_SOFT)


def _in_words(trigger: list[Term]) -> str:
    return f"the trigger '{' and '.join(cut.text for cut in trigger)}'" if trigger else "no trigger"
