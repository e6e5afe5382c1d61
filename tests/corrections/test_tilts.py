"""What the detector cannot see must show in the error."""

from dataclasses import replace

import numpy as np
import pytest
from support.context import MemoryContext, from_sample

from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.studies.spectrum import Spectrum


def sample(name, soft_mean, is_soft_seen):
    """Four to eight hard particles, and soft ones of 0.3 GeV."""
    random = np.random.default_rng(list(name.encode()))

    def around(counts, pt):
        return Particles.of(
            counts, pt=pt, eta=random.normal(0, 0.1, counts.sum()), phi=random.normal(0, 0.1, counts.sum())
        )

    counts = random.integers(4, 9, 3000)
    hard = around(counts, np.repeat(random.uniform(70, 130, 3000) / counts, counts))
    truth = from_sample(Jets.of(hard.overlay(around(random.poisson(soft_mean, 3000), 0.3))), name)
    # Three more at detector level, so that every bin has jets there.
    seen = (truth.particles if is_soft_seen else hard).overlay(around(np.full(3000, 0 if is_soft_seen else 3), 2.0))
    return {(name, "truth"): truth, (name, "reco"): replace(truth, particles=seen)}


def corrected(method, is_soft_seen, classes=("aa",)):
    """In `aa`, the mean multiplicity is higher by half of its standard deviation of 2.2."""
    stored = sample("aa", 4.1, is_soft_seen) | sample("pp", 3, is_soft_seen) | sample("mc", 3, is_soft_seen)
    correct = {"type": method, "to": "truth", "response": "mc", "closure": False}
    settings = {"classes": list(classes), "observable": "multiplicity", "bins": [0, 7.5, 9.5, 10.5, 40], "replicas": 20}
    context = MemoryContext(stored)
    return Spectrum(views="reco", correct=correct, **settings).run(context), Spectrum(views="truth", **settings).run(
        context
    )


@pytest.mark.parametrize("method", ["bayes", "bin_by_bin"])
def test_soft_particles_that_are_never_seen_are_in_the_error_of_the_spectrum_and_of_the_ratio(method):
    result, truth = corrected(method, is_soft_seen=False, classes=("aa", "pp"))
    for found, true in ((result.classes["aa"], truth.classes["aa"]), (result.ratio, truth.ratio)):
        deviations = np.abs(np.subtract(found.values, true.values))
        assert np.max(deviations / found.stat) > 6
        assert np.all(deviations < 3 * np.hypot(found.stat, found.syst))
    assert "unseen: pp" in result.ratio.sources and "unseen: pp" not in result.classes["aa"].sources
    assert any("'aa' in view 'reco' is largely the simulation's" in remark for remark in result.remarks)


def test_bayes_tells_jets_of_few_hard_particles_from_others_in_a_pt_spectrum():
    """The detector finds all of a jet of two particles, and 85% of one of ten. The data have more of the first kind."""

    def of_two_kinds(name, share_of_hard):
        random = np.random.default_rng(list(name.encode()))
        counts = np.where(random.random(10_000) < share_of_hard, 2, 10)
        pt = np.repeat((40 + random.exponential(25, 10_000)) / counts, counts)
        spread = random.normal(0, 0.02, (2, counts.sum()))
        truth = from_sample(Jets.of(Particles.of(counts, pt=pt, eta=spread[0], phi=spread[1])), name)
        seen = replace(truth.particles, pt=pt * np.repeat(np.where(counts == 2, 1, 0.85), counts))
        return {(name, "truth"): truth, (name, "reco"): from_sample(Jets.of(seen), name)}

    context = MemoryContext(of_two_kinds("aa", 0.8) | of_two_kinds("mc", 0.3))
    settings = {"classes": "aa", "observable": "pt", "bins": [60, 80, 110, 160], "normalise": "jets", "replicas": 20}
    correct = {"type": "bayes", "to": "truth", "response": "mc", "closure": False}
    found = Spectrum(views="reco", correct=correct, **settings).run(context).classes["aa"]
    true = Spectrum(views="truth", **settings).run(context).classes["aa"]
    np.testing.assert_allclose(found.values, true.values, rtol=0.04)


def test_a_detector_that_sees_them_has_no_such_error():
    result, _ = corrected("bayes", is_soft_seen=True)
    found = result.classes["aa"]
    assert np.all(np.divide(found.sources["unseen: aa"], found.stat) < 1)
    assert not result.remarks
