"""The scale on which a query's variance is shared out."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sgalang.analysis.estimate import Estimate
from sgalang.analysis.tails import has_heavy_tails
from sgalang.engine import Exactly, Sample, dot
from sgalang.records import record
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex

_MOST_KURTOSIS = 200.0  # past this a few worlds make up most of any variance
_BULK, _TAME = (
    0.5,
    12.0,
)  # beside a rare loss: the most variance in the central 98%, and its kurtosis


@record()
class VarianceScale:
    """A transform, and the query's moments under it."""

    name: str
    apply: Callable[[Array], Array]
    mean: float
    variance: float
    kurtosis: float
    doubt: float  # the variance's relative error
    worlds: float = math.inf  # that it was found from

    def joined(self, variance: float, worlds: int) -> VarianceScale:
        """With what some further worlds show of the variance."""
        weight = worlds / (worlds + self.worlds)
        variance = self.variance + weight * (variance - self.variance)
        return replace(self, variance=variance, doubt=self.doubt * math.sqrt(1 - weight))


def scale_for(found: Estimate, value: Vertex, is_case: bool) -> VarianceScale:
    assert found.mean is not None
    sample = found.sample
    if sample is None or value.binary:
        variance = max(found.mean * (1 - found.mean), 0)
        kurtosis, doubt = (each / (variance or 1) for each in (1 - 3 * variance, found.error or 0))
        return VarianceScale("value", np.asarray, found.mean, variance, kurtosis, doubt)
    if found.sd == 0:  # the draws may differ, but only by rounding
        return VarianceScale("value", np.asarray, found.mean, 0.0, 0.0, 0.0)
    values = sample.values[0]
    bounded = sample.listed or math.isfinite(value.high - value.low)
    if bounded or not (found.sd is None or _is_wild(values, sample)):
        own = _measured("value", np.asarray, sample)
        if is_case or found.sd is None or found.exactly is not Exactly.MEAN_AND_SD:
            return own
        return VarianceScale("value", np.asarray, found.mean, found.sd**2, own.kurtosis, 0.0)
    if values[sample.weights > 0].min() > 0:
        return _measured("log", lambda x: np.log(np.maximum(x, 1e-300)), sample)
    knots = np.sort(sample.quantiles(0, ((np.arange(1024) + 0.5) / 1024).tolist()))
    return _measured(
        "rank", lambda x: (knots.searchsorted(x) + knots.searchsorted(x, "right")) / 2048, sample
    )


def _measured(name: str, apply: Callable[[Array], Array], sample: Sample) -> VarianceScale:
    values = np.where(sample.weights > 0, apply(sample.values[0]), 0)
    mean = sample.mean_of(values)[0]
    squares = np.square(values - mean)
    variance, error = sample.mean_of(squares)
    if not variance > 0:
        return VarianceScale(name, apply, mean, 0.0, 0.0, 0.0)
    kurtosis = dot(sample.weights, np.square(squares / variance))
    return VarianceScale(
        name, apply, mean, variance, kurtosis, error / variance, sample.effective_size
    )


def _is_wild(values: Array, sample: Sample) -> bool:
    """Judged without the worlds at the median: an effect that is mostly 0 is rare, not wild.

    Nor is a rare loss beside a tame bulk, which another scale would hide.
    """
    low, middle, high = sample.quantiles(0, (0.01, 0.5, 0.99))
    apart = (values != middle) & (sample.weights > 0)
    if apart.sum() < 100:
        return False
    values, weights = values[apart], sample.weights[apart] / sample.weights[apart].sum()
    squares = np.square((values - middle) / np.abs(values - middle).max())
    if has_heavy_tails(values, weights):
        return True
    bulk, variance = weights * ((low <= values) & (values <= high)), dot(weights, squares)
    inner = dot(bulk, squares)
    if inner < _BULK * variance and dot(bulk, squares**2) * bulk.sum() <= _TAME * inner**2:
        return False
    return dot(weights, squares**2) / variance**2 > _MOST_KURTOSIS
