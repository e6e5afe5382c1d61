"""What an analysis must compute, worked out from its config and its files' headers."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from jqexp.config.exposures import uses_exposure
from jqexp.config.load import Source, blamed_on, revalidated, varied
from jqexp.config.model import Config
from jqexp.core.errors import InputError
from jqexp.core.plugins import Acceptance, parts_of
from jqexp.reconstruction.views import lineage
from jqexp.simulation.embedding import FromPool
from jqexp.studies.base import Need
from jqexp.workflow.acceptances import Acceptances
from jqexp.workflow.cache import Stored, cache_key, hashed_name
from jqexp.workflow.chain import Chain, Chunk, Order
from jqexp.workflow.donors import DonorPlan
from jqexp.workflow.inputs import SampleInputs, Surveyor, require_a_positive_weight
from jqexp.workflow.pools import PoolPlan
from jqexp.workflow.probe import Probe
from jqexp.workflow.references import with_stored
from jqexp.workflow.responses import check_responses


@dataclass(frozen=True)
class SamplePlan:
    """A sample's chain and chunks, and the folder in which each needed view is stored."""

    chain: Chain
    inputs: SampleInputs
    folders: dict[str, Path]
    pools: dict[str, PoolPlan]
    events_folder: Path | None = None
    """Where its events' weights are stored, if a study counts them."""
    donors: DonorPlan | None = None

    @cached_property
    def chunks_key(self) -> str:
        return hashed_name(str([(chunk.name, chunk.scale) for chunk in self.inputs.chunks]))

    def part(self, view: str, chunk: Chunk) -> Path:
        return self.folders[view] / f"{chunk.name}.parquet"

    def events(self, chunk: Chunk) -> Stored:
        assert self.events_folder, "a study that asks for `event_weight` says so in `counts_events`"
        return Stored(self.events_folder / f"{chunk.name}.events.pickle")

    def order(self, chunk: Chunk, made: Container[Path] = ()) -> Order | None:
        """What is neither stored nor about to be `made`. Views that differ only in their threshold share a part."""
        views = {self.part(view, chunk): view for view in self.folders}
        parts = {view: part for part, view in views.items() if part not in made and not part.exists()}
        events = self.events(chunk) if self.events_folder else None
        if events and (events.path in made or events.is_whole()):
            events = None
        return Order(self.chain, chunk, parts, events) if parts or events else None


@dataclass(frozen=True)
class Variation:
    """One patch of a systematic, and the studies that it changes."""

    name: str
    plan: "Plan"
    studies: list[str]


