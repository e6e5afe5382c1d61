"""What a yield is divided by: events, tags or an exposure, with their replicas."""

from typing import Literal

import numpy as np

from jqexp.core.arrays import ratio
from jqexp.corrections.base import Correction
from jqexp.results.release import Divisor
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.sums import Sums
from jqexp.studies.base import Context
from jqexp.studies.densities import EXPOSURE

Yield = Literal["events", "tags", "cross_section"]


def divisor(context: Context, kind: Yield, name: str, view: str, correct: Correction | None, replicas: int) -> Divisor:
    """Of the class `name` in its own `view`. Events and tags that are counted are resampled with their jets."""
    bootstrap = Bootstrap(context.seed, replicas)
    if kind == "tags":
        tags = context.tag_weight(name, view, bootstrap)
        if correct is None:
            return Divisor(samples=tags.tolist())
        # The unfolded jets are those of all true tags, also of the ones that were lost or left their window.
        response = correct.response_of(name)
        true = context.tag_weight(response, correct.to, bootstrap)
        factors = ratio(true, context.tag_weight(response, view, bootstrap))
        return Divisor(samples=(tags * factors).tolist(), of_data_only=(tags * factors[0]).tolist())
    exposure = context.exposure(name) if kind == "cross_section" else None
    if exposure and (given := exposure.given()):
        return Divisor(samples=[given] * (1 + replicas))
    per_event = exposure.t_aa if exposure and exposure.t_aa else 1
    return Divisor(samples=(per_event * context.event_weight(name, bootstrap)).tolist())


def with_divisor(sums: Sums, by: Divisor) -> Sums:
    return sums.beside(EXPOSURE, np.array(by.samples), None if by.of_data_only is None else np.array(by.of_data_only))
