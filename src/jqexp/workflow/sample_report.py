"""What a run tells of each sample: its cutflow, its skipped files, and how often a background was used."""

import numpy as np

from jqexp.core.arrays import Ids
from jqexp.core.jets import Jets
from jqexp.results.base import Reuse, SampleReport
from jqexp.results.blind import blind_sample
from jqexp.simulation.embedding import Embed
from jqexp.workflow.input_report import input_report
from jqexp.workflow.session import Session


def sample_report(session: Session, sample: str) -> SampleReport:
    planned = session.plan.samples[sample]
    own = planned.chain.sample
    report = SampleReport(
        label=own.label or sample,
        notes=sorted({file.note for file in planned.inputs.files if file.note}),
        cutflow={cut: count for view in planned.folders for cut, count in session.cutflow(sample, view).items()},
        background=_reuse(session, sample) if planned.chain.is_embedded else None,
        skipped_files=planned.inputs.skipped,
        conditions=own.conditions,
        exposure=own.exposure and ("t_aa" if own.exposure.t_aa else "luminosity"),
        blind=own.blind,
        inputs=input_report(session, sample),
    )
    return blind_sample(report) if own.blind else report


def _reuse(session: Session, sample: str) -> Reuse:
    planned = session.plan.samples[sample]
    (pieces,) = session.stored_pieces(sample, [next(iter(planned.folders))], as_stored=True)
    groups = session.map(_groups_of_events, [(piece,) for piece in pieces], "backgrounds")
    _, uses = np.unique(np.concatenate(groups), return_counts=True)
    (pool,) = (each for key, each in planned.pools.items() if isinstance(planned.chain.sample.steps[key], Embed))
    events, vetoed = pool.pool.catalogue(session.workers)
    return Reuse(
        pool=pool.pool.chain.name,
        events=len(events.id),
        vetoed=vetoed,
        uses=np.bincount(uses)[1:].tolist(),
        mean_uses=uses.mean(),
    )


def _groups_of_events(jets: Jets) -> Ids:
    _, first_jets = np.unique(jets.event, return_index=True)
    return jets.group[first_jets]
