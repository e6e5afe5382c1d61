"""The check that a sample's exposure was given for its own events, and not for those of another sample."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from jqexp.config.origins import Origins
from jqexp.config.samples import Sample
from jqexp.core.arrays import Mask
from jqexp.core.plugins import parts_of
from jqexp.corrections.base import Correction
from jqexp.readers.expression import parse_cuts
from jqexp.results.conditions import Conditions
from jqexp.studies.base import Study
from jqexp.studies.exposure import Exposure

_CENTRALITY_NAME = re.compile("cent|hibin", re.IGNORECASE)
# These values resolve a centrality that is given as a fraction, in percent, or in CMS's 200 bins. None is an edge.
_CENTRALITIES = np.arange(0, 200, 0.01) + 0.0043
# A cut on the vertex or on the run keeps all centralities alike, and so leaves the mean T_AA as it is.
_APART_FROM_CENTRALITY = {"vz", "run"}
# Weights that add up to a cross section have this luminosity, whichever events the simulation holds.
_OF_A_SIMULATION = 1.0


@dataclass(frozen=True)
class CentralityClass:
    """All that a config says of the collisions to which a T_AA belongs: the `conditions`, and the cut on `events`."""

    conditions: Conditions
    events: str | None

    @classmethod
    def of(cls, sample: Sample) -> "CentralityClass":
        return cls(sample.conditions, sample.select.events)

    def cuts(self) -> dict[str, Mask]:
        """Return the centralities that pass, for each scalar that is named like a centrality and is cut on."""
        passing: dict[str, Mask] = {}
        for cut in parse_cuts(self.events) if self.events else []:
            name, *others = cut.names or [""]
            if _CENTRALITY_NAME.search(name) and not others:
                passing[name] = passing.get(name, True) & cut({name: _CENTRALITIES})
        return passing

    def _ranges(self) -> dict[str, Mask]:
        """Return the `cuts` and the stated class. That also stands in for a cut on `centrality`, if there is none."""
        ends = [float(end) for end in re.findall(r"\d+\.?\d*", self.conditions.centrality)]
        if len(ends) != 2:
            return self.cuts()
        stated = (ends[0] < _CENTRALITIES) & (ends[1] > _CENTRALITIES)
        return {"conditions.centrality": stated, "centrality": stated} | self.cuts()

    def differs_from(self, other: "CentralityClass") -> bool:
        """Return whether the two are known to be other collisions. What only one of them says is no difference."""
        beams = self.conditions.beams(), other.conditions.beams()
        if all(beams) and beams[0] != beams[1]:
            return True
        own, theirs = self._ranges(), other._ranges()
        return any(not np.array_equal(own[name], theirs[name]) for name in own.keys() & theirs.keys())


def uses_exposure(study: Study) -> bool:
    """Return whether the study's result, or its unbinned release, is divided by its classes' exposures."""
    return study.needs_exposure() or any(each.export for each in parts_of(study, Correction))


def exposure_problem(name: str, samples: Mapping[str, Sample], origins: Origins) -> str | None:
    """Return why the exposure of this sample may be that of other events, or None if nothing suggests so."""
    sample = samples[name]
    if sample.exposure is None:
        return None
    for key in ("t_aa", "events", "luminosity"):
        value = getattr(sample.exposure, key)
        if value is None or (key == "luminosity" and value == _OF_A_SIMULATION):
            continue
        owner = origins.owner(name, key)
        if difference := _difference(sample, samples[owner], key):
            return f"its '{key}' of {value:g} was written for '{owner}', which has {difference}; write out its own"
    t_aa = sample.exposure.t_aa
    for title, exposure, centrality_class in _earlier_classes(name, samples, origins):
        if t_aa and exposure.t_aa == t_aa and centrality_class.differs_from(CentralityClass.of(sample)):
            return f"its 't_aa' of {t_aa:g} is also that of {title}, which is another centrality class; give its own"
    return None


def _earlier_classes(
    name: str, samples: Mapping[str, Sample], origins: Origins
) -> Iterator[tuple[str, Exposure, CentralityClass]]:
    """Yield the samples that this one may have been copied from: those above it, and its own earlier versions."""
    for other in list(samples)[: list(samples).index(name)]:
        exposure = samples[other].exposure
        if exposure and exposure.t_aa and origins.owner(other, "t_aa") == other:
            yield f"'{other}'", exposure, CentralityClass.of(samples[other])
    for exposure, conditions, select in origins.versions(name):
        yield f"'{name}' before 'extends' or --set changed it", exposure, CentralityClass(conditions, select.events)


def _difference(sample: Sample, owner: Sample, key: str) -> str | None:
    """Return, in words, a difference between two samples that this number of an exposure depends on."""
    cuts = {cut.text: cut for cut in sample.select.cuts("events")}
    their_cuts = {cut.text: cut for cut in owner.select.cuts("events")}
    unshared = [(cuts | their_cuts)[text] for text in cuts.keys() ^ their_cuts.keys()]
    has_other_files = (sample.files, sample.pthat_bins) != (owner.files, owner.pthat_bins)
    if key == "t_aa":
        own_class = CentralityClass.of(sample)
        if own_class.differs_from(CentralityClass.of(owner)):
            return "another centrality class"
        unshared = [cut for cut in unshared if cut.names - _APART_FROM_CENTRALITY]
        # A cut on the centrality picks the same class out of any files.
        has_other_files = has_other_files and not own_class.cuts()
    if has_other_files:
        return "other files"
    return "another cut on events" if unshared else None
