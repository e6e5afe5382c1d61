"""What the figures of a spectrum share: its panels, its points and its axes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from jqexp.report.parts import (
    Name,
)
from jqexp.results.base import Points, Results
from jqexp.results.spectrum import Ratio, SpectrumResult, ViewSpectra, WindowSpectra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A yield that spans more than this factor is drawn on a logarithmic axis.
_LINEAR_RANGE = 30
# So is an axis whose last bin is this many times as wide as its first.
_GROWING_BINS = 3
NORMALISED = {
    "bins": "per jet in the bins",
    "jets": "per jet in the pT window",
    "events": "per event",
    "tags": "per tag",
    "area": "with unit area",
    "cross_section": "in mb",
}


def draw_points(axes: Axes, edges: list[float], points: Points, shade: str, shape: str) -> Any:
    """Statistical bars in systematic boxes."""
    values, stat, down, up = (np.array(each, float) for each in (points.values, points.stat, *points.syst_sides()))
    values = np.where(points.defined, values, np.nan) if isinstance(points, Ratio) else values
    if points.is_hidden():
        return axes.errorbar([], [], fmt=shape, color=shade)
    widths = np.diff(edges)
    centres = edges[:-1] + widths / 2
    if np.nansum(down + up) > 0:
        boxes = axes.bar(centres, down + up, widths, values - down, color=shade, alpha=0.22, linewidth=0)
        for box in boxes:
            box.sticky_edges.y.clear()
    return axes.errorbar(centres, values, stat, widths / 2, shape, color=shade, markersize=7, linewidth=1.5)


def axis_label(result: SpectrumResult) -> str:
    return f"${result.symbol}$" + (f" ({result.unit})" if result.unit else "")


def density_label(result: SpectrumResult, is_per_overlap: bool = False, with_unit: bool = True) -> str:
    """A cross section that `is_per_overlap` is a yield per event over T_AA."""
    per_x = rf"/\mathrm{{d}}{result.symbol}"
    is_weighted = result.correlator and not result.counted
    counted = r"\Sigma" if is_weighted else "N"
    if result.normalise == "cross_section" and is_per_overlap:
        formula = rf"(1/N_\mathrm{{events}}\langle T_\mathrm{{AA}}\rangle)\ \mathrm{{d}}{counted}{per_x}"
    elif result.normalise == "cross_section":
        formula = r"\mathrm{d}" + (counted if is_weighted else r"\sigma") + per_x
    elif result.normalise == "area":
        formula = rf"(1/{counted})\ \mathrm{{d}}{counted}{per_x}"
    else:
        total = result.normalise if result.normalise in ("events", "tags") else "jets"
        formula = rf"(1/N_\mathrm{{{total}}})\ \mathrm{{d}}{counted}{per_x}"
    unit = density_unit(result)
    return f"${formula}$" + (f" ({unit})" if unit and with_unit else "")


def density_unit(result: SpectrumResult) -> str:
    above = ["mb"] if result.normalise == "cross_section" else []
    keys = result.definition.get("observable", {})
    if keys.get("weights") == "pt" and result.normalise != "area":
        # An energy correlator that is weighted with two transverse momenta.
        above.append(f"GeV^{2 * keys['power']:g}")
    if not result.unit:
        return " ".join(above)
    return f"{' '.join(above) or 1}/{result.unit}"


def is_nuclear_modification(results: Results, result: SpectrumResult, ratio: Ratio) -> bool:
    """Whether it is a yield per T_AA over a cross section."""
    kinds = [results.sample_of(name)[0].exposure for name in (ratio.numerator, ratio.denominator)]
    return result.normalise == "cross_section" and kinds == ["t_aa", "luminosity"]


def parameters(result: SpectrumResult) -> dict[str, float | str]:
    """The observable's single values, with those of its groomer as `groom KEY`."""
    keys = dict(result.definition.get("observable", {}))
    inner = keys.pop("observable", None)
    keys = (inner if isinstance(inner, dict) else {}) | keys
    groomer = keys.pop("groom", None) or {}
    if groomer and "z_cut" in keys:
        # The groomer stands in the place of the default soft drop.
        del keys["z_cut"], keys["beta"]
    keys.pop("type", None)
    keys |= {f"groom {key}": value for key, value in groomer.items()}
    return {key: value for key, value in keys.items() if isinstance(value, float | int | str)}


@dataclass(frozen=True)
class Panel:
    """One pT window of one view, or one slice of it. Its `name` is the view, and then those if there are several."""

    view: ViewSpectra
    window: WindowSpectra
    name: Name
    title: str
    slice_line: str

    def global_errors(self) -> str:
        listed = [f"{name} {each.global_error:.1%}" for name, each in self.window.classes.items() if each.global_error]
        return f"Global error of the exposure: {', '.join(listed)}" if listed else ""


def panels(result: SpectrumResult) -> Iterator[Panel]:
    for view in result.views():
        for window in view.windows:
            name: Name = (view.view,)
            title = view.view
            slice_line = ""
            if window.pt and window.pt != view.pt_range():
                name += (f"pt_{window.pt[0]:g}_{window.pt[1]:g}",)
                title += f", {window.pt[0]:g} to {window.pt[1]:g} GeV"
            if window.slice and result.against:
                low, high = window.slice
                name += (f"slice_{low:g}_{high:g}",)
                title += f", {result.against.observable} from {low:g} to {high:g}"
                slice_line = f"{low:g} < ${result.against.symbol}$ < {high:g} {result.against.unit}"
            yield Panel(view, window, name, title, slice_line)


def shown_pt(result: SpectrumResult, panel: Panel) -> tuple[float, float] | None:
    """The jets' pT window. Without one, a spectrum of the pT itself shows the jets in its bins."""
    if panel.window.pt is None and result.observable == "pt":
        return result.edges[0], result.edges[-1]
    return panel.window.pt


def has_growing_bins(result: SpectrumResult) -> bool:
    widths = np.diff(result.edges)
    return bool(result.correlator and result.edges[0] > 0 and widths[-1] > _GROWING_BINS * widths[0])


def scale_x(axes: Axes, result: SpectrumResult) -> None:
    """Entries in bins that grow along the axis are drawn against its logarithm."""
    if has_growing_bins(result):
        axes.set_xscale("log")
    axes.set(xlim=(result.edges[0], result.edges[-1]), xlabel=axis_label(result))


def is_falling(result: SpectrumResult, shown: Sequence[Sequence[float]]) -> bool:
    """Whether these values are best drawn on a logarithmic axis."""
    values = np.concatenate(shown)
    positive = values[values > 0]
    if len(positive) == 0 or (values < 0).any():
        return False
    can_fall = result.correlator or result.normalise in ("events", "tags", "cross_section")
    return result.observable == "pt" or bool(can_fall and positive.max() > _LINEAR_RANGE * positive.min())


def scale_y(axes: Axes, result: SpectrumResult, shown: Sequence[Sequence[float]], is_ratio: bool = False) -> None:
    if is_falling(result, shown) and not is_ratio:
        axes.set_yscale("log")
    else:
        axes.set_ylim(1.2 * np.nanmin(np.concatenate([[0], *shown])), axes.get_ylim()[1] * 1.15)
