"""A sample in a config."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from jqexp.core.plugins import Model, OneOrMore, chosen_from, error_at
from jqexp.readers.base import Reader
from jqexp.readers.selection import Selection
from jqexp.reconstruction.jet_energy import JetEnergy
from jqexp.simulation.base import Step
from jqexp.studies.exposure import Exposure

Name = Annotated[str, Field(min_length=1, max_length=60)]


class PtHatBin(Model):
    """Files generated in one range of pT-hat. Each event's weight is scaled by `cross_section` / entries.

    `efficiency` is the share of generated events that the files hold. `pthat_max` serves outlier rejection where
    the files have no pT-hat.
    """

    files: OneOrMore[str]
    cross_section: PositiveFloat
    efficiency: Annotated[float, Field(gt=0, le=1)] = 1.0
    pthat_max: PositiveFloat | None = None


class Sample(Model):
    """Files, how to read them, the cuts, and the steps that act on the detector level, in order.

    An event with a jet above `max_pt_over_pthat` times its pT-hat is an outlier, and is dropped. `exposure` serves
    spectra that are normalised to a cross section.
    """

    files: OneOrMore[str] | None = None
    pthat_bins: Annotated[list[PtHatBin], Field(min_length=1)] | None = None
    reader: Annotated[Reader, chosen_from("reader")]
    label: str | None = None
    exposure: Exposure | None = None
    select: Selection = Selection()
    max_pt_over_pthat: Annotated[float, Field(gt=1)] | None = None
    jet_energy: JetEnergy | None = None
    skip_bad_files: bool = False
    steps: Annotated[dict[Name, Annotated[Step, chosen_from("step")]], BeforeValidator(lambda given: given or {})] = {}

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
