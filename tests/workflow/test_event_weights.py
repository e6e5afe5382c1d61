"""The generator's weights in pT-hat bins, and weights that are dummies."""

import numpy as np
import pytest
from support import layouts, runs, toys

import jqexp
from jqexp.core.plugins import make_plugin
from jqexp.readers.base import Reader

PARTICLES = toys.sprays(12, width=0.02)


def jet_weights(folder, **sample):
    return jqexp.Analysis(runs.write_config(folder, sample=sample)).jets("a", "v").weight.to_numpy()


def test_a_pthat_bin_adds_up_to_its_cross_section_before_any_cut(tmp_path):
    weights = np.array([-1.0, *range(1, 12)])
    toys.write_tree(tmp_path / "a.root", toys.branches(PARTICLES, weight=1940 * weights))
    sample = {"files": None, "pthat_bins": [{"files": "a.root", "cross_section": 4, "efficiency": 0.5}]}
    assert jet_weights(tmp_path, **sample) == pytest.approx(2 * weights / 65)
    select = {"events": "weight > 1940 * 9", "weight": "3"}
    assert jet_weights(tmp_path, **sample, select=select) == pytest.approx(3 * 2 * weights[-2:] / 65)


def one_table(path):
    columns = {"event": PARTICLES.row, "pt": PARTICLES.pt, "eta": PARTICLES.eta, "phi": PARTICLES.phi}
    return layouts.write_trees(path, {"events": columns | {"w": np.full(len(PARTICLES.pt), 0.5)}})


FLAT = {"type": "flat", "keys": "event", "truth": {"pt": "pt", "eta": "eta", "phi": "phi"}, "weight": "w"}


@pytest.mark.parametrize(
    ("reader", "write"),
    [
        ("hiforest", lambda path: layouts.hiforest(path, PARTICLES, np.zeros(12), PARTICLES)),
        ("alice_o2", lambda path: layouts.alice_o2(path, PARTICLES, np.zeros(12), PARTICLES)),
        ("hepmc", lambda path: layouts.hepmc(path.with_suffix(".hepmc"), PARTICLES)),
        (FLAT, one_table),
    ],
)
def test_every_layout_gives_its_weights_without_its_particles(tmp_path, reader, write):
    path = str(write(tmp_path / "a.root"))
    adapted = make_plugin(reader, "reader").adapted(path)
    assert adapted.weights(path, 12).tolist() == Reader.weights(adapted, path, 12).tolist() == [0.5] * 12


@pytest.mark.parametrize(("weight", "factor"), [(-1.0, None), (0.0, None), (1.0, "-1")])
def test_a_sample_without_a_positive_weight_is_refused(tmp_path, weight, factor):
    toys.write_tree(tmp_path / "a.root", toys.branches(PARTICLES, weight=np.full(12, weight)))
    with pytest.raises(jqexp.InputError, match="none of the first 12 events has a positive weight"):
        jet_weights(tmp_path, select={"weight": factor})


@pytest.mark.parametrize(
    ("weights", "generators", "expected"),
    [
        ([-1, -1, -1, -1], [-1, -1, -1, -1], [1, 1, 1, 1]),
        ([-1, 0.5, 0, 0.25], [-1, -1, -1, -1], [0.5, 0.25]),
        ([-1, -1, 0.5, 0.25], [-1, -1, 0, 1], [0.25]),
    ],
    ids=["measured", "one generator", "with gap events"],
)
def test_o2s_dummy_weights_reach_no_event(tmp_path, weights, generators, expected):
    trees = {}
    for frame, rows in (("DF_1", slice(0, 2)), ("DF_2", slice(2, 4))):
        trees[f"{frame}/O2jcollision"] = {"fPosZ": np.zeros(2)}
        trees[f"{frame}/O2jtrack"] = {"fIndexJCollisions": [0, 1], "fPt": [9.0, 8], "fEta": [0.0, 0], "fPhi": [1.0, 1]}
        trees[f"{frame}/O2jcollisionmcinfo"] = {
            "fWeight": np.array(weights[rows], "f4"),
            "fGetSubGeneratorId": generators[rows],
        }
    events = jqexp.read_events(layouts.write_trees(tmp_path / "AO2D.root", trees), "alice_o2")
    assert events.weight.to_list() == expected
