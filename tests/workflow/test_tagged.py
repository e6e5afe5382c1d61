"""Tags, cuts and flow from files to corrected results, in toys whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from support import toys
from support.numbers import assert_same_numbers

import jqexp
from jqexp import InputError
from jqexp.core.arrays import wrap
from jqexp.core.jets import Jets

PHOTON = {"type": "object", "detector": "photon", "truth": "true", "pt": [70, 200], "min_dphi": 2.0}
KINEMATICS = ("pt", "eta", "phi")
OBSERVED = {f"photon_{name}": {"branch": f"photon_{name}[0]", "optional": True} for name in KINEMATICS}


def stray_jets(count, seed):
    """A jet anywhere, in most events."""
    jets = toys.sprays(count, seed, multiplicity=6, pt=(20, 50))
    return jets.select((np.random.default_rng(seed).random(count) < 0.8)[jets.row])


def write_photon_jets(path, count, seed, share, with_strays=False):
    """A photon of 50 to 150 GeV, found in 70% of the events, and in half of all a jet with this `share` of its pT."""
    random = np.random.default_rng(seed)
    true = {"pt": random.uniform(50, 150, count), "eta": np.zeros(count), "phi": random.uniform(-3, 3, count)}
    jets = toys.turned_to(toys.sprays(count, seed, multiplicity=6, pt=(1, 1)), true["phi"] + np.pi)
    pt = true["pt"] * random.normal(share, 0.1, count).clip(0.1)
    jets = replace(jets, pt=jets.pt * pt[jets.row]).select((random.random(count) < 0.5)[jets.row])
    measured = true | {"pt": true["pt"] * random.normal(1.05, 0.08, count)}
    is_found = random.random(count) < 0.7
    scalars = {f"true_{name}": values for name, values in true.items()}
    for name, values in measured.items():
        scalars[f"photon_{name}"] = [[value] * int(found) for value, found in zip(values, is_found, strict=True)]
    toys.write_tree(
        path,
        toys.branches(jets.overlay(stray_jets(count, seed + 1)) if with_strays else jets, **scalars),
        seed=path.name,
    )


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagged")
    write_photon_jets(folder / "aa.root", 5000, 1, share=0.7, with_strays=True)
    write_photon_jets(folder / "true.root", 5000, 1, share=0.7)
    write_photon_jets(folder / "mc.root", 6000, 3, share=0.8)
    none = {f"photon_{name}": [[0.0]] * 3000 for name in KINEMATICS}
    toys.write_tree(folder / "pool.root", toys.branches(stray_jets(3000, 5), **none), seed="pool")
    reader = toys.READER | {"scalars": OBSERVED | {f"true_{name}": f"true_{name}" for name in KINEMATICS}}
    samples = {name: {"files": f"{name}.root", "reader": reader} for name in ("aa", "true", "mc")}
    samples["pool"] = {"files": "pool.root", "reader": toys.READER | {"scalars": OBSERVED}}
    samples["mc"]["steps"] = {"embed": {"type": "embed", "into": "pool", "veto_pt": None}}
    return {
        "data_dir": folder,
        "samples": samples,
        "jets": {"min_pt": 15, "max_eta": 0.5},
        "views": {"reco": {"from": "detector", "tag": PHOTON}, "truth": {"from": "truth", "tag": PHOTON}},
        "defaults": {"classes": "aa", "views": "reco", "replicas": 40},
    }


BALANCE = {"type": "spectrum", "observable": "balance", "bins": [0.1, 0.5, 0.7, 1.2], "normalise": "tags"}
BALANCE["pt"] = [15, 1000]
CORRECT = {"type": "bayes", "to": "truth", "response": "mc", "closure": False, "detector_pt": [15, 1000]}


def run(config, **studies):
    return jqexp.Analysis(config | {"studies": studies}, cache=config["data_dir"] / "cache").run().studies


def pulls(found, true):
    assert np.max(found.syst) < 0.2 * np.max(np.abs(true.values))
    return (np.array(found.values) - true.values) / np.sqrt(np.square([found.stat, found.syst, true.stat]).sum(axis=0))


def test_a_yield_per_tag_is_freed_of_stray_jets_and_of_the_photons_response(config):
    cut = {"where": "pt > 60", "bins": [0.3, 0.7, 1.2]}
    true = {"classes": "true", "views": "truth"}
    studies = run(
        config,
        found=BALANCE | {"correct": CORRECT},
        true=BALANCE | true,
        cut=BALANCE | cut | {"correct": CORRECT},
        true_cut=BALANCE | cut | true,
    )
    truth = studies["true"].classes["true"]
    assert np.diff(truth.edges) @ truth.values == pytest.approx(0.5, abs=0.025)
    assert pulls(studies["found"].uncorrected["aa"], truth)[0] > 10
    assert np.abs(pulls(studies["found"].classes["aa"], truth)).max() < 2.5
    assert np.diff(truth.edges) @ studies["found"].classes["aa"].values == pytest.approx(0.5, abs=0.04)
    assert np.abs(pulls(studies["cut"].classes["aa"], studies["true_cut"].classes["true"])).max() < 2.5
    assert studies["cut"].selection[-1] == "Where pt > 60"


def test_stray_jets_cancel_against_a_reference_class(config):
    difference = BALANCE | {"observable": "pt", "bins": [20, 35, 50, 80, 150], "reference": {"pt": [50, 62]}}
    studies = run(
        config,
        measured=difference | {"classes": ["aa", "true"]},
        corrected=difference | {"correct": CORRECT},
        true=difference | {"classes": "true", "views": "truth"},
    )
    assert np.abs(pulls(*studies["measured"].classes.values())).max() < 2.5
    # Every class of photons has a jet in half of its events, so the difference integrates to almost nothing.
    truth = studies["true"].classes["true"]
    assert truth.values[0] < -3 * truth.stat[0] and truth.values[-1] > 3 * truth.stat[-1]
    assert np.diff(truth.edges) @ truth.values == pytest.approx(0, abs=0.06)
    assert np.abs(pulls(studies["corrected"].classes["aa"], truth)).max() < 2.5


def test_each_class_has_its_own_reference_scale(config):
    per_tag = BALANCE | {"classes": ["aa", "true"], "observable": "pt", "bins": [20, 50, 150]}
    scales = {"aa": 0.8, "true": 1.1}
    views = config["views"] | {"low": {"from": "detector", "tag": PHOTON | {"pt": [50, 62]}}}
    studies = run(
        config | {"views": views},
        high=per_tag,
        low=per_tag | {"views": "low"},
        difference=per_tag | {"reference": {"pt": [50, 62], "scale": scales}},
    )
    for name, scale in scales.items():
        high, low, difference = (np.array(each.classes[name].values) for each in studies.values())
        assert difference == pytest.approx(high - scale * low)
    assert studies["difference"].selection[-1].startswith("Less 0.8 (aa), 1.1 (true) times")


@pytest.mark.parametrize("method", ["bayes", "bin_by_bin"])
def test_a_release_has_the_tags_and_the_reference_class(config, tmp_path, method):
    keys = {"observable": "pt", "bins": [20, 35, 50, 80, 150], "normalise": "tags"}
    reference = {"pt": [50, 62], "scale": {"aa": 0.9} if method == "bayes" else 1}
    study = BALANCE | keys | {"pt": None, "reference": reference, "correct": CORRECT | {"type": method, "export": True}}
    systematics = {"scale": {"samples.mc.jet_energy": {"scale": 1.02}}}
    whole = config | {"studies": {"s": study}, "systematics": systematics}
    run = jqexp.Analysis(whole, cache=config["data_dir"] / "cache").run(tmp_path).studies["s"]
    released = jqexp.load_unfolded(tmp_path, "s").spectrum(**keys)
    assert_same_numbers(released.classes["aa"], run.classes["aa"], but={"jets", "effective_jets"})
    assert released.selection == run.selection


def test_a_classifier_takes_a_tagged_view_and_a_cut(config):
    roc = {"type": "roc", "classes": ["true", "mc"], "views": "truth", "classifiers": "balance", "balance": []}
    studies = run(config, every=roc, hard=roc | {"where": "tag_pt > 110"})
    # Two Gaussians that are one width apart.
    assert studies["every"].curves[0].auc.value == pytest.approx(0.76, abs=0.025)
    assert studies["hard"].curves[0].jets["true"] / studies["every"].curves[0].jets["true"] == pytest.approx(
        0.5, abs=0.04
    )


REFUSED = {
    "events that the normalisation still counts": {"where": "pt > 20 and tag_pt > 100"},
    "a slice of the events": {
        "against": {"observable": {"type": "expression", "formula": "true_eta"}, "bins": [-1, 1]}
    },
    "no scalar 'girht'.*girth": {"where": "girht > 0.1", "normalise": "bins"},
    "one scale for each of: aa": {"reference": {"pt": [50, 62], "scale": {"pp": 1}}},
    "needs a tag": {"views": "plain"},
    "same kind of tag": {"correct": CORRECT | {"to": "plain"}, "observable": "pt", "normalise": "bins"},
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_would_give_a_wrong_yield_is_refused(config, message):
    with pytest.raises(InputError, match=message):
        run(config | {"views": config["views"] | {"plain": {"from": "truth"}}}, study=BALANCE | REFUSED[message])


@pytest.mark.parametrize("study", [{"type": "loss"}, {"type": "tuning", "parameters": {"alpha": [0, 1]}}], ids=str)
def test_a_study_of_the_same_jets_in_several_views_takes_no_cut(config, study):
    with pytest.raises(InputError, match="needs the same ones"):
        run(config, study=study | {"classes": ["aa", "mc"], "where": "girth < 0.1"})


def test_the_jets_v2_is_not_the_backgrounds(tmp_path):
    """A flowing background pushes jets over the threshold in the event plane, and the response knows that."""
    for seed, (name, v2) in enumerate({"aa": 0.1, "mc": 0.0}.items()):
        random = np.random.default_rng(seed)
        jets = toys.sprays(5000, seed, multiplicity=4, pt=(1, 1))
        jets = replace(jets, pt=jets.pt * (40 + random.exponential(15, 5000))[jets.row])
        angle = random.uniform(0, np.pi, 40_000)
        angle = angle[random.random(40_000) < (1 + 2 * v2 * np.cos(2 * angle)) / 2][:5000]
        psi = wrap(Jets.of(jets).phi - angle)
        lump = toys.turned_to(toys.sprays(5000, 7, width=0.01, multiplicity=0, pt=(1, 1)), Jets.of(jets).phi)
        lump = replace(lump, eta=Jets.of(jets).eta, pt=5 + 4 * np.cos(2 * angle))
        measured = {f"track_{key}": values for key, values in toys.branches(jets.overlay(lump)).items()}
        toys.write_tree(tmp_path / f"{name}.root", toys.branches(jets, psi2=psi) | measured, seed=name)
    reader = toys.READER | {"detector": {key: f"track_{key}" for key in KINEMATICS}, "scalars": {"psi2": "psi2"}}
    study = {"type": "spectrum", "classes": "aa", "views": "reco", "pt": [55, 120], "replicas": 40}
    study["correct"] = CORRECT | {"detector_pt": [30, 1000]}
    study |= {"observable": {"type": "plane_angle", "resolution": 0.8}, "bins": [0, 0.5, 1.1, 1.571]}
    config = {
        "data_dir": tmp_path,
        "samples": {name: {"files": f"{name}.root", "reader": reader} for name in ("aa", "mc")},
        "jets": {"min_pt": 30},
        "views": {"reco": {"from": "detector"}, "truth": {"from": "truth"}},
    }
    result = run(config, v2=study)["v2"]
    flow = result.classes["aa"].flow
    assert result.uncorrected["aa"].flow.value > 0.125 + 5 * flow.stat
    assert flow.value == pytest.approx(0.1 / 0.8, abs=2.5 * flow.stat)
