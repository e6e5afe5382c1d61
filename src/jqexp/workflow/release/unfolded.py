"""Spectra, ratios and ROC curves from an unbinned release alone."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import awkward as ak
import numpy as np
from pydantic import ValidationError

from jqexp.config.pt_ranges import StoredJets, check_jet_ranges
from jqexp.core.compute import Here
from jqexp.core.errors import InputError, suggest
from jqexp.core.jets import Jets
from jqexp.core.names import file_name
from jqexp.core.paths import absolute
from jqexp.core.plugins import first_error, make_plugin, parts_of
from jqexp.corrections.errors.propagation import ClassSums
from jqexp.learning.base import Classifier
from jqexp.observables.base import Correlator, Observable
from jqexp.observables.shapes import JetPt
from jqexp.results.base import Verdict
from jqexp.results.numbers import Result
from jqexp.results.release import DESCRIPTION, FOLDER, RELEASE_FORMAT, OpenRange, Release, ReleasedUnfolding
from jqexp.results.roc import Curve, RocResult
from jqexp.results.spectrum import SpectrumResult, ViewSpectra
from jqexp.statistics.bootstrap import effective_size
from jqexp.statistics.roc import FPR, Ranking
from jqexp.studies.base import Study
from jqexp.studies.densities import REFERENCE, SpectrumEntries
from jqexp.studies.normalisation import with_divisor
from jqexp.studies.references import Reference
from jqexp.studies.roc import Roc
from jqexp.studies.score_entries import score_shares
from jqexp.studies.scoring import Signed
from jqexp.studies.spectrum import Spectrum
from jqexp.studies.spectrum_records import SpectrumRecords
from jqexp.workflow.references import with_stored
from jqexp.workflow.release.reading import Files
from jqexp.workflow.release.validation import identity
from jqexp.workflow.systematics import Shifts, shifts_of, with_systematics

Asked = TypeVar("Asked", bound=Study)


class NotAnInputWarning(UserWarning):
    """The unfolding did not see this observable, so its result leans on the simulation."""


def load_unfolded(
    folder: str | Path, study: str, view: str | None = None, classifier: str | None = None
) -> "UnfoldedJets":
    """The release of a study with `correct.export`. `folder` is an output folder, or a copy of the release's own.

    A study with several views, or with several corrected classifiers, has an unfolding for each. The first is taken,
    unless `view` and `classifier` name another.
    """
    top = absolute(folder)
    places = [top / FOLDER / file_name(study), top / file_name(study), top]
    path = next((each / DESCRIPTION for each in places if (each / DESCRIPTION).is_file()), None)
    if path is None:
        others = [each.parent.name for each in top.glob(f"{FOLDER}/*/{DESCRIPTION}")]
        hint = suggest(study, others) if others else "run it with 'correct.export: true', and without a blind class"
        if places[0].is_dir():
            hint = f"its jets have no {DESCRIPTION}; read them with uproot, or run the study again"
        raise InputError(f"{top}: no unbinned release of '{study}'; {hint}")
    try:
        stored = json.loads(path.read_bytes())
        if stored["schema"] > RELEASE_FORMAT:
            raise ValueError(f"format {stored['schema']} needs a newer jqexp")
        release = Release.model_validate(stored)
    except ValidationError as failure:
        raise InputError(f"{path}: cannot read this release: {first_error(failure)}") from None
    except (OSError, ValueError, KeyError, TypeError) as cause:
        raise InputError(f"{path}: cannot read this release: {cause}") from None
    if release.study != study:
        raise InputError(f"{path}: this is the release of '{release.study}', not of '{study}'")
    for each in release.unfoldings:
        if view in (None, each.view) and classifier in (None, each.classifier):
            return UnfoldedJets(release, Files(path.parent, each))
    known = [f"view '{each.view}', classifier '{each.classifier}'" for each in release.unfoldings]
    raise InputError(f"{path}: no such unfolding; it has: {'; '.join(known)}")


def _window(pt: OpenRange) -> tuple[float, float]:
    return pt[0], np.inf if pt[1] is None else pt[1]


@dataclass(frozen=True, repr=False)
class UnfoldedJets:
    """One unfolding of a `release`. Observables, classifiers and other keys are written as in a config."""

    release: Release
    _files: Files

    def __repr__(self) -> str:
        return f"<unfolded {', '.join(self.release.samples)} of the study '{self.release.study}'>"

    @property
    def description(self) -> ReleasedUnfolding:
        """Its `phase_space`, its `method`, and its `observables` with their closure tests."""
        return self._files.unfolding

    @property
    def inputs(self) -> list[str]:
        return [each.name for each in self.description.observables if each.is_input]

    @property
    def validated(self) -> list[str]:
        """The inputs that passed every closure test."""
        return [each.name for each in self.description.observables if each.is_input and each.closure == "passed"]

    def jets(self, name: str) -> ak.Array:
        """A class's truth jets within the phase space, with their unfolded `weight`."""
        if name not in self.release.samples:
            raise InputError(f"no class '{name}'; {suggest(name, self.release.samples)}")
        return self._files.jets(name, _window(self.description.phase_space.pt)).to_awkward()

    def spectrum(
        self,
        observable: str | Mapping[str, Any],
        bins: Sequence[float],
        pt: Sequence[float] | None = None,
        normalise: str = "bins",
        against: Mapping[str, Any] | None = None,
    ) -> SpectrumResult:
        """Each class's spectrum and their ratio, with every source of error. By default `pt` is the phase space's."""
        given = {"observable": observable, "bins": bins, "pt": pt, "normalise": normalise, "against": against}
        keys = self._study(Spectrum, given | {"reference": self.release.reference})
        space = self.description.phase_space
        if isinstance(keys.observable, Correlator) and space.truth_view.get("background_from"):
            raise InputError("its truth jets have a background of their own, which a release does not hold")
        if keys.pt is None and keys.observable == JetPt():
            self._require_inside(keys.bins)
            windows = list(_window(space.stored_pt))
        else:
            windows = list(keys.pt or _window(space.pt))
            self._require_inside(windows)
            if np.isfinite(windows[-1]):
                keys = keys.model_copy(update={"pt": windows})
        self._require_filled(keys)
        tilts, remarks = self._tilts(keys.binning().per_jet())
        entries = SpectrumEntries(keys.binning(), windows)
        errors = {name: each.global_error * keys.needs_exposure() for name, each in self.release.samples.items()}
        records = SpectrumRecords(keys, errors, self.description.method["type"])

        def judged(files: Files) -> tuple[list[ClassSums], list[Verdict]]:
            sums = self._with_divisors(files.sums(entries, tilts), files, keys)
            by_panel, verdicts = records.judged(sums, self.description.method["tolerance"], files.unfolding.view)
            return by_panel, _checks(files.unfolding, files.unfolding.view) + verdicts

        def result_of(files: Files) -> SpectrumResult:
            by_panel, tests = judged(files)
            if reference := files.unfolding.reference:
                of_reference, more = judged(replace(files, unfolding=reference))
                by_panel = [own.beside(other, REFERENCE) for own, other in zip(by_panel, of_reference, strict=True)]
                tests += more
            spectra = [records.window(panel, sums, None) for panel, sums in enumerate(by_panel)]
            return records.result([ViewSpectra.of(files.unfolding.view, spectra)], tests)

        return self._with_systematics(result_of, remarks)

    def roc(
        self,
        classifier: str | Mapping[str, Any],
        pt: Sequence[float] | None = None,
        balance: Sequence[str] | None = None,
    ) -> RocResult:
        """The first class against the second, by an observable or by a classifier that is trained on these jets."""
        classes = list(self.release.samples)[:2]
        if len(classes) < 2 or self.description.reference:
            raise InputError("a ROC curve needs two classes, and no reference class of triggers")
        balanced = self.release.balance if balance is None else list(balance)
        keys = self._study(Roc, {"classes": classes, "classifiers": [classifier], "pt": pt, "balance": balanced})
        (scorer,) = keys.classifiers
        if not isinstance(scorer, Observable | Classifier) or scorer.type.startswith("best"):
            raise InputError("give an observable, or one classifier to train")
        window = keys.pt or _window(self.description.phase_space.pt)
        self._require_inside(window)
        tilts, remarks = self._tilts([scorer])
        context = Here(self.release.seed)
        sign = None
        if isinstance(scorer, Observable):
            jets, folds = keys.balanced(context.seed, *self._fitted_jets(self._files, classes, window))
            sign = 1 if Ranking(scorer(jets), folds.labels).auc(folds.weights) >= 0.5 else -1

        def result_of(files: Files) -> RocResult:
            by_class = self._fitted_jets(files, classes, window)
            if isinstance(scorer, Observable):
                measurement = keys.measurement(Signed(scorer, sign or 1), window, by_class, context)
            else:
                measurement = keys.measurement(keys.cross_fitted(scorer, by_class, context), window, by_class, context)
            prefix = f"{files.unfolding.view}, {scorer.title()}"
            tolerance = self.description.method["tolerance"]
            sums, verdicts = files.sums(measurement, tilts, sign or 1).judged(score_shares, tolerance, prefix)
            curve = Curve(
                **dict(keys.separation(sums).record()),
                view=files.unfolding.view,
                classifier=scorer.type,
                label=scorer.title(),
                jets={name: len(each) for name, each in zip(classes, by_class, strict=True)},
                effective_jets={
                    name: effective_size(each.weight) for name, each in zip(classes, by_class, strict=True)
                },
                sign=sign,
                symbol=scorer.symbols()[0] if isinstance(scorer, Observable) else None,
                irc_safe=scorer.is_irc_safe(),
            )
            return RocResult(
                classes=classes,
                pt=window if np.isfinite(window[1]) else None,
                fpr=FPR.tolist(),
                curves=[curve],
                differences=[],
                kinematics=[],
                correction=self.description.method["type"],
                tests=_checks(files.unfolding, prefix) + verdicts,
            )

        return self._with_systematics(result_of, remarks)

    def _study(self, kind: type[Asked], given: dict[str, Any]) -> Asked:
        """The study that a run would make of these keys, if the jets have all that it needs."""
        keys = {"classes": list(self.release.samples), "views": [self.description.view]} | given
        plain = {key: np.asarray(value).tolist() if key in ("bins", "pt") else value for key, value in keys.items()}
        try:
            study = kind.model_validate(plain)
        except ValidationError as failure:
            raise InputError(first_error(failure)) from None
        if any(each.results is None for each in parts_of(study, Reference)):
            raise InputError("name the output folder of a designed observable as its 'results'")
        for name in sorted(study.particle_fields() - set(self.description.phase_space.particle_fields)):
            raise InputError(f"needs the particles' {name}, which the released jets do not have")
        for name in sorted(study.event_scalars() - self._files.scalar_names()):
            raise InputError(f"needs the scalar '{name}', which the released jets do not have")
        return with_stored(study)

    def _require_inside(self, edges: Sequence[float]) -> None:
        low, high = _window(self.description.phase_space.pt)
        if edges[0] < low or edges[-1] > high:
            raise InputError(
                f"jets from {edges[0]:g} to {edges[-1]:g} GeV are not all in the release's phase space, "
                f"which is {low:g} to {high:g} GeV"
            )

    def _require_filled(self, keys: Spectrum) -> None:
        """Raise if bins or slices name a pT that the phase space lacks, as a run does."""
        space = self.description.phase_space
        tag = space.truth_view.get("tag")
        is_cone = bool(space.truth_view.get("cone"))
        try:
            check_jet_ranges(keys, StoredJets(self.description.method["to"], space.pt[0], tag and tag["pt"], is_cone))
        except ValidationError as failure:
            raise InputError(first_error(failure)) from None

    @staticmethod
    def _fitted_jets(files: Files, classes: list[str], pt: tuple[float, float]) -> list[Jets]:
        by_class = [files.jets(name, pt, is_bounded=True) for name in classes]
        if not all(map(len, by_class)):
            raise InputError(f"the release has no jets from {pt[0]:g} to {pt[1]:g} GeV")
        return by_class

    def _number_of(self, wanted: Observable | Classifier) -> int | None:
        """Among the release's observables. Their definitions are read anew, as a later release may add keys."""
        if isinstance(wanted, Classifier):
            return None
        own = identity(wanted)
        for number, each in enumerate(self.description.observables):
            if each.entry_bins != own["entry_bins"] or each.definition["type"] != own["definition"]["type"]:
                continue
            if each.definition == own["definition"]:
                return number
            if make_plugin(each.definition, "observable", "correlator").settings() == own["definition"]:
                return number
        return None

    def _tilts(self, measured: Sequence[Observable | Classifier]) -> tuple[list[int], list[str]]:
        """The numbers of the tilts that give the `unseen` error, and a remark on whatever was not an input."""
        observables = self.description.observables
        tilts = []
        remarks = []
        for each in measured:
            number = self._number_of(each)
            tilts += list(range(len(observables))) if number is None else [number]
            if number is not None and observables[number].is_input:
                continue
            remark = (
                f"{each.title()} was not among the inputs of the unfolding, which were {', '.join(self.inputs)}. "
                "Whatever they do not determine of it is the simulation's."
            )
            if number is None:
                remark += " Its 'unseen' error is the largest from their tilts, and may be too small."
            warnings.warn(remark, NotAnInputWarning, stacklevel=3)
            remarks.append(remark)
        return list(dict.fromkeys(tilts)), remarks

    def _with_divisors(self, sums: ClassSums, files: Files, keys: Spectrum) -> ClassSums:
        kind = keys.yield_kind()
        if kind is None:
            return sums
        for name in sums.classes:
            if kind not in files.divisors(name):
                known = ", ".join(["bins", "jets", "area", *files.divisors(name)])
                raise InputError(f"'{name}' cannot be normalised to {kind} in this release; it can to {known}")
        return replace(sums, classes={n: with_divisor(own, files.divisors(n)[kind]) for n, own in sums.classes.items()})

    def _with_systematics(self, result_of: Callable[[Files], Result], remarks: list[str]) -> Result:
        nominal = result_of(self._files)
        shifts: dict[str, list[Shifts]] = {}
        for title, files in self._files.patches():
            shifts.setdefault(title, []).append(shifts_of(result_of(files), nominal))
        result = with_systematics(nominal, shifts, self.release.systematics, self.release.systematic_groups)
        space = self.description.phase_space
        notes = [f"{name}: {note}" for name, each in self.release.samples.items() for note in each.notes]
        update = {
            "remarks": [*remarks, *result.remarks, *notes],
            "selection": space.selection,
            "jet_definitions": {self.description.method["to"]: space.jets},
        }
        return result.model_copy(update=update)


def _checks(unfolding: ReleasedUnfolding, prefix: str) -> list[Verdict]:
    return [test.model_copy(update={"name": f"{prefix}: {test.name}"}) for test in unfolding.checks]
