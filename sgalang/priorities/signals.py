"""Means given something learned, from a weighted sample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.engine import Sample, weighted_quantiles
from sgalang.least_squares import slopes_from
from sgalang.symbolic.tape import Array

_MOST_LEVELS = 32  # a signal with more values is taken as continuous
_MOST_PIECES = 24
_PROBE = 4096  # worlds looked at to place the pieces


def cells_of(rows: Sequence[Array], size: int) -> Any:
    """A number from 0 for each world, the same where all the rows are."""
    cells = np.zeros(size, dtype=np.intp)
    for row in rows:
        levels, codes = np.unique(row, return_inverse=True)
        cells = cells * len(levels) + codes
        if cells.max() >= size:
            cells = np.unique(cells, return_inverse=True)[1]
    return cells


class Signal:
    """What would be learned: one or more rows of values, each discrete or continuous.

    Worlds fall into cells, by the discrete values and by pieces of the continuous ranges, and a
    plane is fitted in each. In listed worlds each value is a cell, so the means are exact.
    """

    def __init__(self, rows: Array | Sequence[Array], sample: Sample) -> None:
        self._weights, self._listed = sample.weights, sample.listed
        every = np.nan_to_num(
            np.atleast_2d(np.asarray(rows, dtype=float)), posinf=1e99, neginf=-1e99
        )
        is_few = [sample.listed or len(np.unique(row[:_PROBE])) <= _MOST_LEVELS for row in every]
        smooth = every[np.logical_not(is_few)]
        cells = cells_of(list(every[is_few]), sample.size)
        if len(smooth):
            each = sample.effective_size / (cells.max() + 1) / len(smooth)
            pieces = min(round((each**0.5 / 5) ** (1 / len(smooth))) or 1, _MOST_PIECES)
            # Narrow at the ends, where a mean bends most.
            levels = (1 - np.cos(np.pi * np.arange(1, pieces) / pieces)) / 2
            probe = slice(None, None, sample.size // _PROBE | 1)
            for row in smooth:
                edges = weighted_quantiles(row[probe], sample.weights[probe], levels.tolist())
                cells = cells * pieces + np.searchsorted(edges, row)
        # Each half of the replicates has cells of its own, so that each can be judged on the other.
        self._count = 2 * (int(cells.max()) + 1)
        self._own = 2 * cells
        self._own[sample.size // 2 :] += not sample.listed
        mass = self._sums(np.ones(sample.size))
        self._basis = [np.ones(sample.size)]
        for row in smooth:
            centred = row - self._pooled(self._sums(row), mass)[self._own]
            spread = np.sqrt(self._pooled(self._sums(centred * centred), mass))
            self._basis.append(centred / np.where(spread > 0, spread, np.inf)[self._own])
        self._gram = np.array([[self._sums(a * b) for a in self._basis] for b in self._basis]).T

    def means(self, values: Array) -> tuple[Array, Array]:
        """Each row's mean given the signal, in each world: fitted to all the worlds, and to the
        other half alone. Chance flatters the first and not the second."""
        overall = (values * self._weights).sum(axis=1, keepdims=True)
        sums = np.array([[self._sums(b * row) for b in self._basis] for row in values - overall]).T
        other = np.arange(self._count) ^ 1
        whole = overall + self._fitted(self._gram + self._gram[other], sums + sums[other])
        if self._listed:
            return whole, whole
        return whole, overall + self._fitted(self._gram[other], sums[other])

    def _fitted(self, gram: Array, sums: Array) -> Array:
        ridge = 1e-4 * gram[:, :1, :1] * (np.arange(len(self._basis)) > 0)  # not on the level
        slopes = slopes_from(gram, sums, ridge).T
        return np.array(
            [sum(s[self._own] * b for s, b in zip(row, self._basis, strict=True)) for row in slopes]
        )

    def _sums(self, values: Array) -> Array:
        return np.asarray(np.bincount(self._own, self._weights * values, self._count), dtype=float)

    @staticmethod
    def _pooled(sums: Array, mass: Array) -> Array:
        """The mean over both halves of each cell."""
        return np.repeat((sums[::2] + sums[1::2]) / (mass[::2] + mass[1::2] + 1e-300), 2)
