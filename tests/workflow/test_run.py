import json
import subprocess
import sys

import numpy as np
import pytest
import uproot
from support import toys
from typer.testing import CliRunner

import jqexp
from jqexp.cli import app
from jqexp.core.jets import Jets
from jqexp.workflow.store import read_part

GIRTH = {
    "type": "spectrum",
    "views": ["reco"],
    "observable": "girth",
    "bins": [0, 0.06, 0.09, 0.4],
    "correct": {"type": "bin_by_bin", "to": "truth", "response": "mc", "closure": False},
}
NETWORK = {"type": "pfn", "phi": [8], "f": [8], "epochs": 2}
STUDIES = {
    "shape": {"type": "roc", "views": ["reco"], "classifiers": [NETWORK, "girth"], "folds": 2},
    "girth": GIRTH,
}


def command(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments])


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run [1]")
    config = toys.write_analysis(folder, studies=STUDIES)
    return config, folder / "out", jqexp.run(config, out=folder / "out", workers=2)


def test_results_json_keeps_the_contract(done):
    stored = json.loads((done[1] / "results.json").read_text(), parse_constant=pytest.fail)
    assert stored["schema"] == 1
    pfn, girth = stored["studies"]["shape"]["curves"]
    assert (pfn["view"], pfn["classifier"], set(pfn["jets"])) == ("reco", "pfn", {"aa", "pp"})
    assert set(girth["auc"]) == set(girth["bits"]) >= {"value", "stat", "syst"} and girth["auc"]["value"] > 0.7
    spectrum = stored["studies"]["girth"]
    assert np.dot(spectrum["classes"]["aa"]["values"], np.diff(spectrum["edges"])) == pytest.approx(1)
    assert np.diag(spectrum["classes"]["aa"]["covariance"]) == pytest.approx(
        np.square(spectrum["classes"]["aa"]["stat"])
    )
    assert stored["samples"]["aa"]["cutflow"]["events read"] == 300


@pytest.mark.draws
def test_root_file_and_figures_hold_the_results(done, tmp_path):
    results = done[2]
    out = tmp_path / "drawn"
    assert command("report", done[1], "--out", out).exit_code == 0
    with uproot.open(out / "results.root") as file:
        written, spectrum = file["girth/reco/classes/aa"].to_hist(), results.studies["girth"].classes["aa"]
        np.testing.assert_allclose(written.values(), spectrum.values)
        np.testing.assert_allclose(written.variances(), np.square(spectrum.stat))
        np.testing.assert_allclose(file["girth/reco/response"].values(), results.studies["girth"].response.matrix)
    for name in ("shape/roc_reco", "girth/spectrum_reco", "girth/response_reco"):
        assert (out / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (out / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_resolved_config_runs_again_from_the_cache_alone(done, tmp_path):
    _, out, results = done
    before = snapshot(out / "cache")
    again = jqexp.run(out / "resolved_config.yaml", out=tmp_path, cache=out / "cache", workers=2)
    assert snapshot(out / "cache") == before
    assert again.studies == results.studies


def test_the_resolved_config_keeps_what_a_systematic_changed_through_like_and_defaults(tmp_path):
    systematics = {"all": {"samples.aa.steps.tracking.efficiency": 0.8}, "window": {"defaults.pt": [90, 130]}}
    first = jqexp.run(toys.write_analysis(tmp_path, systematics=systematics), tmp_path / "out")
    assert min(first.studies["shape"].curves[0].auc.sources.values()) > 0
    assert jqexp.run(tmp_path / "out/resolved_config.yaml", tmp_path / "out").studies == first.studies


@pytest.mark.workers
def test_workers_and_chunk_size_change_nothing(done, tmp_path):
    config, out, results = done
    assert jqexp.Analysis(config, cache=tmp_path / "cache", workers=2, chunk_size=77).run().studies == results.studies
    for view in (out / "cache/jets").iterdir():
        folders = view, tmp_path / "cache/jets" / view.name
        jets = [Jets.concatenate([read_part(part, None) for part in folder.iterdir()]) for folder in folders]
        first, second = (each.take(np.argsort(each.id)) for each in jets)
        np.testing.assert_equal(first.columns(), second.columns())
        np.testing.assert_equal(first.particles.columns(), second.particles.columns())


def test_a_change_recomputes_only_what_it_touches(tmp_path):
    config = toys.write_analysis(tmp_path, studies={"girth": GIRTH})

    def new_parts(*overrides):
        before = set(tmp_path.rglob("*.parquet"))
        jqexp.run(config, out=tmp_path / "out", overrides=overrides)
        return len(set(tmp_path.rglob("*.parquet")) - before)

    assert new_parts() == 4
    assert new_parts("samples.mc.steps.tracking.efficiency=0.9", "defaults.pt=[90, 130]") == 1
    toys.write_tree(tmp_path / "aa.root", toys.branches(toys.sprays(300, seed=9)))
    assert new_parts() == 1


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("samples.pp.files=[nothing*.root]", "samples.pp.files: no file matches 'nothing*.root'"),
        ("samples.mc.reader.weight=w", "mc.root, tree 'events': no branch 'w'"),
        ("samples.pp.files=[analysis.yaml]", "analysis.yaml: not a ROOT file"),
        ("samples.aa.files=[nan.root]", "nan.root, entry 0: a truth particle has a non-finite pt"),
        ("defaults.pt=[900, 1000]", "leaves no jets of sample 'aa' in view 'reco' between 900 and 1000 GeV"),
        ("samples.aa.select.events=weight > 2", "events selected: 0"),
    ],
)
def test_bad_input_exits_2_and_leaves_earlier_results_whole(done, tmp_path, override, message):
    config, out, _ = done
    toys.write_tree(config.parent / "nan.root", toys.branches(toys.rows([(np.nan, 0, 0)])))
    before = snapshot(out)
    result = command("run", config, "--out", out, "--cache", tmp_path, "--set", override)
    assert result.exit_code == 2 and message in result.stderr
    assert snapshot(out) == before


