from pathlib import Path

import pytest

import jqexp

CONFIGS = Path(__file__).parents[2] / "analysis_configs"


def test_truth_jets_agree_with_an_independent_analysis(reference_data, tmp_path):
    study = {"type": "roc", "views": ["truth"], "classifiers": ["multiplicity", "girth"], "balance": []}
    overrides = {"data_dir": str(reference_data), "studies": {"shapes": study}}
    curves = jqexp.run(CONFIGS / "jewel_detector_level.yaml", tmp_path, overrides=overrides).studies["shapes"].curves
    assert curves[0].jets == {"aa": 15_435, "pp": 14_934}
    assert [curve.auc.value for curve in curves] == pytest.approx([0.663, 0.713], abs=0.0006)
