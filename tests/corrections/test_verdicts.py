from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from support import toys
from support.plain_tables import Plain

from jqexp.core.compute import Here, InMemory
from jqexp.core.jets import Jets
from jqexp.corrections.binned import iteration
from jqexp.corrections.binned.counting import Counts
from jqexp.corrections.convergence import Convergence, Refolding
from jqexp.corrections.errors.backgrounds import background_verdict
from jqexp.corrections.errors.closure import closure_verdict, refolding_verdict
from jqexp.corrections.problem import Source
from jqexp.corrections.trials import Trial
from jqexp.corrections.unbinned import refolding
from jqexp.corrections.unbinned.first_order import Derivatives
from jqexp.corrections.unbinned.iteration import Iteration
from jqexp.reconstruction.clustering import cones
from jqexp.results.base import StudyResult, Verdict


@pytest.mark.parametrize(
    ("misplaced", "noise", "expected"),
    [(0.01, 0.005, True), (0.03, 0.001, True), (0.25, 0.005, False), (0.25, 0.15, None), (0.01, 0.15, None)],
)
def test_a_closure_passes_only_if_it_could_have_seen_the_tolerance(misplaced, noise, expected):
    replicas = np.random.default_rng(1).normal(0, noise, (100, 4))
    deviations = np.vstack([[misplaced, -misplaced, 0, 0], replicas - replicas.mean(axis=1, keepdims=True)])
    assert closure_verdict("", deviations, np.zeros(4), tolerance=0.05).passed is expected


@pytest.mark.parametrize(("chi2", "jets", "expected"), [(60, 1e3, True), (500, 1e3, False), (500, 1e6, None)])
def test_a_refolding_fails_if_it_is_significant_and_large(chi2, jets, expected):
    assert (
        refolding_verdict("", Convergence(4, {4: chi2}, 99), Refolding(chi2, 50, 80, 2 / jets), 0.05).passed is expected
    )


@pytest.mark.parametrize(
    ("verdicts", "passed", "inconclusive"),
    [([True, None], True, True), ([None], None, True), ([False, None], False, False), ([True], True, False)],
)
def test_a_study_fails_only_if_a_test_does(verdicts, passed, inconclusive):
    tests = [Verdict(name="", passed=each, p_value=0.5, rate=0.001, summary="") for each in verdicts]
    study = StudyResult(type="", classes=[], pt=None, tests=tests)
    assert (study.passed, study.is_inconclusive()) == (passed, inconclusive)


def honest_counts(jets, random):
    """A falling spectrum in 40 cells, most of them nearly empty for a few jets."""
    cells = np.arange(40)
    blur = np.exp(-((cells[:, None] - cells) ** 2) / 4)
    shares = blur * np.exp(-cells / 6)
    shares /= shares.sum()
    matched = csr_array(random.poisson(5000 * shares).astype(float))
    fakes = random.poisson(500 * shares.sum(axis=1)).astype(float)
    return Counts(random.poisson(jets * shares.sum(axis=1)).astype(float), matched, fakes, np.zeros(40))


@pytest.mark.parametrize("jets", [100, 10_000])
def test_bayes_knows_the_chi_square_of_honest_runs(jets):
    random = np.random.default_rng(1)
    honest = []
    for _ in range(300):
        counts = honest_counts(jets, random)
        run = iteration.Iteration(counts)
        run.after(4)
        honest.append(run.chi2(counts, np.ones(40)))
    samples = [honest_counts(jets, random) for _ in range(3)]
    expected = np.concatenate([iteration.toy_chi2(each, each, None, 4, random) for each in samples])
    assert np.mean(honest) < 30, "well below the number of cells"
    assert expected.mean() == pytest.approx(np.mean(honest), rel=0.15)
    assert expected.std() == pytest.approx(np.std(honest), rel=0.25)


@pytest.mark.parametrize("heaviest", [1, 100])
def test_omnifold_knows_the_chi_square_of_honest_runs(heaviest):
    """As in pT-hat bins, a third of the simulation may be a few rows of large weight."""
    pulls = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        truth, hidden = random.normal(size=(2, 4000, 6))
        weights = np.where(truth[:, 0] < -0.4, heaviest, 1.0)
        is_kept = random.random(4000) < 1 / weights
        reco, data = (each + random.normal(0, 0.5, each.shape) for each in (truth[is_kept], hidden))
        half = Plain(data=data, reco=reco, truth=truth[is_kept], weights=weights[is_kept]).half
        nominal = Iteration(half.used_by(Trial())).after(4)
        found = refolding.of_half(Derivatives(half, nominal, 4, True), seed, 4, True)
        assert found.mean < 0.8 * half.seen.size
        pulls.append((found.chi2 - found.mean) / np.sqrt(found.variance))
    assert abs(np.mean(pulls)) < 0.8
    assert 0.5 < np.std(pulls) < 1.4


def in_background(seed, rho=0.0, dn_deta=0):
    particles = toys.sprays(300, seed)
    jets = Jets.of(particles)
    if dn_deta:
        crowded = toys.embedded(particles, seed, dn_deta=dn_deta, max_eta=0.9).detector
        jets = replace(jets, particles=cones(crowded, np.arange(300), jets.rapidity, jets.phi, 0.4))
    jets = replace(jets, rho=rho * np.random.default_rng(seed).lognormal(0, 0.1, 300))
    return Source.of(Here(), [InMemory(jets)])


@pytest.mark.parametrize(
    ("data", "response", "expected"),
    [
        pytest.param({"rho": 150}, {"rho": 155}, True, id="alike"),
        pytest.param({"rho": 150}, {"rho": 100}, False, id="another centrality"),
        pytest.param({"rho": 0.5}, {"rho": 150}, False, id="embedded for pp, subtracted"),
        pytest.param({}, {"dn_deta": 1000}, False, id="embedded for pp, not subtracted"),
        pytest.param({"dn_deta": 1000}, {"dn_deta": 1000}, True, id="alike, not subtracted"),
    ],
)
def test_a_response_needs_the_background_of_its_data(data, response, expected):
    assert background_verdict("", in_background(1, **data), in_background(2, **response), Here()).passed is expected