@dataclass(frozen=True)
class Plan:
    """The samples and views that some study needs, in chunks."""

    config: Config
    source: Source
    surveyor: Surveyor
    inputs: dict[str, SampleInputs]
    samples: dict[str, SamplePlan]
    acceptances: Acceptances
    only: Sequence[Need] = ()
    """If given, these jets are planned in place of those that the studies read."""
    is_variation: bool = False

    @classmethod
    def of(
        cls, config: Config, source: Source, surveyor: Surveyor, only: Sequence[Need] = (), is_variation: bool = False
    ) -> "Plan":
        """Opens and checks the files of every sample, so that none can fail an hour into a run."""
        inputs, studies, samples = {}, {}, {}
        for name, sample in config.samples.items():
            with blamed_on(source, "samples", name, "files" if sample.files else "pthat_bins"):
                inputs[name] = surveyor(sample, Path(config.data_dir))
        for name, study in config.studies.items():
            with blamed_on(source, "studies", name):
                studies[name] = with_stored(study)
                studies[name].check_files()
        config = revalidated(config, source, {name: each.reader for name, each in inputs.items()}, studies)
        for name, sample in config.samples.items():
            with blamed_on(source, "samples", name):
                require_a_positive_weight(sample, inputs[name])
        needs = only or [need for study in studies.values() for need in config.needs_of(study)]
        probe = Probe(config, inputs)
        if not only:
            check_responses(probe, source, is_variation)
        acceptances = Acceptances.of(probe, source, needs)
        config = acceptances.fitted(config)
        for name, sample in config.samples.items():
            if not (views := [need.view for need in needs if config.split_half(need.sample)[0] == name]):
                continue
            pools: dict[str, PoolPlan] = {}
            for key, step in sample.steps.items():
                if isinstance(step, FromPool):
                    with blamed_on(source, "samples", name, "steps", key):
                        pools[key] = PoolPlan.of(config, name, step, inputs, surveyor.cache)
            stored = {key: pool.stored for key, pool in pools.items()}
            wanted = {each for need in needs if config.split_half(need.sample)[0] == name for each in need.scalars}
            shares_step_scalars = any(wanted & step.scalar_names() for step in sample.steps.values())
            pool_tracks = next((pool.tracks for pool in pools.values() if pool.tracks), None)
            fitted = acceptances.views_of(name, config.views)
            chain = Chain(name, sample, fitted, config.jets, config.seed, stored, shares_step_scalars, pool_tracks)
            donors = None
            if any(config.views[view].mixed for view in views):
                donors = DonorPlan.of(chain, inputs[name], surveyor.cache)
                chain = replace(chain, donors=donors.stored)
            folders = {view: surveyor.cache / "jets" / _view_key(chain, view) for view in dict.fromkeys(views)}
            counted = [each for study in studies.values() if study.counts_events() for each in study.classes]
            is_counted = any(config.split_half(each)[0] == name for each in counted)
            events = surveyor.cache / "jets" / _events_key(chain) if is_counted else None
            samples[name] = SamplePlan(chain, inputs[name], folders, pools, events, donors)
        return cls(config, source, surveyor, inputs, samples, acceptances, only, is_variation)

    @property
    def cache(self) -> Path:
        return self.surveyor.cache

    def again(self) -> "Plan":
        """Without the files that have been found bad since."""
        return Plan.of(self.config, self.source, self.surveyor, self.only, self.is_variation)

    def jets_key(self, view: str, sample: str) -> str:
        """A hash of all that these jets depend on."""
        name, half = self.config.split_half(sample)
        planned = self.samples[name]
        return hashed_name(
            planned.folders[view].name, self.config.views[view].min_constituent_pt, planned.chunks_key, half
        )

    def study_key(self, name: str) -> str:
        """A hash of all that a study's result depends on."""
        study = self.config.studies[name]
        reads: list[object] = [self.jets_key(need.view, need.sample) for need in self.config.needs_of(study)]
        for each in study.classes if uses_exposure(study) else []:
            reads.append([self.config.samples[self.config.split_half(each)[0]].exposure])
        return cache_key(study, self.config.seed, reads)

    def orders(self, sample: str, chunks: Sequence[Chunk], made: set[Path]) -> list[list[Order]]:
        """The work left on these chunks of a sample, a list for each job. What it will make joins `made`.

        Other samples that read the same entries, such as the centrality classes of one run, go along.
        """
        own = self.samples[sample]
        others = []
        for name, other in self.samples.items():
            if name != sample and other.inputs.reader == own.inputs.reader:
                others.append((other, {(chunk.name, chunk.marker): chunk for chunk in other.inputs.chunks}))
        jobs = []
        for chunk in chunks:
            sharing = [(other, theirs.get((chunk.name, chunk.marker))) for other, theirs in others]
            job: list[Order] = []
            for planned, same in [(own, chunk), *sharing]:
                order = planned.order(same, made) if same else None
                if order:
                    job.append(order)
                    made.update(order.parts.values(), [order.events.path] if order.events else [])
            if job:
                jobs.append(job)
        return jobs

    @cached_property
    def variations(self) -> list[Variation]:
        variations = []
        for name, systematic in self.config.systematics.items():
            for patch in systematic.patches or []:
                config = varied(self.source, name, patch)
                with blamed_on(self.source, "systematics", name):
                    self._require_same_layout(config)
                    plan = Plan.of(config, self.source, self.surveyor, is_variation=True)
                changed = [study for study in config.studies if plan.study_key(study) != self.study_key(study)]
                variations.append(Variation(name, plan, changed))
        return variations

    def _require_same_layout(self, other: Config) -> None:
        def layout(config: Config) -> list[object]:
            return [
                (
                    name,
                    study.type,
                    study.classes,
                    len(study.views),
                    getattr(study, "bins", 0),
                    getattr(getattr(study, "against", None), "bins", 0),
                    getattr(study, "values", 0),
                    getattr(study, "normalise", ""),
                    len(study.pt or ()) > 2 and study.pt,
                )
                for name, study in config.studies.items()
            ]

        if layout(other) != layout(self.config):
            raise InputError(
                "a systematic cannot change the studies, their classes, their bins, their scanned values, "
                "their normalisation, or a list of several pT windows"
            )

    def warnings(self) -> list[str]:
        edge = self.config.reach()
        warnings = [
            f"samples.{name}.steps.{key} ends at abs(eta) = {step.max_eta:g}, inside jets that reach {edge:g}."
            for name in self.samples
            for key, plugin in self.config.samples[name].steps.items()
            for step in parts_of(plugin, Acceptance)
            if step.max_eta < edge - 1e-9
        ]
        warnings += self.acceptances.warnings(self.config)
        warnings += [f"systematics.{each.name} changes no study." for each in self.variations if not each.studies]
        return warnings + [
            f"Skipped {why}" for sample in self.samples.values() for why in sample.inputs.skipped.values()
        ]


def _events_key(chain: Chain) -> str:
    """Of the steps, only an embedding concerns the events: it regroups them."""
    sample = chain.sample
    embedding = [chain.seed, [pool.path.name for pool in chain.pools.values()]] if chain.is_embedded else []
    return cache_key(sample.reader, sample.select, sample.max_pt_over_pthat, embedding, chain.definition)


def _view_key(chain: Chain, view: str) -> str:
    """A hash of what the view depends on and nothing else: truth jets survive a change of the tracker."""
    recipes = [chain.views[name].as_stored() for name in lineage(view, chain.views)]
    energy = chain.sample.jet_energy if chain.uses_detector(view) else None
    donors = chain.donors.path.name if chain.donors and chain.views[view].mixed else None
    return cache_key(chain.recipe(chain.needs_steps(view)), energy, recipes, donors)
