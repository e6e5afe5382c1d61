import numpy as np
import pytest
from support import toys
from support.stored import stored_jets

import jqexp
from jqexp.core.streams import slice_of
from jqexp.readers.files import FIRST_ENTRIES, InputFile

SCALARS = toys.READER | {"scalars": {"centrality": "centrality", "vz": "vz"}}
VIEWS = {"truth": {"from": "truth"}, "raw": {"from": "detector", "cone": {"around": "truth"}}}
NULL = {"type": "roc", "views": ["raw"], "classes": ["pp", "mc"], "expect": 0.5, "folds": 3}
NULL["classifiers"] = [{"type": "trees", "observables": ["multiplicity", "pt", "mass", "girth"], "leaves": 64}]


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    """A pool of 300 events, 30 of them with a hard jet. Its charges tell the centrality, and its pid the vertex."""
    folder, random = tmp_path_factory.mktemp("embedding"), np.random.default_rng(1)
    samples = {
        "aa": {"files": "data.root", "reader": SCALARS},
        "minbias": {"files": "minbias.root", "reader": SCALARS | {"truth": {n: n for n in toys.PARTICLE_FIELDS}}},
        "pp": {"files": "pp.root", "reader": toys.READER, "steps": {"embed": {"type": "embed", "into": "minbias"}}},
        "mc": {"like": "pp", "files": "mc.root"},
    }
    samples["pp"]["steps"]["embed"]["match"] = {"centrality": [0, 10, 50], "vz": [-10, 0, 10]}
    config = toys.write_analysis(folder, 1500, samples=samples, views=VIEWS, studies={"null": NULL})
    hard = toys.sprays(300, 7)
    pool = toys.embedded(hard.select(hard.row < 30), dn_deta=300, max_eta=0.9, centrality=(0, 30), fluctuation=0.3)
    centrality, vz = pool.scalars["centrality"], random.uniform(-10, 10, 300)
    pool.detector.charge[:], pool.detector.pid[:] = centrality[pool.detector.row], np.sign(vz)[pool.detector.row]
    toys.write_tree(folder / "minbias.root", toys.branches(pool.detector, centrality=centrality, vz=vz))
    central = np.where(np.arange(200) < 160, 5.0, 25.0)
    toys.write_tree(folder / "data.root", toys.branches(toys.sprays(200), centrality=central, vz=np.full(200, 3.0)))
    return config


def test_a_null_test_passes_with_each_background_used_about_ten_times(analysis, tmp_path):
    results = jqexp.run(analysis, tmp_path, overrides={"samples.pp.steps.embed.match": {}}, chunk_size=400)
    assert results.passed and results.studies["null"].curves[0].upper_limit < 0.07
    reuse = results.samples["pp"].background
    assert (reuse.events, reuse.vetoed) == (270, 30) and 5 < reuse.mean_uses < 6
    other = jqexp.run(analysis, tmp_path, overrides={"samples.pp.steps.embed.match": {}}, chunk_size=77)
    assert other.studies == results.studies


def test_classes_that_embed_one_sample_into_different_pools_read_it_once(analysis, tmp_path, monkeypatch):
    overrides = {
        "samples.central": {"like": "minbias", "select.events": "centrality < 10"},
        "samples.mc": {"like": "pp", "steps.embed.into": "central"},
        "samples.pp.steps.embed.match": {},
        "studies.null": {"type": "spectrum", "classes": ["pp", "mc"], "views": ["raw"], "observable": "girth"},
        "studies.null.bins": [0, 1],
    }
    planned = jqexp.Analysis(analysis, cache=tmp_path, overrides=overrides)
    read, entries = InputFile.read, []

    def counting(file, reader, start, stop):
        if file.path.endswith("pp.root"):
            entries.append(stop - start)
        return read(file, reader, start, stop)

    monkeypatch.setattr(InputFile, "read", counting)
    samples = planned.run().samples
    # Each run plans anew, and for that looks at the first entries.
    assert sum(count for count in entries if count > FIRST_ENTRIES) == 1500
    assert [samples[name].background.pool for name in ("pp", "mc")] == ["minbias", "central"]


def test_backgrounds_follow_the_compared_class_and_keep_to_one_fold(analysis, tmp_path):
    overrides = {"studies.null": {"type": "spectrum", "views": ["raw"], "observable": "girth", "bins": [0, 1]}}
    cones = stored_jets(analysis, tmp_path, "pp", "raw", overrides)
    background = cones.particles.select(cones.particles.background)
    assert np.mean(background.max(background.charge) < 10) == pytest.approx(0.8, abs=0.04)
    assert np.all(background.pid == 1)
    # A cone in a sparse event may catch no background, and then cannot tell its centrality.
    caught = background.counts > 0
    assert len(np.unique(cones.group[caught])) == len(np.unique(background.max(background.charge)[caught])) < 150
    assert np.mean(slice_of(cones.group, 1) == slice_of(cones.event, 1)) > 0.9


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"samples.aa.files": "minbias.root"}, "the pool 'minbias' shares 270 events with the class 'aa'"),
        ({"samples.minbias.select.events": "centrality < 10"}, "no background event matches centrality = 25"),
        ({"samples.pp.steps.embed.match": {"run": "exact"}}, "has no scalar 'run'"),
        ({"samples.pp.steps.embed.into": "mc"}, "'mc' is itself embedded"),
    ],
)
def test_an_unfit_pool_is_refused(analysis, tmp_path, overrides, message):
    with pytest.raises(jqexp.InputError, match=message):
        jqexp.run(analysis, tmp_path, overrides=overrides | {"studies.null.classes": ["aa", "pp"]})


def test_pthat_bins_get_their_cross_sections_and_lose_their_outliers(analysis, tmp_path):
    bins = [
        {"files": "aa.root", "cross_section": 6, "pthat_max": 100},
        {"files": "mc.root", "cross_section": 0.3, "pthat_max": 50},
    ]
    overrides = {"samples.pp": {"pthat_bins": bins, "reader": toys.READER, "max_pt_over_pthat": 2}}
    overrides |= {"samples.mc": {"files": "mc.root", "reader": toys.READER}}
    jets = stored_jets(analysis, tmp_path, "pp", "raw", overrides)
    soft = jets.weight < 0.001
    assert jets.weight[~soft].sum() == pytest.approx(6, rel=0.02) and jets.weight[soft] == pytest.approx(0.3 / 1500)
    assert jets.anchor_pt[soft].max() < 100 < jets.anchor_pt[~soft].max()
