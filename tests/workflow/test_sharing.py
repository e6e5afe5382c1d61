"""Shared results name no folder, and HEPData gets a user's text as text."""

import html

import pytest
import yaml
from support import runs, toys

import jqexp
from jqexp.core.plugins import ConfigPath, Model
from jqexp.report.hepdata import write_hepdata
from jqexp.workflow.sharing import shared_path, without_folders

DATA = "/home/me/analysis"


@pytest.mark.parametrize(
    ("path", "data_dir", "expected"),
    [
        ("runs/{a,b/c}/*.root", DATA, "runs/{a,b/c}/*.root"),
        (f"{DATA}/runs/{{1..9}}.root", DATA, "runs/{1..9}.root"),
        ("~/analysis/runs/a.root", DATA, "runs/a.root"),
        ("../analysis/runs/a.root", DATA, "runs/a.root"),
        ("root://server//store/a.root", DATA, "root://server//store/a.root"),
        ("{../secret/a,/secret/b}.root", DATA, "{a.root,b.root}"),
        ("~/secret/a.root", "/home", "a.root"),
        ("/home/me/secret/a.root", "/home/me", "a.root"),
    ]
    + [
        (f"{start}secret/a.root", data_dir, "a.root")
        for start in ("/", "~/", "~nobody_here/x/../../../", "../", "runs/../../", f"{DATA}/../", "file:///")
        for data_dir in (DATA, ".", "/")
    ],
)
def test_a_path_starts_at_the_data_folder_or_is_a_name_alone(path, data_dir, expected, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert shared_path(path, data_dir) == expected == shared_path(expected, ".")


def test_keys_decide_what_is_a_path():
    class OwnStep(Model):
        calibrations: list[ConfigPath] | None = None

    def config(folder, data_dir, other_data_dir):
        steps = {
            "t": {"efficiency": {"file": f"{folder}m.root", "histogram": "/maps/e"}, "calibrations": [f"{folder}c"]}
        }
        reader = {"tree": "/top/events", "scalars": {"file": "/top/number"}}
        study = {
            "overlay": [{"file": f"{folder}t.yoda", "table": "/MODEL/girth", "label": "~1 GeV"}],
            "observable": {"results": f"{folder}out"},
            "figure": {"labels": {"results": "/ pp"}},
        }
        patch = {
            "samples.a.files.0": f"{folder}a.root",
            "samples.b.pthat_bins": [{"files": [f"{folder}b.root"]}],
            "samples.a.steps.t.efficiency.file": f"{folder}m.root",
            "samples.a.reader.tree": "/top/other",
            "data_dir": other_data_dir,
        }
        return {
            "name": "/a/title",
            "data_dir": data_dir,
            "samples": {"a": {"files": [f"{folder}a.root"], "label": "../b", "reader": reader, "steps": steps}},
            "studies": {"results": study},
            "systematics": {"file": {"patches": [patch], "group": "/g"}},
        }

    assert without_folders(config("../secret/", DATA, "/secret"), DATA) == config("", ".", "(another folder)")


def texts(node):
    if isinstance(node, dict | list):
        return [text for item in (node.values() if isinstance(node, dict) else node) for text in texts(item)]
    return [node] if isinstance(node, str) else []


def test_every_text_reaches_hepdata_escaped_once(tmp_path):
    marked = "<i>&"
    toys.write_tree(tmp_path / "a.root", toys.branches(toys.sprays(300)))
    first, second, view = (f"{name}{marked}$" for name in "abv")
    labelled = {"type": "expression", "formula": "girth * (pt < 200)", "label": marked}
    common = {"classes": [first, second], "views": [view], "replicas": 20, "where": "pt < 300"}
    spectrum = runs.GIRTH | {"observable": labelled, "against": {"observable": labelled, "bins": [0, 1]}}
    conditions = {"system": marked, "centrality": marked}
    sample = {"files": "a.root", "reader": toys.READER, "conditions": conditions}
    toys.write_tree(tmp_path / "b.root", toys.branches(toys.sprays(300, 1)), seed="b")
    config = {
        "name": marked,
        "data_dir": tmp_path,
        "style": {"jets": marked},
        "samples": {first: sample, second: sample | {"files": "b.root"}},
        "views": {view: {"from": "truth"}},
        "studies": {
            marked: spectrum | common,
            "roc": common | {"type": "roc", "classifiers": [labelled], "balance": []},
        },
        "systematics": {marked: {"relative": 0.1}, f"member{marked}": {"relative": 0.1, "group": f"group{marked}"}},
    }
    results = jqexp.Analysis(config).run()
    # As a plugin's observable, or one that a study of this name has designed, may have them.
    named = results.studies[marked].model_copy(update={"observable": f"{marked}$", "unit": marked})
    write_hepdata(results.model_copy(update={"studies": results.studies | {marked: named}}), tmp_path / "hepdata")
    found = {
        text for each in (tmp_path / "hepdata").iterdir() for text in texts([*yaml.safe_load_all(each.read_text())])
    }
    assert sum(marked in html.unescape(text) for text in found) > 15
    for text in found - {"< 2", "> 60"}:
        assert html.escape(html.unescape(text), quote=False) == text and "&amp;amp;" not in text
        assert "&amp;lt;" not in text and r"\\$" not in text and text.replace(r"\$", "").count("$") % 2 == 0
