"""How results are presented: the text on all figures, and each study's own settings."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, PositiveFloat, model_validator

from jqexp.core.errors import suggest
from jqexp.core.plugins import Model, error_at


class Style(Model):
    """The text on all figures. Nothing is claimed by default: no collaboration, no collision system and no energy."""

    experiment: Literal["ALICE", "ATLAS", "CMS", "STAR", "sPHENIX", "none"] | None = None
    """The collaboration whose name and plot style the figures have."""
    label: str = ""
    """The status after that name, such as `Work in progress`."""
    system: str = ""
    """The collision system in the heading of a figure whose samples have no `conditions`."""
    sqrt_s_nn: PositiveFloat | None = None
    """The collision energy per nucleon pair, in TeV."""
    centrality: str = ""
    """The centrality in the heading of a figure whose samples have no `conditions`."""
    jets: str = ""
    """The kind of jet, in words. By default it is `charged-particle` if every view is `charged`."""


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("give the lower end first")
    return ends


AxisRange = Annotated[tuple[float, float], AfterValidator(_rising)]
Scale = Literal["linear", "log"]
LegendPlace = Literal[
    "best", "upper left", "upper right", "lower left", "lower right", "upper center", "lower center", "outside", "none"
]


class FigureSettings(Model):
    """One study's final figures. Whatever is not given follows from the result."""

    x_range: AxisRange | None = None
    """The two ends of the horizontal axis."""
    y_range: AxisRange | None = None
    """The two ends of the vertical axis of the spectra or the ROC curves."""
    ratio_range: AxisRange | None = None
    """The two ends of the vertical axis of the ratio."""
    x_scale: Scale | None = None
    """`linear` or `log`. By default, a correlator in growing bins has a logarithmic axis."""
    y_scale: Scale | None = None
    """`linear` or `log`. By default, a falling spectrum has a logarithmic axis."""
    x_label: str | None = None
    """The title of the horizontal axis."""
    y_label: str | None = None
    """The title of the vertical axis of the spectra or the ROC curves."""
    ratio_label: str | None = None
    """The title of the vertical axis of the ratio."""
    text: str | None = None
    """One more line in the heading."""
    labels: dict[str, str] = {}
    """Legend entries, by the name of a class or of a classifier, or for the `ratio`."""
    legend: LegendPlace = "best"
    """Where the legend stands: `best`, a place such as `upper left`, `outside`, or `none`."""
    math: bool = False
    """Whether what stands between dollar signs in these texts is typeset as mathematics."""
    say_inconclusive: bool = True
    """Whether the heading says so if a closure test is inconclusive. The report and the submission always do."""
    beside: list[str] = []
    """Other spectrum studies of the same observable, such as other radii or centralities, to show as further panels."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        for axis in ("x", "y"):
            ends = getattr(self, f"{axis}_range")
            if getattr(self, f"{axis}_scale") == "log" and ends and ends[0] <= 0:
                raise error_at((f"{axis}_range",), "a logarithmic axis must start above 0")
        if self.math:
            self._check_mathematics()
        return self

    def _check_mathematics(self) -> None:
        """Now, and not when the figures are drawn at the end of a run."""
        from matplotlib.mathtext import MathTextParser

        texts = {(key,): getattr(self, key) for key in ("x_label", "y_label", "ratio_label", "text")}
        for place, text in [*texts.items(), *((("labels", key), text) for key, text in self.labels.items())]:
            try:
                MathTextParser("path").parse(text or "none")
            except ValueError:
                raise error_at(place, f"matplotlib cannot typeset '{text}'") from None


class Presentation(Model):
    """The keys of a study that change no number."""

    figure: FigureSettings = FigureSettings()
    """Ranges, labels, legends and further panels of the study's final figures."""
    hepdata: bool = True
    """Whether the study's tables are in the HEPData submission."""


def panels_problem(study: str, beside: Sequence[str], kinds: Mapping[str, tuple[str, str]]) -> str | None:
    """Why these studies cannot share their axes, if so. `kinds` has each spectrum's symbol and its normalisation."""
    for other in beside:
        if study not in kinds:
            return "only a spectrum has panels"
        if other not in kinds:
            return f"no spectrum study '{other}'; {suggest(other, kinds)}"
        if kinds[other] != kinds[study]:
            return f"'{other}' has another observable or another normalisation, and so cannot share the axes"
    return None
