"""Offers to change one discrete state of each chain. The stickiest states get the most."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.symbolic.tape import Array

_STUCK = 0.02  # a rate of acceptance, below which no more offers are made


class Flips:
    def __init__(self, sizes: Sequence[int], rng: np.random.Generator) -> None:
        self._sizes, self._rng = np.array(sizes, dtype=int), rng
        self._offers, self._taken = np.zeros((2, len(sizes)))
        self._passed = np.arange(1, len(sizes)) / max(len(sizes), 1)

    def at_random(self, count: int) -> Array:
        return self._rng.integers(self._sizes, size=(count, len(self._sizes))).T.astype(float)

    def offered(self, codes: Array) -> tuple[Array, Any]:
        """The way back is as likely. Also which state each chain was offered."""
        chains = np.arange(codes.shape[1])
        rows = np.searchsorted(self._passed, self._rng.random(len(chains)))
        sizes, new = self._sizes[rows], codes.copy()
        steps = 1 + np.floor(self._rng.random(len(chains)) * (sizes - 1))
        new[rows, chains] = (codes[rows, chains] + steps) % sizes
        return new, rows

    def note(self, rows: Any, taken: Any) -> None:
        self._offers += np.bincount(rows, minlength=len(self._sizes))
        self._taken += np.bincount(rows, taken, len(self._sizes))

    def adapt(self) -> None:
        """Only while warming up."""
        shares = ((self._taken + 1) / (self._offers + 2) + _STUCK) ** -0.5
        self._passed = np.cumsum(shares / shares.sum())[:-1]
        self._offers, self._taken = np.zeros((2, len(self._sizes)))
