"""The linear programme behind every sharp bound."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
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
        found = linprog(sign * costs / scale, A_eq=equalities, b_eq=np.asarray(totals, dtype=float))
        if found.status == _INFEASIBLE:
            return None
        if found.status == _UNBOUNDED:
            ends.append(-sign * np.inf)
        elif found.status == 0 and found.fun is not None:
            ends.append(sign * scale * float(found.fun) + 0.0)
        else:
            raise error(f"the linear programme for these bounds was not solved: {found.message}")
    return ends[0], ends[1]
