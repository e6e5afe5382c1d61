"""How many jets a study rests on, once their weights are taken into account."""

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.jets import Jets
from jqexp.reconstruction.ownership import is_from_own_event
from jqexp.reconstruction.views import uses_detector
from jqexp.results.base import JetCount, StudyResult
from jqexp.statistics.bootstrap import effective_from_sums, is_carried_by_few
from jqexp.studies.base import Study
from jqexp.workflow.session import Session


def count_jets(session: Session, sample: str, view: str, pt: tuple[float, float] | None) -> JetCount:
    """Count them without the jets of a pool's events. Raise if there are none."""
    (pieces,) = session.pieces(sample, view)
    jets, total, squares = np.sum(session.map(_moments, [(piece, pt) for piece in pieces], "counting jets"), axis=0)
    if jets == 0:
        raise session.no_jets(sample, view, pt)
    return JetCount(sample=sample, view=view, jets=int(jets), effective_jets=effective_from_sums(total, squares))


def _moments(jets: Jets, pt: tuple[float, float] | None) -> Floats:
    weights = jets.weight[jets.within(pt) & is_from_own_event(jets)]
    return np.array([len(weights), weights.sum(), weights @ weights])


def with_counts(result: StudyResult, study: Study, session: Session) -> StudyResult:
    """With the counts of every sample and view that the study reads, and a remark where a few weights dominate."""
    read = dict.fromkeys((need.sample, need.view) for need in study.needs())
    counts = [count_jets(session, sample, view, study.pt_range()) for sample, view in read]
    thinnest = {each.sample: each for each in sorted(counts, key=lambda each: -each.effective_jets)}
    remarks = [
        f"A few weights carry '{each.sample}': its {each.jets:,} jets in view '{each.view}' count as "
        f"{each.effective_jets:.1f}, too few for the errors to be reliable."
        for each in thinnest.values()
        if is_carried_by_few(each.jets, each.effective_jets)
    ]
    combinatorial = study.combinatorial_jets(session)
    remarks += dict.fromkeys(each.sentence() for each in combinatorial)
    known = [view for view in study.reported_views() if view in session.views]
    definitions = {view: session.definition_of(view).numbers() for view in known}
    update: dict[str, object] = {
        "jet_counts": counts,
        "jet_definitions": definitions,
        "remarks": [*result.remarks, *remarks],
    }
    true = [view for view in known if not uses_detector(view, session.views)]
    update |= {"selection": study.selection(session.views), "truth_views": true, "combinatorial": combinatorial}
    return result.model_copy(update=update)
