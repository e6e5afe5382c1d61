"""Data and their response agree in their trigger, and no trigger hides among the cuts on events."""

import numpy as np
import pytest
from support import toys

import jqexp

FIRED = "hardest > 60"
STUDY = {"type": "spectrum", "classes": "data", "views": "reco", "observable": "girth", "bins": [0, 1]}
STUDY["correct"] = {"type": "bayes", "to": "truth", "response": "mc"}


def write(path, pt, run=1, only_fired=False):
    """Each event is one particle."""
    pt = pt[pt > 60] if only_fired else pt
    particles = toys.rows(*[[(each, 0, 1)] for each in pt])
    scalars = {"hardest": pt, "run": np.full(len(pt), run), "vz": np.random.default_rng(len(pt)).normal(0, 5, len(pt))}
    toys.write_tree(path, toys.branches(particles, **scalars), seed=path.name)


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triggers")
    random = np.random.default_rng(1)
    for name in ("data", "mc", "model", "skim"):
        write(folder / f"{name}.root", random.uniform(20, 120, 300), only_fired=name == "skim")
    for low in (20, 40, 60, 80):
        write(folder / f"bin_{low}.root", random.uniform(low, low + 20, 100), run=low)

    def plan(patches):
        reader = toys.READER | {"scalars": {name: name for name in ("hardest", "run", "vz")}}
        config = {
            "data_dir": folder,
            "samples": {name: {"files": f"{name}.root", "reader": reader} for name in ("data", "mc", "model")},
            "views": {"truth": {"from": "truth"}, "reco": {"from": "detector"}},
            "studies": {"s": STUDY},
        }
        return jqexp.Analysis(config, overrides=patches, cache=folder / "cache")

    return plan


DATA = {"samples.data.select.trigger": FIRED}
RESPONSE = {"samples.mc.select.trigger": FIRED}
SKIM = {"samples.data.files": "skim.root"}
NO_FLAG = {"samples.data.reader.scalars": {}}
BINS = [{"files": f"bin_{low}.root", "cross_section": low**-4.0} for low in (20, 40, 60, 80)]
IN_BINS = {"samples.mc.files": None, "samples.mc.pthat_bins": BINS}
CLOSURE = {"studies.s.correct.closure_samples": ["model"]}
REFUSED = [
    ("of 'mc' depends on the jets", IN_BINS | {"samples.mc.select.events": FIRED}),
    ("of 'mc' depends on the jets", {"samples.mc.files": "bin_*.root", "samples.mc.select.events": FIRED}),
    ("'mc' has no trigger", DATA),
    ("'mc' has no trigger", DATA | SKIM),
    ("'mc' has no trigger", DATA | SKIM | {"samples.mc.reader.scalars": {}}),
    ("'mc' has no trigger", SKIM | {"samples.data.select.events": FIRED}),
    ("'mc' has no trigger", DATA | {"views.reco.leading_track": 50}),
    ("'data' is no skim", RESPONSE),
    ("'data' is no skim", RESPONSE | NO_FLAG),
    ("'mc' has the trigger 'hardest > 40'", DATA | SKIM | {"samples.mc.select.trigger": "hardest > 40"}),
    ("'model' has no trigger", DATA | RESPONSE | CLOSURE),
    ("only events that fired", SKIM | RESPONSE | {"studies.s.normalise": "events"}),
    (
        "only events that fired",
        SKIM | DATA | RESPONSE | {"studies.s.normalise": "cross_section", "samples.data.exposure": {"t_aa": 25}},
    ),
]
ACCEPTED = [
    DATA | RESPONSE | CLOSURE | {"samples.model.select.trigger": FIRED, "studies.s.normalise": "events"},
    DATA | {"samples.mc.select.trigger": "not hardest <= 60"},
    RESPONSE | {"samples.data.reader.scalars": {"hlt": "hardest"}, "samples.data.select.trigger": "hlt > 60"},
    RESPONSE | SKIM,
    RESPONSE | SKIM | NO_FLAG,
    RESPONSE | SKIM | {"samples.data.select.events": FIRED},
    DATA | {"views.reco.leading_track": 61},
    DATA | RESPONSE | {"systematics": {"turn_on": {"samples.mc.select.trigger": "hardest > 62"}}},
    IN_BINS | {"samples.mc.select.events": "run > 50 and abs(vz) < 5"},
]


@pytest.mark.parametrize(("message", "patches"), REFUSED)
def test_a_trigger_whose_loss_would_be_corrected_wrongly_is_refused(planned, message, patches):
    with pytest.raises(jqexp.InputError, match=message):
        planned(patches)


@pytest.mark.parametrize("patches", ACCEPTED)
def test_one_trigger_in_data_and_response_is_accepted(planned, patches):
    planned(patches)


@pytest.mark.parametrize(("patches", "can_count"), [(DATA, True), (SKIM, False)], ids=["all events", "skim"])
def test_a_release_has_the_number_of_events_unless_they_are_a_skim(planned, tmp_path, patches, can_count):
    correct = {"studies.s.correct": STUDY["correct"] | {"type": "bin_by_bin", "export": True, "closure": False}}
    planned(patches | RESPONSE | correct | {"studies.s.replicas": 20}).run(tmp_path)
    (released,) = jqexp.load_unfolded(tmp_path, "s").description.classes.values()
    assert ("events" in released.divisors) == can_count
