"""The response types of a binary node: the functions from its parents to 0 or 1 that are allowed.

Row `r` is the setting in which parent `i` has bit `i` of `r`. Restrictions tie together only rows
that agree on the unrestricted parents, so a space is a power of one small table and is never
listed unless that is asked for.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgalang.records import record

Cube = tuple[tuple[int, int], ...]  # (row, outcome) pairs in order: the types that respond so
MOST_RESTRICTED = 5


def response_functions(values: int, rows: int, ordered: Iterable[tuple[int, int]]) -> NDArray[Any]:
    """Every function from rows to the codes below `values`, one to a line, in lexicographic order.

    For each of the `ordered` pairs, whose first row is the earlier, it does not fall between them.
    """
    pairs, found = list(ordered), np.zeros((1, 0), int)
    for row in range(rows):
        least = found[:, [low for low, high in pairs if high == row]].max(axis=1, initial=0)
        lines, codes = np.nonzero(np.arange(values) >= least[:, None])
        found = np.column_stack([found[lines], codes])
    return found


def steps_along(shape: Sequence[int], axes: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The pairs of a grid's cells that are one step apart along one of these axes."""
    cells = np.arange(math.prod(shape)).reshape(shape)
    for axis in axes:
        yield from zip(np.delete(cells, -1, axis).flat, np.delete(cells, 0, axis).flat, strict=True)


@cache
def _rising_functions(inputs: int) -> NDArray[np.bool_]:
    return response_functions(2, 2**inputs, steps_along([2] * inputs, range(inputs))).astype(bool)


@record()
class TypeSpace:
    parents: int
    increasing: tuple[int, ...] = ()
    decreasing: tuple[int, ...] = ()
    interactions: bool = True
    ignored: tuple[int, ...] = ()  # parents whose arrows have failed

    @cached_property
    def _active(self) -> list[int]:
        return [i for i in range(self.parents) if i not in self.ignored]

    @cached_property
    def restricted(self) -> list[int]:
        stated = self.increasing + self.decreasing
        return [i for i in self._active if i in stated or not self.interactions]

    def _code(self, parents: list[int]) -> NDArray[np.int64]:
        rows = np.arange(2**self.parents)
        return sum(((rows >> p & 1) << i for i, p in enumerate(parents)), np.zeros_like(rows))

    @cached_property
    def block(self) -> NDArray[np.int64]:
        """For each row, which independent copy of the table it reads."""
        return self._code([i for i in self._active if i not in self.restricted])

    @cached_property
    def cell(self) -> NDArray[np.int64]:
        """For each row, which column of the table it reads."""
        return self._code(self.restricted)

    @cached_property
    def table(self) -> NDArray[np.bool_]:
        """The allowed functions of the restricted parents, one to a line."""
        cells = np.arange(2 ** len(self.restricted))
        if self.interactions:
            flips = sum(1 << i for i, p in enumerate(self.restricted) if p in self.decreasing)
            return _rising_functions(len(self.restricted))[:, cells ^ flips]
        # With outcomes of 0 and 1, effects that only add can come from one parent at most.
        lines = [cells < 0, cells >= 0]
        for i, parent in enumerate(self.restricted):
            lines += [] if parent in self.decreasing else [cells >> i & 1 == 1]
            lines += [] if parent in self.increasing else [cells >> i & 1 == 0]
        return np.array(lines)

    @cached_property
    def blocks(self) -> int:
        return int(self.block.max()) + 1

    @cached_property
    def size(self) -> int:
        return int(len(self.table) ** self.blocks)

    def fraction(self, cube: Cube) -> float:
        """The part of all types that lies in `cube`."""
        fits: dict[int, NDArray[np.bool_]] = {}
        for row, outcome in cube:
            here = self.table[:, self.cell[row]] == outcome
            fits[self.block[row]] = fits.get(self.block[row], here) & here
        return float(np.prod([each.mean() for each in fits.values()]))

    def outcomes(self, lines: NDArray[np.int64]) -> NDArray[np.bool_]:
        """From a line of the table for each block (axis 1), the outcome in each row."""
        cells = self.cell.reshape(-1, *[1] * (lines.ndim - 2))
        return self.table[lines[:, self.block], cells]

    def listing(self) -> NDArray[np.bool_]:
        places = len(self.table) ** np.arange(self.blocks)
        return self.outcomes(np.arange(self.size)[:, None] // places % len(self.table))

    def names(self) -> list[str]:
        """Each listed type's outcomes, row by row."""
        return ["".join(map(str, outcomes)) for outcomes in self.listing().astype(int).tolist()]
