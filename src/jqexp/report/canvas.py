"""The look that all figures share: style, colours, the experiment's label and the caption."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from jqexp.results.base import Results, StudyResult
from jqexp.results.style import FigureSettings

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
    # ATLAS's style would widen every axis to round numbers, and take a power of ten out of 0.05.
    "axes.autolimit_mode": "data",
    "axes.formatter.limits": (-5, 6),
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


def wrapped(lines: Iterable[str]) -> list[str]:
    """To about the width of one panel. A line with mathematics stays whole."""
    parts = []
    for line in lines:
        has_mathematics = "$" in line.replace(r"\$", "")
        parts += [line] if has_mathematics else textwrap.wrap(line, 75, break_long_words=False)
    return parts


def listed(definitions: Sequence[dict[str, float]], key: str) -> str:
    """The distinct values of one key of some jet definitions."""
    return " or ".join(dict.fromkeys(f"{each[key]:g}" for each in definitions))


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def legend(axes: Axes, entries: Iterable[tuple[Any, str]], **options: Any) -> None:
    """With explicit entries, as matplotlib drops automatic ones whose label starts with an underscore."""
    if listed := list(entries):
        handles, labels = zip(*listed, strict=True)
        axes.legend(handles, labels, **options)


@dataclass(frozen=True)
class Canvas:
    """Makes the figures of one study."""

    results: Results
    study: StudyResult
    view: str | None = None
    pt: tuple[float, float] | None = None
    settings: FigureSettings = field(default_factory=FigureSettings)
    is_final: bool = False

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
        """Of a sample, or of half of one."""
        return plain(self.results.label_of(name))

    def blank(self, size: tuple[float, float]) -> Figure:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        figure = Figure(figsize=size)
        FigureCanvasAgg(figure)
        return figure

    def grid(self, rows: int, columns: int, size: tuple[float, float] = (5.6, 4.4)) -> tuple[Figure, Any]:
        """Panels of this size each, with axes of their own."""
        figure = self.blank((size[0] * columns, size[1] * rows))
        return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw={"wspace": 0.36, "hspace": 0.36})

    def figure(self, heights: Sequence[float] = (1,), size: tuple[float, float] = (8, 7)) -> tuple[Figure, Any]:
        """Panels above one another that share their x axis."""
        figure = self.blank(size)
        panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, gridspec_kw={"hspace": 0.06})
        return figure, panels

    def collisions(self, classes: Sequence[str] | None = None) -> str:
        """Those of these classes, or of the study's. The style's stand in for a class that has none."""
        style = self.results.style
        names = list(classes or self.study.classes)
        listed = [self.results.conditions_of(name) for name in names]
        texts = [each.text() or f"{style.system} {style.centrality}".strip() for each in listed]
        if any(texts):
            # One class's system must not pass for that of all.
            texts = [text or self.results.label_of(name) for text, name in zip(texts, names, strict=True)]
        energies = dict.fromkeys(each.sqrt_s_nn for each in listed if each.sqrt_s_nn)
        in_units = [f"{each:g} TeV" if each >= 1 else f"{1000 * each:g} GeV" for each in energies]
        root = r"$\sqrt{s}$" if all(each.beams() == ("P", "P") for each in listed) else r"$\sqrt{s_\mathrm{NN}}$"
        parts = [plain(" and ".join(dict.fromkeys(filter(None, texts))))]
        if energies:
            parts.append(f"{root} = {' and '.join(in_units)}")
        return ", ".join(filter(None, parts))

    def jet_selection(self) -> list[str]:
        """The kind of jet, its radius, its range in eta, and its window in pT."""
        jets = self.results.jets_of(self.study, self.view)
        pt = self.pt or self.study.pt
        kind = plain(self.results.style.jets)
        variable = "y" if all("max_rapidity" in each for each in jets) else r"\eta"
        in_pt = r"$p_\mathrm{T}$"
        return [
            rf"Anti-$k_\mathrm{{T}}$ {kind + ' ' if kind else ''}jets",
            f"$R$ = {listed(jets, 'radius')}",
            rf"$|{variable}_\mathrm{{jet}}|$ < {listed(jets, 'max_eta')}",
            f"{pt[0]:g} < {in_pt} < {pt[1]:g} GeV" if pt else f"{in_pt} > {listed(jets, 'min_pt')} GeV",
        ]

    def notes(self, samples: Iterable[str] = ()) -> list[str]:
        """Those in the files of the classes and of these samples, such as that they are a toy's. Each stands once."""
        labels: dict[str, list[str]] = {}
        for name in dict.fromkeys([*self.study.classes, *samples]):
            for note in self.results.sample_of(name)[0].notes:
                labels.setdefault(note, []).append(self.label(name))
        notes = [f"{', '.join(dict.fromkeys(named))}: {plain(note)}" for note, named in labels.items()]
        if self.study.is_inconclusive() and (self.settings.say_inconclusive or not self.is_final):
            notes.append("A closure test is inconclusive")
        return notes

    def caption(self, axes: Axes, *lines: str, samples: Iterable[str] = (), has_window: bool = True) -> None:
        """Put the experiment, the collisions, the jet selection, these lines and the files' notes above the axes.

        Above the frame they can hide no data, whatever its shape. A figure of jets at any pT has no window.
        """
        more = wrapped([*map(plain, self.study.selection), *lines, *self.notes(samples)])
        jets = self.jet_selection() if has_window else self.jet_selection()[:-1]
        self.heading(axes, [self.collisions(), ", ".join(jets), *more], self.study.passed is False)

    def heading(self, axes: Axes, lines: Sequence[str], has_failed: bool = False) -> None:
        """The experiment and these lines."""
        style = self.results.style
        above: dict[str, Any] = {"textcoords": "offset points", "va": "bottom"}
        # An axis's power of ten stands where the text begins.
        axes.yaxis.get_offset_text().set(x=-0.01, ha="right")
        body = "\n".join(filter(None, lines))
        text = axes.annotate(body, (0, 1), (0, 10), "axes fraction", fontsize=14, **above)
        if has_failed:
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
