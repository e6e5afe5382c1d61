"""A number under a variation's name is that variation's own shift, and a group's error stands under the group's."""

import json

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import runs, toys

import jqexp
from jqexp.report.captions import explained
from jqexp.results.base import Estimate, StudyResult
from jqexp.results.release import ErrorRule
from jqexp.results.spectrum import BinnedPoints
from jqexp.statistics.uncertainty import Measured, side_by_side
from jqexp.workflow.systematics import with_systematics

VALUES = np.array([10.0, 20.0, 40.0])
REPLICAS = VALUES + np.array([[1.0], [-1.0]]) * np.sqrt(VALUES / 2)


class Toy(StudyResult):
    series: BinnedPoints
    number: Estimate


def varied(patches, options, group_rules=None, own=None):
    """A spectrum, and its first bin as a number, with these shifts of each systematic's patches."""
    measured = Measured(VALUES, REPLICAS, shifts=own or {})
    series = BinnedPoints(**dict(measured.points()), edges=[0, 1, 2, 3])
    nominal = Toy(type="toy", classes=[], pt=None, series=series, number=measured[:1].estimate())
    shifts = {
        name: [{("series",): np.array(row, float), ("number",): np.array(row[:1], float)} for row in rows]
        for name, rows in patches.items()
    }
    plain = {"group": None, "smooth": None, "one_sided": False, "relative": None}
    rules = {name: ErrorRule(**plain | options.get(name, {})) for name in patches | options}
    return with_systematics(nominal, shifts, rules, group_rules or {})


@given(arrays(float, (4, 3), elements=st.integers(-5, 5)), st.sampled_from(["max", "rms", "quadrature"]))
def test_members_keep_their_shifts_and_their_group_has_the_error(rows, rule):
    patches = {"a": rows[:2], "b": rows[2:3], "alone": rows[3:]}
    found = varied(patches, {"a": {"group": "g"}, "b": {"group": "g"}}, {"g": rule})
    expected = []
    for a, b in zip(np.abs(rows[:2]).max(axis=0), np.abs(rows[2]), strict=True):
        rms = np.hypot(a, b) / np.sqrt(2) if a and b else a + b
        expected.append({"max": max(a, b), "rms": rms, "quadrature": np.hypot(a, b)}[rule])
    assert found.series.shifts == {name: own.tolist() for name, own in patches.items()}
    assert found.number.shifts == {name: own[:, 0].tolist() for name, own in patches.items()}
    assert found.number.sources == pytest.approx({"g": expected[0], "alone": abs(rows[3, 0])})
    assert found.series.sources.keys() == {"g", "alone"}
    np.testing.assert_allclose(found.series.sources["g"], expected)
    np.testing.assert_allclose(found.series.syst, np.hypot(expected, rows[3]))
    assert np.linalg.eigvalsh(found.series.syst_covariance).min() > -1e-9


def test_members_that_move_the_bins_alike_leave_them_fully_correlated():
    shape = np.array([1.0, -2.0, 3.0])
    found = varied({"a": [shape], "b": [-0.8 * shape]}, {"a": {"group": "g"}, "b": {"group": "g"}})
    np.testing.assert_allclose(found.series.syst_covariance, np.outer(shape, shape))


@pytest.mark.parametrize(("rule", "up"), [("max", 4), ("quadrature", 5), ("rms", 5 / np.sqrt(3))])
def test_each_side_of_a_group_follows_its_rule(rule, up):
    patches = {"a": [[4] * 3], "b": [[3] * 3], "c": [[-1] * 3]}
    found = varied(patches, {name: {"group": "g", "one_sided": True} for name in patches}, {"g": rule}).series
    down = 1 / np.sqrt(3) if rule == "rms" else 1
    np.testing.assert_allclose(found.syst_sides(), [[down] * 3, [up] * 3])
    assert found.shifts == patches


def test_smoothed_and_flat_members_have_the_shifts_that_enter_their_group():
    options = {"a": {"group": "g", "smooth": 0}, "flat": {"group": "g", "relative": 0.05}}
    found = varied({"a": [[-1, -3, -3]]}, options).series
    # With Poisson errors, the fitted factor is the summed shift over the summed values.
    np.testing.assert_allclose(found.shifts["a"], [-0.1 * VALUES])
    np.testing.assert_allclose(found.to_frame()["shift: flat"], 0.05 * VALUES)
    np.testing.assert_allclose(found.to_frame()["syst: g"], 0.1 * VALUES)


def test_the_largest_estimate_of_the_regularisations_bias_is_its_error():
    own = {
        "iterations": np.array([[1.0, 0, 0], [-3, 1, 0]]),
        "prior": np.array([[2.0, -2, 1]]),
        "unresolved": np.array([[1.0, 1, 1], [1, -1, -7]]),
        "combinatorial": np.array([[4.0, 0, 0], [-4, 0, 0]]),
    }
    measured = Measured(VALUES, REPLICAS, shifts=own)
    found = measured.points()
    assert found.sources.keys() == {"unfolding", "combinatorial"}
    np.testing.assert_allclose(found.sources["unfolding"], [3, 2, 5])
    np.testing.assert_allclose(found.syst, [5, 2, 5])
    names = ["unfolding: iterations", "unfolding: prior", "unresolved", "combinatorial"]
    assert found.shifts == {name: rows.tolist() for name, rows in zip(names, own.values(), strict=True)}
    assert side_by_side([measured[n : n + 1].estimate() for n in range(3)]).shifts == found.shifts


def test_a_name_stands_for_one_thing():
    own = {"model": np.array([[1.0, 1, 1]])}
    patches = {"model": [[2, 2, 2]], "a": [[3, 3, 3]], "b": [[4, 4, 4]]}
    options = {"a": {"group": "a"}, "b": {"group": "a"}}
    found = varied(patches, options, own=own)
    assert found.number.sources == {"model (built-in)": 1, "model": 2, "a (group)": 4}
    assert found.number.shifts == {"model (built-in)": [1], "model": [2], "a": [3], "b": [4]}
    meanings = explained([found.series], {"systematics": options | {"model": {}}})
    assert meanings.keys() == {"model (built-in)", "a (group)"}


def test_every_output_has_the_groups_error_and_no_other_shift_of_a_member(tmp_path):
    toys.write_tree(tmp_path / "a.root", toys.branches(toys.sprays(50)))
    factors = {"first": 1.1, "second": 0.92}
    systematics = {name: {"samples.a.select.weight": str(each), "group": "both"} for name, each in factors.items()}
    studies = {"s": runs.GIRTH | {"replicas": 20, "normalise": "cross_section"}}
    config = runs.write_config(
        tmp_path, sample={"exposure": {"luminosity": 1}}, studies=studies, systematics=systematics
    )
    results = jqexp.Analysis(config).run(tmp_path / "out")
    assert json.loads((tmp_path / "out/results.json").read_text()) == results.model_dump(mode="json")
    found = jqexp.load_results(tmp_path / "out").studies["s"].classes["a"]
    for name, factor in factors.items():
        np.testing.assert_allclose(found.shifts[name], [(factor - 1) * np.array(found.values)], 1e-5)
        assert f"{(factor - 1) * found.values[0]:+.2g}" in (tmp_path / "out/report.html").read_text()
    table = yaml.safe_load((tmp_path / "out/hepdata/table_1.yaml").read_text())
    _, error = table["dependent_variables"][0]["values"][0]["errors"]
    assert error == {"label": "sys,both", "symerror": pytest.approx(0.1 * found.values[0], 5e-3)}
