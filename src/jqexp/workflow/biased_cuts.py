"""Finding a cut on events that depends on their jets, from a look at a sample's first events."""

import re
from dataclasses import dataclass
from functools import cached_property

import awkward as ak
import numpy as np
import scipy

from jqexp.config.samples import Sample
from jqexp.core.arrays import Array, Floats, Ints, Mask
from jqexp.core.errors import InputError
from jqexp.readers.expression import Term, passing
from jqexp.readers.selection import event_values
from jqexp.workflow.inputs import SampleInputs

# About this many entries are looked at, but enough of each file to compare its events with each other.
_ENTRIES = 1000
_LEAST_ENTRIES_OF_A_FILE = 100
# A cut on these chooses what was generated, and so is no part of the detector.
_OF_THE_GENERATOR = {"pthat", "weight"}
# Files are often sorted by such scalars. A cut on them drops whole files, which may by chance be the softer ones.
_SORTS_FILES = re.compile("run|lumi|period|cent|hibin", re.IGNORECASE)
# Events are compared with others of about their multiplicity, so that a cut on the centrality does not count.
_MULTIPLICITY_CLASSES = 10
_SIGNIFICANCE = 5.0
# How far from a half the chance must be that a passing event has the harder particle. For a trigger it is near 1.
_LEAST_EFFECT = 0.15


@dataclass(frozen=True)
class FirstEvents:
    """The first events of files from all over a sample, before its cuts. They are read only when they are needed."""

    sample: Sample
    inputs: SampleInputs

    @cached_property
    def _by_file(self) -> list[ak.Array]:
        files = self.inputs.spread_files()
        entries = max(_ENTRIES // len(files), _LEAST_ENTRIES_OF_A_FILE)
        found = []
        for file in files:
            try:
                found.append(file.read(self.inputs.reader, 0, min(entries, file.entries)))
            except InputError:
                if not self.sample.skip_bad_files:
                    raise
        return found

    def _joined(self, by_file: list[Array]) -> Array:
        return np.concatenate(by_file) if by_file else np.zeros(0, bool)

    @cached_property
    def hardest(self) -> Floats:
        """The pT of each event's hardest detector-level particle, in GeV."""
        by_file = [ak.max(read.detector.pt, axis=1, initial=0, mask_identity=False) for read in self._by_file]
        return self._joined([ak.to_numpy(each) for each in by_file])

    def can_evaluate(self, cuts: list[Term]) -> bool:
        """Return whether these events have all scalars that the cuts use."""
        return all(cut.names <= self.inputs.reader.scalar_names() | {"weight"} for cut in cuts)

    def passing(self, cuts: list[Term]) -> Mask:
        return self._joined([passing(cuts, event_values(read), len(read)) for read in self._by_file])

    def depends_on_jets(self, cut: Term) -> bool:
        """Return whether events that pass this cut have clearly harder or softer particles than like ones that fail.

        Events are compared within each file, and then across the files. Only the second shows a trigger in a
        simulation in pT-hat bins, where nearly all events of a file pass, or nearly all fail.
        """
        if not cut.names - _OF_THE_GENERATOR or not self._by_file:
            return False
        counts = [ak.to_numpy(ak.num(read.detector)) for read in self._by_file]
        within_files = [number * _MULTIPLICITY_CLASSES + _classes(each) for number, each in enumerate(counts)]
        comparisons = [np.concatenate(within_files)]
        if not all(_SORTS_FILES.search(name) for name in cut.names - _OF_THE_GENERATOR):
            comparisons.append(_classes(np.concatenate(counts)))
        is_passing = self.passing([cut])
        for classes in comparisons:
            effect, error = _effect(self.hardest, is_passing, classes)
            if abs(effect) > max(_LEAST_EFFECT, _SIGNIFICANCE * error):
                return True
        return False

    def jet_dependent_cuts(self) -> list[Term]:
        """Return the conditions under the sample's `select.events` that act like a trigger."""
        return [cut for cut in self.sample.select.cuts("events") if self.depends_on_jets(cut)]


def _classes(multiplicities: Ints) -> Ints:
    """Return each event's class of multiplicity. The classes are about equally full."""
    ranks = scipy.stats.rankdata(multiplicities, method="min").astype(np.int64) - 1
    return ranks * _MULTIPLICITY_CLASSES // max(len(ranks), 1)


def _effect(values: Floats, is_passing: Mask, classes: Ints) -> tuple[float, float]:
    """Over the pairs of a passing and a failing event of one class: P(passing > failing) - 1/2, and its noise.

    This is Mann and Whitney's U, summed over the classes. Without an effect its variance is m n (m + n + 1) / 12.
    """
    excess = pairs = variance = 0.0
    for number in np.unique(classes):
        is_own = classes == number
        ranks = scipy.stats.rankdata(values[is_own])
        passed = np.count_nonzero(is_passing[is_own])
        failed = len(ranks) - passed
        excess += np.sum(ranks[is_passing[is_own]] - ranks.mean())
        pairs += passed * failed
        variance += passed * failed * (len(ranks) + 1) / 12
    return excess / max(pairs, 1), np.sqrt(variance) / max(pairs, 1)
