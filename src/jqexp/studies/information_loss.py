"""Splitting the information lost between truth and subtracted jets into the background's and the algorithm's."""

from collections.abc import Mapping

import numpy as np

from jqexp.core.arrays import Ids
from jqexp.reconstruction.views import View
from jqexp.results.roc import InformationLoss, SubtractedView
from jqexp.studies.curves import Curves


def _role(view: View | None) -> str | None:
    """A view's place in the comparison, if all classes have it and it holds whole jets in their own direction."""
    if view is None or view.min_constituent_pt or (view.cone and view.cone.turn):
        return None
    if view.source == "truth":
        return None if view.subtract else "hard"
    return "subtracted" if view.subtract else "raw"


def losses(found: Curves, views: Mapping[str, View], jets: Mapping[str, Ids]) -> list[InformationLoss]:
    """For each trained classifier with an unsubtracted and a subtracted view of the same `jets`.

    Subtraction is a function of the unsubtracted event, so it can add no information. Where the unsubtracted cone
    scores lower, the classifier has failed to use it, and the split is unknown.
    """
    reports = []
    for index, raw in enumerate(found.curves):
        if raw.training_auc is None or raw.detector_level or _role(views.get(raw.view)) != "raw":
            continue
        same = [
            i
            for i, c in enumerate(found.curves)
            if c.label == raw.label and np.array_equal(jets[c.view], jets[raw.view])
        ]
        hard = next((i for i in same if _role(views.get(found.curves[i].view)) == "hard"), None)
        subtracted = []
        for i in (i for i in same if _role(views.get(found.curves[i].view)) == "subtracted"):
            share = found.difference(index, i)
            limited = share.auc.value < 0 or share.bits.value < 0
            total = None if hard is None else found.difference(hard, i)
            subtracted.append(
                SubtractedView(view=found.curves[i].view, total=total, algorithm=None if limited else share)
            )
        if subtracted:
            reports.append(
                InformationLoss(
                    classifier=raw.label,
                    raw=raw.view,
                    hard=None if hard is None else found.curves[hard].view,
                    noise=None if hard is None else found.difference(hard, index),
                    subtracted=subtracted,
                    network_limited=any(each.algorithm is None for each in subtracted),
                )
            )
    return reports


def capacity_remarks(reports: list[InformationLoss]) -> list[str]:
    return [
        f"The network is the limit: {report.classifier} scores lower on the unsubtracted '{report.raw}' than on "
        f"{', '.join(repr(each.view) for each in report.subtracted if each.algorithm is None)}. Subtraction adds no "
        "information, so this is no gain; the algorithm's share there is unknown, and the background's is overstated."
        for report in reports
        if report.network_limited
    ]
