"""The linear programme behind every sharp bound."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linprog

from sgalang.diagnostics import error

_INFEASIBLE, _UNBOUNDED = 2, 3


def linear_bounds(
    objective: ArrayLike, equalities: Any, totals: ArrayLike
) -> tuple[float, float] | None:
    """The least and greatest `objective @ x` over `x >= 0` with `equalities @ x == totals`.

    None if there is no such `x`. The matrix may be dense or sparse.
    """
    costs = np.asarray(objective, dtype=float)
    # The solver's tolerances are absolute, so it sees costs of size one whatever their unit.
    scale = float(np.abs(costs).max()) or 1.0
    ends = []
    for sign in (1.0, -1.0):
        if (found := cheapest(sign * costs / scale, equalities, totals)) is None:
            return None
        ends.append(float(costs @ found) + 0.0 if np.isfinite(found).all() else -sign * np.inf)
    return ends[0], ends[1]


def cheapest(costs: Any, equalities: Any, totals: ArrayLike) -> NDArray[np.float64] | None:
    """The `x` with the least `costs @ x`: infinite if there is no least, and None if no `x`."""
    found = linprog(costs, A_eq=equalities, b_eq=np.asarray(totals, dtype=float))
    if found.status == _INFEASIBLE:
        return None
    if found.status == _UNBOUNDED:
        return np.full(len(costs), np.inf)
    if found.status != 0:
        raise error(f"the linear programme for these bounds was not solved: {found.message}")
    return np.asarray(found.x)
