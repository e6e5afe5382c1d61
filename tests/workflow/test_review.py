"""The numbers behind the review's plots, against what went into the toy."""

import numpy as np
import pytest
from support import toys

import jqexp

EVENTS = 4000
SCALARS = {name: name for name in ("vz", "run", "trig")}
CORRECT = {"type": "bayes", "to": "truth", "response": "mc", "detector_pt": [70, 1000], "iterations": 8}
STUDY = {"type": "spectrum", "classes": "data", "views": "reco", "observable": "pt", "bins": [80, 100, 130, 160]}


def sprays(seed):
    return toys.sprays(EVENTS, seed, width=0.03, multiplicity=8, pt=(40, 220))


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """The trigger keeps 80% of the events. A third of the events of run 7 have lost their jet."""
    folder = tmp_path_factory.mktemp("review")
    for seed, name in enumerate(["data", "mc"]):
        random = np.random.default_rng(seed)
        scalars = {"vz": random.normal(2, 5, EVENTS), "run": 5 + np.arange(EVENTS) % 3}
        scalars["trig"] = 1 * (random.random(EVENTS) < 0.8)
        is_kept = (scalars["run"] != 7) | (random.random(EVENTS) < 2 / 3)
        particles = sprays(seed).select(is_kept[sprays(seed).row])
        toys.write_tree(folder / f"{name}.root", toys.branches(particles, **scalars), seed=name)
    data = {"files": "data.root", "reader": toys.READER | {"scalars": SCALARS}, "select": {"trigger": "trig == 1"}}
    data["jet_energy"] = {"scale": 0.9, "resolution": 0.08}
    return {
        "data_dir": folder,
        "samples": {"data": data, "mc": {"like": "data", "files": "mc.root"}},
        "jets": {"min_pt": 25, "max_eta": 0.5},
        "views": {"truth": {"from": "truth"}, "reco": {"from": "detector"}},
        "studies": {"s": STUDY | {"correct": CORRECT, "replicas": 40, "normalise": "events"}},
    }


@pytest.fixture(scope="module")
def results(config):
    return jqexp.Analysis(config).run()


def pulls(histogram, expected, low=0, high=np.inf):
    edges = np.array(histogram.edges)
    is_used = (edges[:-1] >= low) & (edges[1:] <= high) & (np.array(histogram.errors) > 0)
    assert is_used.sum() >= 2
    return (np.subtract(histogram.values, expected) / np.where(is_used, histogram.errors, 1))[is_used]


def test_scale_resolution_and_efficiencies_are_those_that_were_put_in(results):
    response = results.studies["s"].unfolding["data"].review.response
    for histogram, expected in ((response.scale, 0.9), (response.resolution, 0.9 * 0.08), (response.trigger, 0.8)):
        found = pulls(histogram, expected, 45, 220)
        assert np.abs(found).max() < 3.5 and 0.3 < found.std() < 2
    centres = np.convolve(response.kinematic.edges, [0.5, 0.5], "valid")
    kinematic = np.array(response.kinematic.values)
    assert kinematic[centres < 58].max() < 0.01 and kinematic[(centres > 110) & (centres < 200)].min() > 0.99
    assert response.fluctuations is None and max(response.purity.values) == 1


def test_an_honest_unfolding_refolds_closes_and_settles(results):
    review = results.studies["s"].unfolding["data"].review
    assert all(np.abs(pulls(each.refolded, 1, 70, 200)).max() < 3 for each in review.detector_level)
    (level,) = review.truth_level
    assert list(level.iterations) == [1, 2, 4, 8, 16] and level.iterations[8].values == [1, 1, 1]
    assert len(level.closures) == 2 and all(np.abs(pulls(each, 1)).max() < 3.5 for each in level.closures.values())


