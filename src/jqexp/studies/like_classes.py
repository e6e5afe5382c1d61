"""Making a measured and an embedded class alike in all but their hard jets. Every study that compares classes uses it.

Three things would otherwise tell them apart without any quenching:

- the embedded class holds the jets of the pool's events, which are left out;
- the measured class holds combinatorial jets. A spectrum takes them out of it. A classifier needs positive weights, so
  there they are put into the embedded class, at the same share;
- at equal measured pT, a steeper spectrum has more background in its jets. So the embedded jets are reweighted in
  their pT before the embedding.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from jqexp.core.arrays import Floats, Mask
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.pieces import Pieces
from jqexp.corrections.composition import BackgroundJets, Composition, OwnJets, Range
from jqexp.corrections.fitted_factor import VARIATIONS, FittedFactor, JetColumns
from jqexp.reconstruction.ownership import LEAST_OWN_PT, is_from_own_event
from jqexp.reconstruction.views import MIXED, View, is_found_in_detector, tag_of
from jqexp.results.base import CombinatorialJets
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.refit import Refit
from jqexp.studies.base import Context, Need, Study
from jqexp.studies.class_views import view_of

# Above this share of combinatorial jets, a result would be more about the mixed events than about the jets.
_MOST_COMBINATORIAL = 0.4
# A refusal names the cuts that leave this share, up to which unquenched runs are tested to give no signal.
_ADVISED_COMBINATORIAL = 0.25
# In GeV. Up to three minijets overlap at a rate that matters. If none has LEAST_OWN_PT, their jet is no embedded one,
# and mixed events have taken them apart. They are about a sixth of the jets that have under this pT and no such track.
_MOST_PT_OF_OVERLAPS = 3 * LEAST_OWN_PT
# With this share of such jets, the overlaps move an AUC by under 0.005.
_MOST_SOFT_JETS = 0.05
# The fit has failed if it misplaces this share of the jets, with a chi-square that noise does not reach in a dozen
# moments.
_MOST_MISPLACED = 0.05
_MOST_CHI2 = 50.0


def own_pieces(context: Context, name: str, view: str) -> Pieces:
    """Return a class's jets without those of the pool that it may be embedded into."""
    (pieces,) = context.pieces(name, view_of(view, name))
    return [OwnJets(piece) for piece in pieces] if context.is_embedded(name) else pieces


def own_jets(context: Context, name: str, view: str, pt: Range | None) -> Jets:
    """Return the same jets in a window, as one whole."""
    jets = context.jets(name, view, pt)
    return jets.select(is_from_own_event(jets)) if context.is_embedded(name) else jets


def mixed_need(measured: str, view: str, views: Mapping[str, View]) -> list[Need]:
    """Return the jets of mixed events that `background_jets` reads for this class."""
    return [] if tag_of(view, views) else [Need(measured, view + MIXED)]


def background_jets(context: Context, measured: str, view: str, embedded: str, embedded_view: str) -> BackgroundJets:
    """Return the jets that the class `measured` holds, and that the sample `embedded` lacks."""
    if tag_of(view, context.views) is None:
        return BackgroundJets.of_mixed_events(*context.pieces(measured, view + MIXED))
    measured_tags = context.tag_weight(measured, view, Bootstrap(replicas=0))[0]
    embedded_tags = context.tag_weight(embedded, embedded_view, Bootstrap(replicas=0))[0]
    if embedded_tags <= 0:
        raise InputError(f"no event of '{embedded}' has the tag of view '{embedded_view}'")
    (pieces,) = context.pieces(embedded, embedded_view)
    return BackgroundJets.of_pool(pieces, measured_tags / embedded_tags)


@dataclass(frozen=True)
class Pair:
    """The `embedded` class as it describes the `target` class in one view, with that one's `background` jets."""

    target: str
    embedded: str
    background: BackgroundJets
    composition: Composition


@dataclass(frozen=True)
class ClassJets:
    """One class's jets, with any background jets that were put in.

    Their own weights keep the class's pT spectrum. The `weights` are those to compare with, and `refit` has their
    replicas. The background jets' weights have the relative `background_error`.
    """

    jets: Jets
    weights: Floats
    refit: Refit
    is_background: Mask
    background_error: float = 0.0


