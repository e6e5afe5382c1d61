"""What studies see of a run: stored jets, and cached work on the workers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.streams import half_of
from jqexp.learning.compute import Value
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.report.write import safe_name
from jqexp.results.base import SampleReport
from jqexp.workflow.cache import Stored, cache_key
from jqexp.workflow.chain import process
from jqexp.workflow.plan import Plan
from jqexp.workflow.provenance import source_digest
from jqexp.workflow.store import read_cutflow, read_part
from jqexp.workflow.workers import Job, Workers


@dataclass(frozen=True)
class Session:
    plan: Plan
    workers: Workers
    folder: Path
    """Where the run's files are written."""
    study: str = ""

    @property
    def seed(self) -> int:
        return self.plan.config.seed

    @property
    def definition(self) -> JetDefinition:
        return self.plan.config.jets

    def fill_store(self, sample: str) -> None:
        planned = self.plan.samples[sample]
        jobs = [Job(process, (planned.chain, chunk), chunk.stop - chunk.start) for chunk in planned.pending()]
        self.workers.run(jobs, f"events of {sample}")

    def jets(self, sample: str, view: str, pt: tuple[float, float] | None) -> Jets:
        name, half = self.plan.config.split_half(sample)
        jets = Jets.concatenate([read_part(chunk.parts[view], pt) for chunk in self.plan.samples[name].chunks])
        if threshold := self.plan.config.views[view].min_constituent_pt:
            jets = jets.above(threshold)
        if half is not None:
            jets = jets.select(half_of(jets.group) == half)
        if len(jets) == 0:
            window = f" between {pt[0]:g} and {pt[1]:g} GeV" if pt else ""
            cutflow = "; ".join(f"{cut}: {count:,}" for cut, count in self._cutflow(name, view).items())
            raise InputError(f"the selection leaves no jets of sample '{sample}' in view '{view}'{window}\n{cutflow}")
        return jets

    def share(self, value: Any) -> Stored:
        stored = Stored(self.plan.cache / "inputs" / f"{cache_key(value)}.joblib")
        if not stored.path.exists():
            stored.save(value)
        return stored

    def map(self, function: Callable[..., Value], calls: Sequence[tuple[Any, ...]], title: str) -> list[Value]:
        code = function.__qualname__, source_digest(function.__module__)
        named = ([each.path.name if isinstance(each, Stored) else each for each in call] for call in calls)
        results = [Stored(self.plan.cache / "results" / f"{cache_key(code, call)}.joblib") for call in named]
        pending = {result: call for result, call in zip(results, calls, strict=True) if not result.path.exists()}
        self.workers.run([Job(result.compute, (function, *call)) for result, call in pending.items()], title)
        return [result.load() for result in results]

    def keep(self, folder: str, name: Sequence[str], suffix: str, write: Callable[[Path], None]) -> str:
        path = f"{safe_name([folder, self.study], '/')}/{safe_name(name, '_')}{suffix}"
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        write(self.folder / path)
        return path

    def report(self, sample: str) -> SampleReport:
        planned = self.plan.samples[sample]
        return SampleReport(
            label=planned.chain.sample.label or sample,
            notes=sorted({file.note for file in planned.files if file.note}),
            cutflow={cut: count for view in planned.views for cut, count in self._cutflow(sample, view).items()},
        )

    def _cutflow(self, sample: str, view: str) -> dict[str, int]:
        total: Counter[str] = Counter()
        for chunk in self.plan.samples[sample].chunks:
            total.update(read_cutflow(chunk.parts[view]))
        events = {f"events {cut}": total.pop(cut) for cut in ("read", "selected")}
        return events | {f"{view}: {cut}": count for cut, count in total.items()}
