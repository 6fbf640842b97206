"""Scrambled Sobol points, with a scramble of its own for each name and replicate.

SciPy's generator cannot do that, nor start at any position, and importing it takes a second.
`sobol_directions.npz` has the first 4,096 dimensions of Joe and Kuo's `new-joe-kuo-6.21201` (see
NOTICE). A test holds the points to SciPy's.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import resources

import numpy as np
from numpy.typing import NDArray

REPLICATES = 16
_DIGITS = 32
_INDEX_BITS = 30


def stream_key(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), "little")


def generator(*parts: object) -> np.random.Generator:
    """A pseudo-random stream that depends on `parts` alone."""
    return np.random.Generator(np.random.SFC64(stream_key(*parts)))


@cache
def _table() -> tuple[NDArray[np.uint32], NDArray[np.uint16]]:
    path = resources.files("sgalang.engine") / "sobol_directions.npz"
    with path.open("rb") as file, np.load(file) as table:
        return table["polynomials"], table["initial"]


@cache
def directions(dimension: int) -> NDArray[np.uint32]:
    polynomials, initial = _table()
    polynomial = int(polynomials[dimension])
    degree = polynomial.bit_length() - 1
    numbers: list[int] = initial[dimension, :degree].tolist() if degree else [1] * _INDEX_BITS
    for bit in range(len(numbers), _INDEX_BITS):
        number = numbers[bit - degree]
        for back in range(1, degree + 1):
            if polynomial >> (degree - back) & 1:
                number ^= numbers[bit - back] << back
        numbers.append(number)
    return np.array([n << (_DIGITS - 1 - bit) for bit, n in enumerate(numbers)], dtype=np.uint32)


@lru_cache(maxsize=8192)
def _scrambled(seed: int, name: str, dimension: int) -> NDArray[np.uint32]:
    """For each replicate, the directions under a random triangular matrix, then a digital shift."""
    rng = generator(seed, name)
    random = rng.integers(0, 2**_DIGITS, (REPLICATES, _DIGITS + 1), dtype=np.uint32)
    if dimension >= len(_table()[0]):  # past the table, random directions still give uniform points
        return random[:, : _INDEX_BITS + 1]
    digit = np.uint32(1) << np.arange(_DIGITS, dtype=np.uint32)
    columns = random[:, :-1] & (digit - 1) | digit
    chosen = directions(dimension)[:, None] & digit > 0
    return np.column_stack(
        [np.bitwise_xor.reduce(columns[:, None] * chosen, axis=2), random[:, -1]]
    )


class Sobol:
    """One dimension for each name, in order."""

    def __init__(self, names: Sequence[str], seed: int) -> None:
        each = [_scrambled(seed, name, dimension) for dimension, name in enumerate(names)]
        self._numbers = np.array(each, dtype=np.uint32).reshape(
            len(names), REPLICATES, _INDEX_BITS + 1
        )

    def points(self, replicate: int, start: int, count: int, span: int = 1) -> NDArray[np.float64]:
        """A row for each name, strictly between 0 and 1: `count` from each of `span` replicates.

        `count` is a power of 2 that divides `start`.
        """
        numbers = self._numbers[:, replicate : replicate + span].reshape(-1, _INDEX_BITS + 1)
        codes = np.empty((len(numbers), count), dtype=np.uint32)
        first = [bit for bit in range(_INDEX_BITS) if start >> bit & 1]
        codes[:, 0] = np.bitwise_xor.reduce(numbers[:, [*first, -1]], axis=1)
        for bit in range(count.bit_length() - 1):
            done = 1 << bit
            np.bitwise_xor(codes[:, :done], numbers[:, bit, None], codes[:, done : 2 * done])
        points = codes.reshape(-1, span * count).astype(np.float64)
        points += 0.5
        points *= 2.0**-_DIGITS
        return points