class ComparingStudy(Study):
    """A study whose classes must be alike in all but their hard jets."""

    def scored_views(self) -> list[str]:
        """Return the views in which the classes are compared."""
        return self.views

    def compared_windows(self, context: Context, view: str) -> list[Range]:
        """Return the adjoining ranges of pT for which it states a result."""
        return [self.pt_range() or (min(context.definition_of(view_of(view, n)).min_pt for n in self.classes), np.inf)]

    def compared_range(self, context: Context, view: str) -> Range:
        windows = self.compared_windows(context, view)
        return windows[0][0], windows[-1][1]

    def balances_pt(self, views: Mapping[str, View]) -> bool:
        """Return whether an embedded class gets the pT spectrum of the class that it is compared with."""
        return False

    def subtracts_background(self) -> bool:
        """Return whether background jets are taken out of the measured class, and not put into the embedded one."""
        return False

    def paired_classes(
        self, view: str, is_embedded: Callable[[str], bool], views: Mapping[str, View]
    ) -> list[tuple[str, str]]:
        """Return pairs of a target and an embedded class, so that each class is in one.

        The targets are the measured classes. If all classes are embedded, the first is the target.
        """
        found = [name for name in self.classes if is_found_in_detector(view_of(view, name), views)]
        embedded = [name for name in found if is_embedded(name)]
        targets = [name for name in found if name not in embedded] or embedded[:1]
        embedded = [name for name in embedded if name not in targets]
        if not embedded:
            return []
        return [(targets[0], name) for name in embedded] + [(name, embedded[0]) for name in targets[1:]]

    def mixed_needs(self, is_embedded: Callable[[str], bool], views: Mapping[str, View]) -> list[Need]:
        needs = super().mixed_needs(is_embedded, views)
        for view in self.scored_views():
            for target, _ in self.paired_classes(view, is_embedded, views):
                if not is_embedded(target):
                    needs += mixed_need(target, view_of(view, target), views)
        return needs

    def pairs(self, context: Context, view: str) -> list[Pair]:
        pairs = []
        for target, embedded in self.paired_classes(view, context.is_embedded, context.views):
            background = BackgroundJets()
            if not context.is_embedded(target):
                background = background_jets(context, target, view_of(view, target), embedded, view_of(view, embedded))
            own = own_pieces(context, target, view), own_pieces(context, embedded, view)
            window = self.compared_range(context, view)
            composition = Composition.of(context, *own, background, window, self.bootstrap(context))
            pairs.append(Pair(target, embedded, background, composition))
        return pairs

    def check(self, context: Context) -> None:
        super().check(context)
        for view in self.scored_views():
            pairs = self.pairs(context, view)
            if len({pair.target for pair in pairs}) > 1 and not self.subtracts_background():
                raise InputError("an embedded class can be given the combinatorial jets of one measured class only")
            for pair in pairs:
                if self.limits_background(context, view):
                    lowest = self.compared_windows(context, view)[0]
                    _require_few_background_jets(pair, lowest)
                    if pair.background.is_of_mixed_events():
                        require_few_overlaps(pair.composition.measured.within(*lowest), pair.target, pair.embedded)
                if self.balances_pt(context.views) or not self.subtracts_background():
                    _require_a_good_fit(pair)

    def limits_background(self, context: Context, view: str) -> bool:
        """Return whether too many background jets are a reason to refuse the study."""
        return True

    def combinatorial_jets(self, context: Context) -> list[CombinatorialJets]:
        records = []
        for view in self.scored_views():
            with_background = {pair.target: pair for pair in self.pairs(context, view) if pair.background.pieces}
            for name, pair in with_background.items():
                for low, high in self.compared_windows(context, view):
                    record = CombinatorialJets(
                        view=view,
                        sample=name,
                        pt=(low, high if np.isfinite(high) else None),
                        share=pair.composition.background_share((low, high)),
                        is_subtracted=self.subtracts_background(),
                        is_normalised=pair.composition.fit.is_normalised,
                    )
                    records.append(record)
        return records

    def like_classes(self, context: Context, view: str) -> list[ClassJets]:
        """Return each class's jets in the window. The embedded classes have the background jets put in."""
        pairs = {pair.embedded: pair for pair in self.pairs(context, view)}
        variations = VARIATIONS if any(pair.background.pieces for pair in pairs.values()) else 0
        classes = []
        for name in self.classes:
            jets = own_jets(context, name, view, self.pt_range())
            if name in pairs:
                classes.append(self._with_background(context, view, jets, pairs[name], variations))
            else:
                unfitted = Refit.none(self.bootstrap(context), len(jets), variations)
                classes.append(ClassJets(jets, jets.weight, unfitted, np.zeros(len(jets), bool)))
        return classes

    def _with_background(self, context: Context, view: str, own: Jets, pair: Pair, variations: int) -> ClassJets:
        window = self.compared_range(context, view)
        composition = pair.composition
        unbalanced = composition.unbalanced(window)
        # Each part has its jets, the factor that keeps their spectrum, and the factor to compare with.
        parts: list[tuple[Jets, FittedFactor, FittedFactor]] = [
            (own, unbalanced, composition.fit.embedded if self.balances_pt(context.views) else unbalanced)
        ]
        if pair.background.pieces:
            background = context.store(_within, [(piece, window) for piece in pair.background.pieces], "mixed jets")
            factor = composition.fit.background
            parts.append((Jets.concatenate(each.load() for each in background), factor, factor))

        jets, weights, refits = [], [], []
        for part, plain, compared in parts:
            columns = JetColumns.of(part)
            jets.append(replace(part, weight=part.weight * plain(columns)))
            weights.append(part.weight * compared(columns))
            refits.append(compared.refit(columns, composition.bootstrap, variations))
        joined = Jets.concatenate(jets)
        is_background = np.arange(len(joined)) >= len(own)
        error = composition.background_error(window)
        return ClassJets(joined, np.concatenate(weights), Refit.concatenate(refits), is_background, error)


