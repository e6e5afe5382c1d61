"""What a simulation says of a spectrum: its migrations, purity and efficiency."""

import numpy as np

from jqexp.core.arrays import ratio
from jqexp.corrections.binned.counting import Binned
from jqexp.corrections.trials import Trial
from jqexp.results.spectrum import ResponseReport


def response_reports(
    binned: Binned, windows: list[float], bins: int, sample: str, view: str, truth_view: str
) -> list[ResponseReport]:
    """For each pT window, of the last `bins` bins of the grid: one before them may hold the untagged jets."""
    (counts,) = binned.count([Trial()])
    (variances,) = binned.count([Trial()], power=2)
    reports = []
    for low in windows[:-1]:
        cells = binned.truth_grid.of_window(low)[-bins:]
        matrix = counts.matched[cells][:, cells].toarray()
        detector = counts.detector[cells]
        truth = counts.truth[cells]
        report = ResponseReport(
            sample=sample,
            view=view,
            truth_view=truth_view,
            matrix=matrix.tolist(),
            matrix_variance=variances.matched[cells][:, cells].toarray().tolist(),
            purity=ratio(np.diag(matrix), detector).tolist(),
            stability=ratio(np.diag(matrix), truth).tolist(),
            efficiency=ratio(truth - counts.misses[cells], truth).tolist(),
            misses=float(ratio(counts.misses[cells].sum(), truth.sum())),
            fakes=float(ratio(counts.fakes[cells].sum(), detector.sum())),
        )
        reports.append(report)
    return reports
