"""A sample's files, checked and cut into chunks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from jqexp.config.samples import PtHatBin, Sample
from jqexp.core.errors import InputError
from jqexp.readers.base import Reader
from jqexp.readers.files import FIRST_ENTRIES, InputFile
from jqexp.readers.identity import Identities
from jqexp.readers.locations import find_files
from jqexp.readers.survey import Survey, survey
from jqexp.readers.values import is_marker
from jqexp.workflow.cache import cache_key, hashed_name
from jqexp.workflow.chain import Chunk

CHUNK_EVENTS = 1000
_CHUNK_BYTES = 20_000_000
# A look at a file's particles unpacks whole baskets. Planning does it for this much of a sample, which shows a wrong
# reader at once. The workers do it for the other files.
_CHECKED_BYTES = 1_000_000
# A look at a sample opens about this many files, which is more than a production has pT-hat bins.
_SPREAD_FILES = 20


@dataclass(frozen=True)
class SampleInputs:
    files: list[InputFile]
    chunks: list[Chunk]
    skipped: dict[str, str]
    reader: Reader

    def spread_files(self) -> list[InputFile]:
        """Return some files from all over the sample, with at least one of each pT-hat bin."""
        evenly = self.files[:: -(-len(self.files) // _SPREAD_FILES)]
        one_of_each_bin = {chunk.scale: chunk.file for chunk in reversed(self.chunks)}
        return list(dict.fromkeys([*evenly, *one_of_each_bin.values()]))


@dataclass(frozen=True)
class Surveyor:
    """Opens each file once, however many samples and variations read it."""

    cache: Path
    chunk_size: int | None = None
    _surveys: dict[str, Survey] = field(default_factory=dict)
    _weight_sums: dict[tuple[str, InputFile], float] = field(default_factory=dict)
    _identities: Identities = field(default_factory=Identities)

    def __call__(self, sample: Sample, folder: Path) -> SampleInputs:
        inputs = SampleInputs([], [], {}, sample.reader)
        bins: Sequence[PtHatBin | None] = sample.pthat_bins or [None]
        for pthat in bins:
            markers, found = self._survey(sample, pthat.files if pthat else sample.files or [], folder)
            files = found.require(sample.skip_bad_files)
            if inputs.files and found.reader != inputs.reader:
                raise InputError(f"{files[0].path}: its trees or branches differ from those of the first pT-hat bin")
            inputs = replace(inputs, reader=found.reader)
            earlier = {file.identity for file in inputs.files}
            for twice in (file for file in files if file.identity in earlier):
                raise InputError(f"{twice.path} is in two pT-hat bins")
            scale = self._scale(pthat, files, found.reader, sample.skip_bad_files) if pthat else 1.0
            for file in files:
                marker = markers[file] if sample.skip_bad_files else None
                ranges = self._ranges(file)
                inputs.chunks.extend(
                    Chunk(file, *each, scale, pthat.pthat_max if pthat else None, marker) for each in ranges
                )
            inputs.files.extend(files)
            inputs.skipped.update(found.bad)
        return inputs

    def _scale(self, pthat: PtHatBin, files: list[InputFile], reader: Reader, skips_bad_files: bool) -> float:
        """Return the factor by which the weights of a bin's events, before any cut, add up to its cross section.

        The sum is over the files that are really read, so that a skipped file leaves the cross section right.
        """
        total = 0.0
        for file in files:
            try:
                total += self._weight_sum(file, reader)
            except InputError:
                # The job that reads this file fails in the same way, and has it skipped.
                if not skips_bad_files:
                    raise
        if total <= 0:
            raise InputError(f"the weights in the pT-hat bin of {files[0].path} add up to {total:g}, and not above 0")
        return pthat.cross_section * pthat.efficiency / total

    def _weight_sum(self, file: InputFile, reader: Reader) -> float:
        """Return the sum of the generator's weights in a file."""
        key = repr(reader), file
        if key not in self._weight_sums:
            weights = reader.weights(file.path, file.entries)
            # An event whose weight is missing must be cut, or else it stops the run where it is read.
            self._weight_sums[key] = float(weights[np.isfinite(weights) & ~is_marker(weights)].sum())
        return self._weight_sums[key]

    def _survey(self, sample: Sample, patterns: list[str], folder: Path) -> tuple[dict[InputFile, Path], Survey]:
        """With the files that an earlier attempt found to be bad inside, if bad files are skipped."""
        key = cache_key(sample.reader, patterns, str(folder))
        if key not in self._surveys:
            paths = find_files(patterns, folder, sample.reader.reads_text)
            self._surveys[key] = survey(paths, sample.reader, self._identities, _CHECKED_BYTES)
        found = self._surveys[key]
        reader = cache_key(found.reader)
        names = {file: hashed_name(reader, file.path, file.identity, file.modified) for file in found.files}
        markers = {file: self.cache / "bad" / f"{name}.txt" for file, name in names.items()}
        known = {
            f.path: marker.read_text("utf-8")
            for f, marker in markers.items()
            if sample.skip_bad_files and marker.exists()
        }
        good = [file for file in found.files if file.path not in known]
        return markers, replace(found, files=good, bad=found.bad | known)

    def _ranges(self, file: InputFile) -> list[tuple[int, int]]:
        fitting = max(min(CHUNK_EVENTS, _CHUNK_BYTES * file.entries // file.size), 1)
        step = self.chunk_size or (fitting if file.splittable else 20 * fitting)
        return [(start, min(start + step, file.entries)) for start in range(0, file.entries, step)]


def require_a_positive_weight(sample: Sample, inputs: SampleInputs) -> None:
    """Raise if no event at the start of the sample's files has a positive weight, as when a branch holds a dummy."""
    for entries in (FIRST_ENTRIES, CHUNK_EVENTS):
        seen = 0
        for file in inputs.spread_files():
            try:
                events = file.read(inputs.reader, 0, min(entries, file.entries))
                weights = sample.select.weights(events)
            except InputError:
                # A bad file is reported, or skipped, by the job that reads it.
                return
            if (weights > 0).any():
                return
            seen += len(weights)
    if seen:
        raise InputError(
            f"none of the first {seen:,} events has a positive weight. If the weight's branch holds a dummy, as it may "
            "in measured data, give the reader 'weight: null'"
        )
