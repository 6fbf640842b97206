"""Scrambled Sobol points, with a scramble of its own for each name and replicate.

SciPy's generator cannot do that, nor start at any position, and importing it takes a second.
`sobol_directions.npz` has the first 4,096 dimensions of Joe and Kuo's `new-joe-kuo-6.21201` (see
NOTICE). A test holds the points to SciPy's.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from copy import copy
from functools import cache, lru_cache
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

REPLICATES = 16
_DIGITS = 32
_INDEX_BITS = 30
Codes = NDArray[np.uint32]


def power_of_two_below(value: float) -> int:
    """Sobol points are even only in such numbers."""
    return 1 << int(math.log2(max(value, 1)))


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
def directions(count: int) -> NDArray[np.uint32]:
    """A row for each of the first dimensions."""
    polynomials, initial = (each[:count].astype(np.int64) for each in _table())
    degrees, rows = np.log2(polynomials).astype(int), np.arange(len(polynomials))
    numbers = np.ones((len(rows), _INDEX_BITS), np.int64)
    numbers[1:, : initial.shape[1]] = initial[1:]
    backs = np.arange(1, degrees.max() + 1)
    taps = (backs <= degrees[:, None]) & (polynomials[:, None] >> abs(degrees[:, None] - backs) & 1)
    for bit in range(1, _INDEX_BITS):
        earlier = np.bitwise_xor.reduce((numbers[:, bit - backs] << backs) * taps, axis=1)
        due = (degrees > 0) & (degrees <= bit)
        numbers[due, bit] = (numbers[rows, bit - degrees] ^ earlier)[due]
    return (numbers << _DIGITS - 1 - np.arange(_INDEX_BITS)).astype(np.uint32)


@lru_cache(maxsize=8192)
def _random_words(seed: int, name: str) -> NDArray[np.uint32]:
    return generator(seed, name).integers(0, 2**_DIGITS, (REPLICATES, _DIGITS + 1), dtype=np.uint32)


@lru_cache(maxsize=64)
def _scrambled(seed: int, names: tuple[str, ...]) -> NDArray[np.uint32]:
    """By name and replicate: the directions under a random triangular matrix, then a shift."""
    words = np.array([_random_words(seed, name) for name in names], np.uint32)
    random = words.reshape(len(names), REPLICATES, _DIGITS + 1)
    # Past the table, random directions still give uniform points.
    numbers = np.delete(random, np.s_[_INDEX_BITS:_DIGITS], axis=2)
    known = directions(max(1 << len(names).bit_length(), 64))[: len(names)].T[:, None].copy()
    # The names make the last axis, which is the long one where this takes any time.
    columns = random[: known.shape[2]].T.copy()
    scrambled = np.zeros((_INDEX_BITS, *columns.shape[1:]), np.uint32)
    for place in range(_DIGITS - _INDEX_BITS, _DIGITS):
        digit, first = np.uint32(1 << place), _DIGITS - 1 - place
        column = columns[place] & (digit - 1) | digit
        scrambled[first:] ^= column * (known[first:] >> place & 1)
    numbers[: known.shape[2], :, :-1] = scrambled.T
    return numbers


class Sobol:
    """One dimension for each name, in order."""

    def __init__(self, names: Sequence[str], seed: int) -> None:
        self._numbers = _scrambled(seed, tuple(names))

    def points(self, replicate: int, start: int, count: int, span: int = 1) -> NDArray[np.float64]:
        """A row for each name, strictly between 0 and 1: `count` from each of `span` replicates.

        `count` is a power of 2 that divides `start`.
        """
        numbers = self._numbers[:, replicate : replicate + span].reshape(-1, _INDEX_BITS + 1)
        return levels_of(_codes(numbers, _first(numbers, start), count).reshape(-1, span * count))

    def last(self) -> Sobol:
        """Its last dimension alone."""
        alone = copy(self)
        alone._numbers = self._numbers[-1:]
        return alone

    def in_sets(self, replicate: int, start: int, sets: int, count: int) -> tuple[Codes, Codes]:
        """Sets of `count` points, as the code of each set's first, and of each step from it."""
        numbers = self._numbers[:, replicate]
        firsts = _codes(numbers[:, count.bit_length() - 1 :], _first(numbers, start), sets)
        return firsts, _codes(numbers, 0, count)


def levels_of(codes: Codes) -> NDArray[np.float64]:
    levels: NDArray[np.float64] = np.multiply(codes, 2.0**-_DIGITS)
    levels += 2.0 ** -(_DIGITS + 1)
    return levels


def _first(numbers: Codes, start: int) -> Any:
    bits = [bit for bit in range(_INDEX_BITS) if start >> bit & 1]
    return np.bitwise_xor.reduce(numbers[:, [*bits, -1]], axis=1)


def _codes(numbers: Codes, first: Any, count: int) -> Codes:
    codes = np.empty((len(numbers), count), dtype=np.uint32)
    codes[:, 0] = first
    for bit in range(count.bit_length() - 1):
        done = 1 << bit
        np.bitwise_xor(codes[:, :done], numbers[:, bit, None], codes[:, done : 2 * done])
    return codes
