"""The classifier `best`: other classifiers' scores combined, for the tightest bound on the information."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator

from jqexp.core.arrays import Floats, Ints
from jqexp.core.compute import Here
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.plugins import OneOrMore, chosen_from
from jqexp.core.work import Work
from jqexp.learning.base import Classifier, Lesson, Parameters
from jqexp.learning.compute import apply_model, inputs_for, score_all
from jqexp.observables.base import NotBasis, Observable
from jqexp.statistics.ranks import NormalRanks
from jqexp.statistics.roc import Ranking
from jqexp.statistics.stacking import Stack
from jqexp.studies.references import FineTuned, Frozen

AnyScorer = Classifier | Observable | Frozen | FineTuned
_Listed = Annotated[AnyScorer, chosen_from("classifier", "observable"), NotBasis]
# Normal ranks are interpolated between scores this far apart.
_RANK_STEP = 0.01


def _has_members(scorer: AnyScorer) -> AnyScorer:
    if isinstance(scorer, Best) and not scorer.members:
        raise ValueError(f"'{scorer.type}' has nothing to combine: list other classifiers beside it, or its 'members'")
    return scorer


Scorer = Annotated[_Listed, AfterValidator(_has_members)]


class Best(Classifier):
    """Combines the scores of several classifiers, for the tightest bound on the information."""

    type: Literal["best"] = "best"
    members: list[Scorer] = []
    """The classifiers and observables to combine. An empty list takes them from the study's other classifiers."""

    def title(self) -> str:
        return self.type

    def is_irc_safe(self) -> bool:
        return all(member.is_irc_safe() for member in self.members)

    def work(self, jets: float, fits: int) -> Work:
        """Its own. A study prices the members."""
        return Work("table training", jets, count=0)

    def fit(self, inputs: Jets, lesson: Lesson) -> Parameters:
        """Where there are no folds, the members are combined on the validation rows."""
        rows = lesson.validation
        labels = lesson.labels[rows]
        checked = inputs.take(rows)
        parts = []
        for member in self.members:
            own: Parameters = {}
            if isinstance(member, Classifier):
                own = member.fit(inputs_for(Here(), member, inputs), lesson)
            if isinstance(member, FineTuned):
                raise InputError("'best' cannot train a 'fine_tuned' member at truth level: give it a study of its own")
            if isinstance(member, Observable):
                is_rising = Ranking(member(checked), labels).auc(lesson.weights[rows]) >= 0.5
                own = {"sign": np.array(1 if is_rising else -1)}
            parts.append(own)
        scores = [_score_of(member, own, checked) for member, own in zip(self.members, parts, strict=True)]
        scales = [scale_of(each) for each in scores]
        ranks = [scale(each) for scale, each in zip(scales, scores, strict=True)]
        return packed(parts, scales, Stack.fit(ranks, labels, lesson.weights[rows]))

    def score(self, parameters: Parameters, inputs: Jets, rows: Ints) -> Floats:
        jets = inputs.take(rows)
        ranks = []
        for number, member in enumerate(self.members):
            prefix = f"member {number}: "
            own = {name.removeprefix(prefix): each for name, each in parameters.items() if name.startswith(prefix)}
            scale = NormalRanks(*parameters[f"scale {number}"])
            ranks.append(scale(_score_of(member, own, jets)))
        return Stack(float(parameters["intercept"]), parameters["slopes"]).log_odds(ranks)


class BestIrcSafe(Best):
    """Like `best`, but of the study's classifiers it takes only those that are IRC safe."""

    type: Literal["best_irc_safe"] = "best_irc_safe"  # type: ignore[assignment]


def scale_of(scores: Floats) -> NormalRanks:
    """Each model's scores have a scale of their own."""
    return NormalRanks.of(scores).thinned(_RANK_STEP)


def packed(parts: Sequence[Parameters], scales: Sequence[NormalRanks], stack: Stack) -> Parameters:
    """Of `Best`: each member's own parameters and the scale of its scores, and their stack."""
    parameters: Parameters = {"intercept": np.array(stack.intercept), "slopes": stack.slopes}
    for number, (own, scale) in enumerate(zip(parts, scales, strict=True)):
        parameters |= {f"member {number}: {name}": values for name, values in own.items()}
        parameters[f"scale {number}"] = np.array([scale.values, scale.ranks])
    return parameters


def _score_of(member: AnyScorer, parameters: Parameters, jets: Jets) -> Floats:
    if isinstance(member, Frozen):
        return apply_model(Here(), member.model(), jets)
    if isinstance(member, Observable):
        return parameters["sign"] * member(jets)
    classifier = classifier_of(member)
    return score_all(classifier, parameters, inputs_for(Here(), classifier, jets))


def classifier_of(scorer: Classifier | FineTuned) -> Classifier:
    return scorer.network() if isinstance(scorer, FineTuned) else scorer


def with_members(listed: Sequence[AnyScorer]) -> list[AnyScorer]:
    """A study's classifiers, with the others as the members of a `best` that names none."""
    others = [each for each in listed if not isinstance(each, Best)]
    safe = [each for each in others if each.is_irc_safe()]

    def filled(scorer: AnyScorer) -> AnyScorer:
        if not isinstance(scorer, Best) or scorer.members:
            return scorer
        return scorer.model_copy(update={"members": safe if isinstance(scorer, BestIrcSafe) else others})

    return list(map(filled, listed))


def _can_be_combined(listed: list[Any]) -> list[Any]:
    # What a reference stands for is not known before the studies above have run. So `best_irc_safe` waits for that.
    is_alone = all(isinstance(each, Best) for each in listed)
    for scorer in listed if is_alone else []:
        _has_members(scorer)
    return listed


Scorers = Annotated[OneOrMore[_Listed], AfterValidator(_can_be_combined)]
Best.model_rebuild()
BestIrcSafe.model_rebuild()


def leaves(scorers: Sequence[AnyScorer]) -> list[AnyScorer]:
    """Each scorer once, with the members in the place of a `best`."""
    found: list[AnyScorer] = []
    for scorer in scorers:
        for each in leaves(scorer.members) if isinstance(scorer, Best) else [scorer]:
            if each not in found:
                found.append(each)
    return found
