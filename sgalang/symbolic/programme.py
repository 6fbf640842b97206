"""The linear-fractional programme behind every sharp bound, by Charnes and Cooper's method."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from sgalang.diagnostics import error
from sgalang.symbolic.tape import Array

_INFEASIBLE, _UNBOUNDED = 2, 3


def extreme_ratios(sign: int, tops: Any, bottoms: Any, matrix: Array, totals: Array) -> Array:
    """The least (`sign` 1) or greatest `top @ x / bottom @ x`, given `matrix @ x == total`.

    Each line of `tops`, `bottoms` and `totals` is one programme: NaN if no `x >= 0` meets it.
    They are solved as one, since starting the solver costs more than solving.
    """
    count, size = tops.shape
    # The unknowns are scaled so that the bottom is 1, and the scale is one more unknown.
    blocks = np.zeros((count, len(matrix) + 1, size + 1))
    blocks[:, :-1, :-1], blocks[:, :-1, -1], blocks[:, -1, :-1] = matrix, -totals, bottoms
    # The solver's tolerances are absolute, so it sees costs of size one whatever their unit.
    costs = np.pad(tops / (np.abs(tops).max(axis=1, keepdims=True) + 1e-300), ((0, 0), (0, 1)))
    equalities: Any = sparse.block_diag([sparse.coo_array(block) for block in blocks])
    found = linprog(
        sign * costs.ravel(),
        A_eq=equalities,
        b_eq=np.tile(np.r_[np.zeros(len(matrix)), 1], count),
    )
    if found.status == 0 and found.x is not None:
        return np.asarray((found.x.reshape(count, -1)[:, :-1] * tops).sum(axis=1) + 0.0)
    if found.status not in (_INFEASIBLE, _UNBOUNDED):
        raise error(f"the linear programme for these bounds was not solved: {found.message}")
    if count == 1:
        return np.array([np.nan if found.status == _INFEASIBLE else -sign * np.inf])
    halves = np.array_split(np.arange(count), 2)
    return np.concatenate(
        [extreme_ratios(sign, tops[h], bottoms[h], matrix, totals[h]) for h in halves]
    )
