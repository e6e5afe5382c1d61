"""Which jets of an embedded sample belong in its response."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import toys
from support.context import MemoryContext, from_sample
from support.minimum_bias import soft_jets, soft_tracks

from jqexp import InputError
from jqexp.core.compute import Here, InMemory
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.corrections.counted import Counted, lowest_clean_pt
from jqexp.corrections.problem import Rows
from jqexp.reconstruction.clustering import cones
from jqexp.reconstruction.fragments import BackgroundProbability
from jqexp.reconstruction.ownership import IS_OWN, LEADING_PT, is_own, with_origin, with_owner
from jqexp.reconstruction.views import View
from jqexp.studies.spectrum import Spectrum


def as_background(particles):
    return replace(particles, background=np.ones(len(particles.pt), bool))


def as_found(jets):
    """With the scalars that jet finding gives."""
    return replace(jets, scalars=with_origin(jets).scalars | jets.scalars | {IS_OWN: is_own(jets)})


def jet(own, other):
    return Jets.of(Particles.of([len(own)], pt=own).overlay(Particles.of([len(other)], pt=other, background=True)))


@pytest.mark.parametrize(
    ("own", "other", "expected"),
    [
        pytest.param([20, 10], [], True, id="no background"),
        pytest.param([3, 3, 3], [4, 4, 4, 4, 4, 4], True, id="a soft jet on a fluctuation"),
        pytest.param([1, 1], [4, 4, 4, 4, 4, 4], False, id="a fluctuation alone"),
        pytest.param([8, 8, 8], [25, 10], False, id="under a jet of the pool"),
        pytest.param([30, 8], [25, 10], True, id="over a jet of the pool"),
    ],
)
def test_whose_jet_it_is(own, other, expected):
    assert is_own(jet(own, other)).tolist() == [expected]


@given(st.integers(0, 1000))
def test_of_two_overlapping_jets_exactly_one_owns_the_result(seed):
    """Whichever of them is the embedded one, so the data's one jet is counted once."""
    first, second = (toys.sprays(50, 2 * seed + number) for number in (0, 1))
    one_way = is_own(Jets.of(first.overlay(as_background(second))))
    other_way = is_own(Jets.of(second.overlay(as_background(first))))
    assert np.all(one_way != other_way)


def test_a_soft_jet_of_the_pool_is_told_from_a_fluctuation():
    """Both have tracks under 7 GeV only, and are harder than the embedded particles."""
    count = 2000
    pool_jets = soft_jets(count, 1)
    probability = BackgroundProbability.of(pool_jets.overlay(soft_tracks(count, 2)[0]))
    axes = Jets.of(pool_jets)
    own = Particles.of(np.full(count, 4), pt=1.5, eta=np.repeat(axes.eta, 4), phi=np.repeat(axes.phi, 4) + 0.01)

    def owned_share(pool):
        event = np.arange(count)
        inside = cones(own.overlay(as_background(pool)), event, axes.rapidity, axes.phi, 0.4)
        jets = with_owner(Jets.of(inside), event, own, pool, probability)
        np.testing.assert_allclose(jets.scalars["pt_before_embedding"], 6)
        return jets.scalars[IS_OWN][inside.max(inside.pt) < 7].mean()

    soft, _ = soft_tracks(count, 3)
    assert owned_share(pool_jets.overlay(soft)) < 0.5 < 0.8 < owned_share(soft)


def test_a_jet_of_the_pool_is_no_fake_and_a_jet_below_the_range_is_a_miss():
    truth = toys.jets(200)
    foreign = replace(Jets.of(as_background(toys.sprays(200, 1))), id=truth.id + np.uint64(200))
    rows = Rows.of(as_found(Jets.concatenate([foreign, truth])), truth, Counted((110, np.inf), is_embedded=True))
    assert len(rows) == 200 and not rows.is_fake.any()
    np.testing.assert_array_equal(np.sort(rows.truth[rows.is_matched]), np.flatnonzero(truth.pt >= 110))
    np.testing.assert_array_equal(rows.detector[rows.is_matched], 200 + rows.truth[rows.is_matched])


@pytest.mark.parametrize(("width", "is_subtracted", "start"), [(3, False, 15), (11, False, 55), (11, True, 44)])
def test_the_range_starts_at_a_few_widths_of_the_fluctuations(width, is_subtracted, start):
    jets = toys.jets(20_000)
    fluctuating = replace(jets, pt=jets.pt + np.random.default_rng(1).normal(0, width, len(jets)))
    assert lowest_clean_pt([InMemory(fluctuating)], 40, is_subtracted, Here()) == pytest.approx(start, rel=0.05)


