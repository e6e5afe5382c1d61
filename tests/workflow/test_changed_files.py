"""An analysis that lives on, as in a notebook, gives what a new one would give."""

import hist
import numpy as np
import pytest
import uproot
import yaml
from support import runs, toys

import jqexp


def write(path, count, seed=0):
    toys.write_tree(path, toys.branches(toys.sprays(count, seed)), seed=path.stem)


def test_files_may_be_rewritten_added_and_removed(tmp_path, monkeypatch):
    write(tmp_path / "a_1.root", 10)
    runs.write_config(tmp_path, sample={"files": "a_*.root"})
    monkeypatch.chdir(tmp_path)
    analysis = jqexp.Analysis("a.yaml")
    # The config and its folder stay those that it was made with.
    monkeypatch.chdir(tmp_path.parent)
    (tmp_path / "a.yaml").unlink()

    def counts():
        return {len(analysis.jets("a", "v")), analysis.run().studies["s"].classes["a"].jets}

    assert counts() == {10}
    write(tmp_path / "a_1.root", 25)
    assert counts() == {25}
    write(tmp_path / "a_2.root", 7, seed=1)
    assert counts() == {32}
    (tmp_path / "a_1.root").unlink()
    assert counts() == {7}
    (tmp_path / "a_2.root").unlink()
    with pytest.raises(jqexp.InputError, match="no file matches"):
        analysis.run()


def test_a_rewritten_map_and_a_rewritten_table_are_read_again(tmp_path):
    def write_both(value):
        efficiency = hist.Hist(hist.axis.Regular(1, 0, 200))
        efficiency[...] = [value]
        with uproot.recreate(tmp_path / "map.root") as file:
            file["e"] = efficiency
        column = {"header": {"name": "y"}, "values": [{"value": value, "errors": [{"symerror": 1}]}]}
        bins = {"header": {"name": "x"}, "values": [{"low": 0, "high": 0.07}]}
        (tmp_path / "t.yaml").write_text(yaml.dump({"independent_variables": [bins], "dependent_variables": [column]}))

    write(tmp_path / "a.root", 100)
    write_both(1.0)
    steps = {"t": {"type": "tracker", "efficiency": {"file": "map.root", "histogram": "e"}}}
    studies = {"s": runs.GIRTH | {"replicas": 20, "overlay": {"file": "t.yaml"}}}
    config = runs.write_config(tmp_path, sample={"steps": steps}, studies=studies)
    analysis = jqexp.Analysis(config)
    before = analysis.run().studies["s"]
    write_both(0.5)
    after = analysis.run().studies["s"]
    assert after == jqexp.Analysis(config).run().studies["s"] and after.classes != before.classes
    assert after.overlays[0].values == [0.5]


def test_a_rewritten_pool_is_embedded_into(tmp_path):
    def write_pool(pt):
        toys.write_tree(tmp_path / "pool.root", toys.branches(toys.sprays(20, 1, max_eta=0.1, pt=pt)), seed="pool")

    write(tmp_path / "a.root", 20)
    write_pool((1, 2))
    sample = {"files": "a.root", "reader": toys.READER, "steps": {"embed": {"type": "embed", "into": "pool"}}}
    config = runs.write_config(tmp_path, samples={"a": sample, "pool": {"files": "pool.root", "reader": toys.READER}})
    analysis = jqexp.Analysis(config)
    before = analysis.jets("a", "v").pt
    write_pool((8, 9))
    after = analysis.jets("a", "v").pt
    np.testing.assert_array_equal(after, jqexp.Analysis(config).jets("a", "v").pt)
    assert np.sum(after) > np.sum(before)
