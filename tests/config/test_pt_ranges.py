"""A range of pT that a result names is filled as a whole, or else refused."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jqexp import InputError
from jqexp.config.load import load
from jqexp.config.pt_ranges import StoredJets, require_stored, selected_range

READER = {"type": "jagged", "truth": {"pt": "pt", "eta": "eta", "phi": "phi"}}
DIJET = {"type": "leading_jet", "pt": [100, 200]}
VIEWS = {
    "reco": {"from": "detector"},
    "low": {"from": "truth", "jets": {"min_pt": 32}},
    "high": {"from": "truth", "jets": {"min_pt": 80}},
    "cone": {"from": "detector", "cone": {"around": "reco"}},
    "subtracted": {"like": "cone", "subtract": "constituent"},
    "hard": {"like": "reco", "min_constituent_pt": 2},
    "dijet": {"like": "low", "tag": DIJET},
    "hadron": {"like": "hard", "tag": {"type": "hadron", "pt": [1, 30]}},
    "hard_hadron": {"like": "hadron", "tag.pt": [20, 50]},
}
GIRTH = {"observable": "girth", "bins": [0, 1]}
TRACKS = {"type": "fragmentation", "variable": "pt"}


def loaded(**study):
    """The jets of `reco` start at 60 GeV, and the particles lie between 0.15 and 30 GeV."""
    sample = {"files": "a.root", "reader": READER, "select": {"particles": "0.15 < pt < 30 and abs(eta) < 1"}}
    studies = {"s": {"type": "spectrum", "classes": "a", "views": "reco"} | study}
    return load({"samples": dict.fromkeys(["a", "b"], sample), "views": VIEWS, "studies": studies})


def formula(text, *bins, **define):
    return {"observable": {"type": "expression", "formula": text, "define": define}, "bins": bins}


def pt(*bins):
    return {"observable": "pt", "bins": bins}


def balance(*bins):
    return {"views": "dijet", "observable": "balance", "bins": bins}


def corrected(to, **keys):
    return {"correct": {"type": "bayes", "to": to, "response": "b"} | keys}


REFUSED = [
    ("s.bins: .*below jets.min_pt .60", pt(50, 70, 100)),
    ("s.bins: .*below jets.min_pt", pt(40, 60, 100)),
    ("s.bins: .*below jets.min_pt", pt(50, 70) | {"observable": {"type": "pt", "groom": "soft_drop"}}),
    ("s.against.bins: .*below jets.min_pt", GIRTH | {"against": pt(50, 70)}),
    ("s.bins: .*below jets.min_pt", formula("log(pt)", 4, 5)),
    ("s.bins: .*below jets.min_pt", formula("1 / x", 0.01, 0.02, x="pt")),
    ("s.bins: .*below jets.min_pt", formula("anchor_pt", 50, 70) | {"views": "cone"}),
    ("s.bins: .*'high'", pt(70, 100) | corrected("high")),
    ("s.bins: .*'reco'", pt(40, 100) | corrected("low")),
    ("s.bins: .*'pt' window", pt(60, 80, 100) | {"pt": [70, 100]}),
    ("s.bins: .*'pt' window", pt(60, 80, 100) | {"pt": [60, 90]}),
    ("s.against.bins: .*'pt' window", GIRTH | {"against": pt(60, 120), "pt": [60, 100]}),
    ("s.bins: .*meet at 70", pt(60, 80, 100) | {"pt": [60, 70, 100]}),
    ("s.bins: .*the cut 'pt > 61'", pt(60, 80) | {"where": "pt > 61 and girth < 0.1"}),
    ("s.where: .*below jets.min_pt", GIRTH | {"where": "50 < pt < 70"}),
    ("s.where: .*below jets.min_pt", pt(60, 80) | {"where": "pt > 50", "normalise": "jets"}),
    ("s.where: .*below jets.min_pt", {"type": "roc", "classes": ["a", "b"], "classifiers": "girth", "where": "pt > 9"}),
    ("s.where: .*below jets.min_pt", GIRTH | {"views": "dijet", "where": "balance > 0.3"}),
    ("s.bins: .*state the cut", balance(0.3, 1)),
    ("s.bins: .*below jets.min_pt", formula("(tag_pt - pt) / (tag_pt + pt)", 0, 0.6) | {"views": "dijet"}),
    ("s.bins: .*the tag's window", formula("tag_pt", 100, 250) | {"views": "dijet"}),
    ("detector_pt: .*below jets.min_pt", pt(60, 80) | corrected("low", detector_pt={"a": [50, 200]})),
    ("s.pt: without a window", GIRTH | corrected("low")),
    ("s.pt: without a window", GIRTH | {"classes": ["a", "b"], "views": [{"a": "reco", "b": "low"}]}),
    ("s.bins: .*below 2 GeV", {"views": "hard", "observable": TRACKS, "bins": [1, 5]}),
    ("s.bins: .*0.15 < pt < 30", {"observable": TRACKS, "bins": [0, 5]}),
    ("s.views: .*0.15 < pt < 30", GIRTH | {"views": "hard_hadron"}),
    (
        "s.values: .*below 2 GeV",
        {"type": "scan", "classes": ["a", "b"], "views": "hard", "classifier": "girth"}
        | {"over": "min_constituent_pt", "values": [1, 3]},
    ),
]
ACCEPTED = [
    pt(60, 80, 100) | {"pt": [60, 80, 100], "where": "pt > 60"},
    pt(70, 80) | {"pt": [60, 100]},
    pt(60, 80) | {"where": "pt > 50"},
    pt(60, 80) | corrected("low", detector_pt=[70, 200]),
    pt(-20, 0, 20) | {"views": "cone"},
    formula("log(pt)", math.log(60), 5),
    formula("mass / pt", 0, 1),
    GIRTH | {"where": "pt < 100"},
    GIRTH | {"where": "pt > 50", "pt": [60, 80]},
    GIRTH | corrected("high"),
    GIRTH | corrected("low") | {"where": "pt > 60"},
    GIRTH | {"views": ["reco", "low", "hadron"]},
    {"type": "tuning", "classes": ["a", "b"], "views": "subtracted", "parameters": {"alpha": [0, 1]}},
    balance(0.32, 1),
    balance(0.2, 1) | {"where": "tag_pt > 160"},
    balance(0, 1) | {"pt": [40, 1000]},
    formula("tag_pt", 100, 200) | {"views": "dijet", "where": "balance > 0.32"},
    {"views": "hard", "observable": TRACKS, "bins": [2, 30]},
]


@pytest.mark.parametrize(("message", "study"), REFUSED)
def test_a_partly_filled_range_is_refused_at_its_key(message, study):
    with pytest.raises(InputError, match=message):
        loaded(**study)


@pytest.mark.parametrize("study", ACCEPTED)
def test_a_filled_range_is_accepted(study):
    loaded(**study)


@given(st.integers(55, 65), st.integers(95, 105), st.integers(60, 65), st.integers(95, 105))
def test_bins_in_tev_are_accepted_exactly_if_they_lie_within_the_window(low, high, start, end):
    study = formula("pt / 1000", low / 1000, high / 1000) | {"pt": [start, end]}
    if start <= low and high <= end:
        loaded(**study)
    else:
        with pytest.raises(InputError, match=r"s\.bins"):
            loaded(**study)


def test_a_window_that_a_caller_asks_for_starts_within_the_stored_jets():
    require_stored((60, 80), StoredJets("reco", 60))
    with pytest.raises(InputError, match=r"below jets.min_pt \(60\)"):
        require_stored((50, 80), StoredJets("reco", 60))


@pytest.mark.parametrize(
    ("where", "left"),
    [(None, (50, 200)), ("girth < 0.1", (50, 200)), ("pt > 70", (70, 200)), ("60 < pt < 90", (60, 90))],
)
def test_a_cut_narrows_the_range_that_a_release_states(where, left):
    config, _ = loaded(observable="girth", bins=[0, 1], where=where)
    (study,) = config.studies.values()
    assert selected_range(study, StoredJets.of(study.views[0], config.views, config.jets), (50, 200)) == left
