"""Paths and names as users write them, and results that a few weights carry."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import uproot
from support import runs, toys

import jqexp
from jqexp.workflow.planning import planned


@pytest.fixture
def folder(tmp_path):
    for count, name in enumerate(("base[1]", "base[1]/data", "other", "."), 1):
        (tmp_path / name).mkdir(exist_ok=True)
        toys.write_tree(tmp_path / name / "a.root", toys.branches(toys.sprays(10 * count, count)))
    return tmp_path


@pytest.mark.parametrize(
    ("in_base", "in_child", "overrides", "entries"),
    [
        ({}, "", [], 10),
        ({"data_dir": "data"}, "", [], 20),
        ({}, "data_dir: other", [], 30),
        ({}, "", ["data_dir=other"], 30),
        ({"data_dir": "data"}, "", ["data_dir=other"], 30),
        ({}, "", ["samples.a.files=a.root"], 40),
    ],
)
def test_data_dir_applies_to_inherited_files(folder, in_base, in_child, overrides, entries):
    runs.write_config(folder / "base[1]", **in_base)
    (folder / "middle.yaml").write_text("extends: base[1]/a.yaml\n")
    (folder / "top.yaml").write_text(f"extends: middle.yaml\n{in_child}\n")
    assert planned(folder / "top.yaml", folder, overrides).samples["a"].inputs.files[0].entries == entries


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "~nobody_at_all/a.yaml"],
        ["check", "loop"],
        ["check", "a.yaml", "--set", "data_dir=~nobody_at_all"],
        ["check", "a.yaml", "--set", "data_dir=loop"],
        ["check", "a.yaml", "--set", 'data_dir="a\\0b"'],
        ["check", "a.yaml", "--set", f"samples.a.files={'x' * 300}"],
        ["check", "extends.yaml"],
        ["run", "a.yaml", "--out", "a.root"],
        ["run", "a.yaml", "--out", "loop"],
        ["run", "a.yaml", "--out", "damaged"],
        ["run", "a.yaml", "--cache", "a.root"],
        ["report", "loop"],
        ["compare", "loop", "other"],
        ["inspect", "loop"],
        ["inspect", "other"],
        ["init", "a.root", "--config", "loop"],
        ["export", "a.yaml", "--sample", "a", "--view", "v", "--to", "loop"],
        ["cache", "prune", "loop"],
    ],
    ids=lambda arguments: " ".join(arguments)[:50],
)
def test_a_bad_path_gives_a_message(folder, monkeypatch, arguments):
    monkeypatch.chdir(folder)
    runs.write_config(folder)
    (folder / "loop").symlink_to("loop")
    (folder / "extends.yaml").write_text("extends: ~nobody_at_all/a.yaml")
    (folder / "damaged").mkdir()
    (folder / "damaged/.jqexp-results.json").write_text("[1")
    assert "Error: " in runs.command(*arguments, status=2)


@pytest.mark.draws
def test_long_names_and_names_that_join_alike_keep_their_own_files(folder):
    long = "噴" * 59
    views = {name: {"from": "truth"} for name in (f"{long}一", f"{long}二")}
    studies = {f"{long}{end}": runs.GIRTH | {"views": list(views), "replicas": 20} for end in "一二"}
    jqexp.run(runs.write_config(folder, views=views, studies=studies), folder / "out", workers=1)
    assert len(list((folder / "out/figures").glob("*/spectrum*.png"))) == 4
    assert len(list((folder / "out/figures").glob("*/final*.png"))) == 4
    assert len(uproot.open(folder / "out/results.root").keys(filter_classname="TH1D")) == 4
    session = runs.session(folder / "a.yaml")
    session = type(session)(session.plan, session.workers, folder, "s")
    kept = [session.keep("models", name, ".npz", lambda path: path.touch()) for name in (["a_b", "c"], ["a", "b_c"])]
    assert kept[0] != kept[1]


@pytest.mark.parametrize(
    ("other", "systematics", "status"),
    [("a_covariance", {}, 2), ("a_syst", {"x": {"seed": 2}}, 2), ("a_syst", {}, 0)],
)
def test_a_sample_cannot_take_the_name_of_anothers_errors(folder, other, systematics, status):
    samples = {"a": {"files": "a.root", "reader": toys.READER}, other: {"like": "a", "files": "other/a.root"}}
    studies = {"s": runs.GIRTH | {"classes": ["a", other]}}
    config = runs.write_config(folder, samples=samples, studies=studies, systematics=systematics)
    assert ("the errors of 'a'" in runs.command("check", config, status=status)) == (status == 2)


@pytest.mark.parametrize(("largest", "is_remarked"), [(1, False), (1000, True)])
def test_the_effective_number_of_jets_is_given_everywhere(tmp_path, largest, is_remarked):
    weight = np.array([largest, *np.ones(99)], float)
    single = toys.rows(*([(100 + row / 100, 0, 0), (5, 0.1, 0)] for row in range(100)))
    toys.write_tree(tmp_path / "a.root", toys.branches(single, weight=weight))
    printed = runs.command("run", runs.write_config(tmp_path), "--out", tmp_path / "out", "--workers", 1)
    study = jqexp.load_results(tmp_path / "out").studies["s"]
    expected = pytest.approx((99 + largest) ** 2 / (99 + largest**2))
    assert study.classes["a"].effective_jets == expected and study.jet_counts[0].effective_jets == expected
    for text in (printed, (tmp_path / "out/report.html").read_text()):
        assert "effective jets" in text and ("A few weights carry" in text) == is_remarked
    assert ("A few weights carry" in (tmp_path / "out/hepdata/submission.yaml").read_text()) == is_remarked


@pytest.mark.parametrize(("files", "status"), [("a.root", 0), ("é.root", 2)])
def test_an_ascii_locale_gives_no_traceback(folder, files, status):
    samples = {"Zoë": {"files": files, "reader": toys.READER}}
    config = runs.write_config(folder, samples=samples, studies={"é": runs.GIRTH | {"classes": ["Zoë"]}})
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    program = Path(sys.executable).with_name("jqexp")
    done = subprocess.run([program, "check", config], env=os.environ | ascii_only, capture_output=True)
    assert done.returncode == status, done.stderr
