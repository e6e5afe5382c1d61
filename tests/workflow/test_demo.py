from pathlib import Path

import awkward as ak
import pytest
from support.docs import blocks
from typer.testing import CliRunner

import jqexp
from jqexp.cli import app
from jqexp.workflow.demo import write_demo, write_sample
from jqexp.workflow.workers import started

CONFIGS = [
    path
    for path in sorted((Path(__file__).parents[2] / "analysis_configs").glob("*.yaml"))
    if "template" not in path.name and not path.stem.endswith("_run")
]
READER = {"type": "jagged", "truth": {name: name for name in ("pt", "eta", "phi", "mass", "pid", "charge")}}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with started(2) as workers:
        return write_demo(tmp_path_factory.mktemp("demo"), 500, 1.5, workers)


def test_generated_samples_are_physical_and_independent(demo):
    first, second = (jqexp.read_events(demo.parent / f"data/pythia_{name}_*", READER).truth for name in ("pp", "vac"))
    assert len(first) == len(second) == 500 and first.pt[0, 0] != second.pt[0, 0]
    pions = ak.flatten(first[first.pid == -211])
    assert ak.all(pions.charge == -1) and ak.all(abs(pions.mass - 0.13957) < 1e-5)


def test_a_demo_file_gives_the_same_events_wherever_it_is_written(tmp_path):
    written = []
    for folder in (tmp_path / "a", tmp_path / "elsewhere"):
        folder.mkdir()
        write_sample(folder / "toy_pbpb_00.root", 5, 1.0)
        written.append(jqexp.read_events(folder / "toy_pbpb_00.root", READER).to_list())
    assert written[0] == written[1]


@pytest.fixture(scope="module")
def results(demo):
    return jqexp.run(demo, demo.parent)


def test_the_demo_finds_the_toy_and_calls_it_a_toy(results):
    widest = results.studies["girth"].ratio
    assert widest.values[-1] < 1 - 3 * widest.stat[-1]
    assert results.studies["information"].curves[0].auc.value > 0.5
    assert results.passed and results.samples["aa"].notes == ["toy quenching, strength 1.5"]
    for name in ("raa", "girth"):
        (truth,) = results.studies[name].overlays
        assert truth.values == pytest.approx(results.studies[f"true_{name}"].ratio.values)
        assert truth.chi2 < 3 * truth.ndf


@pytest.mark.draws
def test_a_ratio_of_falling_spectra_has_a_linear_axis(results):
    figures = jqexp.plot(results, "raa")
    (overlay,) = (figure for name, figure in figures.items() if name.startswith("overlay"))
    assert [each.axes[0].get_yscale() for each in (overlay, figures["final_ratio"])] == ["linear", "linear"]
    assert figures["final_spectra"].axes[0].get_yscale() == "log"


def test_the_manuals_examples_run_on_the_demos_release(demo, results, monkeypatch, tmp_path):
    (tmp_path / "demo").symlink_to(demo.parent)
    monkeypatch.chdir(tmp_path)
    names = {}
    for _, text in blocks("unbinned.md", "python"):
        exec(text, names)
    released = names["unfolded"].spectrum("pt", [35, 45, 60], normalise="cross_section").classes["aa"]
    assert names["value"] / [10, 15] == pytest.approx(released.values)
    assert names["replicas"].std(axis=0, ddof=1) / [10, 15] == pytest.approx(released.stat, rel=1e-4)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_shipped_configs_fit_the_generated_samples(demo, config):
    result = CliRunner().invoke(app, ["check", str(config), "--set", f"data_dir={demo.parent / 'data'}"])
    assert result.exit_code == 0, result.output
