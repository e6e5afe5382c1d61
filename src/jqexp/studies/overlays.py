"""Published tables and other runs, laid over a spectrum and compared with it."""

import tarfile
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from ruamel.yaml.error import YAMLError
from uproot.deserialization import DeserializationError

from jqexp.core.arrays import Floats, ratio
from jqexp.core.errors import InputError, suggest
from jqexp.core.plugins import ConfigPath, Model
from jqexp.core.windows import Window
from jqexp.readers.published.hepdata import chosen, read_root, read_text
from jqexp.readers.published.table import PublishedTable
from jqexp.readers.published.yoda import read_yoda
from jqexp.results.base import StudyResult
from jqexp.results.folder import RESULTS
from jqexp.results.spectrum import RATIO, Overlaid, SpectrumResult, WindowSpectra
from jqexp.results.stored import load_results, results_file
from jqexp.statistics.chi_square import chi_square, varying_directions

# Of the narrower bin's width. Edges that are this close are one edge, written with other digits.
_SAME_EDGE = 0.02
_DAMAGED = (OSError, EOFError, ValueError, TypeError, LookupError, AttributeError, YAMLError, DeserializationError)
_DAMAGED_ARCHIVE = (tarfile.TarError, zipfile.BadZipFile, zlib.error)


class Overlay(Model):
    """A published table, a prediction or another result, which is laid over a spectrum and compared with it."""

    file: ConfigPath | None = None
    """A HEPData or YODA file, or another run's output folder. Without it, `table` names another study of this run."""
    table: str | None = None
    """Which table of the file, if it has several. A run's tables are its spectrum studies."""
    column: PositiveInt | str | None = None
    """Which of the table's columns, counted from 1, or which of a study's classes."""
    of: str | None = None
    """The class that it is laid over, or `ratio`. By default it is the first class."""
    label: str | None = None
    """Its name in the legend."""
    pt: Window | None = None
    """The pT window that it belongs to, if the spectrum has several."""
    slice: Window | None = None
    """The slice of `against` that it belongs to."""
    scale: PositiveFloat = 1.0
    """A factor on its values and errors, for other units."""
    correlated: list[str] | None = None
    """The table's sources of error that move all bins together. By default its own labels and signs decide."""
    theory: bool | None = None
    """Whether it is drawn as a band, and not as points. By default a study is, and a generator's histogram."""

    @property
    def origin(self) -> str:
        """For messages."""
        return self.file or f"the study '{self.table}'"

    def is_a_study(self) -> bool:
        """Of this run or of another."""
        return self.file is None or Path(self.file).name == RESULTS or Path(self.file, RESULTS).is_file()

    def study(self, of_this_run: Mapping[str, StudyResult]) -> SpectrumResult:
        try:
            studies = of_this_run if self.file is None else load_results(results_file(self.file)).studies
            return chosen(
                {name: each for name, each in studies.items() if isinstance(each, SpectrumResult)}, self.table
            )
        except InputError as problem:
            raise InputError(f"{self.origin}: {str(problem).removeprefix(f'{self.origin}: ')}") from None

    def read(self, least_tagged: float | None = None, study: SpectrumResult | None = None) -> PublishedTable:
        """Without the bins that have no value, nor one that holds a groomed observable's untagged jets."""
        try:
            table = self._of_study(study or self.study({})) if self.is_a_study() else self._published()
            for label in sorted(set(self.correlated or []) - table.sources.keys()):
                raise InputError(f"no source of error '{label}'; {suggest(label, table.sources)}")
        except InputError as problem:
            raise InputError(f"{self.origin}: {str(problem).removeprefix(f'{self.origin}: ')}") from None
        except (*_DAMAGED, *_DAMAGED_ARCHIVE) as cause:
            reason = getattr(cause, "strerror", None) or f"it is damaged, or no such table ({type(cause).__name__})"
            raise InputError(f"{self.origin}: cannot read it: {reason}") from None
        is_used = np.isfinite(table.values + table.low + table.high)
        if least_tagged is not None:
            is_used &= table.high > least_tagged + _SAME_EDGE * (table.high - table.low)
        if not is_used.any():
            raise InputError(f"{self.origin}: the table has no values")
        correlated = table.stated_correlated() if self.correlated is None else self.correlated
        return replace(
            table,
            low=table.low[is_used],
            high=table.high[is_used],
            values=self.scale * table.values[is_used],
            sources={label: self.scale * table.sources[label][is_used] for label in correlated},
            covariance=self.scale**2 * table.total_covariance(correlated)[np.ix_(is_used, is_used)],
        )

    def _published(self) -> PublishedTable:
        path = Path(str(self.file))
        if isinstance(self.column, str):
            raise InputError("give its 'column' as a number, from 1")
        if path.suffix == ".root":
            return read_root(path, self.table, self.column or 1)
        if path.name.endswith((".yoda", ".yoda.gz")):
            return read_yoda(path, self.table)
        return read_text(path, self.table, self.column or 1)

    def _of_study(self, study: SpectrumResult) -> PublishedTable:
        named = study.windows[self.window_among(study.windows)].named()
        name = str(self.column or self.of or next(iter(named)))
        if name not in named and self.column is None and name != RATIO and len(study.classes) == 1:
            name = next(iter(named))
        if name not in named:
            raise InputError(f"its study has no '{name}'; name one as 'column': {', '.join(named)}")
        points = named[name]
        if points.is_hidden():
            raise InputError(f"its '{name}' is blind")
        edges = np.array(study.edges)
        values = np.where(points.has_values(), points.values, np.nan)
        return PublishedTable(edges[:-1], edges[1:], values, covariance=points.total_covariance(), is_theory=True)

    def window_among(self, windows: Sequence[WindowSpectra]) -> int:
        return self.window_of([(each.pt, each.slice) for each in windows])

    def window_of(self, windows: Sequence[tuple[Window | None, Window | None]]) -> int:
        """The number of the one that it names, among these pairs of a pT window and a slice."""
        named = [n for n, (pt, part) in enumerate(windows) if self.pt in (None, pt) and self.slice in (None, part)]
        if len(named) != 1:
            listed = [f"pt: {list(pt or ())}" + (f", slice: {list(part)}" if part else "") for pt, part in windows]
            raise InputError(f"say which window the table is of: {'; '.join(listed[:6])}")
        return named[0]


