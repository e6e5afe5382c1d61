"""Data beyond the memory limit stays on disk, and gives the same numbers."""

import subprocess
import sys

import numpy as np
import pytest
from support import toys

from jqexp.core import spill
from jqexp.core.compute import Here
from jqexp.core.jets import Jets
from jqexp.learning.compute import inputs_for
from jqexp.learning.folds import Folds, fit_fold
from jqexp.learning.linear import EfpLinear
from jqexp.learning.particle_classifiers import PFN
from jqexp.learning.table_classifiers import NsubDNN
from jqexp.learning.trees import Trees
from jqexp.workflow.cache import Stored

LARGER_THAN_MEMORY = """
import resource, sys
from pathlib import Path
import numpy as np, psutil
from jqexp.core.spill import joined
from jqexp.workflow.cache import Stored, cache_key

cache_key()
limit = psutil.Process().memory_info().data + 100_000_000
resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
values = joined({"x": np.ones(500_000)} for _ in range(50))["x"]
stored = Stored(Path(sys.argv[1]) / cache_key(values))
stored.save(values)
print(stored.is_whole(), stored.load().sum())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits a process's memory as Linux does")
def test_an_array_of_twice_the_memory_is_joined_stored_and_read(tmp_path, monkeypatch):
    monkeypatch.setenv("JQEXP_SPILL_MB", "10")
    done = subprocess.run([sys.executable, "-c", LARGER_THAN_MEMORY, tmp_path], capture_output=True, text=True)
    assert done.stdout == "True 25000000.0\n", done.stderr


@pytest.mark.parametrize(
    "classifier",
    [PFN(epochs=2), NsubDNN(m=4, epochs=2), EfpLinear(degree=2), Trees(observables=["girth", "ptd"])],
    ids=lambda classifier: classifier.type,
)
def test_training_from_disk_gives_the_same_scores(classifier, tmp_path, monkeypatch):
    pieces, rows = [toys.jets(400, seed=1, width=0.06), toys.jets(400, seed=2)], np.arange(800)
    folds = Folds(rows < 400, np.ones(800), rows % 10, 2, 1)
    expected = fit_fold(classifier, inputs_for(Here(), classifier, Jets.concatenate(pieces)), folds, 0).scores
    monkeypatch.setenv("JQEXP_SPILL_MB", "0.001")
    monkeypatch.setattr(spill, "_BLOCK_VALUES", 500)
    jets = Jets.concatenate(pieces)
    assert isinstance(jets.particles.pt.base, np.memmap)
    (stored := Stored(tmp_path / "inputs")).save(inputs_for(Here(), classifier, jets))
    np.testing.assert_allclose(fit_fold(classifier, stored.load(), folds, 0).scores, expected, rtol=1e-5, atol=1e-6)
