"""An analysis as an object, for a notebook or a script."""

import shutil
import weakref
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import awkward as ak
from threadpoolctl import threadpool_limits

from jqexp.config.load import Overrides, validated
from jqexp.config.pt_ranges import StoredJets, require_stored
from jqexp.core.paths import absolute
from jqexp.results.base import Results
from jqexp.studies.base import Need
from jqexp.workflow.compute import compute
from jqexp.workflow.export import session_for
from jqexp.workflow.inputs import Surveyor
from jqexp.workflow.plan import Plan
from jqexp.workflow.planning import checked_plan, planned
from jqexp.workflow.run import run_into
from jqexp.workflow.workers import started


class Analysis:
    """A config, read and checked against its files. Bad input raises `InputError`.

    `config` is a path or a mapping, whose paths are relative to the current folder. `overrides` are `--set` options,
    or a mapping of dotted paths to values. Without a `cache`, a temporary one lasts as long as this object.

    The config is read once. The files that it names are taken as they are at each call of `jets` or `run`.
    """

    def __init__(
        self,
        config: str | Path | Mapping[str, Any],
        *,
        overrides: Overrides = (),
        cache: str | Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        chunk_size: int | None = None,
    ) -> None:
        if cache is None:
            cache = mkdtemp(prefix="jqexp-cache-")
            weakref.finalize(self, shutil.rmtree, cache, ignore_errors=True)
        self._plan = planned(config, Path(cache), deepcopy(overrides), chunk_size)
        # A notebook may change its folder later.
        self._source = replace(self._plan.source, folder=self._plan.source.folder.absolute())
        self._workers = workers
        self._scheduler = scheduler

    def _present_plan(self) -> Plan:
        """Plan again, since files may have been rewritten, added or removed. Validation reads the maps again."""
        last = self._plan
        surveyor = Surveyor(last.cache, last.surveyor.chunk_size)
        self._plan = checked_plan(validated(self._source, {}), self._source, surveyor, last.warnings())
        return self._plan

    def jets(self, sample: str, view: str, pt: tuple[float, float] | None = None) -> ak.Array:
        """A view's stored jets, or those in a pT window: `jets.pt`, `jets.weight`, `jets.constituents.pt`."""
        plan = self._present_plan()
        with started(self._workers, self._scheduler) as workers:
            session = session_for(Need(sample, view), plan, workers)
            require_stored(pt, StoredJets.of(view, session.views, session.definition))
            return session.jets(sample, view, pt).to_awkward()

    def run(self, out: str | Path | None = None) -> Results:
        """Run every study. With `out`, write that output folder; without, draw nothing and keep no model or export."""
        plan = self._present_plan()
        if out is not None:
            with started(self._workers, self._scheduler) as workers:
                return run_into(absolute(out), plan, workers)
        # A study may use the model of one above it, so models are kept while the run lasts.
        with threadpool_limits(1), TemporaryDirectory() as folder, started(self._workers, self._scheduler) as workers:
            return compute(plan, workers, Path(folder))
