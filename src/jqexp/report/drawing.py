"""A figure as the contents of its files."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING

from jqexp.report.captions import Caption, caption_of
from jqexp.results.base import Name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The PDF back end logs a harmless complaint about a date in mplhep's fonts.
logging.getLogger("fontTools").setLevel(logging.ERROR)
# In inches, around all that is drawn.
_MARGIN = 0.1
_DPI = 100


@dataclass(frozen=True)
class Drawing:
    """`files` are by suffix. The first part of its `name` is its kind."""

    name: Name
    files: dict[str, bytes]
    caption: Caption
    width: int
    """In pixels."""

    @classmethod
    def of(cls, name: Name, figure: Figure) -> Drawing:
        # Once for both files: finding it costs as much as drawing.
        box = figure.get_tightbbox().padded(_MARGIN)
        files = {}
        for suffix in ("pdf", "png"):
            stream = BytesIO()
            figure.savefig(stream, format=suffix, dpi=_DPI, bbox_inches=box)
            files[suffix] = stream.getvalue()
        return cls(name, files, caption_of(name[0] if name else "", str(figure.get_label())), round(_DPI * box.width))
