"""No output shows a blind sample's values, its numbers of jets, or what was learned from it."""

import json
import re

import numpy as np
import pytest
from support import runs, toys

import jqexp
from jqexp.config.load import load
from jqexp.results.base import JetCount, Reuse, SampleReport, StudyResult
from jqexp.results.blind import blind_sample, without_counts
from jqexp.workflow.blinding import Blinding

COMMON = {"views": ["v"], "replicas": 20, "classes": ["aa", "pp"]}
YIELD = COMMON | {"type": "spectrum", "observable": "pt", "bins": [90, 100, 120, 135], "normalise": "cross_section"}
DESIGNED = {"type": "designed", "name": "design", "terms": 2}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blinding")
    samples = {}
    for seed, (name, width) in enumerate({"aa": 0.05, "pp": 0.08, "mc": 0.07}.items()):
        toys.write_tree(folder / f"{name}.root", toys.branches(toys.sprays(400, seed, width)), seed=name)
        samples[name] = {"files": f"{name}.root", "reader": toys.READER, "exposure": {"luminosity": 7, "error": 0.02}}
    return {"data_dir": folder, "samples": samples, "views": {"v": {"from": "detector"}}}


def analysis(config, blind=True, **sections):
    return jqexp.Analysis(config | sections, overrides={"samples.aa.blind": blind}, cache=config["data_dir"] / "cache")


def test_errors_that_are_multiples_of_the_hidden_values_are_left_out(config):
    revealing = {
        "flat": {"relative": 0.03, "group": "g"},
        "smooth": {"samples.aa.jet_energy": {"scale": 1.04}, "smooth": 1},
        "weight": {"samples.aa.select.weight": "1.1", "one_sided": True},
        "luminosity": [{"samples.aa.exposure.luminosity": 8}, {"samples.aa.exposure.luminosity": 6.5}],
    }
    harmless = {"scale": {"samples.aa.jet_energy": {"scale": 1.04}, "group": "g"}}
    hidden = analysis(config, studies={"s": YIELD}, systematics=revealing | harmless).run().studies["s"]
    seen = analysis(config, False, studies={"s": YIELD}, systematics=harmless).run().studies["s"]
    for own, theirs in ((hidden.classes["aa"], seen.classes["aa"]), (hidden.ratio, seen.ratio)):
        secret = {"values", "shifts", "jets", "effective_jets"}
        assert own.model_dump(exclude=secret) == theirs.model_dump(exclude=secret) and not own.shifts
    np.testing.assert_allclose(hidden.classes["pp"].shifts["flat"], [0.03 * np.array(seen.classes["pp"].values)])
    assert all(name in hidden.remarks[-1] for name in revealing) and "scale" not in hidden.remarks[-1]


def test_what_was_learned_from_a_blind_sample_stays_hidden_wherever_it_is_used(config, tmp_path):
    curves = COMMON | {"type": "roc", "balance": []}
    basis = {"basis": {"type": "efp", "degree": 2}, "max_terms": 2, "stability_replicas": 2, "traditional": []}
    linear = {"type": "efp_linear", "degree": 1}
    studies = {
        "design": curves | basis | {"type": "lasso"},
        "trained": curves | {"classifiers": [linear]},
        "shape": runs.GIRTH | COMMON | {"classes": ["mc"], "observable": DESIGNED, "bins": [-1e6, 1, 1e6]},
        "reused": curves | {"classes": ["mc", "pp"], "classifiers": [DESIGNED, {"type": "frozen", "name": "trained"}]},
        "null": curves | {"classes": ["aa.even", "aa.odd"], "classifiers": [DESIGNED], "expect": 0.5},
    }
    sections = {"studies": studies, "systematics": {"scale": {"samples.mc.jet_energy": {"scale": 1.02}}}}
    seen = analysis(config, False, **sections).run().studies
    hidden = analysis(config, **sections).run(tmp_path).studies
    assert hidden["shape"].classes["mc"].is_hidden() and hidden["reused"].type == "blind"
    assert hidden["shape"].classes["mc"].sources == seen["shape"].classes["mc"].sources
    (curve,) = hidden["null"].curves
    assert curve.auc == seen["null"].curves[0].auc
    assert not (curve.jets or curve.effective_jets or hidden["null"].jet_counts)

    coefficients = seen["shape"].definition["observable"]["coefficients"]
    secrets = [seen["shape"].observable, *(f'"{name}"' for name in coefficients), "coefficients"]
    assert all(each in json.dumps(seen["shape"].model_dump()) for each in secrets)
    files = [each for each in tmp_path.rglob("*") if each.is_file()]
    assert not [(each.name, secret) for each in files for secret in secrets if secret.encode() in each.read_bytes()]
    assert not (tmp_path / "models").exists()


def test_a_remark_on_a_blind_sample_keeps_its_words_and_loses_its_numbers():
    remarks = [
        "A few weights carry 'aa_0': its 1,234 jets in view 'r4' count as 3.5, too few.",
        "The spectrum of 'aa_0' in view 'r4', 80 to 120 GeV is largely the simulation's. It moves 23% of 'aa_0'.",
        "A few weights carry 'pp': its 77 jets.",
    ]
    counts = [JetCount(sample=name, view="r4", jets=9, effective_jets=9) for name in ("aa_0", "pp")]
    result = StudyResult(type="toy", classes=["pp"], pt=None, remarks=remarks, jet_counts=counts)
    shown = without_counts(result, ["aa_0"])
    assert shown.remarks == [re.sub(r"1,234|3\.5|23%", "(blind)", each) for each in remarks]
    assert shown.jet_counts == counts[1:]


def test_a_blind_samples_jets_are_not_counted_as_a_response_a_pool_or_in_any_view(config):
    studies = {"s": YIELD | {"classes": ["pp"]}}
    blinding = Blinding.of(load(config | {"studies": studies}, {"samples.aa.blind": True})[0])
    count = JetCount(sample="aa.odd", view="v", jets=9, effective_jets=9)
    result = StudyResult(type="toy", classes=["pp"], pt=None, jet_counts=[count])
    assert not blinding.shown_study("s", result).jet_counts
    reuse = Reuse(pool="aa", events=90, vetoed=10, uses=[5], mean_uses=1)
    report = SampleReport(label="a", notes=[], cutflow={"events read": 5, "events_view: jets": 9}, background=reuse)
    assert blinding.shown_sample(report).background is None
    assert blind_sample(report).cutflow == {"events read": 5}


@pytest.mark.parametrize("blind", [True, False])
def test_a_refusal_counts_no_blind_jets(config, blind):
    study = runs.GIRTH | COMMON | {"pt": [500, 600]}
    with pytest.raises(jqexp.InputError, match="leaves no jets of sample 'aa'") as refusal:
        analysis(config, blind, studies={"s": study}).run()
    assert ("v: " in str(refusal.value)) != blind
