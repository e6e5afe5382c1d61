from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import toys
from support.context import MemoryContext, from_sample

from jqexp import InputError
from jqexp.core.plugins import make_plugin
from jqexp.learning.experiments import Population, accuracy
from jqexp.learning.ffx import ffx
from jqexp.learning.networks.ensemble_network import BoundedLayers, EnsembleNetwork, symmetrise, tf
from jqexp.observables import efp
from jqexp.studies.calibration import calibrate
from jqexp.studies.discovery import Discovery

QUICK = {"views": ["v"], "network": {"steps": 300, "observables": 4}, "baseline": {"type": "efp_linear", "degree": 2}}
RANDOM = np.random.default_rng(1)


def test_jets_may_be_permuted_but_not_one_observable_alone():
    model, order = EnsembleNetwork([8, 3], [8, 2], seed=1), RANDOM.permutation(50)
    jets, shares = RANDOM.normal(size=(1, 50, 5)).astype("f4"), RANDOM.dirichlet(np.ones(50), 1).astype("f4")
    np.testing.assert_allclose(model(jets[:, order], shares[:, order]), model(jets, shares), atol=1e-6)
    observables, even = np.array(model.c(jets)), np.full((1, 50), 0.02, "f4")
    mixed = observables.copy()
    mixed[0, :, 0] = mixed[0, order, 0]
    assert np.abs(model.d(symmetrise(mixed, even)) - model.d(symmetrise(observables, even))).max() > 1e-3


@pytest.mark.parametrize("widths", [[3], [6, 3], [6, 5, 3]])
def test_the_interval_bound_holds_against_autodiff(widths):
    layers, inputs = BoundedLayers(widths, True, RANDOM), tf.constant(3 * RANDOM.normal(size=(500, 4)), tf.float32)
    layers(inputs)
    layers.set_weights(
        [
            np.abs(RANDOM.normal(size=w.shape)) if "variance" in w.path else RANDOM.normal(size=w.shape)
            for w in layers.weights
        ]
    )
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = layers(inputs)
    steepest, bound = (
        np.abs(tape.batch_jacobian(outputs, inputs, experimental_use_pfor=True)).max(axis=0).T,
        np.array(layers.input_bound()),
    )
    assert np.all(steepest <= bound * (1 + 1e-5)) and np.median(steepest / bound) > (0.999 if len(widths) == 1 else 0.2)


def test_a_planted_formula_of_two_among_489_inputs_is_recovered():
    inputs, names = (
        RANDOM.lognormal(0, 0.5, (2000, 489)) * RANDOM.lognormal(0, 0.3, (2000, 1)),
        [f"x{i}" for i in range(489)],
    )
    target = (
        2 * inputs[:, 17] * np.sqrt(inputs[:, 400]) - 3 * np.log(inputs[:, 400]) + 1 + 0.01 * RANDOM.normal(size=2000)
    )
    found = next(each for each in ffx(inputs, names, target, np.ones(2000), 5) if each.formula.size() == 2)
    terms = {tuple((f.column, f.function) for f in term.factors): term.coefficient for term in found.formula.terms}
    assert {frozenset(key): value for key, value in terms.items()} == {
        frozenset([("x17", "x"), ("x400", "sqrt")]): pytest.approx(2, abs=0.01),
        frozenset([("x400", "log")]): pytest.approx(-3, abs=0.01),
    }


def test_held_out_experiments_share_no_event():
    groups = np.repeat(np.arange(600, dtype=np.uint64), 2)
    experiments = Population((groups >= 250).astype(int), np.ones(1200), groups, groups % 5 > 0).disjoint(7, 1)
    events = [set(groups[rows]) for rows in experiments.rows]
    assert sum(map(len, events)) == len(set.union(*events)) and np.bincount(experiments.labels).tolist() == [50, 50]
    assert np.all(groups[experiments.rows] % 5 > 0)


@pytest.mark.parametrize("drawn", ["resampled", "disjoint"])
@pytest.mark.parametrize("tilt", [0.1, 1.0])
def test_a_weighted_class_has_the_means_and_fluctuations_of_an_unweighted_one(drawn, tilt):
    """Both are a unit Gaussian. The second is drawn around another mean, and weighted back."""
    random = np.random.default_rng(1)
    labels = np.repeat([0, 1], [40_000, 400_000])
    values = random.normal(-tilt * labels)
    weights = np.exp(tilt * labels * values)
    population = Population(labels, weights, np.arange(len(labels), dtype=np.uint64), np.ones(len(labels), bool))
    experiments = population.disjoint(10, 1) if drawn == "disjoint" else population.resampled(3000, 10, random)
    means = np.sqrt(10) * experiments.means(values)[experiments.labels == 1]
    assert len(means) > 1500
    assert (means.mean(), means.std()) == pytest.approx((0, 1), abs=0.07)


