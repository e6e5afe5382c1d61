from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import toys
from support.context import MemoryContext, from_sample

from jqexp import InputError
from jqexp.core.compute import InMemory
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.observables.shapes import Girth, Multiplicity
from jqexp.results.numbers import listed_values
from jqexp.studies.spectrum import Spectrum

EDGES = np.array([5, 9, 11, 15])
CORRECT = {"type": "bin_by_bin", "to": "truth", "response": "mc", "closure": False}


def simulate(name, seed, count, mean=10.0, smearing=1.5):
    """Weighted one-particle jets whose mass is Gaussian, smeared, shifted and seen more often when light."""
    random = np.random.default_rng([seed, *name.encode()])
    mass, weights = random.normal(mean, 2, count), random.lognormal(0, 0.4, count)

    def jets(masses):
        made = Jets.of(Particles.of(np.ones(count, int), pt=110, mass=np.abs(masses)))
        return replace(from_sample(made, name, seed), weight=weights)

    seen = jets(mass + random.normal(0.5, smearing, count)).select(random.random(count) < 1.2 - 0.04 * mass)
    return {(name, "truth"): jets(mass), (name, "reco"): seen}


def study(**changes):
    settings = {
        "classes": ["aa", "pp"],
        "views": ["reco"],
        "observable": "mass",
        "bins": EDGES,
        "pt": (100, 125),
    }
    return Spectrum(**settings | {"replicas": 100} | changes)


def true_density(mean):
    shares = np.diff(stats.norm.cdf(EDGES, mean, 2))
    return shares / shares.sum() / np.diff(EDGES)


def test_unweighted_spectrum_has_the_multinomial_covariance():
    stored = {key: replace(jets, weight=np.ones(len(jets))) for key, jets in simulate("aa", 1, 4000).items()}
    result = study(classes=["aa"], replicas=3000).run(MemoryContext(stored))
    counts = np.histogram(stored["aa", "reco"].total.mass, EDGES)[0]
    shares, widths, spectrum = counts / counts.sum(), np.diff(EDGES), result.classes["aa"]
    np.testing.assert_allclose(spectrum.values, shares / widths)
    expected = (np.diag(shares) - np.outer(shares, shares)) / counts.sum() / np.outer(widths, widths)
    np.testing.assert_allclose(spectrum.covariance, expected, rtol=0.15)
    assert spectrum.jets == counts.sum() and result.ratio is None


def test_two_identical_jets_per_event_add_no_precision():
    once = simulate("aa", 1, 500)
    twice = {key: Jets.concatenate([jets, jets]) for key, jets in once.items()}
    errors = [study(classes=["aa"]).run(MemoryContext(stored)).classes["aa"].stat for stored in (once, twice)]
    np.testing.assert_allclose(*errors)


def test_corrected_spectra_and_their_ratio_cover_the_truth():
    """The response is small, so its noise dominates the spectra. It must cancel in the ratio."""
    spectra, ratios = [], []
    for seed in range(60):
        stored = simulate("aa", seed, 1500) | simulate("pp", seed, 1500) | simulate("mc", seed, 400)
        result = study(correct=CORRECT, replicas=60).run(MemoryContext(stored, seed))
        spectra.append((result.classes["aa"].values - true_density(10)) / result.classes["aa"].stat)
        ratios.append((np.array(result.ratio.values) - 1) / result.ratio.stat)
    for pulls in (spectra, ratios):
        assert np.std(pulls) == pytest.approx(1, abs=0.2)
        assert np.abs(np.mean(pulls, axis=0)).max() < 0.45


def test_the_systematic_error_shows_the_bias_of_a_wrong_model():
    stored = simulate("aa", 1, 40_000, mean=8.5) | simulate("mc", 1, 40_000)
    spectrum = study(classes=["aa"], correct=CORRECT, replicas=30).run(MemoryContext(stored)).classes["aa"]
    bias = np.abs(spectrum.values - true_density(8.5))
    assert (bias / spectrum.stat).max() > 10
    np.testing.assert_allclose(spectrum.syst, bias, atol=0.3 * bias.max())


