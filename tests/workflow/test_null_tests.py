import json
from dataclasses import replace

import numpy as np
import pytest
from support import toys
from support.context import MemoryContext, from_sample
from typer.testing import CliRunner

import jqexp
from jqexp.cli import app
from jqexp.studies.roc import Roc

VIEWS = {
    "truth": {"from": "truth"},
    "raw": {"from": "detector", "cone": {"around": "truth"}},
    "away": {"like": "raw", "cone.turn": 90},
}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    study = {"type": "roc", "views": ["raw"], "classes": ["pp", "mc"], "classifiers": ["multiplicity"], "expect": 0.5}
    return toys.write_analysis(tmp_path_factory.mktemp("null"), 4000, views=VIEWS, studies={"null": study})


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        (["samples.aa.steps.embed=null"], "samples.mc.steps.tracking.efficiency=0.9"),
        (["studies.null.views=[away]"], "samples.mc.steps.embed.dn_deta=315"),
    ],
    ids=["5% fewer tracks", "5% denser background"],
)
def test_a_planted_fault_fails_with_exit_status_3(config, settings, fault):
    def run(*more):
        options = [word for each in (*settings, *more) for word in ("--set", each)]
        status = CliRunner().invoke(app, ["run", str(config), "--out", str(config.parent), *options]).exit_code
        return status, json.loads((config.parent / "results.json").read_text())["studies"]["null"]["passed"]

    assert run() == (0, True)
    assert run(fault) == (3, False)


def test_a_species_that_is_stable_in_one_class_stops_the_run(config, tmp_path):
    particles = toys.sprays(1000)
    toys.write_tree(
        config.parent / "pi0.root", toys.branches(replace(particles, pid=np.where(particles.pid == 22, 111, 211)))
    )
    overrides = {"samples.aa.reader.truth.pid": "pid", "samples.mc.files": "pi0.root", "studies.null.views": "truth"}
    with pytest.raises(jqexp.InputError, match=r"stable in 'mc' but decayed in 'pp': pi0.*intended_species: \[111\]"):
        jqexp.run(config, tmp_path, overrides=overrides)
    assert (
        jqexp.run(config, tmp_path, overrides=overrides | {"defaults.intended_species": [111]}).studies["null"].curves
    )


def test_the_species_check_on_real_generators(reference_data, config):
    def check(first):
        overrides = [
            f"data_dir={reference_data}",
            "samples.aa.reader.truth.pid=pid",
            "samples.aa.files=jewel_vac_00.root",
        ]
        overrides += [f"samples.pp.files={first}_00.root", "samples.mc.files=pythia_pp_00.root"]
        return CliRunner().invoke(
            app, ["check", str(config), *(word for each in overrides for word in ("--set", each))]
        )

    assert check("jewel_pbpb").exit_code == 0
    for sample, species in (("stable_pi0", "pi0"), ("pythia_default", "K0S")):
        assert (result := check(sample)).exit_code == 2 and species in result.stderr


@pytest.mark.parametrize("classifier", ["girth", {"type": "efp_linear", "degree": 2}], ids=["observable", "trained"])
def test_false_alarms_stay_within_their_rate(classifier):
    """At a rate of 20%, so that a hundred toys can tell."""
    study = Roc(
        classes=["a", "b"],
        views=["v"],
        classifiers=[classifier],
        expect=0.5,
        false_alarm_rate=0.2,
        replicas=60,
        balance=[],
    )
    alarms, limits = 0, []
    for seed in range(100):
        stored = {
            (n, "v"): from_sample(toys.jets(300, seed=2 * seed + i, multiplicity=5), n, seed)
            for i, n in enumerate("ab")
        }
        result = study.judge(study.run(MemoryContext(stored, seed)))
        alarms += not result.passed
        limits.append(result.curves[0].upper_limit)
    assert 3 <= alarms <= 20 + 2 * 4 and min(limits) > 0
