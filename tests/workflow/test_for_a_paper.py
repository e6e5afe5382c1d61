"""What leaves a run for a paper or a review: HEPData, final figures, the report, and blinding."""

import html
import io
import json
import re

import numpy as np
import pytest
import uproot
import yaml
from hepdata_validator.full_submission_validator import FullSubmissionValidator
from matplotlib.text import Text
from rich.console import Console
from support import toys
from support.runs import command

import jqexp
from jqexp.config.patches import resolve_likes
from jqexp.report.canvas import Canvas
from jqexp.report.captions import CAPTIONS
from jqexp.report.summary import print_summary
from jqexp.results.conditions import Conditions
from jqexp.studies.overlays import Overlay

pytestmark = pytest.mark.draws

CORRECT = {"type": "bayes", "to": "gen_view", "response": "mc", "iterations": 8}
SPECTRUM = {"type": "spectrum", "views": ["sub_view"], "replicas": 30, "correct": CORRECT}
STUDIES = {
    "raa": SPECTRUM | {"observable": "pt", "bins": [95, 110, 135], "pt": None, "normalise": "cross_section"},
    "zg": SPECTRUM | {"observable": {"type": "zg", "z_cut": 0.25}, "bins": [0.25, 0.35, 0.5], "correct": None},
    "roc": {"type": "roc", "views": ["sub_view"], "classifiers": ["girth"], "replicas": 30, "hepdata": False},
}
SAMPLES = {
    "samples.aa.conditions": {"system": "Pb-Pb", "centrality": "0-10%"},
    "samples.aa.exposure": {"t_aa": 2, "error": 0.03},
    "samples.pp.conditions": {"system": "pp"},
    "samples.pp.exposure": {"luminosity": 2000, "error": 0.04},
}
VIEWS = {"gen_view": {"from": "truth"}, "sub_view": {"from": "detector", "subtract": "constituent"}}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secret_project")
    systematics = {"scale": {"samples.aa.jet_energy": {"scale": 1.03}}}
    sections = {"studies": STUDIES, "views": VIEWS, "systematics": systematics, "style": {"sqrt_s_nn": 5.02}}
    config = toys.write_analysis(folder, 1000, **sections)
    (folder / "aa_broken.root").write_bytes(b"root")
    overrides = SAMPLES | {"samples.mc.files": [str(folder / "mc.root"), "aa_broken.root"]}
    overrides |= {"samples.mc.skip_bad_files": True, "studies.raa.correct.export": True}
    return config, overrides, jqexp.run(config, folder / "out", overrides=overrides), folder / "out"


def tables(folder):
    """By name: the entry in the submission, and the first column."""
    _, *entries = yaml.safe_load_all((folder / "hepdata/submission.yaml").read_text())
    data = [yaml.safe_load((folder / "hepdata" / each["data_file"]).read_text()) for each in entries]
    return {entry["name"]: (entry, table["dependent_variables"][0]) for entry, table in zip(entries, data, strict=True)}


def qualifiers(column):
    return {each["name"]: each["value"] for each in column["qualifiers"]}


def texts(figure):
    return "\n".join(each.get_text() for each in figure.findobj(Text) if each.get_visible())


def test_each_table_states_its_own_collisions(done):
    assert FullSubmissionValidator().validate(directory=str(done[3] / "hepdata"))
    found = tables(done[3])
    pbpb, pp, ratio = (qualifiers(found[f"raa {name}"][1]) for name in ("Pb-Pb 0-10pct", "pp", "R_AA"))
    assert (pbpb["RE"], pbpb["CENTRALITY"], pbpb["SQRT(S)/NUCLEON"]) == ("PB PB --> JET X", "0-10%", 5020)
    assert (pp["RE"], pp["SQRT(S)"]) == ("P P --> JET X", 5020) and "CENTRALITY" not in pp
    assert ratio["RE"] == "PB PB --> JET X, P P --> JET X"
    keywords = {each["name"]: each["values"] for each in found["raa pp"][0]["keywords"]}
    assert (keywords["reactions"], keywords["observables"]) == (["P P --> JET X"], ["DSIG/DPT"])
    assert found["raa pp"][1]["header"]["units"] == "mb/GeV"
    assert not [name for name in found if name.startswith("roc")]