def yields(data, response, truth, mixed=None, bins=(60, 100, 140), **correct):
    stored = {("aa", "reco"): as_found(data), ("mc", "reco"): as_found(response), ("mc", "truth"): truth}
    stored["aa", "reco (mixed)"] = as_found(data.take(np.arange(0)) if mixed is None else mixed)
    correct = {"type": "bin_by_bin", "to": "truth", "response": "mc", "closure": False} | correct
    settings = {"observable": "pt", "bins": list(bins), "normalise": "jets", "replicas": 20}
    study = Spectrum(classes="aa", views="reco", correct=correct, **settings)
    context = MemoryContext(
        stored, embedded=("mc",), views={"reco": View(source="detector"), "truth": View(source="truth")}
    )
    context.definition = context.definition.model_copy(update={"min_pt": bins[0]})
    study.check(context)
    return study.run(context)


def test_the_pools_jets_do_not_change_a_result():
    truth = from_sample(toys.jets(2000, pt=(61, 139)), "mc")
    data = from_sample(toys.jets(2000, seed=1, pt=(61, 139)), "aa")
    foreign = Jets.of(as_background(toys.sprays(2000, 2, pt=(61, 99))))
    foreign = replace(foreign, id=truth.id + np.uint64(1), event=truth.event, group=truth.group)
    found = yields(data, Jets.concatenate([truth, foreign]), truth).classes["aa"]
    np.testing.assert_allclose(found.values, np.histogram(data.pt, [60, 100, 140], density=True)[0], rtol=1e-6)
    with pytest.raises(InputError, match="no jet of 'aa' lies in the detector-level range"):
        yields(data, truth, truth, detector_pt={"aa": [500, 600]})


@pytest.mark.parametrize(
    ("lowest", "correct", "is_refused"),
    [
        (10, {}, True),
        (10, {"type": "omnifold", "engine": "omnifold", "inputs": "girth"}, True),
        (15, {}, False),
        (10, {"detector_pt": [15, 40]}, False),
    ],
)
def test_jets_that_overlapping_minijets_can_make_are_not_unfolded(lowest, correct, is_refused):
    data, truth = (from_sample(toys.jets(2000, seed=seed, pt=(10, 40)), name) for seed, name in enumerate(["aa", "mc"]))
    with pytest.raises(InputError, match="overlaps of minijets") if is_refused else nullcontext():
        yields(data, truth, truth, bins=[lowest, 20, 40], **{"detector_pt": [10, 40]} | correct)


def without_hard_tracks(count, **options):
    """Jets like the others, but marked as having no track above 7 GeV."""
    jets = toys.jets(count, pt=(61, 90), **options)
    return replace(jets, scalars={LEADING_PT: np.random.default_rng(count).uniform(2, 6, count)})


@pytest.mark.parametrize(
    "method",
    [
        {"type": "bin_by_bin"},
        {"type": "bayes"},
        {"type": "omnifold", "classifier": "trees", "inputs": "girth", "ensemble": 1},
    ],
    ids=lambda method: method["type"],
)
def test_combinatorial_jets_are_subtracted_with_an_error(method):
    """They are a third of the data, all in the first bin. Mixed events find 40% too many, and a few unlike them."""
    truth = from_sample(toys.jets(3000, pt=(61, 139)), "mc")
    signal = from_sample(toys.jets(3000, seed=1, pt=(61, 139)), "aa")
    data = Jets.concatenate([with_origin(signal), from_sample(without_hard_tracks(1500, seed=2), "soft")])
    mixed = Jets.concatenate([without_hard_tracks(1045, seed=3), without_hard_tracks(5, seed=4, width=0.2)])
    mixed = replace(from_sample(mixed, "mixed"), weight=np.full(1050, 2.0))
    result = yields(data, truth, truth, mixed, **method)
    found = result.classes["aa"]
    np.testing.assert_allclose(found.values, np.histogram(signal.pt, [60, 100, 140], density=True)[0], rtol=0.06)
    assert result.unfolding["aa"].combinatorial == pytest.approx(1 / 3, rel=0.1)
    # The control region has 750 measured and 525 mixed jets, so it fixes the 1,500 to 6%, or 90 of 3,000 jets.
    # Its disagreement with the tighter region adds up to twice as much by chance.
    assert 0.025 < found.sources["combinatorial"][1] / found.values[1] < 0.07
