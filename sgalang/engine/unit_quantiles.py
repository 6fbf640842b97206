"""A quantile among the weighted units of each world."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.symbolic.tape import Array


def unit_quantiles(arrays: Sequence[Array], binary: bool) -> Array:
    """From values, weights and levels by world: rows for all the units, and for each half."""
    values, weights, levels = arrays
    half, counted = values.shape[1] // 2, np.where(weights > 0, values, np.inf)
    find = _counted if binary else _weighted
    parts = (slice(None), slice(half), slice(half, None))
    with np.errstate(all="ignore"):
        return np.array([find(counted[:, own], weights[:, own], levels[:, 0]) for own in parts])


def _counted(values: Array, weights: Array, levels: Array) -> Array:
    """Sorting alone is ten times as quick as ordering the weights too."""
    ranked, total = np.sort(values, axis=1), weights.sum(axis=1)
    place = np.nan_to_num(np.clip(levels * total - 0.5, 0, np.maximum(total - 1, 0)))
    below, above = (each(place).astype(np.intp) for each in (np.floor, np.ceil))
    return _between(ranked, below, above, place - below, total)


def _weighted(values: Array, weights: Array, levels: Array) -> Array:
    order, lanes = np.argsort(values, axis=1), np.arange(len(values))
    ranked, weight = (np.take_along_axis(each, order, axis=1) for each in (values, weights))
    passed = np.cumsum(weight, axis=1)
    wanted, middles = levels * passed[:, -1], passed - weight / 2
    last = np.maximum((weight > 0).sum(axis=1) - 1, 0)
    above = np.minimum((middles < wanted[:, None]).sum(axis=1), last)
    below = np.maximum(above - 1, 0)
    part = (wanted - middles[lanes, below]) / (middles[lanes, above] - middles[lanes, below])
    return _between(ranked, below, above, np.nan_to_num(part).clip(0, 1), passed[:, -1])


def _between(ranked: Array, below: Any, above: Any, part: Array, total: Array) -> Array:
    """Between the neighbours on either side, so that few units do not bias it. NaNs sort last."""
    low, high = (ranked[np.arange(len(ranked)), at] for at in (below, above))
    return np.where((total > 0) & ~np.isnan(ranked[:, -1]), low + part * (high - low), np.nan)
