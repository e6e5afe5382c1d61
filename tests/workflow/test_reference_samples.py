from pathlib import Path

import pytest

import jqexp

CONFIGS = Path(__file__).parents[2] / "analysis_configs"


def test_truth_jets_agree_with_an_independent_analysis(reference_data):
    study = {"type": "roc", "views": ["truth"], "classifiers": ["multiplicity", "girth"], "balance": []}
    overrides = {"data_dir": str(reference_data), "studies": {"shapes": study}}
    # A chunk for each file, whose particles are in one basket.
    analysis = jqexp.Analysis(CONFIGS / "jewel_detector_level.yaml", overrides=overrides, chunk_size=10_000)
    curves = analysis.run().studies["shapes"].curves
    assert curves[0].jets == {"aa": 15_435, "pp": 14_934}
    assert [curve.auc.value for curve in curves] == pytest.approx([0.663, 0.713], abs=0.0006)
