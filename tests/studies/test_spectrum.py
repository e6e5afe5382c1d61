from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support.context import MemoryContext, from_sample

from jqexp import InputError
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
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
