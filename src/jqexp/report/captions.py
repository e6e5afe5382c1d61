"""For each kind of figure: where it stands in the report, and what to look for in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from jqexp.results.base import Points
from jqexp.statistics.uncertainty import BUILT_IN, source_names

Section = Literal["result", "inputs", "method", "tests", "errors", "details"]


@dataclass(frozen=True)
class Caption:
    section: Section
    title: str
    text: str


_ERRORS = "Bars are statistical errors, and boxes systematic ones."
CAPTIONS = {
    "final_spectra": Caption(
        "result",
        "Spectra",
        f"{_ERRORS} Bins can be correlated, so judge a difference by the covariance and not by eye.",
    ),
    "final_ratio": Caption(
        "result",
        "Ratio",
        f"Look for a departure from 1. {_ERRORS} A grey box around 1 is the global error, common to all bins.",
    ),
    "final_roc": Caption(
        "result",
        "ROC curves",
        "The further a curve lies above the diagonal, the more the two classes' jets differ. AUC is the area under it: "
        "0.5 for no difference. Bands are total errors.",
    ),
    "inputs_particles": Caption(
        "inputs",
        "Particles",
        "The selected particles that the jet finding gets, after any embedding. Look for holes in eta and phi that the "
        "data have and their simulation lacks, and for a tail of fake tracks at high pT.",
    ),
    "inputs_events": Caption(
        "inputs",
        "Events",
        "Vertex, centrality and background fluctuations, where a sample has them. An embedded sample should follow the "
        "data. The fluctuation is a random cone's pT less rho times its area, with rho from a grid median; its mean "
        "should be small against its width.",
    ),
    "inputs_pthat": Caption(
        "inputs",
        "Stitched pT-hat spectrum",
        "Each shade is one pT-hat bin, scaled by its cross section. Their sum should fall smoothly: a step at a border "
        "means a wrong cross section or number of events.",
    ),
    "inputs_runs": Caption(
        "inputs",
        "Yield by run",
        "Jets and particles per event in each run, or in each file if the events have no run number. Both should be "
        "flat. A run that stands out had another detector or another trigger.",
    ),
    "detector_level": Caption(
        "tests",
        "Data, simulation and refolding",
        "Top and middle: the measured jets and their simulation, with unit area. They may differ, but the simulation "
        "must cover the data. Bottom: the result, folded with the response, over the data. It should be near 1.",
    ),
    "jet_response": Caption(
        "method",
        "Response in pT",
        "Scale and resolution are the mean and the width of detector over truth pT; the storage threshold raises the "
        "scale where matching is low. The trigger, the matching and the detector-level range (kinematic) each keep the "
        "shown share of the truth jets that are left. Purity is the share of measured jets with a truth jet. Where an "
        "efficiency or the purity is low, the result leans on the simulation. The background in jets is what is "
        "left of it after any subtraction.",
    ),
    "response": Caption(
        "method",
        "Response in the observable",
        "Where the jets of each truth bin are measured. A weak diagonal means bins narrower than the resolution.",
    ),
    "iterations": Caption(
        "tests",
        "Result against iterations",
        "The result after other numbers of iterations, over the chosen one. Half and twice as many should lie within "
        "about the grey statistical error; their distance is part of the systematic error.",
    ),
    "closure": Caption(
        "tests",
        "Closure",
        "Simulations with a known truth, unfolded as the data are, over that truth. All should be 1 within their bars.",
    ),
    "unfolding": Caption(
        "tests",
        "Weights and convergence",
        "A long tail of weights means that few simulated jets carry the result. The refolded chi-square should have "
        "levelled off at the chosen number of iterations.",
    ),
    "uncertainties": Caption(
        "errors",
        "Errors by source",
        "Look for the source that dominates each bin. What both classes share should shrink in the ratio.",
    ),
    "correlation": Caption(
        "errors",
        "Statistical correlations",
        "Strong negative correlations between neighbours mean too narrow bins, or too many iterations.",
    ),
    "spectrum": Caption(
        "details",
        "Spectra in each view",
        f"{_ERRORS} Dotted lines are uncorrected: their distance from the points is the size of the correction.",
    ),
    "overlay": Caption(
        "details",
        "Comparison",
        "Below, each table over this result, whose total error is the band. The chi-square has both covariances.",
    ),
    "plane": Caption("result", "Plane", "The density in both variables. Look for regions where the classes differ."),
    "roc": Caption(
        "details",
        "ROC curves in each view",
        "Bands are total errors. A null test should lie on the diagonal. A corrected curve should lie on or above its "
        "detector-level one, as a detector only destroys information.",
    ),
    "views": Caption(
        "result", "Views", "One classifier in each view. A lower curve means that the view has lost information."
    ),
    "threshold": Caption(
        "result", "Threshold", "With and without soft particles. A gap is information that lies in those particles."
    ),
    "loss": Caption(
        "result",
        "Information lost",
        "Bits lost to the background's noise, and to each subtractor on top. Shorter is better.",
    ),
    "modified": Caption(
        "result",
        "Modified jets",
        "The first class less the part that may be unmodified. Look for where it leaves the second.",
    ),
    "scan": Caption("result", "Scan", "Where the curves level off, further inputs or jets add no information."),
    "multiplicities": Caption(
        "result",
        "Multiplicities",
        "Constituents in each view. Look for background that is left, or signal that is lost.",
    ),
    "pt_residuals": Caption(
        "result", "pT residuals", "Measured less true pT. A good subtractor gives a narrow peak around 0."
    ),
    "tuning": Caption(
        "result",
        "Tuning",
        "Better points lie towards the upper left. Quote the open one, which did not take part in the choice.",
    ),
    "front": Caption(
        "result",
        "AUC against terms",
        "Look for the fewest terms that come close to the best AUC. It is measured on other events.",
    ),
    "distributions": Caption(
        "result",
        "Distributions",
        "Each class with unit area. The less they overlap, the better the observable separates.",
    ),
    "formula": Caption(
        "result", "Formula", "The observable in closed form. In a graph, a dot is a particle and a line an angle."
    ),
    "correlations": Caption(
        "result", "Correlations", "Observables that are strongly correlated carry the same information."
    ),
    "accuracy": Caption(
        "result",
        "Accuracy",
        "Right decisions against the jets in an experiment. The formulas should keep up with the network.",
    ),
    "strengths": Caption("details", "Penalty", "Look for the strongest penalty on the inputs that costs no accuracy."),
    "input_bounds": Caption(
        "details", "Inputs in use", "Bounds on the derivatives by each input. Only a few should be left at the end."
    ),
    "fronts": Caption(
        "details",
        "Formulas' errors",
        "How well formulas of each length imitate the network. Look for where the error stops falling.",
    ),
    "parameter": Caption(
        "result", "Parameter", "The estimates of held-out experiments should agree with the true values."
    ),
    "map": Caption(
        "result",
        "Information map",
        "The bits in each cell alone show where in the jet the classes differ. They do not add up.",
    ),
}


def caption_of(kind: str, label: str) -> Caption:
    """A plugin's figure has its `label` as its caption."""
    if label or kind not in CAPTIONS:
        return Caption("result", kind.replace("_", " ").capitalize(), label)
    return CAPTIONS[kind]


