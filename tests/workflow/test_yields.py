"""Spectra per event and in mb, views with their own jets, and samples that share their files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import uproot
from hepdata_validator.full_submission_validator import FullSubmissionValidator
from support import runs, toys

import jqexp
from jqexp.config.document import to_yaml
from jqexp.readers.files import FIRST_ENTRIES, InputFile
from jqexp.reconstruction.ownership import ANCHOR_RHO, LEADING_PT

EVENTS = 3000
BINS = [90, 110, 125, 140]
READER = toys.READER | {"scalars": {"centrality": "centrality"}}
PT = {"type": "spectrum", "classes": ["aa", "pp"], "views": ["plain"], "observable": "pt", "bins": BINS}


def events(seed, share):
    """A `share` of them hold a jet, flat in pT from 70 to 160 GeV; the rest hold soft particles."""
    particles = toys.sprays(EVENTS, seed, width=0.03, pt=(70, 160))
    has_jet = np.random.default_rng(seed).random(EVENTS) < share
    return replace(particles, pt=particles.pt * np.where(has_jet, 1, 0.05)[particles.row])


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yields")
    centrality = np.random.default_rng(9).uniform(0, 100, EVENTS)
    for seed, (name, share) in enumerate({"aa": 0.45, "pp": 0.9, "mc": 1}.items()):
        toys.write_tree(folder / f"{name}.root", toys.branches(events(seed, share), centrality=centrality), seed=name)
    tracker = {"tracking": {"type": "tracker", "efficiency": 0.93}}
    return {
        "data_dir": str(folder),
        "samples": {
            "aa": {"files": "aa.root", "reader": READER, "steps": tracker, "exposure": {"t_aa": 2.0, "error": 0.03}},
            "pp": {"like": "aa", "files": "pp.root", "exposure": {"luminosity": 2 * EVENTS, "error": 0.04}},
            "mc": {"like": "aa", "files": "mc.root"},
        },
        "jets": {"min_pt": 30},
        "views": {"plain": {"from": "truth"}, "reco": {"from": "detector"}},
        "studies": {"s": PT},
    }


def analysis(config, **overrides):
    return jqexp.Analysis(config, cache=f"{config['data_dir']}/cache", overrides=overrides)


def spectra(config, **settings):
    return analysis(config, **{"studies.s": PT | settings}).run().studies["s"]


def test_each_normalisation_divides_by_what_it_names(config):
    counts = np.histogram(analysis(config).jets("aa", "plain").pt, BINS)[0]
    every = len(analysis(config).jets("aa", "plain"))
    totals = {"bins": counts.sum(), "jets": every, "events": EVENTS, "cross_section": 2.0 * EVENTS}
    for normalise, total in totals.items():
        found = spectra(config, normalise=normalise).classes["aa"]
        np.testing.assert_allclose(found.values, counts / total / np.diff(BINS))


def test_counted_events_give_a_binomial_error_and_a_luminosity_a_poisson_one(config):
    settings = {"bins": [70, 160], "replicas": 2000}
    per_event, in_mb = (
        spectra(config, normalise=each, **settings).classes["pp"] for each in ("events", "cross_section")
    )
    share = per_event.jets / EVENTS
    assert per_event.stat[0] / per_event.values[0] == pytest.approx(np.sqrt((1 - share) / per_event.jets), rel=0.06)
    assert in_mb.stat[0] / in_mb.values[0] == pytest.approx(np.sqrt(1 / in_mb.jets), rel=0.06)


def test_halves_skims_and_pthat_bins_have_the_cross_section_of_the_whole(config):
    def cross_section(name, **overrides):
        study = PT | {"classes": [name], "normalise": "cross_section", "bins": [70, 160]}
        return analysis(config, **{"studies.s": study}, **overrides).run().studies["s"].classes[name].values[0]

    assert (cross_section("pp.even") + cross_section("pp.odd")) / 2 == pytest.approx(cross_section("pp"))
    assert cross_section("aa.even") == pytest.approx(cross_section("aa"), rel=0.1)
    assert cross_section("aa", **{"samples.aa.exposure.events": 10 * EVENTS}) == pytest.approx(cross_section("aa") / 10)
    binned = {"pthat_bins": [{"files": "pp.root", "cross_section": 0.5}], "exposure": {"luminosity": 1}}
    assert cross_section("pp", **{"samples.pp": binned | {"reader": READER}}) == pytest.approx(cross_section("pp"))


@pytest.mark.parametrize("method", ["bayes", "omnifold"])
def test_corrected_cross_sections_and_their_ratio_cover_the_truth(config, method):
    correct = {"type": method, "to": "plain", "response": "mc"}
    correct |= {"classifier": "trees", "inputs": ["girth"], "ensemble": 1} if method == "omnifold" else {}
    result = spectra(config, views=["reco"], normalise="cross_section", correct=correct, replicas=40)
    flat = 1 / 90 / 2
    for found, true in ((result.classes["aa"], 0.45 * flat), (result.classes["pp"], 0.9 * flat), (result.ratio, 0.5)):
        errors = np.hypot(found.stat, found.syst)
        assert np.all(np.abs(np.subtract(found.values, true)) < 3 * errors) and errors.max() < 0.2 * true
    assert (result.classes["aa"].global_error, result.ratio.global_error) == (0.03, pytest.approx(0.05))


def test_an_exposure_can_be_a_systematic(config):
    overrides = {"studies.s.normalise": "cross_section", "systematics": {"x": {"samples.aa.exposure.t_aa": 2.5}}}
    ratio = analysis(config, **overrides).run().studies["s"].ratio
    np.testing.assert_allclose(ratio.syst, 0.2 * np.array(ratio.values))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"samples.pp.exposure": None}, "needs the 'exposure' of sample 'pp'"),
        ({"samples.pp.exposure.t_aa": 1}, "either 'luminosity' or 't_aa'"),
        ({"samples.pp.files": ["pp.root", "bad.txt"], "samples.pp.skip_bad_files": True}, "no longer holds"),
        ({"studies.s.views": [{"aa": "reco"}]}, "one view for each of: aa, pp"),
        ({"studies.s.pt": [80, 100, 90]}, "low below high"),
        ({"views.plain.jets": {"min_pt": 90}, "studies.s.pt": [80, 100]}, r"below jets.min_pt \(90\)"),
        (
            {
                "views.reco.jets": {"radius": 0.2},
                "studies.s.correct": {"type": "bayes", "to": "reco", "response": "mc"},
            },
            "correct to a view of the same radius",
        ),
    ],
)
def test_what_would_give_a_wrong_number_is_refused(config, overrides, message):
    Path(config["data_dir"], "bad.txt").write_text("not ROOT" * 99)
    with pytest.raises(jqexp.InputError, match=message):
        analysis(config, **{"studies.s.normalise": "cross_section"} | overrides).run()


def test_centrality_classes_and_radii_come_from_one_reading(config, tmp_path, monkeypatch):
    classes = {
        name: {"like": "aa", "select.events": cut} for name, cut in (("c", "centrality < 10"), ("p", "centrality > 50"))
    }
    views = {"plain": {"from": "truth"}, "small": {"like": "plain", "jets": {"radius": 0.05, "max_eta": 0.3}}}
    study = PT | {"classes": ["c", "p"], "views": ["plain", "small"], "normalise": "events"}
    both = config | {"samples": config["samples"] | classes, "views": views, "studies": {"s": study}}
    together = jqexp.Analysis(both, cache=tmp_path)
    read, entries = InputFile.read, []

    def counting(file, reader, start, stop):
        entries.append(stop - start)
        return read(file, reader, start, stop)

    monkeypatch.setattr(InputFile, "read", counting)
    result = together.run().studies["s"]
    # Each run plans anew, and for that looks at the first entries.
    assert sum(count for count in entries if count > FIRST_ENTRIES) == EVENTS
    assert result.jet_definitions["small"] == {"radius": 0.05, "max_eta": 0.3, "min_pt": 30}
    alone = both | {
        "jets": result.jet_definitions["small"],
        "studies": {"s": study | {"classes": "p", "views": "plain"}},
    }
    assert jqexp.Analysis(alone).run().studies["s"].classes["p"] == result.other_views[0].classes["p"]
    assert 0 < max(together.jets("c", "small").scalars.centrality) < 10


def test_an_error_in_a_class_that_went_along_names_that_class(config):
    thermal = {"type": "thermal", "dn_deta": 1, "v2": 0.9}
    samples = config["samples"] | {"pp": {"like": "aa", "steps": {"t": thermal}}}
    with pytest.raises(jqexp.InputError, match=r"samples\.pp: thermal"):
        jqexp.Analysis(config | {"samples": samples}, overrides={"studies.s.views": "reco"}).run()


def test_a_jets_scalars_do_not_depend_on_the_views_that_were_made_with_it(config):
    steps = {"samples.aa.steps": {"t": {"type": "thermal", "dn_deta": 1, "centrality": [0, 1]}}}
    together = jqexp.Analysis(config, overrides=steps | {"studies.s.views": ["plain", "reco"]})
    together.run()
    assert together.jets("aa", "plain").to_list() == analysis(config).jets("aa", "plain").to_list()
    assert set(together.jets("aa", "reco").scalars.fields) == {"centrality", "psi2", "psi3", LEADING_PT, ANCHOR_RHO}


@pytest.mark.draws
def test_windows_and_class_views_reach_every_output_and_the_resolved_config(config, tmp_path):
    study = PT | {"observable": "girth", "bins": [0, 0.03, 0.2], "pt": [80, 100, 140], "normalise": "cross_section"}
    whole = config | {"views": config["views"] | {"reco": {"from": "detector", "jets": {"radius": 0.2}}}}
    (tmp_path / "a.yaml").write_text(
        to_yaml(whole | {"studies": {"s": study | {"views": [{"aa": "reco", "pp": "plain"}]}}})
    )
    runs.command("run", tmp_path / "a.yaml", "--out", tmp_path / "out")
    results = jqexp.load_results(tmp_path / "out")
    stored = uproot.open(tmp_path / "out/results.root")["s/aa-reco_pp-plain/pt_100_140/ratio"]
    np.testing.assert_allclose(stored.values(), results.studies["s"].windows[1].ratio.values)
    assert (tmp_path / "out/figures/s/spectrum_aa-reco_pp-plain_pt_100_140.png").exists()
    assert FullSubmissionValidator().validate(directory=str(tmp_path / "out/hepdata"))
    table = (tmp_path / "out/hepdata/table_7.yaml").read_text()
    assert "100 - 140" in table and "0.2, 0.4" in table and "sys,global" in table
    assert jqexp.Analysis(tmp_path / "out/resolved_config.yaml").run().studies == results.studies
