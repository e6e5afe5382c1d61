"""How a run was made, in words and tables, from the settings that its results hold."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from jqexp.config.document import Document
from jqexp.report.hepdata_words import METHODS
from jqexp.report.panels import NORMALISED
from jqexp.report.parts import Table
from jqexp.results.base import Results, StudyResult
from jqexp.results.blind import BlindResult
from jqexp.results.roc import Curve
from jqexp.results.spectrum import SpectrumResult
from jqexp.results.unfolding import UnfoldingReport

Settings = Mapping[str, Any]


def stored_config(results: Results) -> Settings:
    return Document.parse(results.provenance.get("config", "{}"), "the stored config").data


def brief(value: Any) -> str:
    """A plugin as its type with its parameters, and any other value as a config would have it."""
    if isinstance(value, list):
        return f"[{', '.join(map(brief, value))}]"
    if not isinstance(value, Mapping):
        return f"{value:g}" if isinstance(value, float) else str(value)
    given = {key: item for key, item in value.items() if key != "type" and (_is_set(item) or item is False)}
    keys = ", ".join(f"{key} {brief(item)}" for key, item in given.items())
    if "type" not in value:
        return f"({keys})"
    return f"{value['type']} ({keys})" if keys else str(value["type"])


def _is_set(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_is_set, value.values()))
    return value is not None and value is not False and value != []


def sample_table(results: Results, config: Settings) -> Table:
    rows = []
    for name, sample in config.get("samples", {}).items():
        files = results.provenance.get("inputs", {}).get(name)
        if files is None:
            continue
        report = results.samples.get(name)
        cuts = {key: cut for key, cut in sample.get("select", {}).items() if key != "hole_distance" and _is_set(cut)}
        binned = f" in {len(sample['pthat_bins'])} pT-hat bins" if sample.get("pthat_bins") else ""
        row = [
            name + (" (blind)" if report and report.blind else ""),
            report.conditions.text() if report else "",
            f"{len(files)}{binned}",
            f"{sum(file['entries'] for file in files):,}",
            "; ".join(f"{key}: {cut}" for key, cut in cuts.items()),
            "; then ".join(brief(step) for step in (sample.get("steps") or {}).values()),
            brief(sample["exposure"])[1:-1] if sample.get("exposure") else "",
        ]
        rows.append(row)
    header = ["sample", "collisions", "files", "entries", "selection", "steps", "exposure (1/mb)"]
    return Table(header, rows, "Steps change a sample's detector level, in order.")


def view_table(results: Results, config: Settings) -> Table:
    used = {count.view for study in results.studies.values() for count in study.jet_counts}
    # A blind sample's jets are not counted.
    used |= {view for study in results.studies.values() for view in study.jet_definitions}
    used |= {cut.partition(":")[0] for sample in results.samples.values() for cut in sample.cutflow}
    rows = []
    for name, view in config.get("views", {}).items():
        if name not in used or view.get("mixed"):
            continue
        anchor = config["views"].get((view.get("cone") or {}).get("around"), {})
        own = {
            key: value for each in (anchor, view) for key, value in each.get("jets", {}).items() if value is not None
        }
        jets = config.get("jets", {}) | own
        others = {k: v for k, v in view.items() if k not in ("from", "subtract", "jets") and _is_set(v) and v != 0}
        edge = f"|y| < {jets['max_rapidity']:g}" if jets.get("max_rapidity") else f"|eta| < {jets['max_eta']:g}"
        row = [
            name,
            view["from"],
            f"anti-kT, R = {jets['radius']:g}, {edge}, pT > {jets['min_pt']:g} GeV",
            brief(view["subtract"]) if view.get("subtract") else "none",
            "; ".join(f"{key} {brief(value)}" for key, value in others.items()),
        ]
        rows.append(row)
    header = ["view", "particles", "stored jets", "background subtraction", "further settings"]
    return Table(header, rows, "A view is a recipe from a sample's events to jets.")


def systematic_table(config: Settings) -> Table:
    rows = []
    for name, each in config.get("systematics", {}).items():
        patches = [
            ", ".join(f"{path} = {brief(value)}" for path, value in p.items()) for p in each.get("patches") or []
        ]
        what = " | ".join(patches) or f"a flat {100 * each['relative']:g}%"
        treatment = []
        if each.get("smooth") is not None:
            treatment.append(f"smoothed by a polynomial of degree {each['smooth']}")
        if each.get("one_sided"):
            treatment.append("one-sided")
        if each.get("group"):
            treatment.append(f"in the group {each['group']} ({config['systematic_groups'].get(each['group'], 'max')})")
        rows.append([name, what, "; ".join(treatment)])
    caption = "The analysis is repeated with each variation. Of several, the largest shift in each bin counts."
    return Table(["systematic", "variations", "treatment"], rows, caption)


def unfoldings(result: StudyResult) -> list[tuple[str, Mapping[str, UnfoldingReport]]]:
    """Each of a study's, under words that tell it from the others."""
    if isinstance(result, SpectrumResult):
        return [(view.view, view.unfolding) for view in result.views() if view.unfolding]
    if isinstance(result, BlindResult):
        return [(f"{each.view}, {each.classifier}", each.classes) for each in result.unfoldings]
    curves: list[Curve] = getattr(result, "all_curves", list)()
    return [(f"{each.view}, {each.label}", each.unfolding) for each in curves if each.unfolding]


