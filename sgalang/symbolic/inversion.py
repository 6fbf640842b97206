"""The inverse of a rising function that has no formula for one, as a mixture's CDF."""

from __future__ import annotations

from typing import Any

import numpy as np

from sgalang.symbolic.families import Numeric

_HALVINGS, _FIRST_HALVINGS, _SECANTS = 64, 6, 5
_CLOSE = 1e-10  # of the value
_MANY = 256  # values; fewer may be shown to the last digit


def inverse(cdf: Numeric, level: Any, low: Any, high: Any, *parameters: Any) -> Any:
    """The least value from `low` to `high` whose CDF reaches `level`.

    The secant method finds most. Bisection finds those at a lump or beside a gap.
    """
    given = level, low, high, *parameters
    if np.broadcast(level, low, high).size < _MANY:
        return _by_bisection(cdf, *given)
    bracket = before, found = _halved(_FIRST_HALVINGS, cdf, *given)
    earlier = cdf(before, *parameters) - level
    for _ in range(_SECANTS):
        miss = cdf(found, *parameters) - level
        step = np.where(miss == earlier, 0, miss * (found - before) / (miss - earlier))
        before, earlier, found = found, miss, np.clip(found - step, *bracket)
    below, found = (np.minimum(found + side * _CLOSE * np.abs(found), high) for side in (-1, 1))
    unsure = ~((cdf(below, *parameters) < level) & (cdf(found, *parameters) >= level))
    if unsure.any():
        own = (np.broadcast_to(e, unsure.shape)[unsure] if np.ndim(e) else e for e in given)
        found[unsure] = _by_bisection(cdf, *own)
    return found


def _by_bisection(cdf: Numeric, level: Any, low: Any, high: Any, *parameters: Any) -> Any:
    found = _halved(_HALVINGS, cdf, level, low, high, *parameters)[1]
    return np.where(cdf(low, *parameters) >= level, low, found)


def _halved(
    times: int, cdf: Numeric, level: Any, low: Any, high: Any, *parameters: Any
) -> tuple[Any, Any]:
    for _ in range(times):
        middle = np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2)
        reached = cdf(middle, *parameters) >= level
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return low, high