def test_a_table_has_its_parameters_its_normalisation_and_its_untagged_share(done):
    entry, column = tables(done[3])["zg pp"]
    stated = qualifiers(column)
    assert (stated["Z CUT"], stated["BETA"], stated["NORMALISATION"]) == (0.25, 0, "per jet in the bins")
    untagged = done[2].studies["zg"].classes["pp"].untagged.value
    assert float(stated["UNTAGGED FRACTION"].split()[0]) == pytest.approx(untagged, abs=1e-4)
    assert "Not corrected" in entry["description"]


def test_signed_errors_keep_the_direction_and_the_correlation_of_a_source(done):
    entry, column = tables(done[3])["raa R_AA"]
    ratio = done[2].studies["raa"].ratio
    errors = [{each["label"]: each for each in point["errors"]} for point in column["values"]]
    plus = [each["sys,scale"]["asymerror"]["plus"] for each in errors]
    patched = done[1] | {"samples.aa.jet_energy": {"scale": 1.03}, "systematics": {}}
    moved = jqexp.Analysis(done[0], overrides=patched, cache=done[3] / "cache").run().studies["raa"].ratio
    np.testing.assert_allclose(plus, np.subtract(moved.values, ratio.values), 6e-3)
    assert errors[0]["sys,global"]["symerror"] == "5%"
    assert all(len(str(point["value"])) < 8 for point in column["values"])
    read = Overlay(file=str(done[3] / "hepdata" / entry["data_file"])).read()
    np.testing.assert_allclose(read.values, ratio.values, atol=0.01 * min(ratio.stat))
    np.testing.assert_allclose(np.diag(read.covariance), np.diag(ratio.total_covariance()), 0.02)
    assert "sys,scale" in read.sources


def test_without_conditions_no_table_claims_the_styles_system(done, tmp_path):
    unset = [f"--set=samples.{name}.conditions=null" for name in ("aa", "pp")]
    (tmp_path / "results.json").write_text(json.dumps(_with_studies(done[3], ["zg"])))
    command("report", tmp_path / "results.json", "--out", tmp_path / "o", "--set=style.system=Pb-Pb", *unset)
    assert "PB" not in "".join(each.read_text() for each in (tmp_path / "o/hepdata").iterdir()).upper()


def test_a_heading_does_not_give_one_classs_system_to_another(done):
    unknown = done[2].samples["aa"].model_copy(update={"conditions": Conditions()})
    results = done[2].model_copy(update={"samples": done[2].samples | {"aa": unknown}})
    assert Canvas(results, results.studies["zg"]).collisions().startswith("aa and pp,")


def _with_studies(folder, names):
    """The stored results with only these studies and no inputs, which are quick to draw."""
    stored = json.loads((folder / "results.json").read_text())
    samples = {name: sample | {"inputs": None} for name, sample in stored["samples"].items()}
    return stored | {"studies": {name: stored["studies"][name] for name in names}, "samples": samples}


@pytest.mark.parametrize(
    ("system", "beams"),
    [(each, ("PB", "PB")) for each in ("Pb-Pb", "PbPb", "Pb+Pb", "Pb\u2013Pb", "pbpb", "PB PB")]
    + [("pp", ("P", "P")), ("p+p", ("P", "P")), ("pPb", ("P", "PB")), ("dAu", ("D", "AU")), ("OO", ("O", "O"))]
    + [("JEWEL", None), ("", None), ("AA", None), ("MC", None), ("pA", None)],
)
def test_beams_are_read_as_people_write_them(system, beams):
    assert Conditions(system=system).beams() == beams


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({"files": "pp.root"}, None),
        ({"files": "pp.root", "conditions.system": "pp"}, {"system": "pp"}),
        ({"files": "mid.root", "conditions.centrality": "30-50%"}, {"system": "Pb-Pb", "centrality": "30-50%"}),
        ({"skip_bad_files": True}, {"system": "Pb-Pb", "centrality": "0-10%"}),
    ],
)
def test_a_sample_of_other_files_does_not_take_over_the_collisions(own, expected):
    samples = {"aa": {"files": "aa.root", "conditions": {"system": "Pb-Pb", "centrality": "0-10%"}}}
    assert resolve_likes(samples | {"b": {"like": "aa"} | own}, "samples")["b"].get("conditions") == expected