@pytest.mark.draws
def test_only_jqexps_own_files_are_replaced_or_removed(tmp_path):
    config, out = toys.write_analysis(tmp_path), tmp_path / "out"
    out.mkdir()
    (out / "results.json").write_text("mine")
    assert "did not write this file" in command("run", config, "--out", out).stderr
    assert (out / "results.json").read_text() == "mine"
    (out / "results.json").unlink()
    jqexp.run(config, out=out)
    for name in ("notes.txt", "roc_reco.pdf"):
        (out / "figures/shape" / name).write_text("mine")
    jqexp.run(config, out=out, overrides={"studies.shape.views": ["truth"]})
    kept = {path.name for path in (out / "figures/shape").iterdir()}
    assert kept == {"notes.txt", "roc_reco.pdf", "roc_truth.pdf", "roc_truth.png", "final_roc.pdf", "final_roc.png"}


def test_a_damaged_cache_part_is_noticed_and_made_again(tmp_path):
    config = toys.write_analysis(tmp_path)
    first = jqexp.run(config, out=tmp_path)
    part = next(tmp_path.rglob("*.parquet"))
    content = bytearray(part.read_bytes())
    content[len(content) // 3] ^= 1
    part.write_bytes(content)
    assert jqexp.run(config, out=tmp_path).studies == first.studies


@pytest.mark.draws
def test_awkward_names_stay_text_and_stay_in_the_folder(tmp_path):
    name = "../$x^{$ [/b] é"
    studies = {
        name: GIRTH | {"views": [name]},
        "..": {"type": "roc", "views": [name], "classifiers": ["girth"]},
    }
    views = {"truth": {"from": "truth"}, name: {"from": "detector", "subtract": "constituent"}}
    config = toys.write_analysis(tmp_path, studies=studies, views=views, style={"experiment": "STAR", "label": name})
    result = command("run", config, "--out", tmp_path / "out", "--set", r"samples.aa.label=_$\bad$")
    assert result.exit_code == 0 and name in result.stdout
    of_studies = [path for path in tmp_path.rglob("*.png") if not path.name.startswith("inputs_")]
    assert {path.parent.parent for path in of_studies} == {tmp_path / "out/figures"}


def test_check_prints_the_cost_without_computing_or_tensorflow(done, tmp_path):
    script = "import sys; from jqexp.cli import app; app(standalone_mode=False); assert 'tensorflow' not in sys.modules"
    printed = subprocess.check_output([sys.executable, "-c", script, "check", done[0]], cwd=tmp_path, text=True)
    assert "900 events and up to 2 trainings" in printed
    assert not list(tmp_path.iterdir())


def test_help_imports_no_numerical_library():
    subprocess.run([sys.executable, "-c", "import sys, jqexp.cli; assert 'numpy' not in sys.modules"], check=True)


def test_a_script_needs_no_main_guard(tmp_path):
    toys.write_analysis(tmp_path)
    (tmp_path / "script.py").write_text("import jqexp\njqexp.run('analysis.yaml', out='results')\n")
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "results/results.json").exists()
