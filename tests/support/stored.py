"""Looking into a config's jet store."""

from jqexp.workflow.compute import filled
from jqexp.workflow.planning import planned
from jqexp.workflow.workers import started


def stored_jets(config, cache, sample, view, overrides=(), chunk_size=None):
    with started(2) as workers:
        return filled(planned(config, cache, overrides, chunk_size), workers).jets(sample, view, None)
