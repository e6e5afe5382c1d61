"""A sample in a config."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from jqexp.core.plugins import Model, OneOrMore, chosen_from, error_at
from jqexp.readers.base import Reader
from jqexp.readers.selection import Selection
from jqexp.reconstruction.jet_energy import JetEnergy
from jqexp.results.conditions import Conditions
from jqexp.simulation.base import Step
from jqexp.studies.exposure import Exposure

Name = Annotated[str, Field(min_length=1, max_length=60)]


class PtHatBin(Model):
    """Files that were generated in one range of pT-hat. Their weights are scaled to add up to its cross section."""

    files: OneOrMore[str]
    """The bin's files, written as a sample's are."""
    cross_section: PositiveFloat
    """The generator's cross section of this range. Use mb, if an `exposure` is to be compared with it."""
    efficiency: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of the generated events that the files hold."""
    pthat_max: PositiveFloat | None = None
    """The range's upper end in GeV. It serves `max_pt_over_pthat` where the files have no pT-hat."""


class Sample(Model):
    """A set of events: files, how to read them, the cuts, and what is done to their detector level."""

    files: OneOrMore[str] | None = None
    """Paths, patterns or `root://` URLs. Relative ones start at `data_dir`. Give these or `pthat_bins`."""
    pthat_bins: Annotated[list[PtHatBin], Field(min_length=1)] | None = None
    """In place of `files`: a simulation in ranges of pT-hat, which are stitched by their cross sections."""
    reader: Annotated[Reader, chosen_from("reader")]
    """How the files are laid out: one of the reader types."""
    label: str | None = None
    """The sample's name in legends. By default it is its `conditions`, or else its name in the config."""
    conditions: Conditions = Conditions()
    """The collision system and the centrality that figures and HEPData state for it."""
    blind: bool = False
    """Hides the central values of all results that have it as a class. Tests and errors stay."""
    exposure: Exposure | None = None
    """Its luminosity or its T_AA, for spectra that are normalised to a cross section."""
    select: Selection = Selection()
    """Its cuts on events and particles, its trigger, and a factor on its weights."""
    max_pt_over_pthat: Annotated[float, Field(gt=1)] | None = None
    """Drops an event as an outlier if it has a jet above this many times its pT-hat."""
    jet_energy: JetEnergy | None = None
    """Scales and smears its detector-level jets, for a systematic."""
    skip_bad_files: bool = False
    """Leaves out a file that cannot be read, and says so. Otherwise the run stops."""
    steps: Annotated[dict[Name, Annotated[Step, chosen_from("step")]], BeforeValidator(lambda given: given or {})] = {}
    """Named changes of the detector level, such as a tracker or an embedding. They act in order."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if (self.files is None) == (self.pthat_bins is None):
            raise error_at(("files",), "this key is required, or else 'pthat_bins', but not both")
        if self.reader.is_preset():
            return self
        known = "pthat" in self.reader.scalar_names() or (self.pthat_bins and all(b.pthat_max for b in self.pthat_bins))
        if self.max_pt_over_pthat and not known:
            raise error_at(("max_pt_over_pthat",), "needs the reader's scalar 'pthat', or 'pthat_max' in each bin")
        self.select.check_names(self.reader)
        return self

    def scalar_names(self) -> set[str]:
        return self.reader.scalar_names().union(*(step.scalar_names() for step in self.steps.values()))