SOURCES = {
    "unfolding": (
        "the bias of the regularisation: in each bin the largest of the shifts under other numbers of iterations, "
        "another prior, pT range or binning, and of 'unresolved'"
    ),
    "unresolved": "the root mean square bias on truths whose fine shape the detector cannot tell apart",
    "unseen": "the part of a change in the observable, in the named class, that the correction does not recover",
    "non-closure": "the bias in closure tests",
    "combinatorial": "the error of the number of combinatorial jets that were subtracted, or put into a class",
    "seeds": "the spread between the networks of the ensemble",
    "model": "the distance of bin-by-bin factors from iterative Bayesian unfolding",
}
"""jqexp's own sources of systematic error, by the start of their names."""
_RULES = {"max": "the largest", "rms": "the root mean square", "quadrature": "the quadrature sum"}


def explained(numbers: Iterable[Points], config: Mapping[str, Any]) -> dict[str, str]:
    """Return the meanings of these numbers' sources and variations that are jqexp's own, or groups of the `config`."""
    groups = {title: each.get("group") for title, each in config.get("systematics", {}).items()}
    source_of = source_names(groups)
    meanings = {}
    for name in dict.fromkeys(name for points in numbers for name in (*points.sources, *points.shifts)):
        members = [title for title, source in source_of.items() if source == name and groups[title]]
        start = name.partition(":")[0]
        if members:
            rule = config.get("systematic_groups", {}).get(groups[members[0]], "max")
            meanings[name] = f"in each bin {_RULES[rule]} of the errors from {', '.join(members)}"
        elif name not in groups and start.removesuffix(BUILT_IN) in SOURCES and start not in source_of.values():
            meanings[start] = SOURCES[start.removesuffix(BUILT_IN)]
    return meanings
