"""Grooming, axes and the spectra of many entries, jet by jet against FastJet and fjcontrib."""

import numpy as np
import pytest
from support import fjcontrib
from support.toys import each, varied_jets

from jqexp.core.jets import Jets, Momenta
from jqexp.core.plugins import make_plugin

pytestmark = fjcontrib.needs_compiler
PARTICLES = varied_jets()
RADIUS = 0.3


def made(name, **keys):
    return make_plugin({"type": name, **keys}, "observable", "correlator")


def found(name, **keys):
    return made(name, **keys)(Jets.of(PARTICLES, RADIUS))


def listed(function, jet, *settings):
    """The rows that the reference has filled."""
    rows = fjcontrib.call(function, jet, settings)
    return rows[rows[:, 0] > 0]


def assert_same_histograms(name, keys, edges, entries_of):
    """`entries_of` a jet are their places and their weights."""
    expected = [np.histogram(x, edges, weights=weights)[0] for x, weights in map(entries_of, each(PARTICLES))]
    assert np.sum(expected) > 0
    np.testing.assert_allclose(made(name, **keys).histograms(Jets.of(PARTICLES, RADIUS), edges), expected, atol=1e-9)


CHOICES = {
    "soft drop": ({"type": "soft_drop"}, lambda z, dr, pt: z > 0.2),
    "least angle": ({"type": "soft_drop", "z_cut": 0.1, "min_angle": 0.1}, lambda z, dr, pt: (z > 0.1) & (dr > 0.1)),
    "dynamical": ({"type": "dynamical"}, lambda z, dr, pt: z * (1 - z) * pt * dr),
    "time": ({"type": "dynamical", "a": 2}, lambda z, dr, pt: z * (1 - z) * pt * dr**2),
}


@pytest.mark.parametrize("choice", CHOICES)
def test_a_groomer_chooses_among_the_lund_generators_splittings(choice):
    groom, merit_of = CHOICES[choice]
    expected = []
    for jet in each(PARTICLES):
        z, dr, soft_pt, pt = listed("lund", jet).T
        merit = merit_of(z, dr, pt)
        columns = np.column_stack([z, dr, soft_pt * np.sin(dr)])
        expected.append(columns[merit.argmax()] if merit.any() else [-1] * 3)
    np.testing.assert_allclose(np.transpose([found(name, groom=groom) for name in ("zg", "r_g", "kt_g")]), expected)


def test_any_observable_can_be_of_the_jet_that_soft_drop_leaves():
    angularities, own_girths, counts, axes = [], [], [], []
    for jet in each(PARTICLES):
        is_kept = fjcontrib.call("soft_drop_members", jet, [0.2, 0, RADIUS])[:, 0] > 0
        if not is_kept.any():
            for values in (angularities, own_girths, counts, axes):
                values.append(-1)
            continue
        z, dr = fjcontrib.call("constituents", jet, [])[is_kept, :2].T
        angularities.append(z @ (dr / RADIUS) ** 2)
        z, dr = fjcontrib.call("constituents", jet.select(is_kept), [])[:, :2].T
        own_girths.append(z @ dr)
        counts.append(is_kept.sum())
        y, phi, _ = fjcontrib.call("winner_take_all", jet, [], 3)
        groomed = Momenta.of(jet.select(is_kept))
        axes.append(np.hypot(y - groomed.rapidity[0], np.angle(np.exp(1j * (phi - groomed.phi[0])))))
    np.testing.assert_allclose(found("angularity", alpha=2, groom="soft_drop"), angularities)
    np.testing.assert_allclose(found("girth", groom="soft_drop", z_over="kept", axis="kept"), own_girths)
    np.testing.assert_allclose(found("multiplicity", groom="soft_drop"), counts)
    np.testing.assert_allclose(found("axis_difference", between=["groomed", "winner_take_all"]), axes)


def test_the_winner_take_all_axis():
    y, phi, distance = np.transpose([fjcontrib.call("winner_take_all", jet, [], 3) for jet in each(PARTICLES)])
    np.testing.assert_allclose(found("axis_difference"), distance, atol=1e-9)
    row = PARTICLES.row
    dr = np.hypot(PARTICLES.rapidity - y[row], np.angle(np.exp(1j * (PARTICLES.phi - phi[row]))))
    girth = PARTICLES.sum(Jets.of(PARTICLES).z * dr)
    np.testing.assert_allclose(found("girth", axis="winner_take_all"), girth, atol=1e-9)


def test_the_two_kt_subjets():
    expected = [fjcontrib.call("kt_subjets", jet, [], 2) for jet in each(PARTICLES)]
    np.testing.assert_allclose(np.transpose([found("subjet_distance"), found("splitting_scale")]), expected)


@pytest.mark.parametrize(("variable", "column"), [("z", 0), ("distance", 1)])
def test_inclusive_subjets(variable, column):
    # A jet of one subjet has it at z = 1 and at no distance, to within rounding.
    edges = np.linspace(-0.01, 1.01, 200)
    keys = {"radius": 0.1, "variable": variable}
    assert_same_histograms("subjets", keys, edges, lambda jet: (listed("subjets", jet, 0.1)[:, column], None))


@pytest.mark.parametrize("variable", ["angle", "kt", "z"])
def test_the_lund_plane(variable):
    def entries_of(jet):
        z, dr, soft_pt, _ = listed("lund", jet).T
        return np.log({"angle": RADIUS / dr, "kt": soft_pt * dr, "z": 1 / z}[variable]), None

    assert_same_histograms("lund_plane", {"variable": variable}, np.linspace(-8, 8, 300), entries_of)


@pytest.mark.parametrize("variable", ["z", "xi", "pt"])
def test_the_fragmentation_function(variable):
    def entries_of(jet):
        share, dr = listed("constituents", jet)[:, :2].T
        return {"z": share * np.cos(dr), "xi": -np.log(share * np.cos(dr)), "pt": jet.pt}[variable], None

    assert_same_histograms("fragmentation", {"variable": variable}, np.geomspace(0.003, 90, 300), entries_of)


def test_the_radial_profile():
    edges = np.linspace(-0.001, 0.4, 100)
    assert_same_histograms("radial_profile", {}, edges, lambda jet: listed("constituents", jet)[:, 1::-1].T)


@pytest.mark.parametrize(("weights", "power"), [("z", 1), ("pt", 1), ("z", 2)])
def test_the_energy_correlator(weights, power):
    def entries_of(jet):
        weight = listed("constituents", jet)[:, 0] if weights == "z" else jet.pt
        return fjcontrib.call("distances", jet, [], (len(weight),) * 2), np.outer(weight, weight) ** power

    assert_same_histograms("eec", {"weights": weights, "power": power}, np.geomspace(0.002, 0.8, 40), entries_of)