def unfolding_table(result: StudyResult) -> Table:
    listed = unfoldings(result)
    rows = []
    for title, reports in listed:
        for name, each in reports.items():
            row = [
                name if len(listed) == 1 else f"{title}: {name}",
                each.response,
                f"from {each.detector_min_pt:g} GeV" if each.detector_min_pt else "all stored",
                "" if each.combinatorial is None else f"{each.combinatorial:.1%}",
                str(each.iterations or "") + (f", after a change to {brief(each.chosen)[1:-1]}" if each.chosen else ""),
                f"{each.effective_jets:,.0f}",
            ]
            rows.append(row)
    header = [
        "class",
        "response",
        "measured jets",
        "combinatorial jets subtracted",
        "iterations",
        "effective truth jets",
    ]
    return Table(header, rows)


def method_text(name: str, result: StudyResult, config: Settings) -> str:
    study = config.get("studies", {}).get(name)
    if not study:
        return ""
    views = []
    for view in study["views"]:
        views.append(view if isinstance(view, str) else " and ".join(f"{own} for {of}" for of, own in view.items()))
    sentences = [f"It takes the jets of {' and '.join(study['classes'])}, in the view {'; '.join(views)}."]
    if study.get("pt"):
        windows = ", ".join(f"{low:g} to {high:g}" for low, high in pairwise(study["pt"]))
        sentences.append(f"Their pT is {windows} GeV.")
    sentences += [f"{line}." for line in result.selection]
    if isinstance(result, SpectrumResult):
        sentences.append(f"The observable is {brief(study['observable'])}, with the bin edges {brief(study['bins'])}.")
        sentences.append(f"The spectra are {NORMALISED[result.normalise]}.")
    if study.get("classifiers"):
        sentences.append(f"The classifiers are {'; '.join(map(brief, study['classifiers']))}.")
    if study.get("folds"):
        sentences.append(f"A trained classifier scores each of {study['folds']} folds without having seen it.")
    if study.get("balance"):
        sentences.append(f"The classes are reweighted to one spectrum in {' and '.join(study['balance'])}.")
    correct = study.get("correct") or {}
    if correct:
        sentences += _correction_text(correct)
    # Discovery counts right decisions, and the omnifold package has a default of its own.
    replicas = correct.get("replicas") or (None if correct.get("engine") == "omnifold" else study["replicas"])
    if replicas and study["type"] != "discovery":
        sentences.append(f"Statistical errors come from {replicas} bootstrap replicas of the events.")
    return " ".join(sentences)


def _correction_text(correct: Settings) -> list[str]:
    told_elsewhere = ("type", "to", "response", "closure", "closure_samples", "tolerance", "export")
    method = {key: value for key, value in correct.items() if key not in told_elsewhere}
    method["type"] = METHODS.get(correct["type"], correct["type"])
    sentences = [f"It is corrected to the view {correct['to']} by {brief(method)}."]
    if correct["type"] == "omnifold" and not correct.get("inputs"):
        sentences.append("Its inputs are the pT, seventeen standard observables, and what the study measures.")
    if correct.get("iterations", 0) is None and correct.get("engine") != "omnifold":
        sentences.append("The number of iterations is chosen from the refolded chi-square.")
    if not correct["closure"]:
        return [*sentences, "No closure test was run."]
    limit = 100 * correct["tolerance"]
    return [*sentences, f"A closure test fails if it is significant and misplaces over {limit:g}% of the jets."]
