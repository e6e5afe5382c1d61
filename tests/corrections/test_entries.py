"""Spectra with many entries for a jet, and in two observables, corrected to a truth that is not the simulation's."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from support import toys
from support.context import MemoryContext, from_sample

from jqexp.core.jets import Jets
from jqexp.studies.spectrum import Spectrum

BINS = {
    "fragmentation": [0.01, 0.03, 0.08, 0.2, 0.4, 1],
    "radial_profile": [0, 0.03, 0.07, 0.15, 0.4],
    "eec": [0.01, 0.04, 0.08, 0.15, 0.5],
    "subjets": [0, 0.05, 0.2, 0.6, 1],
    "lund_plane": [0, 0.7, 1.4, 2.1, 3.5],
}


def levels(name, count, **options):
    """Jets that lose a fifth of their particles, and gain a few soft ones."""
    true = toys.sprays(count, seed=len(name), pt=(50, 200), **options)
    random = np.random.default_rng(len(name))
    truth = from_sample(Jets.of(true), name)
    soft = toys.sprays(count, seed=99, multiplicity=2, width=0.2)
    around = Jets.of(soft)
    eta = truth.eta[soft.row] + around.dy
    phi = truth.phi[soft.row] + around.dphi
    soft = replace(soft, pt=random.exponential(1.5, len(eta)), eta=eta, phi=phi, background=np.ones(len(eta), bool))
    detector = from_sample(Jets.of(true.select(random.random(len(true.pt)) < 0.8).overlay(soft)), name)
    return {(name, "truth"): truth, (name, "detector"): detector.select(detector.pt > 30)}


STORED = levels("data", 5000, width=0.06, multiplicity=10) | levels("mc", 7000, multiplicity=13)


def spectra(method, piece_count=1, **keys):
    common = {"classes": ["data"], "pt": [80, 150], "replicas": 30} | keys
    context = MemoryContext(STORED, piece_count=piece_count)
    correct = {"to": "truth", "response": "mc", "closure": False} | method
    true = Spectrum(views="truth", **common).run(context)
    return Spectrum(views="detector", correct=correct, **common).run(context), true


def assert_covers(found, true, most_error):
    for window, true_window in zip(found.windows, true.windows, strict=True):
        own = window.classes["data"]
        values = np.array(true_window.classes["data"].values)
        errors = np.hypot(own.stat, own.syst)
        assert np.all(np.abs(own.values - values) <= 3 * errors)
        assert errors @ np.diff(own.edges) < most_error * values @ np.diff(own.edges)


def misplaced(found, true, key="classes"):
    """The share of all entries."""
    values = np.array([getattr(window, key)["data"].values for window in found.windows])
    expected = np.array([window.classes["data"].values for window in true.windows])
    return np.sum(np.abs(values - expected) @ np.diff(true.edges)) / np.sum(expected @ np.diff(true.edges))


@pytest.mark.parametrize("observable", BINS)
def test_bayes_recovers_the_entries_of_other_jets(observable):
    found, true = spectra({"type": "bayes"}, observable=observable, bins=BINS[observable])
    assert_covers(found, true, most_error=0.1)
    assert misplaced(found, true) < misplaced(found, true, "uncorrected") / 2


@pytest.mark.parametrize("method", [{"type": "bin_by_bin"}, {"type": "omnifold", "classifier": "trees", "ensemble": 1}])
def test_the_other_methods_cover_them(method):
    found, true = spectra(method, observable="fragmentation", bins=BINS["fragmentation"])
    assert_covers(found, true, most_error=0.12)
    assert misplaced(found, true) < misplaced(found, true, "uncorrected")


SLICED = {
    "the Lund plane": ("lund_plane", BINS["lund_plane"], {"type": "lund_plane", "variable": "kt"}, [-3, -1, 0, 3]),
    "entries in slices of jets": ("fragmentation", BINS["fragmentation"], "girth", [0, 0.06, 0.3]),
    "two observables": ("girth", [0, 0.04, 0.07, 0.3], "ptd", [0, 0.5, 1]),
    "pT against an observable": ("pt", [80, 100, 125, 150], "theta_g", [0, 0.25, 1]),
}


@pytest.mark.parametrize("case", SLICED)
def test_bayes_recovers_a_spectrum_in_two_observables(case):
    observable, bins, second, slices = SLICED[case]
    keys = {"observable": observable, "bins": bins, "against": {"observable": second, "bins": slices}}
    found, true = spectra({"type": "bayes"}, **keys)
    assert [window.slice for window in found.windows] == list(pairwise(slices))
    # The softest slice of the Lund plane is mostly background.
    assert_covers(found, true, most_error=0.25)
    assert misplaced(found, true) < misplaced(found, true, "uncorrected")


def test_entries_do_not_depend_on_the_pieces_and_their_closure_tests_pass():
    keys = {"observable": "fragmentation", "bins": BINS["fragmentation"], "pt": [80, 110, 150]}
    whole, _ = spectra({"type": "bayes", "iterations": 4}, **keys)
    in_pieces, _ = spectra({"type": "bayes", "iterations": 4, "closure": True}, piece_count=3, **keys)
    assert in_pieces.passed
    # A few of the toy's particles share a direction, and either may be matched.
    for one, other in zip(whole.windows, in_pieces.windows, strict=True):
        assert one.classes["data"].values == pytest.approx(other.classes["data"].values, rel=1e-3)
        assert one.classes["data"].stat == pytest.approx(other.classes["data"].stat, rel=1e-3)


def test_slices_of_the_lund_plane_add_up_to_its_projection():
    common = {"classes": ["data"], "views": "truth", "observable": "lund_plane", "bins": BINS["lund_plane"]}
    against = {"observable": {"type": "lund_plane", "variable": "z"}, "bins": [0, 2, 30]}
    whole, sliced = (
        Spectrum(replicas=20, against=each, **common).run(MemoryContext(STORED)) for each in (None, against)
    )
    summed = np.sum([window.classes["data"].values for window in sliced.windows], axis=0)
    assert summed == pytest.approx(whole.classes["data"].values)
