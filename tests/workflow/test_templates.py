from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import uproot
from support import layouts, toys

import jqexp
from jqexp.readers.root import SEED_KEY

CONFIGS = Path(__file__).parents[2] / "analysis_configs"
TEMPLATES = {"alice_run2": layouts.alice_run2, "alice_run3": layouts.alice_o2, "cms_hiforest": layouts.hiforest}
TREES = [{"type": "trees", "observables": ["girth", "multiplicity"]}]
# The templates' whole chain, with classifiers that train in a moment.
QUICK = {f"studies.{name}.classifiers": TREES for name in ("halves", "information")} | {
    "defaults.replicas": 40,
    "defaults.folds": 2,
    "studies.corrected.classifiers": ["girth"],
    "studies.corrected.correct.type": "bayes",
    "studies.design.max_terms": 1,
    "studies.design.stability_replicas": 2,
    "systematics.subtraction": None,
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_runs_on_files_of_its_layout(name, tmp_path):
    write, centrality = TEMPLATES[name], np.random.default_rng(1).uniform(0, 10, 700)

    def charged(seed, **options):
        particles = toys.sprays(700, seed, pt=(60, 140), **options)
        return replace(particles, pid=np.full_like(particles.pid, 211), charge=np.ones_like(particles.charge))

    def crowded(particles, seed):
        return toys.embedded(particles, seed, dn_deta=60, max_eta=2.4 if "cms" in name else 0.9).detector

    write(tmp_path / "pbpb/a.root", crowded(charged(1, width=0.06), 1), centrality)
    write(tmp_path / "minbias/a.root", crowded(toys.rows(*[[]] * 700), 2), centrality)
    write(tmp_path / "pp/a.root", charged(2), 0 * centrality - 1)
    for number in (1, 2):
        write(tmp_path / f"mc/bin{number}/a.root", charged(2 + number), 0 * centrality - 1, charged(2 + number))
    # Otherwise the draws from the pool follow the files' bytes, and a null test fails now and then, as it should.
    for path in tmp_path.rglob("*.root"):
        with uproot.update(path) as file:
            file[SEED_KEY] = str(path.relative_to(tmp_path))
    results = jqexp.run(
        CONFIGS / f"template_{name}.yaml", tmp_path / "out", overrides=QUICK | {"data_dir": str(tmp_path)}
    )
    assert results.studies["halves"].passed and results.studies["background"].passed
    assert results.studies["information"].curves[0].auc.value > 0.6
    assert "tracking" in results.studies["girth"].ratio.sources
    assert results.studies["information"].curves[0].auc.sources["tracking"] > 0
    assert "pp_tracking" in results.studies["girth_over_plain_pp"].ratio.sources
