"""Writing a study's release, once its systematics have been unfolded too."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import jqexp
from jqexp.config.pt_ranges import StoredJets, selected_range
from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.core.names import file_name, unused
from jqexp.corrections.errors.unfolding import Closure
from jqexp.observables.base import Basis
from jqexp.observables.symbolic import identifier
from jqexp.reconstruction.views import lineage, tag_of
from jqexp.results import release as records
from jqexp.results.base import Results
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.sums import NOMINAL
from jqexp.statistics.uncertainty import UNSEEN
from jqexp.studies.class_views import view_of
from jqexp.studies.normalisation import Yield, divisor
from jqexp.studies.released import Released
from jqexp.workflow.biased_cuts import FirstEvents
from jqexp.workflow.filling import repairing
from jqexp.workflow.release.trees import fingerprint, true_batches, unfolded_batches, write_tree
from jqexp.workflow.release.validation import validated
from jqexp.workflow.session import Session
from jqexp.workflow.sharing import without_folders
from jqexp.workflow.systematics import error_rules
from jqexp.workflow.triggers import TriggeredSample, is_skim

# A ROOT branch's name, with room for its prefix and its number.
_LONGEST_NAME = 60


def write_release(nominal: Session, varied: Mapping[str, Sequence[Session]], results: Results) -> None:
    """From the sessions in which the study ran: the `nominal` one, and one for each patch of each systematic."""
    assert nominal.folder
    config = nominal.plan.config
    study = config.studies[nominal.study]
    folder = nominal.folder / records.FOLDER / file_name(nominal.study)
    folder.mkdir(parents=True, exist_ok=True)
    writers = [_Writer(nominal, number, varied, folder) for number in range(len(nominal.released))]
    described = [(each.released, repairing(nominal.plan, nominal.workers, each.unfolding)) for each in writers]
    references = {released.reference_of: each for released, each in described if released.reference_of}

    samples = {}
    for name in study.classes:
        report, _ = results.sample_of(name)
        exposure = config.samples[config.split_half(name)[0]].exposure
        samples[name] = records.ReleasedSample(
            label=report.label,
            conditions=results.conditions_of(name),
            notes=report.notes,
            global_error=exposure.error if exposure else 0.0,
        )
    settings = study.settings()
    release = records.Release(
        analysis=config.name,
        study=nominal.study,
        jqexp=jqexp.__version__,
        seed=config.seed,
        samples=samples,
        reference=settings.get("reference"),
        balance=settings.get("balance", ["pt", "eta"]),
        systematics=error_rules(config, nominal.study),
        systematic_groups=config.systematic_groups,
        unfoldings=[
            each.model_copy(update={"reference": references.get(released.view)})
            for released, each in described
            if not released.reference_of
        ],
    )
    (folder / records.DESCRIPTION).write_text(release.model_dump_json(indent=1) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class _Writer:
    """Of the study's unfolding with this `number`."""

    session: Session
    number: int
    varied: Mapping[str, Sequence[Session]]
    folder: Path

    @property
    def released(self) -> Released:
        return self.session.released[self.number][0]

    def unfolding(self) -> records.ReleasedUnfolding:
        released = self.released
        observables = validated(released, self.session)
        tilts = [f"tilt_{n}_{identifier(each.name)[:_LONGEST_NAME]}" for n, each in enumerate(observables)]
        return records.ReleasedUnfolding(
            view=released.view,
            classifier=released.classifier,
            method=without_folders(released.correct.settings()),
            phase_space=self._phase_space(),
            observables=observables,
            bases=[each.title() for each in released.seen.inputs if isinstance(each, Basis)],
            checks=released.unfolding.checks,
            classes={name: self._class(name, tilts) for name in released.unfolding.classes},
        )

    def _phase_space(self) -> records.PhaseSpace:
        released = self.released
        config = self.session.plan.config
        truth_view = config.views[released.correct.to]
        names = [config.split_half(released.correct.response_of(name))[0] for name in released.unfolding.classes]
        responses = [config.samples[name] for name in names]
        level = truth_view.source
        cuts = [cut for each in responses for cut in (each.select.particles, getattr(each.select, level)) if cut]
        is_charged = any(config.views[each].charged for each in lineage(released.correct.to, config.views))
        read = [each.reader.collection_fields() for each in responses]
        fields = {"pid", "charge"}.intersection(*(each.get(level) or each["truth"] for each in read))

        def ends(pt: tuple[float, float]) -> records.OpenRange:
            return pt[0], pt[1] if np.isfinite(pt[1]) else None

        study = config.studies[self.session.study]
        stored = StoredJets.of(released.correct.to, config.views, config.jets)
        return records.PhaseSpace(
            jets=config.definition_of(released.correct.to).numbers(),
            pt=ends(selected_range(study, stored, released.valid_pt)),
            stored_pt=ends(released.stored_pt),
            truth_view=without_folders(truth_view.settings()),
            particles=list(dict.fromkeys(["charged", *cuts] if is_charged else cuts)),
            particle_fields=sorted(fields),
            selection=study.selection(config.views),
        )

    def _class(self, name: str, tilts: list[str]) -> records.ReleasedClass:
        released = self.released
        unfolded = released.unfolding.classes[name]
        path = self.folder / self.session.released[self.number][1][name]

        def beside(*words: str) -> Path:
            stem = unused(file_name(path.stem, *words), lambda each: (self.folder / f"{each}.root").exists())
            return self.folder / f"{stem}.root"

        systematics, patched_weights = self._systematics(name, path, beside)
        # A run has the tilt of the observable that it measures. A release has that of every input.
        tilts = tilts[: len(unfolded.released_tilts)]
        trials = [each for each in unfolded.varied if each.kind != UNSEEN]
        trials += [replace(each, kind=kind) for kind, each in zip(tilts, unfolded.released_tilts, strict=True)]
        batches = unfolded_batches(replace(unfolded, varied=trials), released.stored_pt)
        weights = write_tree(path, batches, dict(zip(tilts, tilts, strict=True)), patched_weights)
        closures = [each for each in released.unfolding.closures if each.test.of_class == name]
        return records.ReleasedClass(
            **dict(weights),
            iterations=unfolded.convergence.iterations if unfolded.convergence else None,
            tilts=tilts,
            systematics=systematics,
            closures=[self._closure(each, beside) for each in closures],
            divisors=_divisors(self.session, released, name),
            fitted_share=unfolded.bounded_share().fraction,
        )

    def _systematics(
        self, name: str, path: Path, beside: Callable[..., Path]
    ) -> tuple[dict[str, list[records.Patched]], dict[str, Floats]]:
        """Also the branches that they add to the nominal file, which is at `path`."""
        pt = self.released.stored_pt
        nominal_jets, _ = fingerprint(self.released.unfolding.classes[name], pt)
        described: dict[str, list[records.Patched]] = {}
        branches: dict[str, Floats] = {}
        for title, sessions in self.varied.items():
            for number, session in enumerate(sessions, 1):
                other = self._counterpart(session, title)
                unfolded = other.unfolding.classes[name]
                jets, values = fingerprint(unfolded, other.stored_pt)
                if jets == nominal_jets:
                    branch = f"systematic_{identifier(title)}_{number}"
                    while branch in branches:
                        branch += "_"
                    branches[branch] = values
                    weights = records.Weights(file=path.name, branches={NOMINAL: branch})
                else:
                    own_file = beside("systematic", title, str(number))
                    weights = write_tree(own_file, unfolded_batches(unfolded.central(), other.stored_pt))
                patched = records.Patched(
                    file=weights.file,
                    branches={NOMINAL: weights.branches[NOMINAL]},
                    divisors=_divisors(session, other, name),
                    fitted_share=unfolded.bounded_share().fraction,
                )
                described.setdefault(title, []).append(patched)
        return described, branches

    def _counterpart(self, session: Session, systematic: str) -> Released:
        """Of the same view and classifier, or else in the same place: a patch may put another in the place of one."""
        others = [each for each, _ in session.released]
        own = self.released
        same = [each for each in others if (each.view, each.classifier) == (own.view, own.classifier)]
        if not same and len(others) != len(self.session.released):
            raise InputError(f"under the systematic '{systematic}', its release has no counterpart of '{own.view}'")
        return same[0] if same else others[self.number]

    def _closure(self, closure: Closure, beside: Callable[..., Path]) -> records.ReleasedClosure:
        test = closure.test
        pt = self.released.stored_pt
        words = "closure", test.sample or test.kind
        bootstrap = Bootstrap(self.session.seed, closure.unfolded.replica_count())
        return records.ReleasedClosure(
            kind=test.kind,
            sample=test.sample,
            unfolded=write_tree(beside(*words, "unfolded"), unfolded_batches(closure.unfolded, pt)),
            true=write_tree(beside(*words, "true"), true_batches(closure.pseudo_data, bootstrap, pt)),
        )


def _divisors(session: Session, released: Released, name: str) -> dict[str, records.Divisor]:
    """For each normalisation that this class can have. A cut on events alone would leave out some that they count."""
    config = session.plan.config
    sample = config.split_half(name)[0]
    view = view_of(released.view, name)
    if not released.has_all_events or (session.cut and session.cut.cuts_events()):
        return {}
    data, response = (
        TriggeredSample(each, FirstEvents(config.samples[each], session.plan.inputs[each]))
        for each in (sample, config.split_half(released.correct.response_of(name))[0])
    )
    has_all_collisions = not is_skim(data, response)
    kinds: list[Yield] = ["events"] if has_all_collisions else []
    exposure = config.samples[sample].exposure
    if exposure and (not session.plan.samples[sample].inputs.skipped if exposure.given() else has_all_collisions):
        kinds.append("cross_section")
    if tag_of(view, config.views):
        kinds.append("tags")
    replicas = released.unfolding.classes[name].replica_count()
    return {kind: divisor(session, kind, name, view, released.correct, replicas) for kind in kinds}