def test_purity_and_efficiency_count_what_they_say():
    stored = simulate("aa", 1, 500) | simulate("mc", 1, 3000)
    report = study(classes=["aa"], correct=CORRECT).run(MemoryContext(stored)).response
    truth, reco = stored["mc", "truth"], stored["mc", "reco"]
    seen = np.isin(truth.id, reco.id)
    matrix = np.histogram2d(reco.total.mass, truth.total.mass[seen], [EDGES, EDGES], weights=reco.weight)[0]
    np.testing.assert_allclose(report.matrix, matrix)
    np.testing.assert_allclose(
        report.purity, matrix.diagonal() / np.histogram(reco.total.mass, EDGES, weights=reco.weight)[0]
    )
    found, present = (np.histogram(truth.total.mass, EDGES, weights=truth.weight * w)[0] for w in (seen, 1))
    np.testing.assert_allclose(report.efficiency, found / present)
    assert (report.misses, report.fakes) == (pytest.approx(1 - found.sum() / present.sum()), 0)


def test_an_empty_bin_gives_a_null_ratio_and_a_remark():
    result = study(bins=[5, 15, 90, 99]).run(MemoryContext(simulate("aa", 1, 500) | simulate("pp", 1, 500)))
    assert not result.ratio.defined[-1] and "empty bins" in result.remarks[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"correct": CORRECT | {"response": "pp"}}, "hold the same events"),
        ({"bins": [90, 99]}, "no jet .* within the bins"),
        ({"correct": CORRECT, "bins": [5, 15, 20, 40]}, "no detector-level jets in the bin from"),
    ],
)
def test_impossible_corrections_are_refused(changes, message):
    stored = simulate("aa", 1, 500, mean=15) | simulate("pp", 1, 500) | simulate("mc", 1, 100)
    with pytest.raises(InputError, match=message):
        study(**changes).check(MemoryContext(stored))


BAYES = {"type": "bayes", "to": "truth", "response": "mc"}


def sprays(name, count, seed=0, **options):
    jets = from_sample(toys.jets(count, seed=seed, pt=(65, 160), **options), name, seed)
    return replace(jets, weight=np.random.default_rng(seed).lognormal(0, 0.3, count))


def smeared(name, count, seed, **options):
    """Sprays that lose a tenth of their particles, and get their pT smeared by 8%."""
    truth, random = sprays(name, count, seed, **options), np.random.default_rng(seed)
    pt = truth.pt * random.normal(1, 0.08, count)
    found = truth.particles.select(random.random(len(truth.particles.pt)) < 0.9)
    return {(name, "truth"): truth, (name, "reco"): replace(truth, particles=found, pt=pt, anchor_pt=pt)}


@given(st.integers(0, 99), st.lists(st.integers(5, 25), min_size=2, max_size=5, unique=True))
def test_bins_are_numpys_with_the_last_edge_inside(seed, edges):
    jets, edges = sprays("aa", 300, seed), sorted(edges)
    spectrum = study(classes=["aa"], observable="multiplicity", bins=edges, pt=None, normalise="jets", replicas=20)
    found = spectrum.run(MemoryContext({("aa", "reco"): jets})).classes["aa"]
    expected = np.histogram(Multiplicity()(jets), edges, weights=jets.weight)[0] / jets.weight.sum() / np.diff(edges)
    np.testing.assert_allclose(found.values, expected)


@pytest.mark.parametrize("method", ["bayes", "bin_by_bin"])
def test_a_correction_keeps_the_jets_on_the_last_edge(method):
    """With a perfect detector it must return what was measured, also where a bin ends at a common value."""
    stored = {
        (name, view): sprays(name, 3000, seed, multiplicity=3)
        for seed, name in enumerate(["aa", "mc"])
        for view in ("reco", "truth")
    }
    correct = CORRECT | {"type": method}
    settings = {"observable": "leading_subjet", "bins": [0.3, 0.7, 0.9, 1], "normalise": "jets", "replicas": 20}
    result = study(classes=["aa"], correct=correct, **settings).run(MemoryContext(stored))
    np.testing.assert_allclose(result.classes["aa"].values, result.uncorrected["aa"].values)
    assert np.dot(result.classes["aa"].values, [0.4, 0.2, 0.1]) == pytest.approx(1, abs=0.003)


@given(st.integers(0, 99))
def test_a_ratio_over_a_bin_below_zero_is_undefined_and_zero(seed):
    aa, pp = sprays("aa", 200, seed), sprays("pp", 200, seed + 100)
    pp = replace(pp, weight=np.where(Girth()(pp) > 0.12, -0.1, 1))
    context = MemoryContext({("aa", "reco"): aa, ("pp", "reco"): pp})
    ratio = study(observable="girth", bins=[0, 0.12, 1], pt=None, replicas=20).run(context).ratio
    assert ratio.defined == [True, False] and ratio.values[1] == ratio.stat[1] == 0 < ratio.stat[0]


