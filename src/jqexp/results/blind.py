"""Results without the central values of blind samples. Tests and errors stay."""

import math
import re
from collections.abc import Collection, Mapping
from typing import Any, Literal, TypeVar

import numpy as np

from jqexp.results.base import Estimate, Name, Record, SampleReport, StudyResult
from jqexp.results.numbers import Number, listed_values, with_numbers
from jqexp.results.roc import CurvesResult
from jqexp.results.spectrum import BinnedPoints, Spectrum, SpectrumResult, ViewSpectra, WindowSpectra
from jqexp.results.unfolding import UnfoldingReport

Binned = TypeVar("Binned", bound=BinnedPoints)
# A name in quotes, a pT window and a slice are the config's own, so their digits stay.
_SETTING_OR_NUMBER = re.compile(
    r"(?P<setting>(?<!\w)'[^']*'|\S+ to \S+ GeV|from \S+ to \S+)|(?<![\w.])\d+(?:[.,]\d+)*(?:e[-+]?\d+)?%?"
)


class BlindUnfolding(Record):
    view: str
    classifier: str
    classes: dict[str, UnfoldingReport]


class BlindResult(StudyResult):
    """Stands for the result of a `study` of any other type than a spectrum, if it has a blind class.

    Formulas, training AUCs and chosen settings all tell of the answer. So nothing is taken over but what is known to
    be safe: the tests, the `errors` of each single number, and the `unfoldings` behind corrected curves.
    """

    type: Literal["blind"] = "blind"
    study: str
    errors: dict[str, Estimate]
    unfoldings: list[BlindUnfolding]


def cuts_on_events(cutflow: Mapping[str, int]) -> dict[str, int]:
    """Return a cutflow without the cuts of a view, `VIEW: CUT`, which count jets and so the yield."""
    return {cut: count for cut, count in cutflow.items() if ": " not in cut}


def blind_sample(sample: SampleReport) -> SampleReport:
    return sample.model_copy(update={"cutflow": cuts_on_events(sample.cutflow), "background": None})


def without_counts(result: StudyResult, blind: Collection[str]) -> StudyResult:
    """Return the result without the numbers of jets of the `blind` samples, and with no number in a remark on one."""
    if not blind:
        return result

    def of_others(counts: Mapping[str, Any]) -> dict[str, Any]:
        return {name: count for name, count in counts.items() if name not in blind}

    update: dict[str, Any] = {
        "jet_counts": [each for each in result.jet_counts if each.sample not in blind],
        "combinatorial": [each for each in result.combinatorial if each.sample not in blind],
        "remarks": [_without_numbers(remark, blind) for remark in result.remarks],
    }
    if isinstance(result, CurvesResult):
        update["curves"] = [
            each.model_copy(update={"jets": of_others(each.jets), "effective_jets": of_others(each.effective_jets)})
            for each in result.curves
        ]
    return result.model_copy(update=update)


def _without_numbers(remark: str, blind: Collection[str]) -> str:
    """Return a remark without its numbers, if it is on a blind sample. Remarks put a sample's name in quotes."""
    if not any(f"'{name}'" in remark for name in blind):
        return remark
    return _SETTING_OR_NUMBER.sub(lambda found: found["setting"] or "(blind)", remark)


def hidden_numbers(result: StudyResult, blind: Collection[str]) -> set[Name]:
    """Return the names of the numbers whose values `blind_study` hides."""
    shown = listed_values(blind_study(result, blind))
    return {name for name in listed_values(result) if name not in shown or np.isnan(shown[name]).any()}


def blind_study(result: StudyResult, blind: Collection[str]) -> StudyResult:
    """Return the result without the values of the classes that are `blind`, nor any that follow from them."""
    notice = f"Blind: the central values of {' and '.join(blind)}, and all that follows from them, are hidden."
    if isinstance(result, SpectrumResult):
        first, *others = (_blind_view(view, blind) for view in result.views())
        is_hidden = [first.windows[each.window].named()[each.of].is_hidden() for each in result.overlays]
        overlays = [each for each, hidden in zip(result.overlays, is_hidden, strict=True) if not hidden]
        update = {"other_views": others, "overlays": overlays, "remarks": [notice, *result.remarks]}
        return result.model_copy(update=dict(first) | update)

    errors = {}

    def note(name: Name, number: Number) -> Number:
        if isinstance(number, Estimate):
            errors[" / ".join(name)] = _hidden_number(number)
        return number

    with_numbers(result, note)
    curves: list[Any] = getattr(result, "all_curves", list)()
    # A designed observable's formula is part of its name, and of the names of its tests.
    formulas = [each for curve in curves if hasattr(curve, "formula") for each in (curve.formula, curve.label)]

    def unnamed(text: str) -> str:
        for number, formula in sorted(enumerate(formulas), key=lambda pair: -len(pair[1])):
            text = text.replace(formula, f"designed observable {number // 2 + 1}")
        return text

    return BlindResult(
        study=result.type,
        classes=list(result.classes),
        pt=result.pt,
        remarks=[notice],
        tests=[test.model_copy(update={"name": unnamed(test.name)}) for test in result.tests],
        jet_counts=result.jet_counts,
        jet_definitions=result.jet_definitions,
        selection=result.selection,
        errors={unnamed(name): number for name, number in errors.items()},
        unfoldings=[
            BlindUnfolding(
                view=each.view, classifier=unnamed(each.label), classes=_blind_reports(each.unfolding, blind)
            )
            for each in curves
            if each.unfolding
        ],
    )


def _hidden_number(number: Estimate) -> Estimate:
    """As a plain estimate: an accuracy's interval would give its value away."""
    return Estimate.model_validate({"value": None, "stat": number.stat, "syst": number.syst, "sources": number.sources})


def _hidden(points: Binned) -> Binned:
    """Return the points with their errors alone. A shift is the difference from a varied value, which may be known."""
    update: dict[str, object] = {"values": [math.nan] * len(points.values), "shifts": {}}
    if isinstance(points, Spectrum):
        update |= {"jets": None, "effective_jets": None}
        update |= {name: _hidden_number(each) for name, each in points if isinstance(each, Estimate)}
    return points.model_copy(update=update)


def _blind_view(view: ViewSpectra, blind: Collection[str]) -> ViewSpectra:
    def of_classes(spectra: dict[str, Spectrum]) -> dict[str, Spectrum]:
        return {name: _hidden(each) if name in blind else each for name, each in spectra.items()}

    def of_window(window: WindowSpectra) -> WindowSpectra:
        ratio = window.ratio
        if ratio and (ratio.numerator in blind or ratio.denominator in blind):
            ratio = _hidden(ratio)
        uncorrected = window.uncorrected and of_classes(window.uncorrected)
        return window.model_copy(
            update={"classes": of_classes(window.classes), "ratio": ratio, "uncorrected": uncorrected}
        )

    return ViewSpectra.of(view.view, list(map(of_window, view.windows)), _blind_reports(view.unfolding, blind))


def _blind_reports(reports: dict[str, UnfoldingReport], blind: Collection[str]) -> dict[str, UnfoldingReport]:
    """Nothing is exported, and a blind class's data are not shown beside their simulation."""
    kept = {}
    for name, report in reports.items():
        review = report.review
        if review and name in blind:
            levels = [each.model_copy(update={"data": None, "simulation": None}) for each in review.detector_level]
            review = review.model_copy(update={"detector_level": levels})
        kept[name] = report.model_copy(update={"export": None, "review": review})
    return kept
