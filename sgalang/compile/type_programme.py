"""The least or greatest value of a linear function of type shares, or of a ratio of two."""

from __future__ import annotations

from typing import Any

import numpy as np

from sgalang.records import record

_COLUMNS_AT_ONCE = 4_000


@record()
class TypeProgramme:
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
        from sgalang.symbolic.programme import extreme_ratios

        outcomes, count = np.array(self.types).T, len(self.types)
        margins = [row == value for row in outcomes for value in range(1, self.values)]
        chances, tops, bottoms = np.split(worlds, [len(margins), len(margins) + count], axis=1)
        matrix, totals = np.array([np.ones(count), *margins]), np.insert(chances, 0, 1, axis=1)
        bottoms = bottoms if bottoms.size else np.ones_like(tops)
        return extreme_ratios(self.sign, tops, bottoms, matrix, totals)
