import numpy as np
import pytest
from support import toys
from support.gaussian_toy import SHIFT, gaussian_toy

from jqexp import InputError
from jqexp.core.compute import Here
from jqexp.core.jets import Jets
from jqexp.corrections import omnifold
from jqexp.corrections.arrays import OnArrays, problem_of, tables_of
from jqexp.corrections.errors.driver import Wanted, unfold
from jqexp.observables.shapes import Girth


def means(toy, weights):
    present = toy["pass_truth"]
    return weights[..., present] @ toy["truth"][present] / weights[..., present].sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("classifier", ["network", "trees"])
def test_six_means_are_recovered_despite_misses_fakes_and_weights(classifier):
    toy = gaussian_toy(1, 60_000)
    before = {name: values.copy() for name, values in toy.items()}
    weights = omnifold(**toy, classifier=classifier, ensemble=1)
    np.testing.assert_allclose(means(toy, weights), SHIFT, atol=0.04)
    assert weights[toy["pass_reco"]].sum() == pytest.approx(len(toy["data"]), rel=0.01)
    np.testing.assert_equal(toy, before)


def test_negative_weights_subtract():
    toy = gaussian_toy(2, 20_000, dimensions=2)
    # A lump added to the data and to the simulation, once with each sign, must change nothing.
    lump, signs = np.random.default_rng(1).normal(1, 0.5, (2000, 2)), np.tile([1.0, -1.0], 1000)
    lump[1::2] = lump[::2] + 0.01
    extra = {
        "data": lump,
        "reco": lump,
        "truth": lump,
        "weights": 1e-3 * signs,
        "pass_reco": signs != 0,
        "pass_truth": signs != 0,
    }
    signed = {name: np.concatenate([toy[name], values]) for name, values in extra.items()}
    data_weights = np.concatenate([np.ones(len(toy["data"])), signs])
    weights = omnifold(**signed, data_weights=data_weights, classifier="trees", ensemble=1)
    np.testing.assert_allclose(means(signed, weights), SHIFT[:2], atol=0.05)


def test_statistical_errors_cover():
    pulls = []
    for seed in range(30):
        toy = gaussian_toy(seed, 4000, dimensions=3)
        found = means(toy, omnifold(**toy, seed=seed, classifier="trees", ensemble=1, replicas=30))
        pulls.append((found[0] - SHIFT[:3]) / found[1:].std(axis=0, ddof=1))
    assert 0.8 < np.std(pulls) < 1.2


def test_particles_are_unfolded():
    def smeared(particles):
        return particles.select(np.random.default_rng(1).random(len(particles.pt)) < 0.7).to_awkward()

    data, simulated = toys.sprays(5000, 1, width=0.06), toys.sprays(5000, 2, width=0.08)
    weights = omnifold(smeared(data), smeared(simulated), simulated.to_awkward(), ensemble=1)
    true, prior = (Girth()(Jets.of(each)) for each in (data, simulated))
    assert np.average(prior, weights=weights) == pytest.approx(true.mean(), abs=0.15 * (prior.mean() - true.mean()))


def test_the_package_engine_agrees_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy = gaussian_toy(3, 12_000, dimensions=1)
    tables = tables_of(**toy)
    method = OnArrays(to="", response="", engine="omnifold", ensemble=1, iterations=3, given=tables)
    (unfolded,) = unfold(method, [problem_of(tables)], Wanted(), Here())
    weights = toy["weights"] * unfolded.pieces()[0].nominal_factors()
    np.testing.assert_allclose(means(toy, weights), SHIFT[:1], atol=0.12)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda toy: {"pass_reco": None}, "reco has a non-finite value"),
        (lambda toy: {"truth": toy["truth"][1:]}, "truth has 499"),
        (lambda toy: {"weights": toy["weights"] * np.inf}, "weights must hold one finite value"),
        (lambda toy: {"data": toy["data"][:, :2]}, "same columns"),
        (lambda toy: {"data": toy["data"][:50]}, "needs 100 measured"),
    ],
)
def test_impossible_input_is_refused(change, message):
    toy = gaussian_toy(1, 500)
    with pytest.raises(InputError, match=message):
        omnifold(**toy | change(toy))
