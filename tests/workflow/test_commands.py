import json
import os
import shutil
import subprocess
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import uproot
from hepdata_validator.full_submission_validator import FullSubmissionValidator
from sklearn.metrics import roc_auc_score
from support import layouts, toys
from typer.testing import CliRunner

import jqexp
from jqexp.cli import app
from jqexp.config.document import Document

pytestmark = pytest.mark.draws

ROOT = Path(__file__).parents[2]
NASTY = "a<b>&%$/"
GIRTH = {"type": "spectrum", "views": ["reco"], "observable": "girth", "bins": [0, 0.06, 0.09, 0.4, 0.9]}
STUDIES = {
    NASTY: GIRTH | {"correct": {"type": "bayes", "to": "truth", "response": "mc"}},
    "plain": GIRTH,
    "roc": {
        "type": "roc",
        "views": ["truth"],
        "classifiers": [{"type": "trees", "observables": ["girth"]}],
        "balance": [],
    },
    "null": {"type": "roc", "views": ["truth"], "classifiers": ["girth"], "expect": 0.5},
}


def command(*arguments, status=0):
    result = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    style = {"experiment": "ALICE", "label": f"<script>alert(1)</script>{NASTY}", "system": "Pb-Pb", "sqrt_s_nn": 5.02}
    systematics = {NASTY: {"samples.mc.steps.tracking.efficiency": 0.9}}
    config = toys.write_analysis(folder, 800, studies=STUDIES, style=style, systematics=systematics)
    return config, folder / "out", jqexp.run(config, folder / "out")


def test_stored_results_load_back_whole(done):
    assert jqexp.load_results(done[1]) == done[2]


