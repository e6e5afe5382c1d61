"""The look that all figures share: style, colours, the experiment's label and the caption."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from jqexp.results.base import Results, StudyResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette for colour-blind readers, without its yellow.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
DASHES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
# How each collaboration sets its name and the status after it.
_LOGOS = {
    "ALICE": ("normal", "normal", "normal"),
    "ATLAS": ("bold", "italic", "normal"),
    "CMS": ("bold", "normal", "italic"),
    "STAR": ("bold", "normal", "italic"),
    "sPHENIX": ("bold", "italic", "normal"),
}
_SIZES = {
    "font.size": 17,
    "axes.labelsize": 19,
    "axes.labelpad": 4,
    "axes.titlesize": 15,
    "xtick.labelsize": 16,
    "ytick.labelsize": 16,
    "legend.fontsize": 14,
    "legend.frameon": False,
    "legend.borderpad": 0.7,
    "savefig.bbox": "tight",
    "savefig.pad_inches": 0.1,
    "savefig.transparent": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "figure.subplot.left": 0.14,
    "figure.subplot.right": 0.94,
    "figure.subplot.bottom": 0.12,
    "figure.subplot.top": 0.9,
    "lines.markersize": 7,
    "xtick.major.pad": 8,
}


def plain(text: str) -> str:
    """A user's text, kept from being read as mathematics."""
    return text.replace("$", r"\$")


def listed(definitions: Sequence[dict[str, float]], key: str) -> str:
    """The distinct values of one key of some jet definitions."""
    return " or ".join(dict.fromkeys(f"{each[key]:g}" for each in definitions))


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def legend(axes: Axes, entries: Iterable[tuple[Any, str]], **options: Any) -> None:
    """With explicit entries, as matplotlib drops automatic ones whose label starts with an underscore."""
    handles, labels = zip(*entries, strict=True)
    axes.legend(handles, labels, **options)


@dataclass(frozen=True)
class Canvas:
    """Makes the figures of one study."""

    results: Results
    study: StudyResult
    view: str | None = None
    pt: tuple[float, float] | None = None

    def showing(self, view: str | None, pt: tuple[float, float] | None = None) -> Canvas:
        """For figures of one view, and perhaps of one of the study's pT windows."""
        return replace(self, view=view, pt=pt)

    def styled(self) -> AbstractContextManager[None]:
        import matplotlib.style
        import mplhep

        base = getattr(mplhep.style, self.results.style.experiment or "ROOT", mplhep.style.ROOT)
        # The default fallback has no large root sign that these fonts can name.
        fonts = {"font.family": ["TeX Gyre Heros", "DejaVu Sans"], "mathtext.fallback": "stixsans"}
        return matplotlib.style.context(["default", base, _SIZES, fonts])

    def label(self, name: str) -> str:
        """The label of a sample, or of half of one."""
        sample, half = self.results.sample_of(name)
        return plain(sample.label + half)

    def blank(self, size: tuple[float, float]) -> Figure:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        figure = Figure(figsize=size)
        FigureCanvasAgg(figure)
        return figure

    def figure(self, heights: Sequence[float] = (1,), size: tuple[float, float] = (8, 7)) -> tuple[Figure, Any]:
        """Panels above one another that share their x axis."""
        figure = self.blank(size)
        panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, gridspec_kw={"hspace": 0.06})
        return figure, panels

    def _collisions(self) -> str:
        style = self.results.style
        energy = style.sqrt_s_nn and (
            f"{style.sqrt_s_nn:g} TeV" if style.sqrt_s_nn >= 1 else f"{1000 * style.sqrt_s_nn:g} GeV"
        )
        parts = [plain(style.system), plain(style.centrality), energy and rf"$\sqrt{{s_\mathrm{{NN}}}}$ = {energy}"]
        return ", ".join(map(str, filter(None, parts)))

    def _selection(self) -> str:
        jets = self.results.jets_of(self.study, self.view)
        pt = self.pt or self.study.pt
        kind = plain(self.results.style.jets)
        low, high = (f"{pt[0]:g}", f" < {pt[1]:g}") if pt else (listed(jets, "min_pt"), "")
        variable = "y" if all("max_rapidity" in each for each in jets) else r"\eta"
        return (
            rf"Anti-$k_\mathrm{{T}}$ {kind + ' ' if kind else ''}jets, $R$ = {listed(jets, 'radius')}, "
            rf"$|{variable}_\mathrm{{jet}}|$ < {listed(jets, 'max_eta')}, {low} < $p_\mathrm{{T}}${high} GeV"
        )

    def caption(self, axes: Axes, *lines: str, samples: Iterable[str] = ()) -> None:
        """Put the experiment, the collisions, the jet selection, these lines and the files' notes above the axes.

        Above the frame they can hide no data, whatever its shape.
        """
        style = self.results.style
        notes = [
            f"{self.label(name)}: {plain(note)}"
            for name in dict.fromkeys([*self.study.classes, *samples])
            for note in self.results.sample_of(name)[0].notes
        ]
        if self.study.is_inconclusive():
            notes.append("A closure test is inconclusive")
        listed_lines = [*map(plain, self.study.selection), *lines, *notes]
        wrapped = [part for line in listed_lines for part in textwrap.wrap(line, 75, break_long_words=False)]
        above: dict[str, Any] = {"textcoords": "offset points", "va": "bottom"}
        body = "\n".join(filter(None, [self._collisions(), self._selection(), *wrapped]))
        text = axes.annotate(body, (0, 1), (0, 10), "axes fraction", fontsize=14, **above)
        if self.study.passed is False:
            text = axes.annotate(
                "FAILED a null or closure test", (0, 1), (0, 4), text, color="#B00020", weight="bold", **above
            )
        if style.experiment not in (None, "none"):
            weight, name_slant, label_slant = _LOGOS[str(style.experiment)]
            name = axes.annotate(
                str(style.experiment), (0, 1), (0, 4), text, weight=weight, style=name_slant, fontsize=21, **above
            )
            axes.annotate(plain(style.label), (1, 0), (8, 1), name, style=label_slant, fontsize=17, **above)
        elif style.label:
            axes.annotate(plain(style.label), (0, 1), (0, 4), text, fontsize=17, **above)
