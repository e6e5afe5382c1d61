"""How many jets a study rests on, once their weights are taken into account."""

import numpy as np

from jqexp.results.base import JetCount, StudyResult
from jqexp.statistics.bootstrap import effective_size, is_carried_by_few
from jqexp.studies.base import Study
from jqexp.workflow.session import Session


def with_counts(result: StudyResult, study: Study, session: Session) -> StudyResult:
    """With the counts of every sample and view that the study reads, and a remark where a few weights dominate."""
    counts = []
    for sample, view in dict.fromkeys((need.sample, need.view) for need in study.needs()):
        weights = np.concatenate([jets.weight for jets in session.parts(sample, view, study.pt)])
        counts.append(JetCount(sample=sample, view=view, jets=len(weights), effective_jets=effective_size(weights)))
    thinnest = {each.sample: each for each in sorted(counts, key=lambda each: -each.effective_jets)}
    remarks = [
        f"A few weights carry '{each.sample}': its {each.jets:,} jets in view '{each.view}' count as "
        f"{each.effective_jets:.1f}, too few for the errors to be reliable."
        for each in thinnest.values()
        if is_carried_by_few(each.jets, each.effective_jets)
    ]
    return result.model_copy(update={"jet_counts": counts, "remarks": [*result.remarks, *remarks]})