def test_single_jets_of_a_mildly_weighted_class_are_not_biased():
    random = np.random.default_rng(1)
    labels = np.repeat([0, 1], 100_000)
    values = random.normal(-0.15 * labels)
    population = Population(labels, np.exp(0.15 * labels * values), np.arange(200_000, dtype=np.uint64), labels >= 0)
    experiments = population.disjoint(1, 1)
    assert np.mean(values[experiments.rows[experiments.labels == 1]] > 0) == pytest.approx(0.5, abs=0.007)


def test_weights_that_leave_too_few_experiments_are_refused():
    given = context(a=0.08, b=0.08)
    jets = given.stored["b", "v"]
    given.stored["b", "v"] = replace(jets, weight=np.random.default_rng(1).lognormal(0, 3, len(jets)))
    with pytest.raises(InputError, match=r"'b' has .* unweighted ones: too few"):
        Discovery(**QUICK, classes=["a", "b"], jets_per_experiment=100).check(given)


def test_an_accuracy_from_many_cuts_is_unbiased_more_precise_and_covered():
    labels = np.repeat([0, 1], 2000)
    population = Population(labels, np.ones(4000), np.arange(4000, dtype=np.uint64), labels >= 0)
    cuts = population.cuts(50, 1)
    single, averaged = [], []
    for seed in range(200):
        values = np.random.default_rng(seed).normal(0.2 * (2 * labels - 1))
        correct = [(values[cut.rows].mean(axis=1) > 0) == cut.labels for cut in cuts]
        single.append(accuracy(correct[0]).value)
        averaged.append(accuracy(*correct))
    true = stats.norm.cdf(0.2 * np.sqrt(50))
    assert np.mean([each.value for each in averaged]) == pytest.approx(true, abs=0.005)
    assert np.std([each.value for each in averaged]) < 0.7 * np.std(single)
    assert np.mean([each.low < true < each.high for each in averaged]) > 0.68


def test_the_jeffreys_interval_is_the_papers():
    found = accuracy(np.arange(150) >= 4)
    assert (found.value, found.low, found.high) == pytest.approx((146 / 150, *stats.beta(146.5, 4.5).interval(0.68)))


def context(**widths):
    return MemoryContext(
        {
            (name, "v"): from_sample(toys.jets(4000, seed=seed, width=width), name)
            for seed, (name, width) in enumerate(widths.items())
        }
    )


def test_formulas_rival_the_network_and_stand_alone():
    given = context(a=0.065, b=0.08)
    inputs = [{"type": "efp", "degree": 3, "beta": 1, "connected": True}]
    result = Discovery(**QUICK, classes=["a", "b"], inputs=inputs, jets_per_experiment=100, strengths=[1e-4, 1.0]).run(
        given
    )
    assert result.accuracy.value > 0.9 and result.formula_accuracy.value > 0.9
    assert result.strengths[1].inputs_used < result.strengths[0].inputs_used
    assert result.sizes[0].accuracies["network"].value < 0.68
    jets, found = given.stored["a", "v"], result.observables[0]
    columns = dict(efp(jets.particles.to_awkward(), degree=3, beta=1).items()) | vars(np)
    np.testing.assert_allclose(
        eval(found.formula, columns), make_plugin(found.definition, "observable")(jets), atol=1e-9
    )


def test_two_halves_of_one_sample_give_a_half_even_if_one_has_weights():
    study = Discovery(
        **QUICK, classes=["a", "b"], inputs=["girth", "ptd", "mass"], jets_per_experiment=20, strengths=[1e-3]
    )
    given = context(a=0.08, b=0.08)
    jets = given.stored["b", "v"]
    given.stored["b", "v"] = replace(jets, weight=np.where(np.arange(len(jets)) % 2, 1, 0.02))
    result = study.run(given)
    assert (result.accuracy.value, result.formula_accuracy.value) == pytest.approx((0.5, 0.5), abs=0.11)


def test_a_parameter_is_estimated_from_three_classes():
    widths = {"a": 0.06, "b": 0.08, "c": 0.1}
    settings = {
        "inputs": ["girth", "ptd"],
        "jets_per_experiment": 40,
        "strengths": [1e-3],
        "parameter": {"name": "w", "values": widths},
    }
    for each in Discovery(**QUICK, classes=list(widths), **settings).run(context(**widths)).parameter.estimates:
        assert each.mean == pytest.approx(each.true, abs=0.004) and each.half_width < 0.01


def test_the_parameters_interval_covers():
    labels, values = np.repeat([0, 1, 2], 300_000), {"a": 300.0, "b": 400.0, "c": 600.0}
    per_jet, groups = RANDOM.normal(np.sqrt([3, 4, 6])[labels], 0.5), np.arange(len(labels), dtype=np.uint64)
    known, fresh = (
        Population(labels, RANDOM.exponential(size=len(labels)), groups, groups % 2 == side) for side in (0, 1)
    )
    for each in calibrate("T", values, per_jet, known, fresh.disjoint(50, 1), 1).estimates:
        assert each.coverage.value == pytest.approx(0.683, abs=0.06)
