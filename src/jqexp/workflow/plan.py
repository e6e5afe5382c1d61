"""What an analysis must compute, worked out from its config and its files' headers."""

from dataclasses import dataclass
from pathlib import Path

from jqexp.config.load import Source
from jqexp.config.model import Config
from jqexp.core.errors import InputError
from jqexp.core.plugins import Acceptance, parts_of
from jqexp.readers.files import InputFile, find_files, survey
from jqexp.reconstruction.views import lineage
from jqexp.workflow.cache import cache_key
from jqexp.workflow.chain import Chain, Chunk
from jqexp.workflow.provenance import source_digest
from jqexp.workflow.references import with_stored

CHUNK_EVENTS = 1000
_CHUNK_BYTES = 20_000_000


@dataclass(frozen=True)
class SamplePlan:
    chain: Chain
    views: list[str]
    files: list[InputFile]
    chunks: list[Chunk]

    def pending(self) -> list[Chunk]:
        return [chunk for chunk in self.chunks if chunk.missing()]


@dataclass(frozen=True)
class Plan:
    """The samples and views that some study needs, in chunks."""

    config: Config
    source: Source
    cache: Path
    samples: dict[str, SamplePlan]

    @classmethod
    def of(cls, config: Config, source: Source, cache: Path, chunk_size: int | None = None) -> "Plan":
        """Opens and checks the files of every sample, so that none can fail an hour into a run."""
        for name, study in config.studies.items():
            try:
                config = config.model_copy(update={"studies": config.studies | {name: with_stored(study)}})
            except InputError as problem:
                raise source.error(("studies", name), str(problem)) from None
        needed: dict[str, list[str]] = {}
        for need in (need for study in config.studies.values() for need in study.needs()):
            views = needed.setdefault(config.split_half(need.sample)[0], [])
            views += [need.view] if need.view not in views else []
        samples = {}
        for name, sample in config.samples.items():
            try:
                files = survey(find_files(sample.files, Path(config.data_dir)), sample.reader)
            except InputError as problem:
                raise source.error(("samples", name, "files"), str(problem)) from None
            if name in needed:
                chain = Chain(name, sample, config.views, config.jets, config.seed)
                chunks = _chunks(chain, needed[name], files, cache, chunk_size)
                samples[name] = SamplePlan(chain, needed[name], files, chunks)
        return cls(config, source, cache, samples)

    def warnings(self) -> list[str]:
        edge = self.config.jets.max_eta + self.config.jets.radius
        return [
            f"samples.{name}.steps.{key} ends at abs(eta) = {step.max_eta:g}, inside jets that reach {edge:g}."
            for name in self.samples
            for key, plugin in self.config.samples[name].steps.items()
            for step in parts_of(plugin, Acceptance)
            if step.max_eta < edge - 1e-9
        ]


def _view_key(chain: Chain, view: str) -> str:
    """A hash of what the view depends on and nothing else: truth jets survive a change of the steps."""
    recipes = [chain.views[name].as_stored() for name in lineage(view, chain.views)]
    steps = chain.sample.steps if chain.uses_detector(view) else {}
    simulation = [chain.seed, chain.name, steps] if steps else []
    code = source_digest(__name__)
    return cache_key(code, chain.sample.reader, chain.sample.select, simulation, chain.definition, recipes)


def _chunks(chain: Chain, views: list[str], files: list[InputFile], cache: Path, size: int | None) -> list[Chunk]:
    folders = {view: cache / "jets" / _view_key(chain, view) for view in views}
    chunks = []
    for file in files:
        step = size or max(min(CHUNK_EVENTS, _CHUNK_BYTES * file.entries // file.size), 1)
        for start in range(0, file.entries, step):
            stop = min(start + step, file.entries)
            name = f"{file.identity}-{file.modified}-{start}-{stop}.parquet"
            chunks.append(Chunk(file, start, stop, {view: folder / name for view, folder in folders.items()}))
    return chunks
