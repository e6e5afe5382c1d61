"""The information that the background and its subtraction take from a jet."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

from pydantic import PositiveFloat

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError, suggest
from jqexp.core.jets import Jets
from jqexp.core.work import Work
from jqexp.learning.particle_classifiers import PFN
from jqexp.observables.base import Observable
from jqexp.observables.shapes import Multiplicity
from jqexp.reconstruction.area import AreaMedian, LearnedCorrection
from jqexp.reconstruction.views import View
from jqexp.results.subtraction import LossResult, Performance
from jqexp.statistics.bootstrap import estimate
from jqexp.studies.base import Context, JetCounter, Need
from jqexp.studies.best import Scorers, with_members
from jqexp.studies.comparison import ClassifyingStudy
from jqexp.studies.curves import Curves
from jqexp.studies.distributions import distribution
from jqexp.studies.information_loss import capacity_remarks, losses
from jqexp.studies.like_classes import own_jets
from jqexp.studies.scoring import score
from jqexp.studies.subtraction_measures import moments, scale_and_resolution


class _Residual(Observable):
    type: str = "pt residual"
    latex: ClassVar[str] = r"p_\mathrm{T}^\mathrm{cone} - p_\mathrm{T}^\mathrm{anchor}\ \mathrm{(GeV)}"

    def __call__(self, jets: Jets) -> Floats:
        return jets.pt - jets.anchor_pt


class Loss(ClassifyingStudy):
    """The information that the background and its subtraction take from a jet.

    It compares cones around the same jets: `hard`, `raw`, and the subtracted ones that `views` names.
    """

    type: Literal["loss"] = "loss"
    needs_the_same_jets: ClassVar[bool] = True
    hard: str | None = "hard"
    """The name of the view without background: a cone from the truth level. Data have none: give null, or leave out
    both this key and the view. The loss is then that of each subtractor alone.
    """
    raw: str = "raw"
    """The name of the view with background: a cone from the detector level, with no subtractor."""
    classifiers: Scorers = [PFN()]
    """The classifiers and observables that measure the information in each view."""
    threshold: PositiveFloat | None = 1.0
    """`hard` and the first subtracted view are measured again with only the constituents above this pT in GeV. Null
    leaves that out.
    """

    def in_config(self, views: Mapping[str, View]) -> Self:
        if self.hard in views or "hard" in self.model_fields_set:
            return self
        return self.model_copy(update={"hard": None})

    def _hard(self) -> list[str]:
        return [self.hard] if self.hard else []

    def _subtracted(self) -> list[str]:
        return [view for view in self.views if view not in (self.hard, self.raw)]

    def _whole(self) -> list[str]:
        return [*self._hard(), self.raw, *self._subtracted()]

    def _thresholded(self) -> dict[str, str]:
        chosen = [*self._hard(), *self._subtracted()[:1]] if self.threshold else []
        return {f"{view}, above {self.threshold:g} GeV": view for view in chosen}

    def _turned(self) -> dict[str, str]:
        return {view: f"{view}, turned" for view in [self.raw, *self._subtracted()]}

    def derived_views(self, views: Mapping[str, View]) -> dict[str, View]:
        self._require_roles(views)
        derived = {
            n: views[v].model_copy(update={"min_constituent_pt": self.threshold})
            for n, v in self._thresholded().items()
        }
        for view, name in self._turned().items():
            # An unsubtracted random cone is measured against rho times its area. A learned correction has no
            # meaning without a jet, so it falls back on that too.
            subtractor, cone = views[view].subtract, views[view].cone
            plain = subtractor is None or isinstance(subtractor, LearnedCorrection)
            turned = {"cone": cone and cone.model_copy(update={"turn": 90.0}), "leading_track": 0.0, "max_track": None}
            derived[name] = views[view].model_copy(update=turned | {"subtract": AreaMedian() if plain else subtractor})
        return derived

    def _require_roles(self, views: Mapping[str, View]) -> None:
        for name in (name for name in self._whole() if name not in views):
            raise InputError(f"no view '{name}'; {suggest(name, views)}. The keys 'hard' and 'raw' name views too")
        jets = {(view.cone, view.leading_track, view.max_track) for view in map(views.__getitem__, self._whole())}
        raw = views[self.raw]
        if len(jets) > 1 or raw.cone is None or raw.leading_track or raw.max_track:
            raise InputError(
                f"{', '.join(self._whole())} must be cones around one view, with any track cuts on that one"
            )
        if self.hard and views[self.hard].source != "truth":
            raise InputError(f"'{self.hard}' must be from truth")
        if raw.source != "detector" or raw.subtract:
            raise InputError(f"'{self.raw}' must be from the detector without subtraction")
        if not self._subtracted() or not all(views[name].subtract for name in self._subtracted()):
            raise InputError("'views' must name views with a subtractor")

    def needs(self) -> list[Need]:
        views = [*self._whole(), *self._thresholded(), *self._turned().values()]
        return [self.need(sample, view) for view in views for sample in self.classes]

    def scored_views(self) -> list[str]:
        return [*self._whole(), *self._thresholded()]

    def work(self, jets: JetCounter) -> list[Work]:
        return [each for view in self.scored_views() for each in self.training_work(jets, view, self.classifiers)]

    def run(self, context: Context) -> LossResult:
        found, ids, performance, multiplicities, responses = Curves(), {}, [], [], []
        for view in self.scored_views():
            comparison = self.compare(context, view)
            ids[view] = comparison.jets.id
            for scored in score([(comparison, classifier) for classifier in with_members(self.classifiers)]):
                found.add(scored)
            if view == self._whole()[0]:
                found.kinematics.append(comparison.kinematic_auc())
            if view in self._whole():
                classes = comparison.by_class()
                performance += [self._performance(context, view, name) for name in self.classes]
                multiplicities.append(distribution(Multiplicity(), view, classes, context.seed))
                if view != self.hard:
                    responses.append(distribution(_Residual(), view, classes, context.seed))
        split = losses(found, context.views, ids)
        return LossResult(
            classes=self.classes,
            pt=self.pt,
            remarks=capacity_remarks(split) + found.remarks(),
            losses=split,
            performance=performance,
            multiplicities=multiplicities,
            responses=responses,
            **found.fields(),
        )

    def _performance(self, context: Context, view: str, sample: str) -> Performance:
        bootstrap = self.bootstrap(context)
        jets = own_jets(context, sample, view, self.pt)
        is_data = any(pair.target == sample and pair.background.pieces for pair in self.pairs(context, view))
        scale, resolution = (None, None) if is_data else scale_and_resolution(jets, bootstrap)
        away = own_jets(context, sample, self._turned()[view], self.pt) if view in self._turned() else None
        mean, width = map(estimate, moments(away.pt, away, bootstrap)) if away else (None, None)
        return Performance(
            view=view,
            sample=sample,
            scale=scale,
            resolution=resolution,
            multiplicity=estimate(moments(Multiplicity()(jets), jets, bootstrap)[0]),
            rho=estimate(moments((away or jets).rho, away or jets, bootstrap)[0]),
            random_cone_mean=mean,
            random_cone_width=width,
        )