def shared_bins(table: PublishedTable, edges: Sequence[float], can_merge: bool) -> tuple[Floats, Floats, Floats]:
    """The bins between the edges that a table and a spectrum have in common, as bins x their two edges.

    With them come the matrices that take the table's values and the spectrum's into them: means, weighted by width.
    """
    own = np.array(edges)
    widths = np.diff(own)
    their_widths = table.high - table.low
    narrowest = np.minimum(np.append(widths, np.inf), np.append(np.inf, widths))
    theirs = np.concatenate([table.low, table.high])
    is_near = np.abs(own[:, None] - theirs) < _SAME_EDGE * np.minimum.outer(narrowest, np.tile(their_widths, 2))
    centres = (table.low + table.high) / 2
    bins, of_table, of_spectrum = [], [], []
    for low, high in pairwise(own[is_near.any(axis=1)]):
        their_parts = their_widths * ((centres > low) & (centres < high))
        own_parts = widths * ((own[:-1] >= low) & (own[1:] <= high))
        is_covered = abs(their_parts.sum() - (high - low)) < 2 * _SAME_EDGE * own_parts[own_parts > 0].min()
        is_one = np.count_nonzero(their_parts) == np.count_nonzero(own_parts) == 1
        if is_covered and (can_merge or is_one):
            bins.append((low, high))
            of_table.append(their_parts / their_parts.sum())
            of_spectrum.append(own_parts / own_parts.sum())
    if not bins:
        listed = ", ".join(f"{edge:g}" for edge in np.union1d(table.low, table.high))
        raise InputError(f"the table shares no bin with the spectrum; its edges are {listed}")
    return np.array(bins), np.array(of_table), np.array(of_spectrum)


def _require_the_same_measurement(overlay: Overlay, result: SpectrumResult, other: SpectrumResult) -> None:
    difference = result.differs_from(other)
    own_radii, other_radii = ({jets["radius"] for jets in each.jet_definitions.values()} for each in (result, other))
    if other_radii and not own_radii & other_radii:
        difference = "their jets differ in radius"
    if difference:
        raise InputError(f"{overlay.origin}: it cannot be compared, since {difference}")


def overlaid(overlay: Overlay, result: SpectrumResult, of_this_run: Mapping[str, StudyResult]) -> Overlaid:
    """The table and the spectrum are taken as independent, so their covariances add."""
    other = overlay.study(of_this_run) if overlay.is_a_study() else None
    if other:
        _require_the_same_measurement(overlay, result, other)
    window = overlay.window_among(result.windows)
    named = result.windows[window].named()
    name = overlay.of or next(iter(named))
    if name not in named:
        raise InputError(f"the study has no '{name}' to lay a table over; {suggest(name, named)}")
    if other:
        # The other run's window must be this one, whether or not either has others.
        place = {"pt": result.windows[window].pt, "slice": result.windows[window].slice}
        overlay = overlay.model_copy(update=place)
    points = named[name]
    if points.is_hidden():
        raise InputError(f"the study's '{name}' is blind")
    table = overlay.read(result.least_tagged, other)
    assert table.covariance is not None
    bins, of_table, of_spectrum = shared_bins(table, result.edges, can_merge=name != RATIO)

    # An empty bin's error of zero is no limit, so it is drawn but not tested.
    is_tested = of_spectrum @ np.array(points.has_values()) > 0
    values = of_table @ table.values
    own_values = of_spectrum @ np.array(points.values)
    covariance = of_table @ table.covariance @ of_table.T
    own_covariance = of_spectrum @ points.total_covariance() @ of_spectrum.T
    difference_of_values = (values - own_values)[is_tested]
    both = (covariance + own_covariance)[np.ix_(is_tested, is_tested)]
    directions = varying_directions(both)
    has_unit_area = name != RATIO and result.normalise in ("bins", "area") and of_spectrum.any(axis=0).all()
    file_name = Path(overlay.file or "").name
    return Overlaid(
        label=overlay.label or overlay.table or file_name,
        of=name,
        window=window,
        source=", ".join(filter(None, [file_name, overlay.table])),
        theory=table.is_theory if overlay.theory is None else overlay.theory,
        low=bins[:, 0].tolist(),
        high=bins[:, 1].tolist(),
        values=values.tolist(),
        errors=np.sqrt(np.diag(covariance)).tolist(),
        own_values=own_values.tolist(),
        own_errors=np.sqrt(np.diag(own_covariance)).tolist(),
        correlated=list(table.sources),
        chi2=chi_square(difference_of_values, both, directions),
        ndf=min(directions.shape[1], int(is_tested.sum()) - has_unit_area),
        diagonal_chi2=float(ratio(difference_of_values**2, np.diag(both)).sum()),
        unused_bins=int(np.count_nonzero(~of_table[is_tested].any(axis=0))),
    )
