"""One term of a formula, counted from rows."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from sgalang.causal.formula import Term, fixed, names
from sgalang.causal.rows import EmptyStratum, Floats, Index, Mask, Overlap, Rows

_PLACEHOLDER = 0.5  # for an empty stratum: not 0, so that it hides no other empty one
_NEGLIGIBLE = 1e-12


class CellShares:
    """`table` has an axis for each node of `axes`, of length 1 where the term does not read it.

    A `slope` has the same shape, and says how fast the estimate moves with each entry.
    """

    def __init__(self, term: Term, axes: Mapping[str, Floats], rows: Rows, mask: Mask) -> None:
        self.term, self._axes, self._rows, self._mask = term, axes, rows, mask
        self._outcome = rows.outcome(term, mask)
        self._weights = rows.weights[mask]
        self._cells, shape = self._indexed(term.free)
        self._strata, strata = self._indexed(term.free & names(term.given))
        self._within = tuple(axis for axis, size in enumerate(strata) if size == 1)
        mass = rows.counts[mask] * self._weights

        def totals(index: Index, values: Floats, shape: tuple[int, ...]) -> Floats:
            sums = np.bincount(index, values, minlength=int(np.prod(shape)))
            return sums.astype(float).reshape(shape)

        self.cases = totals(self._strata, rows.counts[mask], strata)
        self._mass = totals(self._strata, mass, strata)
        self._squares = totals(self._strata, mass * self._weights, strata)
        self.table = np.full(shape, _PLACEHOLDER)
        found = totals(self._cells, mass * self._outcome, shape)
        np.divide(found, self._mass, out=self.table, where=self.cases > 0)
        across = tuple(axis for axis, size in enumerate(strata) if size > 1)
        self._overall = found.sum(across, keepdims=True) / (mass.sum() or 1.0)

    def check_filled(self, slope: Floats) -> None:
        empty = np.argwhere(self._needed(slope) & (self.cases == 0))
        if len(empty):
            varying = self.term.free & names(self.term.given)
            places = zip(self._axes.items(), empty[0], strict=True)
            stratum = {node: float(values[at]) for (node, values), at in places if node in varying}
            raise EmptyStratum(self.term, fixed(self.term.given) | stratum)

    def influence(self, slope: Floats) -> Floats:
        # A lone case shows no spread about its own stratum, so it is compared with all of them.
        expected = np.where(self.cases == 1, self._overall, self.table)
        centre = (slope * expected).sum(self._within, keepdims=True)
        residual = slope.ravel()[self._cells] * self._outcome - centre.ravel()[self._strata]
        # A stratum's own mean fits it too well, as with n in place of n - 1.
        cases = self.cases.ravel()[self._strata]
        unbiased = np.sqrt(cases / np.maximum(cases - 1, 1))
        influence = np.zeros(len(self._mask))
        influence[self._mask] = (
            self._weights / self._mass.ravel()[self._strata] * residual * unbiased
        )
        return influence

    def overlap(self, slope: Floats) -> tuple[Overlap, ...]:
        """Kish's effective sample size, under the weights that the formula puts on the strata."""
        needed = self._needed(slope)
        if not needed.any():
            return ()
        weight = np.abs(slope).max(self._within, keepdims=True)[needed]
        spread = (weight / self._mass[needed]) ** 2 @ self._squares[needed]
        return (Overlap(self.term, float(self.cases.sum()), float(weight.sum() ** 2 / spread)),)

    def _needed(self, slope: Floats) -> Mask:
        size = np.abs(slope).max(self._within, keepdims=True)
        needed: Mask = size > _NEGLIGIBLE * size.max()
        return needed

    def _indexed(self, nodes: frozenset[str]) -> tuple[Index, tuple[int, ...]]:
        """Each row's cell in a table over these nodes, and that table's shape."""
        index = np.zeros(len(self._weights), dtype=np.intp)
        for node, values in self._axes.items():
            if node in nodes:
                # A missing outcome sorts last. It counts for nothing in whatever cell it lands.
                places = np.searchsorted(values, self._rows.columns[node][self._mask])
                index = index * len(values) + np.minimum(places, len(values) - 1)
        shape = tuple(len(values) if node in nodes else 1 for node, values in self._axes.items())
        return index, shape
