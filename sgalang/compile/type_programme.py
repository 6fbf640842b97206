"""The least or greatest value of a linear function of type shares, or of a ratio of two."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

_COLUMNS_AT_ONCE = 4_000


@dataclass(frozen=True)
class Programme:
    """`types` gives each type's value in each row.

    `sign` is 1 for the least, -1 for the greatest.
    """

    types: tuple[tuple[int, ...], ...]
    values: int
    sign: int

    def solve(self, *arguments: Any) -> Any:
        """From each row's chance of each value but the first, then each type's top and bottom."""
        stacked = np.stack(np.broadcast_arrays(*arguments), axis=-1)
        worlds, kinds = np.unique(stacked.reshape(-1, len(arguments)), axis=0, return_inverse=True)
        found = np.full(len(worlds), np.nan)
        defined = np.flatnonzero(np.isfinite(worlds).all(axis=1))
        for part in np.array_split(defined, 1 + len(defined) * len(self.types) // _COLUMNS_AT_ONCE):
            found[part] = self._together(worlds[part]) if part.size else []
        return found[kinds].reshape(stacked.shape[:-1])

    def _together(self, worlds: Any) -> Any:
        """Many worlds make one programme, since starting the solver costs more than solving."""
        from scipy import sparse

        from sgalang.causal.programme import cheapest

        outcomes, count = np.array(self.types).T, len(self.types)
        margins = [row == value for row in outcomes for value in range(1, self.values)]
        chances, tops, bottoms = np.split(worlds, [len(margins), len(margins) + count], axis=1)
        # Charnes and Cooper: the shares are scaled so that the bottom is 1; the scale comes last.
        blocks = np.zeros((len(worlds), len(margins) + 2, count + 1))
        blocks[:, :-1, :-1] = [np.ones(count), *margins]
        blocks[:, 0, -1], blocks[:, 1:-1, -1] = -1, -chances
        blocks[:, -1, :-1] = bottoms if bottoms.size else 1
        totals = np.tile(np.r_[np.zeros(len(margins) + 1), 1], len(worlds))
        costs = np.pad(tops / (np.abs(tops).max(axis=1, keepdims=True) + 1e-300), ((0, 0), (0, 1)))
        equalities = sparse.block_diag([sparse.coo_array(block) for block in blocks])
        shares = cheapest(self.sign * costs.ravel(), equalities, totals)
        if shares is not None:
            return (shares.reshape(len(worlds), -1)[:, :-1] * tops).sum(axis=1)
        halves = np.array_split(worlds, 2)
        return np.concatenate(list(map(self._together, halves))) if len(worlds) > 1 else [np.nan]
