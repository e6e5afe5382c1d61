from pathlib import Path

import awkward as ak
import pytest
from typer.testing import CliRunner

import jqexp
from jqexp.cli import app
from jqexp.workflow.demo import write_demo, write_sample

CONFIGS = [
    path
    for path in sorted((Path(__file__).parents[2] / "analysis_configs").glob("*.yaml"))
    if "template" not in path.name and not path.stem.endswith("_run")
]
READER = {"type": "jagged", "truth": {name: name for name in ("pt", "eta", "phi", "mass", "pid", "charge")}}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("demo"), events=500, strength=1.5, workers=2)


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


def test_the_demo_finds_the_toy_and_calls_it_a_toy(demo):
    results = jqexp.run(demo, demo.parent, overrides=["studies.information.classifiers=[girth]"])
    assert results.studies["information"].curves[0].auc.value > 0.6
    assert results.studies["girth"].passed
    assert results.samples["aa"].notes == ["toy quenching, strength 1.5"]


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_shipped_configs_fit_the_generated_samples(demo, config):
    result = CliRunner().invoke(app, ["check", str(config), "--set", f"data_dir={demo.parent / 'data'}"])
    assert result.exit_code == 0, result.output
