"""The number that stands for a mean, an sd or a percentile over worlds, and its error."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from sgalang.rounding import Reading
from sgalang.symbolic import build
from sgalang.symbolic.vertex import Vertex

if TYPE_CHECKING:
    from sgalang.engine.posterior import Posterior


def summed_up(posterior: Posterior, value: Vertex, kind: str, level: float) -> Reading:
    mean = None if kind == "percentile" else posterior.exact_mean(value)
    if mean is not None and kind == "mean":
        return mean, 0.0
    if mean is not None:
        gap = build.subtract(value, build.const(mean))
        variance = posterior.exact_mean(gap, gap)
        if variance is not None and variance > 1e-8 * mean**2:  # or rounding would show
            return math.sqrt(variance), 0.0
    sample = posterior.sample([value], known=[kind == "percentile"])
    values = sample.values[0]
    if kind == "mean":
        return sample.mean(0)
    if kind == "sd":
        variance, error = sample.mean_of(np.square(values - sample.mean(0)[0]))
        return math.sqrt(max(variance, 0)), error / (2 * math.sqrt(max(variance, 1e-300)))
    if sample.failure or sample.share(np.isnan(values)):
        return math.nan, math.nan
    return sample.quantile(0, level)