def test_no_shared_file_names_a_folder_of_this_machine(done):
    shared = [each for each in done[3].rglob("*") if each.is_file() and "cache" not in each.parts]
    assert len(shared) > 40 and "aa_broken.root" in (done[3] / "report.html").read_text()
    assert [each.name for each in shared if b"secret_project" in each.read_bytes()] == ["resolved_config.yaml"]


def test_final_figures_have_the_physics_and_no_names_of_the_config(done):
    raa = jqexp.plot(done[2], "raa")
    finals = [raa["final_spectra"], raa["final_ratio"], jqexp.plot(done[2], "roc")["final_roc"]]
    for figure in finals:
        assert "Pb-Pb 0-10% and pp" in texts(figure)
        assert not re.search("_view|bayes|constituent|uncorrected|girth", texts(figure))
    top = finals[0].axes[0]
    assert top.get_yscale() == "log" and "mb/GeV" in top.get_ylabel() and "(GeV)" in finals[0].axes[1].get_xlabel()
    assert "R_" in finals[1].axes[0].get_ylabel()
    (box,) = (each for each in finals[1].axes[0].patches if each.get_x() > 0.9 and each.get_x() < 1)
    assert (box.get_y(), box.get_height()) == pytest.approx((0.95, 0.1))
    assert "Not corrected" in texts(finals[2]) and "Not corrected" not in texts(finals[0])


def test_report_redraws_a_study_with_its_own_settings_and_changes_no_number(done, tmp_path):
    stored = _with_studies(done[3], ["zg"])
    stored["studies"]["other"] = stored["studies"]["zg"] | {
        "jet_definitions": {"sub_view": stored["jets"] | {"radius": 0.2}}
    }
    (tmp_path / "results.json").write_text(json.dumps(stored))
    figure = "{y_range: [1, 9], y_scale: log, x_label: '$5 <b>', labels: {pp: Reference}, beside: [other]}"
    command("report", tmp_path / "results.json", "--out", tmp_path / "o", f"--set=studies.zg.figure={figure}")
    results = jqexp.load_results(tmp_path / "o")
    assert results.studies["zg"] == done[2].studies["zg"]
    panels = jqexp.plot(results, "zg")["final_spectra_panels"]
    assert len(panels.axes) == 4 and panels.axes[2].get_ylim() == (1, 9) and panels.axes[2].get_yscale() == "log"
    assert all(each in texts(panels) for each in ("Reference", r"\$5 <b>", "$R$ = 0.2", "$R$ = 0.4"))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("studies.zg.figure.beside=[raa]", "another observable"),
        ("studies.zg.figure.y_range=[2, 1]", "lower end first"),
        ("studies.zg.figure={math: true, text: '$\\nosuch$'}", "cannot typeset"),
        ("studies.zg.figure.legnd=none", "legend"),
    ],
)
def test_bad_figure_settings_are_refused_by_report_and_before_a_run(done, setting, message):
    assert message in command("report", done[3], "--set", setting, status=2)
    with pytest.raises(jqexp.InputError, match=message):
        jqexp.Analysis(done[0], overrides=[setting, "studies.raa.normalise=events"])


def test_the_report_is_a_note_with_this_runs_settings_and_a_caption_for_every_figure(done):
    page = (done[3] / "report.html").read_text()
    assert re.findall(r'<h2 id="(\w+)"', page)[:5] == ["results", "inputs", "method", "tests", "errors"]
    assert page.index('alt="final_ratio"') < page.index('id="inputs"')
    words = html.unescape(re.sub(r"<pre>.*</pre>|<[^>]*>", "", page, flags=re.DOTALL))
    for setting in ("iterations 8", "30 bootstrap replicas", "max_distance 0.25", "efficiency 0.95", "scale 1.03"):
        assert setting in words
    shown = re.findall(r'<img alt="([^"]*)"', page)
    assert len(shown) == len(list((done[3] / "figures").rglob("*.png")))
    assert all(len(each) > 40 for each in re.findall(r"</strong>(.*?)<small>", page))
    for kind in ("inputs_particles", "inputs_events", "jet_response", "detector_level", "iterations", "closure"):
        assert CAPTIONS[kind].text in words


