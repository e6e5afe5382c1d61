"""Finding a cut on events that depends on their jets, which a correction would not undo."""

import awkward as ak
import numpy as np
import scipy

from jqexp.config.samples import Sample
from jqexp.core.arrays import Floats, Ints, Mask
from jqexp.core.errors import InputError
from jqexp.readers.expression import parse_cuts
from jqexp.readers.selection import event_values
from jqexp.workflow.inputs import SampleInputs

# The first entries of a few files, spread over the sample, are looked at.
_ENTRIES = 1000
_FILES = 6
# A cut on these chooses what was generated, and so is no part of the detector.
_OF_THE_GENERATOR = {"pthat", "weight"}
# Events are compared within a file, and with others of about their multiplicity. So a cut on the run, or on the
# centrality, does not count.
_MULTIPLICITY_CLASSES = 10
_SIGNIFICANCE = 5.0
# How far from a half the chance must be that a passing event has the harder particle. For a trigger it is near 1.
_LEAST_EFFECT = 0.15


def refuse_jet_dependent_cuts(name: str, sample: Sample, inputs: SampleInputs) -> None:
    """Raise if a cut in `select.events` keeps events by their hardest particle."""
    cuts = parse_cuts(sample.select.events) if sample.select.events else []
    cuts = [cut for cut in cuts if cut.names - _OF_THE_GENERATOR]
    if not cuts:
        return
    firsts = [chunk for chunk in inputs.chunks if chunk.start == 0]
    firsts = firsts[:: -(-len(firsts) // _FILES)]
    hardest, classes, passes = [], [], []
    for number, chunk in enumerate(firsts):
        try:
            read = chunk.file.read(sample.reader, 0, min(_ENTRIES // len(firsts), chunk.file.entries))
        except InputError:
            if sample.skip_bad_files:
                continue
            raise
        hardest.append(ak.to_numpy(ak.max(read.detector.pt, axis=1, initial=0, mask_identity=False)))
        ranks = scipy.stats.rankdata(ak.to_numpy(ak.num(read.detector)), method="min") - 1
        classes.append((number + ranks / max(len(read), 1)) * _MULTIPLICITY_CLASSES)
        passes.append([cut(event_values(read)) for cut in cuts])
    for cut, is_passing in zip(cuts, np.hstack(passes) if passes else [], strict=False):
        effect, error = _effect(np.concatenate(hardest), is_passing, np.concatenate(classes).astype(np.int64))
        if abs(effect) > max(_LEAST_EFFECT, _SIGNIFICANCE * error):
            raise InputError(
                f"the cut '{cut.text}' of '{name}' depends on the jets: of two like events, the one that passes has "
                f"the harder particle in {0.5 + effect:.0%} of the pairs. Its loss would not be corrected. Move it "
                "from 'select.events' to 'select.trigger', in the data and in their response"
            )


def _effect(values: Floats, is_passing: Mask, classes: Ints) -> tuple[float, float]:
    """Over the pairs of a passing and a failing event of one class: P(passing > failing) - 1/2, and its noise.

    This is Mann and Whitney's U, summed over the classes. Without an effect its variance is m n (m + n + 1) / 12.
    """
    excess = pairs = variance = 0.0
    for number in np.unique(classes):
        is_own = classes == number
        ranks = scipy.stats.rankdata(values[is_own])
        passing = np.count_nonzero(is_passing[is_own])
        failing = len(ranks) - passing
        excess += np.sum(ranks[is_passing[is_own]] - ranks.mean())
        pairs += passing * failing
        variance += passing * failing * (len(ranks) + 1) / 12
    return excess / max(pairs, 1), np.sqrt(variance) / max(pairs, 1)
