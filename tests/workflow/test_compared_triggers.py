"""A trigger that only one of two compared classes has."""

import numpy as np
import pytest
from support import toys

import jqexp

EVENTS = 1500
THRESHOLD = 15
FIRED = {"trigger": "fired == 1"}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """All files have the same kind of jet. `fired` is a track above the threshold, and `skim` has only such events."""
    folder = tmp_path_factory.mktemp("compared")
    for seed, name in enumerate(["aa", "pp", "skim"]):
        particles = toys.sprays(EVENTS, seed, width=0.03, pt=(30, 200))
        if name == "skim":
            particles = particles.take(np.flatnonzero(particles.max(particles.pt) > THRESHOLD))
        scalars = {"fired": 1 * (particles.max(particles.pt) > THRESHOLD), "number": np.arange(len(particles))}
        toys.write_tree(folder / f"{name}.root", toys.branches(particles, **scalars), seed=name)
    aa = {"files": "aa.root", "reader": toys.READER | {"scalars": {name: name for name in ("fired", "number")}}}
    return {
        "data_dir": str(folder),
        "samples": {"aa": aa, "pp": {"like": "aa", "files": "pp.root"}},
        "jets": {"min_pt": 30},
        "views": {"v": {"from": "detector"}},
        "defaults": {"classes": ["aa", "pp"], "views": "v", "pt": [30, 70], "replicas": 50},
        "studies": {"s": {"type": "roc", "classifiers": "leading_particle"}},
    }


def result(config, changes):
    return jqexp.Analysis(config, cache=f"{config['data_dir']}/cache", overrides=changes).run().studies["s"]


@pytest.mark.parametrize("files", ["pp.root", "skim.root"])
@pytest.mark.parametrize(
    "study", [{}, {"studies.s": {"type": "spectrum", "observable": "girth", "bins": [0, 1]}}], ids=["roc", "spectrum"]
)
def test_it_is_refused_with_the_cut_that_evens_it_out(config, files, study):
    with pytest.raises(jqexp.InputError, match=f"only 'pp' has the trigger.*leading_track: {THRESHOLD}'"):
        result(config, {"samples.pp.files": files, "samples.pp.select": FIRED} | study)


def test_it_is_refused_as_a_cut_on_events_too(config):
    with pytest.raises(jqexp.InputError, match="depends on the jets as a trigger does, and 'aa' does not have it"):
        result(config, {"samples.pp.select": {"events": "fired == 1"}})


@pytest.mark.parametrize("files", ["pp.root", "skim.root"])
@pytest.mark.parametrize(
    "remedy",
    [
        {"views.v.leading_track": THRESHOLD},
        {"studies.s.where": f"leading_particle * pt > {THRESHOLD + 1}"},
        {"studies.s.pt": [130, 200]},
        {"samples.aa.select": FIRED},
    ],
    ids=["leading track", "where", "window", "both"],
)
def test_the_classes_are_alike_once_it_is_evened_out(config, files, remedy):
    auc = result(config, {"samples.pp.files": files, "samples.pp.select": FIRED} | remedy).curves[0].auc
    assert abs(auc.value - 0.5) < 3 * auc.stat < 0.12


@pytest.mark.parametrize("trigger", ["bit(number, 0)", "number >= 0"], ids=["prescale", "minimum bias"])
def test_a_trigger_that_ignores_the_jets_is_harmless(config, trigger):
    curve = result(config, {"samples.pp.select": {"trigger": trigger}}).curves[0]
    assert abs(curve.auc.value - 0.5) < 3 * curve.auc.stat < 0.12
    assert (curve.jets["pp"] < 0.7 * curve.jets["aa"]) == ("bit" in trigger)
