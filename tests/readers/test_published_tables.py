"""One table in each of HEPData's formats and in YODA, as their own writers lay them out, and its chi-square."""

import gzip
import shutil
import tarfile

import numpy as np
import pytest
import uproot
from support import runs, toys
from uproot.writing.identify import to_TAxis, to_TH1x

import jqexp
from jqexp import InputError
from jqexp.studies.overlays import Overlay, shared_bins

EDGES = [0, 0.05, 0.08, 0.3]
VALUES = [4.0, 12.0, 2.0]
STAT = np.array([0.4, 0.6, 0.1])
TRACKING = np.array([0.2, -0.3, 0.05])
MODEL = np.array([0.3, 0.3, 0.1])
COVARIANCE = np.diag(STAT**2 + MODEL**2) + np.outer(TRACKING, TRACKING)

TABLE = """\
independent_variables:
- header: {name: g}
  values: [{low: 0, high: 0.05}, {low: 0.05, high: 0.08}, {low: 0.08, high: 0.3}, {low: 0.3, high: 0.4}]
dependent_variables:
- header: {name: other}
  values: [{value: 1}, {value: 1}, {value: 1}, {value: 1}]
- header: {name: y}
  values:
  - {value: 4, errors: [{label: stat, symerror: 10%}, {label: "sys,tracking", symerror: 0.2}, MODEL 0.2, plus: 0.4}}]}
  - {value: 12, errors: [{label: stat, symerror: 5%}, {label: "sys,tracking", symerror: -0.3}, MODEL 0.3, plus: 0.3}}]}
  - {value: 2, errors: [{label: stat, symerror: 1e-1}, {label: "sys,tracking", symerror: 0.05}, MODEL 0.2, plus: ""}}]}
  - {value: "-"}
""".replace("MODEL ", '{label: "sys,model", asymerror: {minus: -')
CSV = """\
#: name: Table 1
#: description: A description, which
goes on, without a comment sign
#: RE,,,P P --> JET X
g,g LOW,g HIGH,other
0.025,0,0.05,1

#: RE,,,P P --> JET X
g,g LOW,g HIGH,y,stat +,stat -,"sys,tracking +","sys,tracking -","sys,model +","sys,model -"
0.025,0,0.05,4,10%,-10%,0.2,-0.2,0.4,-0.2
0.065,0.05,0.08,12,0.6,-0.6,-0.3,0.3,0.3,-0.3
0.19,0.08,0.3,2,0.1,-0.1,0.05,-0.05,0,-0.2
0.35,0.3,0.4,-,0,0,0,0,0,0

"""
YODA = """\
BEGIN YODA_ESTIMATE1D_V3 /REF/A/d01
Path: /REF/A/d01
Title: ~
Type: Estimate1D
---
Edges(A1): [0.000000e+00, 5.000000e-02, 8.000000e-02, 3.000000e-01]
ErrorLabels: ["stat", "sys,model", "sys,tracking"]
# value\terrDn(1)\terrUp(1)\terrDn(2)\terrUp(2)\terrDn(3)\terrUp(3)
nan\t---\t---\t---\t---\t---\t---
4\t-0.4\t0.4\t-0.2\t0.4\t-0.2\t0.2
12\t-0.6\t0.6\t-0.3\t0.3\t0.3\t-0.3
2\t-0.1\t0.1\t-0.2\t0\t-0.05\t0.05
nan\t---\t---\t---\t---\t---\t---
END YODA_ESTIMATE1D_V3

BEGIN YODA_SCATTER2D_V3 /A/points
Path: /A/points
---
END YODA_SCATTER2D_V3
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    record = folder / "record"
    record.mkdir()
    (record / "one.yaml").write_text(TABLE)
    (record / "submission.yaml").write_text("---\ncomment: c\n---\nname: Table 1\ndata_file: one.yaml\n")
    with tarfile.open(folder / "record.tar.gz", "w:gz") as archive:
        archive.add(record, "HEPData-ins1-v1-yaml")
    shutil.make_archive(folder / "record", "zip", record)
    (folder / "single.yaml").write_text("---\ncomment: c\n---\nname: Table 1\n" + TABLE)
    (folder / "one.csv").write_bytes(CSV.replace("\n", "\r\n").encode("utf-8-sig"))
    (folder / "a.yoda").write_text(YODA)
    (folder / "a.yoda.gz").write_bytes(gzip.compress(YODA.encode()))
    columns = {
        "y1": ("other", [1, 1, 1]),
        "y2": ("y", VALUES),
        "y2_e1": ("stat", STAT),
        "y2_e2": ("sys,tracking", TRACKING),
        "y2_e3plus": ("sys,model_plus", [0.4, 0.3, 0]),
        "y2_e3minus": ("sys,model_minus", [-0.2, -0.3, -0.2]),
    }
    with uproot.recreate(folder / "a.root") as file:
        for name, (label, values) in columns.items():
            x = to_TAxis("x", "g", 4, 0, 0.4, np.array([*EDGES, 0.4]))
            y = to_TAxis("y", label, 1, 0, 1)
            contents = np.array([0, *values, 0, 0], float)
            file[f"Table 1/Hist1D_{name}"] = to_TH1x(None, "", contents, 0, 0, 0, 0, 0, contents**2, x, y)
    return folder


FILES = ["record", "record/submission.yaml", "record/one.yaml", "record.tar.gz", "record.zip", "single.yaml"]
FILES += ["one.csv", "a.root", "a.yoda", "a.yoda.gz"]


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(folder, name):
    keys = {"table": "/REF/A/d01"} if "yoda" in name else {"table": "Table 1", "column": 2}
    table = Overlay(file=str(folder / name), **keys).read()
    assert [*table.low, table.high[-1]] == EDGES
    assert table.values.tolist() == VALUES
    assert list(table.sources) == ["sys,tracking"]
    np.testing.assert_allclose(table.covariance, COVARIANCE)
    assert not table.is_theory


@pytest.mark.parametrize("name", [name for name in FILES if name != "record"])
@pytest.mark.parametrize("kept", [0, 0.3])
def test_a_damaged_file_is_named(folder, tmp_path, name, kept):
    whole = (folder / name).read_bytes()
    damaged = tmp_path / name.rpartition("/")[2]
    damaged.write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(InputError, match=damaged.name):
        Overlay(file=str(damaged), table="/REF/A/d01" if "yoda" in name else "Table 1", column=2).read()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"file": "a.root", "table": "Table 2"}, "Table 1"),
        ({"file": "a.root", "column": 3}, "2 columns"),
        ({"file": "a.root", "column": 2, "correlated": ["sys,track"]}, "sys,tracking"),
        ({"file": "a.yoda"}, "say which 'table'"),
        ({"file": "a.yoda", "table": "/A/points"}, "SCATTER2D"),
        ({"file": "none.csv"}, "No such file"),
    ],
)
def test_a_wrong_key_is_explained(folder, keys, message):
    with pytest.raises(InputError, match=message):
        Overlay.model_validate(keys, context=folder).read()


def test_bins_are_merged_between_shared_edges_only(folder):
    table = Overlay(file=str(folder / "one.csv"), column=2).read()
    bins, of_table, of_spectrum = shared_bins(table, [0, 0.02, 0.0800001, 0.3, 0.5], can_merge=True)
    assert bins.ravel() == pytest.approx([0, 0.08, 0.08, 0.3], abs=1e-6)
    assert of_table @ table.values == pytest.approx([(4 * 5 + 12 * 3) / 8, 2])
    assert of_spectrum @ [4, 8, 1, 9] == pytest.approx([7, 1], rel=1e-4)
    assert len(shared_bins(table, [0, 0.02, 0.08, 0.3], can_merge=False)[0]) == 1
    with pytest.raises(InputError, match=r"0, 0.05, 0.08, 0.3"):
        shared_bins(table, [0, 0.06, 0.2], can_merge=True)


def analysed(folder, name, seed, **keys):
    toys.write_tree(folder / f"{name}.root", toys.branches(toys.sprays(400, seed)), seed=name)
    study = runs.GIRTH | {"bins": EDGES, "replicas": 200} | keys
    study = {key: value for key, value in study.items() if value is not None}
    config = runs.write_config(folder, f"{name}.yaml", {"files": f"{name}.root"}, studies={"s": study})
    return jqexp.run(config, folder / name).studies["s"]


@pytest.mark.draws
def test_a_spectrum_is_compared_with_a_table_and_with_another_run(folder):
    other = analysed(folder, "other", 1)
    table = {"file": "record.tar.gz", "column": 2, "label": "$ 5%"}
    result = analysed(folder, "own", 2, bins=None, overlay=[table, {"file": "other"}])
    published, run = result.overlays
    own = result.classes["a"]
    difference = np.subtract(own.values, VALUES)
    assert (published.of, published.values, published.ndf) == ("a", VALUES, 2)
    assert published.chi2 == pytest.approx(difference @ np.linalg.inv(COVARIANCE + own.covariance) @ difference)
    assert published.diagonal_chi2 == pytest.approx(np.sum(difference**2 / np.diag(COVARIANCE + own.covariance)))
    # With unit area, any two of the three bins say all.
    difference = np.subtract(own.values, other.classes["a"].values)[:2]
    both = np.add(own.covariance, other.classes["a"].covariance)[:2, :2]
    assert (run.ndf, run.theory) == (2, True)
    assert run.chi2 == pytest.approx(difference @ np.linalg.inv(both) @ difference)
    assert (folder / "own/figures/s/overlay_v_a.png").exists()

    option = f"{{file: {folder / 'one.csv'}, column: 2}}"
    printed = runs.command("compare", folder / "own", folder / "other", "--overlay", option, "--out", folder / "both")
    assert f"{published.chi2:.1f} / 2" in printed and f"{run.chi2:.1f} / 2" in printed


OTHERS = [{"observable": {"type": "girth", "axis": "winner_take_all"}}, {"where": "ptd > 0.3"}, {"normalise": "jets"}]


@pytest.mark.parametrize("keys", OTHERS, ids=lambda keys: next(iter(keys)))
def test_spectra_of_different_things_are_never_compared(tmp_path, keys):
    analysed(tmp_path, "plain", 1)
    analysed(tmp_path, "other", 1, **keys)
    printed = runs.command("compare", tmp_path / "plain", tmp_path / "other", "--out", tmp_path / "both", status=2)
    assert "is not compared" in printed
    with pytest.raises(InputError, match="cannot be compared"):
        analysed(tmp_path, "third", 1, overlay={"file": "other"})