def _within(jets: Jets, window: Range) -> Jets:
    return jets.select(jets.within(window))


def _require_few_background_jets(pair: Pair, window: Range) -> None:
    composition = pair.composition
    share = composition.share_with_cuts(window, leading_pt=0)
    if share <= _MOST_COMBINATORIAL:
        return
    low, high = window

    def works(window: Range, leading_pt: float) -> bool:
        return composition.share_with_cuts(window, leading_pt) <= _ADVISED_COMBINATORIAL

    def leaves_overlaps(leading_pt: float) -> bool:
        jets = composition.measured.within(*window)
        return pair.background.is_of_mixed_events() and _has_overlaps(jets.select(jets.leading_pt >= leading_pt))

    # Both searches end, since a range or a cut that leaves no jets has a share of 0.
    least = max(int(low) + 1, int(_MOST_PT_OF_OVERLAPS))
    lowest = next(start for start in count(least) if works((start, high + start - low), 0))
    leading = next(cut for cut in count(1) if works(window, cut) and not leaves_overlaps(cut))
    raise InputError(
        f"{share:.0%} of the jets of '{pair.target}' from {low:g} GeV are combinatorial or otherwise the background's, "
        f"which is too many to compare it with '{pair.embedded}'. Start at {lowest} GeV, or give the view "
        f"'leading_track: {leading}'"
    )


def _has_overlaps(jets: JetColumns) -> bool:
    """Return whether too many of these measured jets could be made of several minijets."""
    is_soft = (jets.pt < _MOST_PT_OF_OVERLAPS) & (jets.leading_pt < LEAST_OWN_PT)
    return bool(jets.weight @ is_soft > _MOST_SOFT_JETS * jets.weight.sum())


def require_few_overlaps(jets: JetColumns, measured: str, embedded: str) -> None:
    """Only mixed events need this. The pool's jets, which stand for the background of a tagged view, hold overlaps."""
    if _has_overlaps(jets):
        raise InputError(
            f"under {_MOST_PT_OF_OVERLAPS:g} GeV, many jets of '{measured}' are overlaps of minijets from several "
            f"collisions of nucleons, which neither '{embedded}' nor mixed events hold. Start at "
            f"{_MOST_PT_OF_OVERLAPS:g} GeV, or give the view 'leading_track: {LEAST_OWN_PT:g}'"
        )


def _require_a_good_fit(pair: Pair) -> None:
    composition = pair.composition
    if composition.fit.misplaced <= _MOST_MISPLACED or composition.fit.chi2 <= _MOST_CHI2:
        return
    measured, embedded = (
        np.average(each.rho, weights=each.weight) for each in (composition.measured, composition.embedded)
    )
    raise InputError(
        f"no reweighting gives '{pair.embedded}' the spectra of '{pair.target}' in pT and in rho, so their jets would "
        f"differ in the background that they hold. Their mean rho is {embedded:.1f} and {measured:.1f} GeV. Embed into "
        "events of the same centrality, and embed softer jets too, since the background moves those into the window"
    )
