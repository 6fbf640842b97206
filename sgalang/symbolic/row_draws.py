"""One row of a large table for each unit, under a Bayesian bootstrap of the table."""

from __future__ import annotations

from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgalang.records import record

_MOST_WEIGHTS, _FEWEST, _MOST = 2**23, 17, 1025  # in all; and replicates
_STEPS = 4  # from the guide, after which few rows are left to seek


@record(eq=False)
class RowPicker:
    """Each world has one of some replicates of the rows' weights. The middle one is the plain."""

    name: str
    cases: NDArray[np.float64] = field(repr=False)
    whole: bool  # the rows are everybody

    @cached_property
    def _passed(self) -> NDArray[np.float64]:
        """Each replicate's running shares, on top of its number."""
        count = 1 if self.whole else min(max(_MOST_WEIGHTS // len(self.cases) | 1, _FEWEST), _MOST)
        weights = np.random.default_rng(0).gamma(self.cases, size=(count, len(self.cases)))
        weights[count // 2] = self.cases
        weights *= self.cases / weights.mean(axis=0)  # balanced, so that no mean moves
        passed = np.cumsum(weights, axis=1, out=weights)
        passed /= passed[:, -1:].copy()
        passed += np.arange(count)[:, None]
        return passed

    def means(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of a value for each row, in each replicate."""
        shares = (np.diff(each, prepend=at) for at, each in enumerate(self._passed))
        return np.array([each @ values for each in shares])

    @cached_property
    def _guide(self) -> NDArray[np.int32]:
        """For each of as many even levels as there are rows, the first row that passes it."""
        cells = (self._passed.ravel() * len(self.cases)).astype(np.intp)
        counts = np.bincount(cells + 1, minlength=self._passed.size)
        return counts.cumsum(dtype=np.int32)

    def row(self, unit: Any, world: Any) -> Any:
        """By indexed search (Chen and Asau), as bisection in so long a table misses the cache."""
        (count, rows), passed = self._passed.shape, self._passed.ravel()
        replicate = np.minimum(np.floor(np.multiply(world, count, dtype=float)), count - 1)
        levels = np.ravel(shaped := replicate + unit)
        found = self._guide.take((levels * rows).astype(np.intp), mode="clip").astype(np.intp)
        for _ in range(_STEPS):
            found += passed.take(found, mode="clip") < levels
        short = np.flatnonzero(passed.take(found, mode="clip") < levels)
        found[short] = np.searchsorted(passed, levels[short])
        return np.clip(found.reshape(np.shape(shaped)) - replicate * rows, 0.0, rows - 1)


@record(eq=False)
class RowValues:
    name: str
    values: NDArray[np.float64] = field(repr=False)

    @cached_property
    def range(self) -> tuple[float, float, bool, bool]:
        return float(self.values.min()), float(self.values.max()), not (self.values % 1).any(), True

    def at_level(self, levels: Any) -> Any:
        return self.at(np.minimum(levels * len(self.values), len(self.values) - 1))

    def at(self, rows: Any) -> Any:
        return self.values[np.asarray(rows, dtype=np.intp)]
