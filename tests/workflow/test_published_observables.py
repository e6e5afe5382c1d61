"""Every row of the manual's table of published observables, on one small toy."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import toys

import jqexp
from jqexp.config.document import Document
from jqexp.core.jets import Jets

PAGE = (Path(__file__).parents[2] / "docs/published.md").read_text("utf-8")
ROWS = re.findall(r"^\| ([^|]+) \| ([^|]+) \| (?:`([^`|]+)`)? \| `(observable[^`|]+)` \|", PAGE, re.MULTILINE)
EVENTS = 1200


def keys(text):
    return Document.parse("{" + text + "}", "row").data


def bins_of(study):
    """Bins of a pT must lie within the stored jets and the tag's window."""
    if "formula: tag_pt" in study:
        return [100, 150, 1000]
    if study.startswith("observable: pt"):
        return [15, 60, 1000]
    return [0.32, 0.7, 1] if study.startswith("observable: balance") else [0, 0.15, 1000]


def write_dijets(path, seed):
    """Some with a second prong 0.5 from the first jet. The photon and the pi0 point along that jet."""
    random = np.random.default_rng(seed)
    first = toys.sprays(EVENTS, seed, pt=(40, 220))
    axis = Jets.of(first)
    second = toys.turned_to(toys.sprays(EVENTS, seed + 1, pt=(30, 150)), axis.phi + random.normal(np.pi, 0.2, EVENTS))
    prong = toys.turned_to(toys.sprays(EVENTS, seed + 2, width=0.03, pt=(5, 60)), axis.phi + 0.5)
    scalars = {}
    for name in ("photon", "pi0"):
        scalars |= {
            f"{name}_pt": np.exp(random.uniform(2, 5.3, EVENTS)),
            f"{name}_eta": axis.eta,
            f"{name}_phi": axis.phi,
        }
    toys.write_tree(path, toys.branches(first.overlay(second).overlay(prong), **scalars), seed=path.name)
    return {name: name for name in scalars}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    scalars = write_dijets(folder / "data.root", 1)
    toys.write_tree(folder / "pool.root", toys.branches(toys.sprays(100, 9, pt=(1, 3))), seed="pool")
    reader = toys.READER | {"truth": toys.READER["truth"] | {"charge": "charge"}}
    background = {"thermal": {"type": "thermal", "dn_deta": 30}}
    data = {"files": "data.root", "reader": reader | {"scalars": scalars}, "exposure": {"luminosity": 1}}
    views = {"jets": {"from": "detector"}}
    listed = {}
    for number, (_, _, view, study) in enumerate(ROWS):
        # Rows with the same view share it.
        name = f"view {[row[2] for row in ROWS].index(view)}"
        views[name] = {"like": "jets"} | keys(view)
        listed[str(number)] = {"type": "spectrum", "views": name, "bins": bins_of(study)} | keys(study)
    config = {
        "data_dir": folder,
        "samples": {
            "data": data | {"steps": background | {"mix": {"type": "mix", "with": "pool"}}},
            "mc": data | {"steps": background},
            "pool": {"files": "pool.root", "reader": reader, "steps": background},
        },
        "jets": {"min_pt": 15, "max_eta": 0.6},
        "views": views,
        "defaults": {"classes": "data", "replicas": 20},
        "studies": listed,
    }
    return jqexp.Analysis(config).run().studies


def test_the_table_accounts_for_all():
    lacking = PAGE.partition("cannot be written yet")[2].count("\n| ") - 1
    assert len(ROWS) >= 28
    assert len(ROWS) + lacking == 34


@pytest.mark.parametrize("number", range(len(ROWS)), ids=[f"{row[0]}, {row[1]}" for row in ROWS])
def test_a_row_gives_a_spectrum_with_errors(studies, number):
    spectrum = studies[str(number)].classes["data"]
    assert spectrum.jets > 15
    assert np.any(spectrum.values) and np.any(spectrum.stat)
