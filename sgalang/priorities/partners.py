"""Pair each world with another that gives it draws."""

from __future__ import annotations

from typing import Any

import numpy as np

from sgalang.symbolic.tape import Array


def partners_of(cells: Any, shuffle: Array, weights: Array, span: int) -> Any:
    """For each world, one by weight from its cell in the other half of its replicate; else -1.

    The worlds of `span` replicates take turns.
    """
    cells = cells * span + np.arange(len(cells)) % span
    keys = 2 * cells + (np.arange(len(cells)) >= len(cells) // 2)
    order, sizes = np.argsort(keys + shuffle), np.bincount(keys, minlength=2 * cells.max() + 2)
    starts, place = np.cumsum(sizes) - sizes, np.empty_like(order)
    place[order] = np.arange(len(cells))
    passed = np.cumsum((weights / np.bincount(keys, weights)[keys])[order])
    other, before = keys ^ 1, np.cumsum(sizes > 0) - 1
    at = np.searchsorted(passed, before[other] + (place - starts[keys] + shuffle[0]) / sizes[keys])
    at = at.clip(starts[other], starts[other] + sizes[other] - 1)
    return np.where(sizes[other] > 0, order[at % len(cells)], -1)
