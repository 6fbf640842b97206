"""Weighted worlds, with the values of some expressions in each."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sgalang.least_squares import slopes_from
from sgalang.records import record
from sgalang.rounding import Reading
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex

_FAR = 7  # sds, which under one world in fifty can lie from the mean
_GAUGED = np.array([0.05, 0.5, 0.95])  # levels whose errors stand for those of many

Levels = Sequence[float] | Array


@record(eq=False)
class Sample:
    """The worlds lie replicate after replicate; listed worlds make one replicate."""

    values: Array  # a row for each expression, a column for each world
    weights: Array  # they sum to 1
    replicates: int
    method: str
    units: int = 0  # sampled in each world
    unit_errors: Array | None = None  # of each row's mean, beyond what the replicates show
    unit_drifts: Array | None = None  # how far halving the units moves each row, in a usual world
    controls: Array | None = None  # rows whose true mean is 0, to sharpen the others'
    outputs: Sequence[Vertex] = ()  # of sampled worlds: each row, restated for what is known
    weighted: int = 0  # the bits of the draws that what is known still weights
    failure: str = ""  # why nothing can be read from it, and what to change
    shortfall: str = ""  # why it may be less accurate than was asked for

    @property
    def listed(self) -> bool:
        return self.replicates == 1

    @property
    def size(self) -> int:
        return len(self.weights)

    @cached_property
    def effective_size(self) -> float:
        return 1 / dot(self.weights, self.weights)

    def row(self, at: int) -> Sample:
        own = slice(at, at + 1)
        errors = None if self.unit_errors is None else self.unit_errors[own]
        return replace(self, values=self.values[own], unit_errors=errors, outputs=self.outputs[own])

    def with_constants(self, constants: Sequence[Vertex]) -> Sample:
        """A copy, with a further row for each."""
        rows = [np.full(self.size, each.data) for each in constants]
        errors = None if self.unit_errors is None else np.pad(self.unit_errors, (0, len(rows)))
        outputs = (*self.outputs, *constants) if self.outputs else ()
        values = np.vstack([self.values, *rows])
        return replace(self, values=values, unit_errors=errors, outputs=outputs)

    def mean_of(self, values: Array) -> tuple[float, float]:
        """The mean of one value for each world, and its standard error among replicates."""
        anchor = float(values[self._heaviest])  # so that a constant comes out exactly
        with np.errstate(invalid="ignore", over="ignore"):
            values = self._where_possible(values - anchor)
            parts = self._by_replicate(values)
            if self.controls is not None:
                slopes = self._inverse_spread @ (self.controls @ (values - values.mean()))
                parts -= slopes @ self._parts_of_controls
            mean = float(parts.sum())
        if self.failure or not math.isfinite(mean):
            return math.nan, math.nan
        if self.listed:
            return anchor + mean, 0.0
        return anchor + mean, self._error_among(parts)

    def _error_among(self, parts: Array) -> float:
        """Of the sum of the replicates' weighted sums."""
        misses = parts - parts.sum() * self._masses
        return math.sqrt(dot(misses, misses) * self.replicates / (self.replicates - 1))

    def _by_replicate(self, values: Array | float) -> Array:
        """The weighted sums."""
        return np.asarray((self.weights * values).reshape(self.replicates, -1).sum(axis=1))

    @cached_property
    def _masses(self) -> Array:
        return self._by_replicate(1.0)

    @cached_property
    def _parts_of_controls(self) -> Array:
        assert self.controls is not None
        return np.array(list(map(self._by_replicate, self.controls)))

    def mean(self, row: int) -> tuple[float, float]:
        if row not in self._means:
            self._means[row] = self._mean(row)
        return self._means[row]

    @cached_property
    def _means(self) -> dict[int, tuple[float, float]]:
        return {}

    def _mean(self, row: int) -> tuple[float, float]:
        mean, error = self.mean_of(self.values[row])
        if not self.listed and self.controls is None and error <= 1e-12 * abs(mean):
            # Replicates may all count the same hits at a step, and still be off by part of one.
            error = 2 * float(np.ptp(self.values[row, self.possible])) / self.effective_size
        return mean, math.hypot(error, 0 if self.unit_errors is None else self.unit_errors[row])

    def sd(self, row: int) -> float:
        if row not in self._sds:
            with np.errstate(all="ignore"):
                values = self._where_possible(self.values[row] - self.values[row, self._heaviest])
                squares = np.square(values - dot(self.weights, values))
                self._sds[row] = math.sqrt(dot(self.weights, squares))
        return self._sds[row]

    @cached_property
    def _sds(self) -> dict[int, float]:
        return {}

    @cached_property
    def _heaviest(self) -> int:
        return int(self.weights.argmax())

    @cached_property
    def possible(self) -> Any:
        """An index of the worlds that have any weight."""
        return slice(None) if self.weights.min() > 0 else self.weights > 0

    def _where_possible(self, values: Array) -> Array:
        return values if isinstance(self.possible, slice) else np.where(self.possible, values, 0)

    def error_allowed(self, row: int, of_sd: float, of_rare: float) -> float:
        """A part of the sd; but where far worlds hold most of the variance, of what they add.

        No more is asked than the other worlds alone would ask.
        """
        values, sd = self._where_possible(self.values[row]), self.sd(row)
        if self.weighted and self.outputs and self.outputs[row].binary:  # a fitted chance
            return of_sd * max(sd, 0.1)
        if not 0 < sd < math.inf:
            return of_sd * sd
        mean = dot(self.weights, values)
        if max(values.max() - mean, mean - values.min()) <= _FAR * sd:
            return of_sd * sd
        distances = np.abs(values - mean) / sd
        far = distances > _FAR
        if dot(self.weights[far], distances[far] ** 2) <= 0.5:
            return of_sd * sd
        others = replace(self, weights=self.weights * ~far / (self.share(~far) or 1)).sd(row)
        added = sd * dot(self.weights[far], distances[far])
        return min(of_sd * sd, max(of_rare * added, of_sd * others))

    def share(self, which: Any) -> float:
        count = np.count_nonzero(which)
        return float(self.weights[which].sum()) if 0 < count < self.size else float(count > 0)

    def quantiles(self, row: int, levels: Levels) -> Array:
        """Over the worlds in which the value is defined."""
        return weighted_quantiles(self.values[row], self.weights, levels)

    def quantile(self, row: int, level: float) -> Reading:
        [value], [error] = self.quantiles_of(self.values[row], np.array([level]))
        return float(value), float(error)

    @np.errstate(invalid="ignore")
    def quantiles_of(self, values: Array, levels: Array) -> tuple[Array, Array]:
        """With their errors, by Woodruff's method: from the error in the share that lies below."""
        quantile = _quantile_function(values, self.weights)
        if self.listed:
            return (found := quantile(levels)), np.where(np.isnan(found), np.nan, 0)
        gauged = levels if len(levels) <= len(_GAUGED) else _GAUGED
        doubts = [self._error_among(self._by_replicate(values <= q)) for q in quantile(gauged)]
        usual = np.interp(levels, gauged, doubts / _binomial_sd(gauged)) * _binomial_sd(levels)
        reach = 2 * np.maximum(usual, 1 / self.effective_size)
        low, found, high = (quantile((levels + side * reach).clip(0, 1)) for side in (-1, 0, 1))
        return found, np.where(low == high, 0, (high - low) / 4)

    @cached_property
    def _inverse_spread(self) -> Array:
        assert self.controls is not None
        means = self.controls.mean(axis=1)
        spread = self.controls @ self.controls.T - self.size * np.outer(means, means)
        return slopes_from(spread, np.eye(len(spread)))


