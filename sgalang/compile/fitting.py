"""The member of a family that has two stated properties."""

from __future__ import annotations

import re
from collections.abc import Callable
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from sgalang.symbolic import special
from sgalang.symbolic.families import Family

Property = Literal["mean", "sd"] | float  # a number is the level of a quantile
Statement = tuple[Property, float]
FITTED = ("normal", "lognormal", "beta", "gamma")


def level_named(name: str) -> float | None:
    """0.05 for `p5`, 0.975 for `p97_5`, 0.5 for `median`."""
    if match := re.fullmatch(r"p(\d\d?(?:_\d+)?)", name):
        return float(match[1].replace("_", ".")) / 100 or None
    return 0.5 if name == "median" else None


def fit(family: Family, first: Statement, second: Statement) -> tuple[float, float] | None:
    """The narrowest member that fits. The first statement pins it for each spread that is tried."""
    if first[0] == "sd" or second[0] == "mean":
        first, second = second, first
    if family.name == "normal":
        rows = [[0, 1] if p == "sd" else [1, _score(p)] for p, _ in (first, second)]
        if rows[0] == rows[1]:
            return None
        mean, sd = np.linalg.solve(rows, [first[1], second[1]])
        return (float(mean), float(sd)) if sd > 0 else None

    def miss(spread: Any) -> Any:
        return _property(family, second[0], *_pinned(family.name, first, spread)) - second[1]

    with np.errstate(all="ignore"):
        spread = _first_root(miss)
        if spread is None or not abs(miss(spread)) <= 1e-6 * abs(second[1]):
            return None
        one, other = _pinned(family.name, first, spread)
    return float(one), float(other)


def _score(level: Property) -> float:
    return 0.0 if isinstance(level, str) else NormalDist().inv_cdf(level)


def _pinned(name: str, statement: Statement, spread: Any) -> tuple[Any, Any]:
    what, value = statement
    shape = spread**-2
    if name == "lognormal":
        return np.log(value) - (spread**2 / 2 if what == "mean" else spread * _score(what)), spread
    if name == "gamma":
        return shape, value / (shape if what == "mean" else special.gammaincinv(shape, what))
    return shape * value / (1 - value) if what == "mean" else special.btdtria(
        what, shape, value
    ), shape


def _property(family: Family, what: Property, a: Any, b: Any) -> Any:
    if what != "sd":
        return family.quantile(what, a, b)
    if family.name == "lognormal":
        return np.exp(a + b * b / 2) * np.sqrt(np.expm1(b * b))
    return np.sqrt(a) * b if family.name == "gamma" else np.sqrt(a * b / (a + b + 1)) / (a + b)


def _first_root(miss: Callable[[Any], Any]) -> float | None:
    grid = np.geomspace(1e-5, 30, 120)
    for _ in range(12):
        misses = miss(grid)
        crossings = np.flatnonzero(misses[:-1] * misses[1:] <= 0)
        if not crossings.size:
            return None
        low, high = grid[crossings[0]], grid[crossings[0] + 1]
        if high - low < 1e-11 * high:
            break
        grid = np.linspace(low, high, 17)
    return float(low + high) / 2