@pytest.fixture(scope="module")
def windowed():
    stored = smeared("aa", 6000, 1, width=0.07) | smeared("pp", 6000, 2) | smeared("mc", 12_000, 3)
    settings = {"observable": "girth", "bins": [0, 0.06, 0.09, 0.4], "pt": (80, 100, 140), "replicas": 40}
    return stored, settings, study(correct=BAYES, **settings).run(MemoryContext(stored))


def test_each_window_of_one_unfolding_covers_its_truth_and_has_its_own_tests(windowed):
    stored, settings, result = windowed
    assert [each.pt for each in result.windows] == [(80, 100), (100, 140)]
    assert (result.classes, result.ratio, result.pt) == (result.windows[0].classes, result.windows[0].ratio, (80, 100))
    for window in result.windows:
        truth = study(**settings | {"views": ["truth"], "pt": window.pt}).run(MemoryContext(stored))
        alone = study(**settings | {"pt": window.pt}).run(MemoryContext(stored))
        assert window.uncorrected == alone.classes and window.responses.keys() == {"aa", "pp"}
        for name, found in window.classes.items():
            deviations = np.subtract(found.values, truth.classes[name].values)
            assert np.all(np.abs(deviations) < 3 * np.hypot(found.stat, found.syst))
    tested = {test.name for test in result.tests if "statistical" in test.name}
    windows = ("80 to 100", "100 to 140")
    assert tested == {f"reco, {pt} GeV: statistical closure, {name}" for pt in windows for name in ("aa", "pp")}


def test_pieces_change_no_number(windowed):
    stored, settings, whole = windowed
    in_pieces = study(correct=BAYES, **settings).run(MemoryContext(stored, piece_count=7))
    expected = listed_values(whole)
    for name, values in listed_values(in_pieces).items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-9)
    for one, other in zip(in_pieces.windows, whole.windows, strict=True):
        np.testing.assert_allclose(one.ratio.covariance, other.ratio.covariance, rtol=1e-6)
        np.testing.assert_allclose(one.ratio.syst, other.ratio.syst, rtol=1e-6)


@pytest.mark.parametrize("inputs", ["bayes", ["girth"], "particles"], ids=str)
def test_a_piece_without_jets_changes_nothing(inputs, monkeypatch):
    """As in minimum-bias data, where most events have no jet."""
    stored = smeared("aa", 600, 1, width=0.07) | smeared("mc", 600, 3)
    correct = BAYES | {"closure": False}
    if inputs != "bayes":
        correct |= {"type": "omnifold", "inputs": inputs, "ensemble": 1, "iterations": 2}
    spectrum = study(classes=["aa"], observable="girth", bins=[0, 0.08, 0.4], correct=correct, replicas=20)
    expected = spectrum.run(MemoryContext(stored))
    pieces = MemoryContext.pieces

    def with_an_empty_one(*arguments):
        return [[InMemory(whole.load().take(np.zeros(0, int))), whole] for (whole,) in pieces(*arguments)]

    monkeypatch.setattr(MemoryContext, "pieces", with_an_empty_one)
    assert spectrum.run(MemoryContext(stored)) == expected


def test_bayes_takes_its_own_cells_at_each_level():
    stored = smeared("aa", 3000, 1, width=0.06) | smeared("mc", 6000, 3)
    settings = {"classes": ["aa"], "observable": "girth", "bins": [0, 0.06, 0.09, 0.4], "replicas": 20}
    cells = {
        "detector_bins": {"pt": [80, 140], "observable": np.linspace(0, 0.2, 21)},
        "truth_bins": {"pt": [100, 125]},
    }
    result = study(correct=BAYES | cells | {"closure": False}, **settings).run(MemoryContext(stored))
    true = study(views=["truth"], **settings).run(MemoryContext(stored)).classes["aa"]
    found = result.classes["aa"]
    assert 3 * 15 < result.unfolding["aa"].ndf <= 3 * 22
    assert np.all(np.abs(np.subtract(found.values, true.values)) < 3 * np.hypot(found.stat, found.syst))
