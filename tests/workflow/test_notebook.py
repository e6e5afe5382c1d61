import gc
import tempfile
from importlib.metadata import version

import awkward as ak
import numpy as np
import pytest
from support import runs, toys

import jqexp


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toys.write_tree(tmp_path / "a.root", toys.branches(toys.sprays(300), weight=np.linspace(1, 2, 300)))
    return {
        "samples": {"a": {"files": tmp_path / "a.root", "reader": toys.READER}},
        "views": {"v": {"from": "truth"}, "unused": {"like": "v", "min_constituent_pt": 5}},
        "studies": {
            "s": runs.GIRTH | {"bins": np.linspace(0, 0.3, 4), "pt": (90, np.float32(130)), "replicas": 20},
            "r": {"type": "roc", "classes": ["a.even", "a.odd"], "views": "v", "classifiers": "girth", "expect": 0.5},
        },
    }


def test_the_public_names():
    assert dir(jqexp) == [
        "Analysis",
        "InputError",
        "__version__",
        "load_results",
        "load_unfolded",
        "plot",
        "read_events",
        "run",
        "tables",
    ]
    assert all(hasattr(jqexp, name) for name in dir(jqexp)) and jqexp.__version__ == version("jqexp")


def test_the_jets_give_the_spectrum_and_nothing_is_left_behind(config, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    analysis = jqexp.Analysis(config)
    jets = analysis.jets("a", "v", pt=(90, 130))
    dphi = (jets.constituents.phi - jets.phi + np.pi) % (2 * np.pi) - np.pi
    girth = ak.sum(jets.constituents.pt * np.hypot(jets.constituents.eta - jets.rapidity, dphi), axis=1) / jets.pt
    spectrum = analysis.run().studies["s"].classes["a"]
    histogram = spectrum.to_hist()
    expected, _ = np.histogram(girth.to_numpy(), histogram.axes[0].edges, weights=jets.weight.to_numpy(), density=True)
    np.testing.assert_allclose(histogram.values(), expected)
    np.testing.assert_allclose(histogram.variances(), np.square(spectrum.stat))
    assert ak.min(analysis.jets("a", "unused").constituents.pt) > 5
    del analysis
    gc.collect()
    assert [path.name for path in tmp_path.iterdir()] == ["a.root"]


@pytest.mark.draws
def test_figures_and_tables_are_those_of_the_output_folder(config, tmp_path):
    results = jqexp.Analysis(config).run(out="out")
    assert jqexp.load_results("out") == results
    assert jqexp.plot(results, "s").keys() == {path.stem for path in (tmp_path / "out/figures/s").iterdir()}
    frame = jqexp.tables(results, "s")["v_a"]
    assert frame["value"].tolist() == results.studies["s"].classes["a"].values and frame["high"].iloc[-1] == 0.3
    frames = jqexp.tables(results, "r")
    assert frames["auc"]["value"].item() == results.studies["r"].curves[0].auc.value and len(frames["tests"]) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda config: jqexp.Analysis(config | {"jets": {"radios": 1}}), r"^config: jets\.radios: .*'radius'"),
        (lambda config: jqexp.Analysis(config | {"name": object()}), "cannot hold"),
        (lambda config: jqexp.Analysis(config | {"jets": {"min_pt": np.nan}}), "min_pt"),
        (lambda config: jqexp.Analysis(config).jets("b", "v"), "no sample 'b'"),
        (lambda config: jqexp.plot(jqexp.Analysis(config).run(), "t"), "no study 't'"),
    ],
)
def test_a_slip_is_named(config, call, message):
    with pytest.raises(jqexp.InputError, match=message):
        call(config)