def test_the_result_after_fewer_iterations_is_that_of_a_run_with_so_few(config, results):
    fewer = jqexp.Analysis(config, overrides={"studies.s.correct.iterations": 2}).run().studies["s"]
    expected = np.divide(fewer.classes["data"].values, results.studies["s"].classes["data"].values)
    shown = results.studies["s"].unfolding["data"].review.truth_level[0].iterations[2]
    np.testing.assert_allclose(shown.values, expected, 1e-4)


def test_a_response_with_another_scale_shows_in_data_over_simulation(config):
    study = jqexp.Analysis(config, overrides={"samples.mc.jet_energy.scale": 1.2}).run().studies["s"]
    in_pt = study.unfolding["data"].review.detector_level[0]
    means = [np.diff(np.square(each.edges)) @ each.values / 2 for each in (in_pt.data, in_pt.simulation)]
    assert means[1] > 1.15 * means[0]


def test_inputs_are_the_events_own_and_show_a_bad_run(config, results):
    inputs = results.samples["data"].inputs
    read = jqexp.read_events(config["data_dir"] / "data.root", config["samples"]["data"]["reader"])
    for name, values in {
        "vz": read.scalars.vz,
        "pt": np.ravel(read.detector.pt),
        "eta": np.ravel(read.detector.eta),
    }.items():
        histogram = inputs.histograms[name]
        counts = np.histogram(np.asarray(values), histogram.edges)[0]
        np.testing.assert_allclose(EVENTS * np.diff(histogram.edges) * histogram.values, counts, rtol=3e-3, atol=1.1)
    assert inputs.stability.names == ["5", "6", "7"]
    assert np.abs(pulls(inputs.stability.jets, np.array([9, 9, 6]) / 8)).max() < 3
    assert jqexp.Analysis(config, chunk_size=700).run().samples["data"].inputs == inputs


def test_random_cones_have_the_width_of_a_poisson_background(config):
    overrides = {
        "samples.data.steps": {"embed": {"type": "thermal", "dn_deta": 300, "fluctuation": 0.001}},
        "samples.data.select": {"events": "run == 7", "particles": "pt < 6"},
        "views.reco.subtract": "constituent",
        "jets.min_pt": 5,
        "studies.s": STUDY | {"bins": [5, 100], "replicas": 20},
    }
    cones = jqexp.Analysis(config, overrides=overrides).run().samples["data"].inputs.histograms["random_cones"]
    centres = np.convolve(cones.edges, [0.5, 0.5], "valid")
    shares = np.diff(cones.edges) * cones.values
    # sqrt(N <pT^2>), for a Gamma distribution of shape 2 and scale 0.4.
    width = np.sqrt(300 / (2 * np.pi) * np.pi * 0.4**2 * 6 * 0.4**2)
    assert shares.sum() == pytest.approx(1, abs=0.1)
    assert np.sqrt(np.cov(centres, aweights=shares, ddof=0)) == pytest.approx(width, rel=0.08)
    assert abs(np.average(centres, weights=shares)) < 1


def test_pthat_bins_are_stitched_by_their_cross_sections(tmp_path):
    bins = []
    for low, high, cross_section in ((20, 50, 3.0), (50, 200, 0.1)):
        particles = toys.sprays(200, low)
        pthat = np.random.default_rng(low).uniform(low, high, 200)
        toys.write_tree(tmp_path / f"{low}.root", toys.branches(particles, pthat=pthat), seed=str(low))
        bins.append({"files": f"{low}.root", "cross_section": cross_section})
    sample = {"pthat_bins": bins, "reader": toys.READER | {"scalars": {"pthat": "pthat"}}}
    config = {"data_dir": tmp_path, "samples": {"data": sample}, "views": {"reco": {"from": "truth"}}}
    inputs = jqexp.Analysis(config | {"studies": {"s": STUDY | {"replicas": 20}}}).run().samples["data"].inputs
    np.testing.assert_allclose([np.diff(each.edges) @ each.values for each in inputs.pthat], [3.0, 0.1], 1e-3)
