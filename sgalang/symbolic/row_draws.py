"""One row of a large table for each unit, under a Bayesian bootstrap of the table."""

from __future__ import annotations

from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgalang.records import record

_MOST_WEIGHTS, _FEWEST, _MOST = 2**23, 17, 1025  # in all; and replicates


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
        passed = np.cumsum(weights, axis=1)
        return np.asarray(passed / passed[:, -1:] + np.arange(count)[:, None])

    def means(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of a value for each row, in each replicate."""
        shares = np.diff(self._passed, axis=1, prepend=np.arange(len(self._passed))[:, None])
        return np.asarray(shares @ values)

    def row(self, unit: Any, world: Any) -> Any:
        count, rows = self._passed.shape
        replicate = np.minimum(np.floor(world * count), count - 1)
        found = np.searchsorted(self._passed.ravel(), replicate + unit) - replicate * rows
        return np.clip(found, 0.0, rows - 1)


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
