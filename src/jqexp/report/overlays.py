"""A spectrum beside published tables and theory, with their ratios."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jqexp.report.canvas import colour, marker, plain
from jqexp.report.parts import Table
from jqexp.results.spectrum import Overlaid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# After the two colours that the first classes have.
_FIRST_COLOUR = 1


def draw_tables(top: Axes, bottom: Axes, overlays: Sequence[Overlaid]) -> list[tuple[Any, str]]:
    """Data as open points and theory as bands, and below each over the spectrum. Returns the legend's entries."""
    entries = []
    for index, each in enumerate(overlays):
        shade = colour(_FIRST_COLOUR + index) if each.theory or index else "black"
        own = np.where(np.array(each.own_values) > 0, each.own_values, np.nan)
        for axes, unit in ((bottom, own), (top, 1.0)):
            values = np.array(each.values) / unit
            errors = np.array(each.errors) / unit
            if each.theory:
                drawn = _band(axes, each, values, errors, shade)
            else:
                half_widths = np.subtract(each.high, each.low) / 2
                style: dict[str, Any] = {"color": shade, "markerfacecolor": "white", "linewidth": 1.2, "zorder": 3}
                drawn = axes.errorbar(each.low + half_widths, values, errors, half_widths, marker(index + 1), **style)
        entries.append((drawn, rf"{plain(each.label)}, $\chi^2$/ndf = {each.chi2:.1f}/{each.ndf}"))
    return entries


def _band(axes: Axes, table: Overlaid, values: Any, errors: Any, shade: str) -> Any:
    widths = np.subtract(table.high, table.low)
    boxes = axes.bar(table.low, 2 * errors, widths, values - errors, align="edge", color=shade, alpha=0.35, linewidth=0)
    for box in boxes:
        box.sticky_edges.y.clear()
    return boxes[0], axes.hlines(values, table.low, table.high, color=shade, linewidth=2)


def overlay_table(overlays: Sequence[Overlaid]) -> Table:
    rows = [
        [
            each.label,
            each.of,
            f"{each.chi2:.1f} / {each.ndf}",
            f"{each.diagonal_chi2:.1f}",
            f"{len(each.values)}" + (f" ({each.unused_bins} unused)" if each.unused_bins else ""),
            "; ".join(each.correlated) or "none",
        ]
        for each in overlays
    ]
    header = ["table", "of", "chi2 / ndf", "diagonal chi2", "bins", "correlated sources"]
    return Table(header, rows, "Tables against the spectrum, with the total errors of both")
