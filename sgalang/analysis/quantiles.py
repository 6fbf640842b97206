"""The quantiles of the JSON, and those that a report's own level of interval needs."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

LEVELS = (0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975)
_NAMED = {str(level): level for level in LEVELS}
EVERY_LEVEL = np.arange(1, 200) / 200


class Quantiles(dict[str, float | None]):
    """Those of `LEVELS`, by name."""

    def __init__(self, every: ArrayLike = (math.nan,)) -> None:
        """From the quantile at each of `EVERY_LEVEL`, or from one value for all."""
        self._every = np.full(len(EVERY_LEVEL), every, dtype=float)
        super().__init__({name: self.at(level) for name, level in _NAMED.items()})

    def at(self, level: float) -> float | None:
        found = float(self._every[round(200 * level) - 1])
        return None if math.isnan(found) else found + 0.0

    def between(self, level: float) -> tuple[float | None, float | None]:
        """The ends of the central interval that holds this share."""
        return self.at((1 - level) / 2), self.at((1 + level) / 2)