def test_the_summary_fits_80_columns_and_breaks_no_number(done):
    printed = io.StringIO()
    print_summary(done[2], done[3].relative_to(done[3].parent), Console(file=printed, width=200))
    assert max(map(len, printed.getvalue().splitlines())) <= 80
    auc = done[2].studies["roc"].curves[0].auc
    assert f"{auc.value:.3f}±{auc.stat:.3f}±{auc.syst:.3f}" in printed.getvalue()


@pytest.fixture(scope="module")
def blind(done):
    out = done[3].parent / "blind"
    null = {"type": "roc", "classes": ["aa.even", "aa.odd"], "views": "sub_view", "classifiers": "girth", "expect": 0.5}
    trees = ["girth", {"type": "trees", "observables": ["girth"]}]
    more = {"samples.aa.blind": True, "samples.pp.blind": False, "studies.null": null, "studies.roc.classifiers": trees}
    more["studies.roc.hepdata"] = True
    settings = [f"--set={path}={json.dumps(value)}" for path, value in (done[1] | more).items()]
    return out, command("run", done[0], "--out", out, "--cache", done[3] / "cache", *settings), settings


def test_blinding_keeps_the_tests_the_errors_and_the_other_class(done, blind):
    results = jqexp.load_results(blind[0])
    for name in ("raa", "zg"):
        hidden, seen = results.studies[name], done[2].studies[name]
        assert hidden.tests == seen.tests and hidden.classes["pp"] == seen.classes["pp"]
        for own, theirs in ((hidden.ratio, seen.ratio), (hidden.classes["aa"], seen.classes["aa"])):
            assert np.isnan(own.values).all() and (own.stat, own.sources) == (theirs.stat, theirs.sources)
    auc = results.studies["roc"].errors["curves / sub_view / girth / auc"]
    assert np.isnan(auc.value) and auc.stat == done[2].studies["roc"].curves[0].auc.stat
    assert results.studies["null"].tests and results.studies["null"].curves[0].auc.value == pytest.approx(0.5, abs=0.1)
    assert (blind[0] / "figures/raa/closure_sub_view.png").exists()


def test_no_output_has_a_blind_value(done, blind):
    seen = done[2].studies
    secrets = [seen["roc"].curves[0].auc.value, seen["zg"].classes["aa"].untagged.value]
    for study in (seen["raa"], seen["zg"]):
        secrets += [*study.classes["aa"].values, *study.ratio.values]
    secrets += seen["raa"].uncorrected["aa"].values + seen["raa"].unfolding["aa"].review.detector_level[1].data.values
    stored = json.loads((blind[0] / "results.json").read_text())
    del stored["studies"]["null"]
    numbers = np.array(re.findall(r"\d+\.\d+(?:e-?\d+)?", json.dumps(stored)), float)
    assert not np.isclose(numbers[:, None], secrets, rtol=1e-9, atol=0).any()
    assert "aa" not in [each["sample"] for each in stored["studies"]["raa"]["jet_counts"]]
    assert not [cut for cut in stored["samples"]["aa"]["cutflow"] if "sub_view" in cut]
    for shown in (blind[1], re.sub(r'src="[^"]*"', "", (blind[0] / "report.html").read_text())):
        assert not re.search(rf"{secrets[0]:.3f} ?±|\bnan\b", shown) and re.search("blind ?±", shown)
    assert np.isnan(uproot.open(blind[0] / "results.root")["raa/sub_view/ratio"].values()).all()
    assert {name for name in tables(blind[0]) if "null" not in name and "cov" not in name} == {"raa pp", "zg pp"}
    assert not {"unfolded", "models"} & {each.name for each in blind[0].iterdir()}
    assert not list(blind[0].glob("figures/*/final_ratio*")) and not list(blind[0].glob("figures/roc/*"))


def test_a_blind_samples_jets_are_not_given_out_nor_compared(done, blind, tmp_path):
    options = "--sample", "aa.even", "--view", "sub_view", "--to", tmp_path / "jets.root", "--cache", done[3] / "cache"
    assert "is blind" in command("export", done[0], *options, *blind[2], status=2)
    for run in (blind[0], done[3]):
        (tmp_path / run.name).mkdir()
        (tmp_path / run.name / "results.json").write_text(json.dumps(_with_studies(run, ["zg"])))
    command("compare", tmp_path / "out", tmp_path / "blind", "--out", tmp_path / "c")
    assert [each["series"] for each in json.loads((tmp_path / "c/comparison.json").read_text())] == ["sub_view/pp"]
