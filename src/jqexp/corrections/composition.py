"""What measured jets consist of: hard jets like the embedded ones, and jets of the background alone.

Measured events hold jets that an embedded sample lacks. Without a tag they are the combinatorial jets, which mixed
events give. With a tag they are all jets that are uncorrelated with it, which the pool's events give.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.compute import Compute, Handle
from jqexp.core.jets import Jets
from jqexp.core.pieces import Piece, Pieces
from jqexp.corrections.embedding_fit import EmbeddingFit, fit_embedding
from jqexp.corrections.fitted_factor import FittedFactor, JetColumns
from jqexp.reconstruction.ownership import is_from_own_event, is_without_hard_track
from jqexp.results.base import Estimate
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.refit import Refit

# The fit reaches this factor beyond a window. Most of its jets have moved up from below. Above it the background's jets
# are few, so the slope of the hard jets' spectrum cannot be mistaken for theirs.
_REACH = 1.5
# If the window holds background jets, the fit reaches this factor below it. A shorter control region does not show how
# their factor falls with pT, and leaves the window too many.
_REACH_OF_CONTROL = 2.0
# The pool's jets stand for the uncorrelated ones to within this share. They lack those above the embedding's veto, and
# their events have no tag of their own.
_UNCORRELATED_ERROR = 0.3

Range = tuple[float, float]


@dataclass(frozen=True)
class OwnJets(Piece):
    """A piece without the jets that the pool's events brought along. Of a sample that is not embedded, that is all."""

    piece: Piece

    def load(self) -> Jets:
        jets = self.piece.load()
        return jets.select(is_from_own_event(jets))


@dataclass(frozen=True)
class _Combinatorial(Piece):
    """The jets of a piece of mixed events, without those that a hard scattering's leftover track has made."""

    piece: Piece

    def load(self) -> Jets:
        jets = self.piece.load()
        return jets.select(is_without_hard_track(jets))


@dataclass(frozen=True)
class _Uncorrelated(Piece):
    """The jets of a tagged, embedded piece that are not its events' own, with their weights times `scale`."""

    piece: Piece
    scale: float

    def load(self) -> Jets:
        jets = self.piece.load()
        return replace(jets, weight=self.scale * jets.weight).select(~is_from_own_event(jets))


@dataclass(frozen=True)
class BackgroundJets:
    """Jets that stand for those of a measured class's background. Their number may be `known_to` some share."""

    pieces: Pieces = ()
    known_to: float | None = None

    @classmethod
    def of_mixed_events(cls, mixed: Pieces) -> "BackgroundJets":
        return cls([_Combinatorial(piece) for piece in mixed])

    @classmethod
    def of_pool(cls, embedded: Pieces, tag_ratio: float) -> "BackgroundJets":
        """Measured events have as many of the pool's jets for each tag. `tag_ratio` is their tags over the embedded."""
        return cls([_Uncorrelated(piece, tag_ratio) for piece in embedded], _UNCORRELATED_ERROR)

    def is_of_mixed_events(self) -> bool:
        return any(isinstance(piece, _Combinatorial) for piece in self.pieces)


@dataclass(frozen=True)
class Reweighted(Piece):
    """A piece's jets with a fitted factor on their weights."""

    piece: Piece
    factor: FittedFactor

    def load(self) -> Jets:
        jets = self.piece.load()
        return replace(jets, weight=jets.weight * self.factor(JetColumns.of(jets)))


def stored_columns(context: Compute, pieces: Pieces) -> Sequence[Handle[JetColumns]]:
    return context.store(JetColumns.of, [(piece,) for piece in pieces], "pT and leading tracks")


@dataclass(frozen=True)
class Composition:
    """The `fit` to some `measured` jets, with the `embedded` and the `background` jets at their unfitted weights."""

    measured: JetColumns
    embedded: JetColumns
    background: JetColumns
    fit: EmbeddingFit
    bootstrap: Bootstrap

    @classmethod
    def of(
        cls,
        context: Compute,
        measured: Pieces,
        embedded: Pieces,
        background: BackgroundJets,
        window: Range,
        bootstrap: Bootstrap,
    ) -> "Composition":
        """Fit the jets in and around this window. The first two sets of pieces hold only their events' own jets."""
        columns = [stored_columns(context, pieces) for pieces in (measured, embedded, background.pieces)]
        call = columns, window, bootstrap, background.known_to
        (composition,) = context.map(_composed, [call], "fitting embedded to measured jets")
        return composition

    def fitted_background(self, background: BackgroundJets) -> Pieces:
        return [Reweighted(piece, self.fit.background) for piece in background.pieces]

    def _background_counts(self, window: Range) -> tuple[Refit, Floats]:
        """Return the background's weight in the window under each fit. Its jets' own noise is left out."""
        jets = self.background.within(*window)
        factor = self.fit.background
        refit = factor.refit(jets, self.bootstrap)
        steps = np.vstack([np.zeros(len(factor.parameters)), refit.steps, refit.variations])
        weights = jets.weight * factor(jets)
        return refit, np.array([weights @ np.exp(refit.terms @ step) for step in steps])

    def background_error(self, window: Range) -> float:
        """Return the relative error of the fitted factor on the background jets in this window."""
        refit, counts = self._background_counts(window)
        count = refit.measured(counts[:, None]).estimate()
        return float(ratio(np.hypot(count.stat, count.syst), np.array(count.value)))

    def background_share(self, window: Range) -> Estimate:
        """Return the share of the measured jets in this window that are the background's."""
        measured = self.measured.within(*window)
        jets = self.background.within(*window)
        refit = self.fit.background.refit(jets, self.bootstrap)
        unfitted = Refit.none(self.bootstrap, len(measured), len(refit.variations))
        counts = [each.sum() for each in refit.weights(jets.weight * self.fit.background(jets), jets.group)]
        totals = [each.sum() for each in unfitted.weights(measured.weight, measured.group)]
        return refit.measured(ratio(np.array(counts), np.array(totals))[:, None]).estimate()

    def share_with_cuts(self, window: Range, leading_pt: float) -> float:
        """Return the central value of that share, among the jets whose leading track has at least this pT."""
        measured, jets = (each.within(*window) for each in (self.measured, self.background))
        count = (jets.weight * self.fit.background(jets)) @ (jets.leading_pt >= leading_pt)
        return float(ratio(count, measured.weight @ (measured.leading_pt >= leading_pt)))

    def unbalanced(self, window: Range) -> FittedFactor:
        """Return a factor that gives the embedded jets their fitted number in the window, but keeps their spectrum."""
        return self.fit.embedded.flat_in_pt(self.embedded.within(*window))


def _composed(
    columns: Sequence[Sequence[Handle[JetColumns]]], window: Range, bootstrap: Bootstrap, known_to: float | None
) -> Composition:
    """All jets above the fit are kept too, since a refusal looks there for a window that works."""
    kept = window[0] / _REACH_OF_CONTROL, np.inf
    measured, embedded, background = (
        JetColumns.concatenate([part.load().within(*kept) for part in parts]) for parts in columns
    )
    has_control_region = known_to is None and len(background.within(*window)) > 0
    reach_below = _REACH_OF_CONTROL if has_control_region else _REACH
    fitted = window[0] / reach_below, window[1] * _REACH
    fit = fit_embedding(
        measured.within(*fitted), embedded.within(*fitted), background.within(*fitted), bootstrap, known_to
    )
    return Composition(measured, embedded, background, fit, bootstrap)