def dot(one: Array, other: Array) -> float:
    """The same bits whatever the number of threads, which BLAS does not promise."""
    return float(np.add.reduce(one * other, axis=None))


def column_dots(one: Array, other: Array) -> Array:
    return np.asarray(np.einsum("an,an->n", one, other))


def weighted_quantiles(values: Array, weights: Array, levels: Levels) -> Array:
    return _quantile_function(values, weights)(levels)


def _binomial_sd(chances: Array) -> Array:
    return np.sqrt(np.maximum(chances * (1 - chances), 1e-12))


def _quantile_function(values: Array, weights: Array) -> Callable[[Levels], Array]:
    kept = ~np.isnan(values) & (weights > 0)
    if not (count := np.count_nonzero(kept)):
        return lambda levels: np.full(len(levels), np.nan)
    if count < len(kept):
        values, weights = values[kept], weights[kept]
    if weights.min() == weights.max():
        ranked, passed = np.sort(values), np.arange(1.0, len(values) + 1)
    else:
        order = np.argsort(values)
        ranked, passed = values[order], np.cumsum(weights[order])
    total = passed[-1] * (1 - 1e-12)
    return lambda levels: ranked[np.searchsorted(passed, np.multiply(levels, total))]


def cells_of(rows: Sequence[Array], size: int) -> Any:
    """A number from 0 for each world, the same where all the rows are."""
    cells = np.zeros(size, dtype=np.intp)
    for row in rows:
        levels = np.unique(row)
        cells = cells * len(levels) + (
            np.searchsorted(levels, row) if levels[2:].size else row != levels[0]
        )
        if cells.max() >= size:
            cells = np.unique(cells, return_inverse=True)[1]
    return cells


def normalised(log_weights: Array) -> Array:
    """Weights that sum to 1 along the last axis; all 0 where no world is possible."""
    logs = np.where(np.isnan(log_weights), -np.inf, np.minimum(log_weights, 1e300))
    top = logs.max(axis=-1, keepdims=True)
    weights = np.exp(logs - np.where(np.isfinite(top), top, 0))
    return np.asarray(weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1))


@np.errstate(divide="ignore")
def log_total(logs: Array) -> Array:
    """Along the first axis. NumPy's `logaddexp` takes each value alone, and ten times as long."""
    top = np.nan_to_num(logs.max(axis=0), posinf=0, neginf=0)
    return np.asarray(top + np.log(np.exp(logs - top).sum(axis=0)))


def efficiency(log_weights: Array) -> float:
    """The effective sample size, as a part of the size."""
    weights = normalised(log_weights.ravel())
    return 1 / (dot(weights, weights) * len(weights)) if weights.any() else 0.0


def resampled(weights: Array, count: int, rng: np.random.Generator) -> Any:
    """Indices in proportion to the weights, by systematic resampling, in random order."""
    # Shuffled first: even steps through Sobol points in their own order would keep to one stratum.
    order = rng.permutation(len(weights))
    passed = np.cumsum(weights[order])
    steps = (np.arange(count) + 1 - rng.random()) * (passed[-1] / count) * (1 - 1e-15)
    return rng.permutation(order[np.searchsorted(passed, steps)])
