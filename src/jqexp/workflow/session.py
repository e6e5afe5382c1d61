"""What studies see of a run: stored jets, and cached work on the workers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.compute import Calls, Handle, Value
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.names import file_name, unused
from jqexp.core.pieces import Pieces
from jqexp.observables.jet_formulas import JetCut
from jqexp.reconstruction.area import LearnedCorrection
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.views import MIXED, View
from jqexp.results.blind import cuts_on_events
from jqexp.results.release import FOLDER
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.studies.class_views import view_of
from jqexp.studies.exposure import Exposure
from jqexp.studies.released import Released
from jqexp.workflow.cache import Stored, cache_key
from jqexp.workflow.filling import repairing
from jqexp.workflow.pieces import LearnedPt, StoredPiece, event_weight, runs_of, tag_weight
from jqexp.workflow.plan import Plan
from jqexp.workflow.provenance import source_digest
from jqexp.workflow.store import read_cutflow
from jqexp.workflow.workers import Job, Workers


@dataclass(frozen=True)
class Session:
    """The `study` being run keeps its files in `folder`. A variation has none, and keeps nothing.

    The study sees only the jets that pass its `cut`.
    """

    plan: Plan
    workers: Workers
    folder: Path | None = None
    study: str = ""
    cut: JetCut | None = None
    released: list[tuple[Released, dict[str, str]]] = field(default_factory=list)
    """The study's unfoldings that are to be released, each with the name of each class's file."""
    _learned: dict[str, Handle[Any]] = field(default_factory=dict)
    _checked: set[Stored] = field(default_factory=set)

    @property
    def seed(self) -> int:
        return self.plan.config.seed

    @property
    def definition(self) -> JetDefinition:
        return self.plan.config.jets

    @property
    def views(self) -> Mapping[str, View]:
        return self.plan.config.views

    def definition_of(self, view: str) -> JetDefinition:
        return self.plan.config.definition_of(view)

    def _repairing(self, attempt: Callable[[], Value]) -> Value:
        return repairing(self.plan, self.workers, attempt)

    # Reading the jet store.

    def pieces(self, sample: str, *views: str) -> list[Pieces]:
        return list(self.stored_pieces(sample, views))

    def stored_pieces(self, sample: str, views: Sequence[str], as_stored: bool = False) -> list[list[StoredPiece]]:
        name, half = self.plan.config.split_half(sample)
        planned = self.plan.samples[name]
        chunks = planned.inputs.chunks
        views = [view_of(view, sample) for view in views]
        runs = runs_of([sum(planned.part(view, chunk).stat().st_size for view in views) for chunk in chunks])
        by_view = []
        for view in views:
            parts = [(planned.part(view, chunk), chunk.scale) for chunk in chunks]
            on_reading = () if as_stored else (self._learned_pt(view), self.views[view].min_constituent_pt, self.cut)
            needs_trigger = bool(planned.chain.sample.select.trigger) and planned.chain.uses_detector(view)
            by_view.append([StoredPiece(parts[run], half, needs_trigger, *on_reading) for run in runs])
        return by_view

    def _learned_pt(self, view: str) -> LearnedPt | None:
        # Mixed events have no truth to learn from.
        view = view.removesuffix(MIXED)
        correction = self.views[view].subtract
        if not isinstance(correction, LearnedCorrection):
            return None
        if view not in self._learned:
            (pieces,) = self.stored_pieces(correction.train_on, [view], as_stored=True)
            training = self.share(Jets.concatenate(self._repairing(piece.load) for piece in pieces))
            calls = [(correction, training, self.seed)]
            (self._learned[view],) = self.store(LearnedCorrection.fit, calls, f"learning {view}")
        return LearnedPt(correction, self._learned[view], bool(self.views[view].cone), self.definition_of(view).min_pt)

    def parts(self, sample: str, view: str, pt: tuple[float, float] | None) -> Iterator[Jets]:
        """A view's jets in this process, a piece at a time."""
        (pieces,) = self.stored_pieces(sample, [view])
        return (self._repairing(partial(piece.within, pt)) for piece in pieces)

    def jets(self, sample: str, view: str, pt: tuple[float, float] | None) -> Jets:
        jets = Jets.concatenate(self.parts(sample, view, pt))
        if len(jets) == 0:
            raise self.no_jets(sample, view_of(view, sample), pt)
        return jets

    def no_jets(self, sample: str, view: str, pt: tuple[float, float] | None) -> InputError:
        window = f" between {pt[0]:g} and {pt[1]:g} GeV" if pt else ""
        window += f" where {self.cut.where}" if self.cut else ""
        name, _ = self.plan.config.split_half(sample)
        counts = self.cutflow(name, view)
        if self.plan.config.samples[name].blind:
            counts = cuts_on_events(counts)
        cutflow = "; ".join(f"{cut}: {count:,}" for cut, count in counts.items())
        return InputError(f"the selection leaves no jets of sample '{sample}' in view '{view}'{window}\n{cutflow}")

    def event_weight(self, sample: str, bootstrap: Bootstrap) -> Floats:
        name, half = self.plan.config.split_half(sample)
        planned = self.plan.samples[name]
        parts = [(planned.events(chunk), chunk.scale) for chunk in planned.inputs.chunks]
        runs = runs_of([stored.path.stat().st_size for stored, _ in parts])
        return np.sum(self.map(event_weight, [(parts[run], half, bootstrap) for run in runs], "events"), axis=0)

    def tag_weight(self, sample: str, view: str, bootstrap: Bootstrap) -> Floats:
        (pieces,) = self.stored_pieces(sample, [view], as_stored=True)
        return np.sum(self.map(tag_weight, [(piece.parts, piece.half, bootstrap) for piece in pieces], "tags"), axis=0)

    def exposure(self, sample: str) -> Exposure:
        name, half = self.plan.config.split_half(sample)
        exposure = self.plan.config.samples[name].exposure
        assert exposure, "a study that asks for it says so in `needs_exposure`"
        if exposure.given() and self.plan.samples[name].inputs.skipped:
            raise InputError(
                f"files of '{name}' were skipped, so its exposure no longer holds; take them out of 'files', "
                "and give the exposure of the others"
            )
        return exposure if half is None else exposure.halved()

    def is_embedded(self, sample: str) -> bool:
        return self.plan.config.is_embedded(sample)

    # Computing.

    def share(self, value: Value) -> Handle[Value]:
        stored = Stored(self.plan.cache / "inputs" / f"{cache_key(value)}.pickle")
        if not self._is_whole(stored):
            stored.save(value)
        return stored

    def store(self, function: Callable[..., Value], calls: Calls, title: str) -> list[Handle[Value]]:
        code = function.__module__, function.__qualname__, source_digest(function.__module__)
        results = [Stored(self.plan.cache / "results" / f"{cache_key(code, call)}.pickle") for call in calls]

        def compute() -> None:
            pending = {result: call for result, call in zip(results, calls, strict=True) if not self._is_whole(result)}
            self.workers.run([Job(result.compute, (function, *call)) for result, call in pending.items()], title)

        self._repairing(compute)
        self._checked.update(results)
        return list(results)

    def map(self, function: Callable[..., Value], calls: Calls, title: str) -> list[Value]:
        return [result.load() for result in self.store(function, calls, title)]

    def _is_whole(self, stored: Stored) -> bool:
        """A file's checksum is looked at once in a run."""
        if stored not in self._checked and stored.is_whole():
            self._checked.add(stored)
        return stored in self._checked

    # Reporting.

    def keep(self, folder: str, name: Sequence[str], suffix: str, write: Callable[[Path], None]) -> str:
        inner = f"{file_name(folder)}/{file_name(self.study)}"
        if self.folder is None:
            return f"{inner}/{file_name(*name)}{suffix}"
        target = self.folder / inner
        target.mkdir(parents=True, exist_ok=True)
        stem = unused(file_name(*name), lambda option: (target / f"{option}{suffix}").exists())
        self._repairing(partial(write, target / f"{stem}{suffix}"))
        return f"{inner}/{stem}{suffix}"

    def release(self, released: Released) -> dict[str, str]:
        """The files are written at the end of the run, when the systematics' weights are known."""
        taken = [name for _, files in self.released for name in files.values()]
        files: dict[str, str] = {}
        for name in released.unfolding.classes:
            stem = file_name(released.view, name, *filter(None, [released.tag]))
            files[name] = unused(stem, lambda option: f"{option}.root" in [*taken, *files.values()]) + ".root"
        self.released.append((released, files))
        return {name: f"{FOLDER}/{file_name(self.study)}/{file}" for name, file in files.items()}

    def for_study(self, name: str) -> "Session":
        return replace(self, study=name, released=[], cut=self.plan.config.studies[name].cut())

    def cutflow(self, sample: str, view: str) -> dict[str, int]:
        planned = self.plan.samples[sample]
        total: Counter[str] = Counter()
        for chunk in planned.inputs.chunks:
            total.update(self._repairing(partial(read_cutflow, planned.part(view, chunk))))
        return {cut if cut.startswith("events") else f"{view}: {cut}": count for cut, count in total.items()}