def test_the_submission_is_valid_with_an_empty_bin_and_holds_the_results(done):
    validator = FullSubmissionValidator()
    assert validator.validate(directory=str(done[1] / "hepdata")), validator.get_messages()
    (column,) = Document.read(done[1] / "hepdata/table_1.yaml").data["dependent_variables"]
    spectrum = done[2].studies[NASTY].classes["aa"]
    *filled, empty = (each["value"] for each in column["values"])
    assert empty == "-" and np.all(
        np.abs(np.subtract(filled, spectrum.values[:3])) <= 0.005 * np.array(spectrum.stat[:3])
    )
    errors = {
        each["label"]: each.get("asymerror", {}).get("plus", each.get("symerror"))
        for each in column["values"][0]["errors"]
    }
    assert errors.pop("stat") == pytest.approx(spectrum.stat[0], rel=0.005)
    assert np.linalg.norm([*errors.values()]) == pytest.approx(spectrum.syst[0], rel=0.005)
    assert {"name": "SQRT(S)/NUCLEON", "value": 5020, "units": "GeV"} in column["qualifiers"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_report_stands_alone_keeps_text_as_text_and_puts_failures_first(done, tmp_path):
    page = shutil.copy(done[1] / "report.html", tmp_path)
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    browser = ["chromium", "--headless", *quiet, "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    browser += ["--no-sandbox"] * (os.geteuid() == 0)
    shown = subprocess.run(
        [*browser, "--dump-dom", Path(page).as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert shown.count('src="data:image/png') == shown.count("<img") == len(list(done[1].rglob("*.png")))
    assert "<script" not in shown and "<b>" not in shown and "a&lt;b&gt;&amp;%$/" in shown
    assert shown.index("<td>FAILED") < shown.index("<td>passed")


@pytest.mark.parametrize("experiment", ["CMS", "ATLAS", "STAR", "sPHENIX", "none"])
def test_report_restyles_without_inputs_or_cache(done, tmp_path, experiment):
    out = shutil.copytree(done[1], tmp_path / "copy", ignore=shutil.ignore_patterns("cache"))
    command("report", out, "--set", f"style.experiment={experiment}", "--set", "samples.aa.label=Au+Au")
    restyled = jqexp.load_results(out)
    assert restyled.studies == done[2].studies and restyled.style.experiment == experiment
    figure = "figures/roc/roc_truth.png"
    assert (out / figure).read_bytes() != (done[1] / figure).read_bytes()
    assert (out / restyled.studies["roc"].curves[0].model).exists()


def test_results_copied_without_their_hidden_list_are_drawn_elsewhere_and_stay_whole(done, tmp_path):
    copy = Path(shutil.copy(done[1] / "results.json", tmp_path))
    assert "copied without .jqexp-results.json" in CliRunner().invoke(app, ["report", str(tmp_path)]).stderr
    command("report", tmp_path, "--out", tmp_path / "again", "--set", "style.label=Copy")
    assert jqexp.load_results(tmp_path / "again").studies == done[2].studies
    assert (tmp_path / "again/figures/roc/roc_truth.png").exists()
    assert copy.read_bytes() == (done[1] / "results.json").read_bytes()


def test_compare_tells_equal_samples_from_different_ones(done, tmp_path):
    overrides = {
        "studies": {"plain": GIRTH},
        "samples.aa.files": "mc.root",
        "samples.pp.files": "mc.root",
        "systematics": {},
    }
    other = jqexp.run(done[0], tmp_path / "other", overrides=overrides).studies["plain"].classes["pp"]
    command("compare", done[1], tmp_path / "other", "--out", tmp_path / "both")
    found = {each["series"]: each for each in json.loads((tmp_path / "both/comparison.json").read_text())}
    assert found["reco/aa"]["p_value"] < 1e-6 and found["reco/pp"]["p_value"] > 1e-3
    ours = done[2].studies["plain"].classes["pp"]
    difference, covariance = (
        np.subtract(ours.values, other.values)[:2],
        np.add(ours.covariance, other.covariance)[:2, :2],
    )
    assert (found["reco/pp"]["chi2"], found["reco/pp"]["ndf"]) == (
        pytest.approx(difference @ np.linalg.solve(covariance, difference)),
        2,
    )


def test_exported_scores_give_the_reported_auc(done, tmp_path):
    tables = []
    for sample in ("aa", "pp"):
        wanted = "--observable", "multiplicity", "--observable", "{type: nsubjettiness, m: 2}", "--scores", "roc"
        command(
            "export",
            done[0],
            "--out",
            done[1],
            "--sample",
            sample,
            "--view",
            "truth",
            "--to",
            tmp_path / sample,
            *wanted,
        )
        jets = uproot.open(tmp_path / sample)["jets"].arrays()
        assert jets.multiplicity.to_list() == jets.nconstituent.to_list() and "tau_1_b2" in jets.fields
        tables.append(jets[(jets.pt >= 80) & (jets.pt < 140)].score_roc_trees_observables_girth.to_numpy())
    labels = np.repeat([1, 0], [len(each) for each in tables])
    assert roc_auc_score(labels, np.concatenate(tables)) == pytest.approx(done[2].studies["roc"].curves[0].auc.value)
    command("export", done[0], "--sample", "aa", "--view", "truth", "--to", tmp_path / "aa", status=2)


@pytest.mark.parametrize("crowded", [False, True])
def test_init_writes_a_config_that_runs(tmp_path, crowded):
    particles = toys.embedded(toys.sprays(60), dn_deta=1500 * crowded, max_eta=0.9).detector
    path = layouts.alice_run2(tmp_path / "data/é 1.root", particles, np.zeros(60))
    command("init", path, "--config", tmp_path / "a.yaml")
    assert ("  reco: {from: detector, subtract" in (tmp_path / "a.yaml").read_text()) == crowded
    assert jqexp.run(tmp_path / "a.yaml", tmp_path).studies["girth"].classes["data"].jets > 10
    command("init", path, "--config", tmp_path / "a.yaml", status=2)


def test_a_config_extends_a_base_in_another_folder(done, tmp_path):
    (tmp_path / "a.yaml").write_text(
        f"extends: {done[0]}\nsystematics: null\nstudies: {{roc: null, 'null': null, '{NASTY}': null}}\n"
    )
    results = jqexp.run(tmp_path / "a.yaml", tmp_path, cache=done[1] / "cache")
    assert results.studies == {"plain": done[2].studies["plain"]}
    (tmp_path / "b.yaml").write_text("extends: a.yaml\njets: {radios: 1}\n")
    (tmp_path / "c.yaml").write_text("extends: b.yaml\n")
    with pytest.raises(jqexp.InputError, match=r"b\.yaml, line 2: jets\.radios"):
        jqexp.run(tmp_path / "c.yaml", tmp_path)


def test_the_schema_accepts_the_shipped_configs_and_refuses_a_misspelling():
    validator = jsonschema.Draft202012Validator(json.loads(command("schema")))
    for path in (ROOT / "analysis_configs").rglob("*.yaml"):
        validator.validate(Document.read(path).data)
    text = (ROOT / "analysis_configs/jewel_detector_level.yaml").read_text()
    for right, wrong in (("efficiency", "efficency"), ("[pfn,", "[pnf,"), ("min_pt", "minpt")):
        assert not validator.is_valid(Document.parse(text.replace(right, wrong), "").data)
