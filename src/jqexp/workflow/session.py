"""What studies see of a run: stored jets, and cached work on the workers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from jqexp.config.load import blamed_on
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.streams import half_of
from jqexp.learning.compute import Value
from jqexp.readers.repeats import refuse_repeats
from jqexp.reconstruction.area import LearnedCorrection
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.views import View
from jqexp.report.parts import file_name, unused
from jqexp.results.base import Reuse, SampleReport
from jqexp.workflow.cache import DamagedPart, Stored, cache_key
from jqexp.workflow.chain import Chunk, process
from jqexp.workflow.plan import Plan
from jqexp.workflow.provenance import source_digest
from jqexp.workflow.store import read_cutflow, read_fingerprints, read_part
from jqexp.workflow.workers import Job, Workers


@dataclass(frozen=True)
class Session:
    """The `study` being run keeps its files in `folder`. A variation has none, and keeps nothing."""

    plan: Plan
    workers: Workers
    folder: Path | None = None
    study: str = ""
    _pool_sizes: dict[str, tuple[str, int, int]] = field(default_factory=dict)
    _learned: dict[str, Any] = field(default_factory=dict)

    @property
    def seed(self) -> int:
        return self.plan.config.seed

    @property
    def definition(self) -> JetDefinition:
        return self.plan.config.jets

    @property
    def views(self) -> Mapping[str, View]:
        return self.plan.config.views

    def fill_store(self, sample: str, chunks: Sequence[Chunk] | None = None) -> None:
        """Make the missing parts of all the sample's chunks, or of these."""
        planned = self.plan.samples[sample]
        for step, pool in planned.pools.items():
            with blamed_on(self.plan.source, "samples", sample, "steps", step):
                self._pool_sizes[sample] = pool.pool.chain.name, *pool.build(self.workers)
        missing = ((chunk, planned.missing(chunk)) for chunk in (planned.inputs.chunks if chunks is None else chunks))
        jobs = [
            Job(process, (planned.chain, chunk, parts), len(chunk), str(chunk)) for chunk, parts in missing if parts
        ]
        with blamed_on(self.plan.source, "samples", sample):
            self.workers.run(jobs, f"events of {sample}")
            if chunks is None:
                self._refuse_repeats(sample)

    def _refuse_repeats(self, sample: str) -> None:
        planned = self.plan.samples[sample]
        stored = [chunk for chunk in planned.inputs.chunks if not chunk.is_skipped()]
        for view in planned.folders:
            refuse_repeats((chunk.file.path, self._read(sample, view, chunk, read_fingerprints)) for chunk in stored)

    def _read(self, sample: str, view: str, chunk: Chunk, read: Callable[[Path], Value]) -> Value:
        part = self.plan.samples[sample].part(view, chunk)
        try:
            return read(part)
        except DamagedPart:
            self.workers.console.print(f"The cache part {part} was damaged, and is made again", markup=False)
            self.fill_store(sample, [chunk])
            return read(part)

    def _stored(self, sample: str, view: str, pt: tuple[float, float] | None) -> Iterator[Jets]:
        name, half = self.plan.config.split_half(sample)
        for chunk in self.plan.samples[name].inputs.chunks:
            jets = self._read(name, view, chunk, lambda part: read_part(part, pt))
            jets = replace(jets, weight=jets.weight * chunk.scale)
            yield jets if half is None else jets.select(half_of(jets.group) == half)

    def parts(self, sample: str, view: str, pt: tuple[float, float] | None) -> Iterator[Jets]:
        """A view's jets, chunk by chunk, with all that is applied on reading."""
        recipe = self.views[view]
        learned = recipe.subtract if isinstance(recipe.subtract, LearnedCorrection) else None
        if learned and view not in self._learned:
            training = self.share(Jets.concatenate(self._stored(learned.train_on, view, None)))
            (self._learned[view],) = self.map(
                LearnedCorrection.fit, [(learned, training, self.seed)], f"learning {view}"
            )
        for jets in self._stored(sample, view, None if learned else pt):
            if learned:
                corrected = learned.corrected_pt(self._learned[view], jets)
                jets = replace(jets, pt=corrected, anchor_pt=jets.anchor_pt if recipe.cone else corrected)
                jets = jets.select(jets.within(pt or (self.definition.min_pt, np.inf)))
            yield jets.above(recipe.min_constituent_pt) if recipe.min_constituent_pt else jets

    def jets(self, sample: str, view: str, pt: tuple[float, float] | None) -> Jets:
        self.require_jets(sample, view, pt)
        return Jets.concatenate(self.parts(sample, view, pt))

    def require_jets(self, sample: str, view: str, pt: tuple[float, float] | None) -> None:
        if not any(map(len, self.parts(sample, view, pt))):
            window = f" between {pt[0]:g} and {pt[1]:g} GeV" if pt else ""
            counts = self._cutflow(self.plan.config.split_half(sample)[0], view)
            cutflow = "; ".join(f"{cut}: {count:,}" for cut, count in counts.items())
            raise InputError(f"the selection leaves no jets of sample '{sample}' in view '{view}'{window}\n{cutflow}")

    def share(self, value: Any) -> Stored:
        stored = Stored(self.plan.cache / "inputs" / f"{cache_key(value)}.joblib")
        if not stored.is_whole():
            stored.save(value)
        return stored

    def map(self, function: Callable[..., Value], calls: Sequence[tuple[Any, ...]], title: str) -> list[Value]:
        code = function.__qualname__, source_digest(function.__module__)
        named = ([each.path.name if isinstance(each, Stored) else each for each in call] for call in calls)
        results = [Stored(self.plan.cache / "results" / f"{cache_key(code, call)}.joblib") for call in named]
        pending = {result: call for result, call in zip(results, calls, strict=True) if not result.is_whole()}
        self.workers.run([Job(result.compute, (function, *call)) for result, call in pending.items()], title)
        return [result.load() for result in results]

    def keep(self, folder: str, name: Sequence[str], suffix: str, write: Callable[[Path], None]) -> str:
        inner = f"{file_name(folder)}/{file_name(self.study)}"
        if self.folder is None:
            return f"{inner}/{file_name(*name)}{suffix}"
        target = self.folder / inner
        target.mkdir(parents=True, exist_ok=True)
        stem = unused(file_name(*name), lambda option: (target / f"{option}{suffix}").exists())
        write(target / f"{stem}{suffix}")
        return f"{inner}/{stem}{suffix}"

    def report(self, sample: str) -> SampleReport:
        planned = self.plan.samples[sample]
        return SampleReport(
            label=planned.chain.sample.label or sample,
            notes=sorted({file.note for file in planned.inputs.files if file.note}),
            cutflow={cut: count for view in planned.folders for cut, count in self._cutflow(sample, view).items()},
            background=self._reuse(sample) if sample in self._pool_sizes else None,
            skipped_files=planned.inputs.skipped,
        )

    def _cutflow(self, sample: str, view: str) -> dict[str, int]:
        total: Counter[str] = Counter()
        for chunk in self.plan.samples[sample].inputs.chunks:
            total.update(self._read(sample, view, chunk, read_cutflow))
        return {cut if cut.startswith("events") else f"{view}: {cut}": count for cut, count in total.items()}

    def _reuse(self, sample: str) -> Reuse:
        view = next(iter(self.plan.samples[sample].folders))
        groups = [jets.group[np.unique(jets.event, return_index=True)[1]] for jets in self._stored(sample, view, None)]
        uses, (pool, events, vetoed) = (
            np.unique(np.concatenate(groups), return_counts=True)[1],
            self._pool_sizes[sample],
        )
        return Reuse(
            pool=pool, events=events, vetoed=vetoed, uses=np.bincount(uses)[1:].tolist(), mean_uses=uses.mean()
        )
