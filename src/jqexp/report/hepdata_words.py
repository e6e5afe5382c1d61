"""What a HEPData table says of itself: its name, description, qualifiers and keywords, by HEPData's conventions."""

import html
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jqexp.report.canvas import listed, plain
from jqexp.report.panels import NORMALISED, density_label, is_nuclear_modification
from jqexp.report.parts import Qualifier, Series
from jqexp.results.base import Results, StudyResult
from jqexp.results.conditions import Conditions
from jqexp.results.roc import Curve
from jqexp.results.spectrum import Ratio, SpectrumResult

METHODS = {"bayes": "iterative Bayesian unfolding", "omnifold": "OmniFold", "bin_by_bin": "bin-by-bin factors"}


def without_html(label: str) -> str:
    """Return a label that may hold LaTeX as HEPData must get it. Its pages read HTML first, also between $ signs."""
    return html.escape(label, quote=False)


def escaped(words: str) -> str:
    """Return plain words as HEPData must get them, so that it shows neither HTML nor mathematics in them."""
    return without_html(plain(words))


@dataclass(frozen=True)
class Described:
    """A series of the study with this `name`."""

    results: Results
    name: str
    series: Series

    @property
    def study(self) -> StudyResult:
        return self.results.studies[self.name]

    @property
    def classes(self) -> list[str]:
        return list(self.series.classes or self.study.classes)

    @cached_property
    def conditions(self) -> list[Conditions]:
        return [self.results.conditions_of(name) for name in self.classes]

    @property
    def labels(self) -> list[str]:
        return [self.results.label_of(name) for name in self.classes]

    def is_r_aa(self) -> bool:
        points = self.series.points
        if not isinstance(self.study, SpectrumResult) or not isinstance(points, Ratio):
            return False
        return is_nuclear_modification(self.results, self.study, points)

    def quantity(self) -> str:
        """Return the column's header, which may hold LaTeX."""
        study = self.study
        if not isinstance(study, SpectrumResult):
            return self.series.y_label
        if isinstance(self.series.points, Ratio):
            return r"$R_\mathrm{AA}$" if self.is_r_aa() else plain(" / ".join(self.labels))
        return density_label(study, self.results.sample_of(self.classes[0])[0].exposure == "t_aa", with_unit=False)

    def point_name(self, name: str) -> str:
        """Of a point that is a classifier. A lone view goes without saying."""
        return escaped(name.removeprefix(f"{self._lone_view()}: "))

    def _lone_view(self) -> str | None:
        curves: list[Curve] = getattr(self.study, "all_curves", list)()
        return curves[0].view if len({each.view for each in curves}) == 1 else None

    def title(self) -> str:
        """The study, then what tells this table from its others. HEPData makes links and file names of it."""
        study = self.study
        view, *rest = self.series.name or [""]
        if isinstance(study, SpectrumResult):
            what = self.labels[0] if len(self.classes) == 1 else "R_AA" if self.is_r_aa() else "ratio"
            places = [each.replace("pt_", "pT ").replace("slice_", "slice ").replace("_", "-") for each in rest[:-1]]
            parts = [what, *([view] if study.other_views else []), *places]
        elif self.series.of:
            parts = ["ROC", *([] if self._lone_view() else [view]), *rest]
        else:
            parts = [self.series.y_label, *self.series.name[1:]]
        words = " ".join([self.name, *parts]).replace("%", "pct")
        return "".join(letter if letter.isalnum() or letter in " ._-+" else "_" for letter in words)

    def _level(self) -> str:
        correction = getattr(self.study, "correction", None)
        if correction:
            return f"Corrected to particle level by {METHODS.get(correction, correction)}."
        known = self.study.jet_definitions
        views = [self.series.view] if self.series.view in known else list(known)
        levels = {view in self.study.truth_views for view in views}
        if levels == {True}:
            return "At generator level."
        return "Not corrected for the detector." if levels == {False} else ""

    def description(self) -> str:
        study = self.study
        labels = [escaped(each) for each in self.labels]
        if isinstance(study, SpectrumResult):
            symbol = without_html(f"${study.symbol}$")
            if self.is_r_aa():
                what = f"Nuclear modification factor of jets against {symbol}: {labels[0]} over {labels[1]}."
            elif len(labels) > 1:
                what = (
                    f"Ratio of the {symbol} spectra, {labels[0]} over {labels[1]}, each {NORMALISED[study.normalise]}."
                )
            else:
                what = f"Spectrum of {symbol} in {labels[0]}, {NORMALISED[study.normalise]}."
        else:
            subject = f"ROC curve of {self.series.of}" if self.series.of else self.series.caption
            what = f"{escaped(subject)}, for {' against '.join(labels)}."
        more = [self._level(), *(f"{line}." for line in study.selection), *study.remarks]
        if study.is_inconclusive():
            more.append("A closure test is inconclusive.")
        failure = "FAILED a null or closure test." if study.passed is False else ""
        return " ".join(filter(None, [failure, what, *map(escaped, more)]))

    def reactions(self) -> list[str]:
        """Such as PB PB --> JET X. There are none unless every class says what its beams are."""
        jet = "CHARGED JET" if self.results.style.jets.startswith("charged") else "JET"
        beams = [each.beams() for each in self.conditions]
        return list(dict.fromkeys(f"{' '.join(each)} --> {jet} X" for each in beams if each)) if all(beams) else []

    def _energies(self) -> list[float]:
        """In GeV."""
        return list(dict.fromkeys(round(1000 * each.sqrt_s_nn, 6) for each in self.conditions if each.sqrt_s_nn))

    def qualifiers(self) -> list[dict[str, Any]]:
        style = self.results.style
        jets = self.results.jets_of(self.study, self.series.view)
        pt = self.series.pt or self.study.pt
        energies = self._energies()
        radii = {definition["radius"] for definition in jets}
        is_in_rapidity = all("max_rapidity" in definition for definition in jets)
        is_pp = all(each.beams() == ("P", "P") for each in self.conditions)
        centralities = dict.fromkeys(each.centrality for each in self.conditions if each.centrality)
        known = [
            Qualifier("RE", ", ".join(self.reactions())),
            Qualifier("SQRT(S)" if is_pp else "SQRT(S)/NUCLEON", _one_or_all(energies), "GeV"),
            Qualifier("CENTRALITY", escaped(" / ".join(centralities))),
            Qualifier("JET ALGORITHM", escaped(f"anti-kT {style.jets}".strip())),
            Qualifier("R", _one_or_all(sorted(radii))),
            Qualifier("ABS(YRAP(JET))" if is_in_rapidity else "ABS(ETARAP(JET))", f"< {listed(jets, 'max_eta')}"),
            Qualifier("PT(JET)", f"{pt[0]:g} - {pt[1]:g}" if pt else f"> {listed(jets, 'min_pt')}", "GeV"),
        ]
        for each in self.series.qualifiers:
            value = without_html(each.value) if isinstance(each.value, str) else each.value
            known.append(Qualifier(without_html(each.name), value, without_html(each.unit)))
        if not self.reactions():
            # A system that is not two beams, such as a generator's name.
            known.insert(0, Qualifier("SAMPLE", escaped(" / ".join(self.labels))))
        return [
            {"name": each.name, "value": each.value} | ({"units": each.unit} if each.unit else {})
            for each in known
            if each.value != ""
        ]

    def keywords(self) -> list[dict[str, Any]]:
        study = self.study
        phrases = ["Inclusive Jet Production" if not study.selection else "Jet Production"]
        observable = "EFF" if self.series.of else ""
        if isinstance(study, SpectrumResult):
            variable = study.observable.partition("(")[0].upper().replace("_", "")
            observable = f"DSIG/D{variable}" if study.normalise == "cross_section" else f"DN/D{variable}"
            if self.is_r_aa():
                observable = "RAA"
                phrases.append("Nuclear Modification Factor")
        if not isinstance(study, SpectrumResult) or study.observable != "pt":
            phrases.append("Jet Substructure")
        if any(each.beams() not in (None, ("P", "P")) for each in self.conditions):
            phrases.append("Jet Quenching")
        lists: dict[str, list[Any]] = {
            "reactions": self.reactions(),
            "observables": [escaped(observable)] if observable else [],
            "cmenergies": self._energies(),
            "phrases": phrases,
        }
        return [{"name": name, "values": values} for name, values in lists.items() if values]


def _one_or_all(numbers: list[float]) -> float | str:
    return numbers[0] if len(numbers) == 1 else ", ".join(f"{each:g}" for each in numbers)
