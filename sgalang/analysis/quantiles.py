"""The quantiles of the JSON, and those that a report's own level of interval needs."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from sgalang.engine import Sample
from sgalang.symbolic.tape import Array

LEVELS = (0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975)
_NAMED = {str(level): level for level in LEVELS}
EVERY_LEVEL = np.arange(1, 200) / 200


class Quantiles(dict[str, float | None]):
    """Those of `LEVELS`, by name."""

    def __init__(self, every: ArrayLike = (math.nan,), errors: ArrayLike = 0) -> None:
        """From the quantile at each of `EVERY_LEVEL`, or from one value for all."""
        self._every, self._errors = (np.full(len(EVERY_LEVEL), e, float) for e in (every, errors))
        super().__init__({name: self.at(level) for name, level in _NAMED.items()})

    @classmethod
    def of(cls, sample: Sample, values: Array) -> Quantiles:
        """Of one value for each of its worlds."""
        return cls(*sample.quantiles_of(values, EVERY_LEVEL))

    def reading(self, level: float) -> tuple[float | None, float]:
        """The quantile and its standard error."""
        at = round(200 * level) - 1
        found = float(self._every[at])
        return (None, 0.0) if math.isnan(found) else (found + 0.0, float(self._errors[at]))

    def at(self, level: float) -> float | None:
        return self.reading(level)[0]

    def between(self, level: float) -> tuple[float | None, float | None]:
        """The ends of the central interval that holds this share."""
        return self.at((1 - level) / 2), self.at((1 + level) / 2)

    def errors_between(self, level: float) -> tuple[float, float]:
        return self.reading((1 - level) / 2)[1], self.reading((1 + level) / 2)[1]

    @property
    def errors(self) -> dict[str, float]:
        return {name: self.reading(level)[1] for name, level in _NAMED.items()}
