from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from support.gaussian_toy import SHIFT, gaussian_toy

from jqexp.corrections.bases import features_of
from jqexp.corrections.convergence import Iteration, after, converge
from jqexp.corrections.ratio_fit import data_ratio, with_fakes
from jqexp.corrections.reweighting import iterate
from jqexp.corrections.rows import Weights

STARTS = pytest.mark.parametrize("warm", [True, False])


def prepared(toy, warm):
    weights = Weights(np.ones(len(toy["data"])), toy["weights"], toy["pass_reco"], toy["pass_truth"])
    features = features_of([np.nan_to_num(toy[name]) for name in ("data", "reco", "truth")], weights, jets=False)
    return features if warm else replace(features, smooth=None), weights


@STARTS
@pytest.mark.parametrize("lost", [0.0, 0.2, 0.5])
def test_any_share_of_fakes_stays_the_simulations_and_biases_nothing(warm, lost):
    toy = gaussian_toy(1, 80_000, dimensions=2)
    toy["pass_truth"] &= np.random.default_rng(2).random(80_000) >= lost
    features, weights = prepared(toy, warm)
    final, true = weights.prior * after(iterate(features, weights), 12)[0], weights.pass_truth
    np.testing.assert_allclose(np.average(toy["truth"][true], axis=0, weights=final[true]), SHIFT[:2], atol=0.03)
    for side in (toy["reco"][:, 0] < 0, toy["reco"][:, 0] > 1):
        assert np.average(~true[side], weights=final[side]) == pytest.approx(1 - 0.9 * (1 - lost), abs=0.02)


@STARTS
@pytest.mark.parametrize("seed", range(4))
def test_the_refolded_chi_square_falls_at_every_iteration(warm, seed):
    chi2 = [state.chi2() for state in islice(iterate(*prepared(gaussian_toy(seed, 50_000), warm)), 6)]
    assert np.all(np.diff(chi2) < 0)


@pytest.mark.parametrize("tilt", [0, 0.1, 0.8])
def test_starting_from_the_nominal_ratio_changes_no_fakes_factor(tilt):
    toy = gaussian_toy(1, 30_000, dimensions=2)
    features, weights = prepared(toy, True)
    started = replace(features, nominal_ratio=data_ratio(features, weights))
    drawn = np.random.default_rng(1).poisson(1, len(weights.data)) * np.exp(tilt * toy["data"][:, 1])
    fresh, quick = (np.log(with_fakes(each, replace(weights, data=drawn))) for each in (features, started))
    assert np.std(quick - fresh) < 0.05 * np.std(fresh)


def test_a_rising_chi_square_is_not_taken_for_a_flat_one():
    values = [400, 500, 80, 50, *[40] * 60]
    run = (Iteration(np.ones(1), lambda value=value: value) for value in values)
    assert converge([run], 90, None).iterations == 4 * 4
