"""The member of a family that has some stated figures, before or after it is truncated.

Closed forms come first, because `scipy.optimize` is slow to import.
"""

from __future__ import annotations

import math
import re
from functools import lru_cache
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from sgalang.symbolic import special
from sgalang.symbolic.compound_families import truncated
from sgalang.symbolic.domains import ANY
from sgalang.symbolic.families import BETA, GAMMA, LOGNORMAL, NORMAL, WEIBULL, Family

Property = Literal["mean", "sd"] | float  # a number is the level of a quantile
Statement = tuple[Property, float]
Parameters = tuple[float, ...]
FITTED = (NORMAL, LOGNORMAL, BETA, GAMMA, WEIBULL)
LEAST_KEPT = 1e-9  # of a truncated distribution: with less, its quantiles lose their digits
_ACCURACY = 1e-6


def level_named(name: str) -> float | None:
    """0.05 for `p5`, 0.975 for `p97_5`, 0.5 for `median`."""
    if match := re.fullmatch(r"p(\d\d?(?:_\d+)?)", name):
        return float(match[1].replace("_", ".")) / 100 or None
    return 0.5 if name == "median" else None


@lru_cache(maxsize=2**15)
@np.errstate(all="ignore")
def fit(family: Family, first: Statement, second: Statement) -> Parameters | None:
    """The narrowest member with both figures. Those of a positive family must be above 0."""
    if first[0] == "sd" or second[0] == "mean":
        first, second = second, first
    if family is NORMAL:
        return _normal(first, second)
    if family is LOGNORMAL and isinstance(first[0], float) and isinstance(second[0], float):
        return _normal((first[0], math.log(first[1])), (second[0], math.log(second[1])))
    if (first[0], second[0]) == ("mean", "sd") and family is not WEIBULL:
        spread = _spread_by_moments(family, np.float64(first[1]), second[1])
    else:
        spread = _least_spread(family, first, second)
    found = tuple(map(float, _pinned(family, first, spread)))
    return found if np.isfinite(found).all() else None


@lru_cache(maxsize=4096)
@np.errstate(all="ignore")
def fit_truncated(
    family: Family, start: Parameters, statements: tuple[Statement, ...], low: float, high: float
) -> Parameters | None:
    """The member that has the figures once truncated, by least squares from the plain fit."""
    kept = truncated(family)
    width = family.quantile(0.75, *start) - family.quantile(0.25, *start)
    scores = np.linspace(-7, 7, 281)  # the trapezoid rule over normal scores gives the moments
    weights = np.exp(-(scores**2) / 2)

    def moved(steps: Any) -> list[Any]:
        return [
            value + step * start[-1] if domain is ANY else value * np.exp(step)
            for value, step, (_, domain) in zip(start, steps, family.parameters, strict=True)
        ]

    def miss(what: Property, value: float, own: list[Any]) -> Any:
        if not isinstance(what, str):
            level = np.clip(kept.cdf(np.float64(value), low, high, *own), 1e-300, 1 - 1e-16)
            return special.ndtri(level) - _score(what)
        values = kept.quantile(special.ndtr(scores), low, high, *own)
        mean = np.average(values, weights=weights)
        sd = np.sqrt(np.average((values - mean) ** 2, weights=weights))
        return ((mean if what == "mean" else sd) - value) / width

    def misses(steps: Any) -> Any:
        found = [miss(what, value, moved(steps)) for what, value in statements]
        return np.nan_to_num(found, nan=1e6, posinf=1e6, neginf=-1e6)

    steps = np.zeros(len(start))
    if np.abs(misses(steps)).max() > _ACCURACY:
        from scipy.optimize import least_squares

        steps = least_squares(misses, steps, xtol=1e-12, gtol=1e-14, max_nfev=400).x
    found = tuple(map(float, moved(steps)))
    enough = family.cdf(high, *found) - family.cdf(low, *found) >= LEAST_KEPT
    return found if enough and np.abs(misses(steps)).max() <= _ACCURACY else None


def _score(level: Property) -> float:
    return 0.0 if isinstance(level, str) else NormalDist().inv_cdf(level)


def _normal(first: Statement, second: Statement) -> Parameters | None:
    rows = [[0, 1] if what == "sd" else [1, _score(what)] for what, _ in (first, second)]
    if rows[0] == rows[1]:
        return None
    mean, sd = np.linalg.solve(rows, [first[1], second[1]])
    return (float(mean), float(sd)) if sd > 0 else None


def _spread_by_moments(family: Family, mean: Any, sd: float) -> Any:
    if family is BETA:
        return ((1 - mean) * (mean / sd * (1 - mean) / sd - 1)) ** -0.5
    return sd / mean if family is GAMMA else np.sqrt(np.log1p((sd / mean) ** 2))


def _least_spread(family: Family, first: Statement, second: Statement) -> Any:
    """Brent's method, in the first bracket that a scan finds; NaN if there is none."""
    from scipy.optimize import brentq

    def miss(spread: Any) -> Any:
        return _property(family, second[0], *_pinned(family, first, spread)) / second[1] - 1

    grid = np.geomspace(1e-5, 30, 120)
    misses = miss(grid)
    crossings = np.flatnonzero(misses[:-1] * misses[1:] <= 0)
    if not crossings.size:
        return np.float64("nan")
    low, high = grid[crossings[0] : crossings[0] + 2]
    spread = np.float64(brentq(lambda x: miss(np.array([x]))[0], low, high, xtol=1e-18, disp=False))
    return spread if abs(miss(spread)) <= _ACCURACY else np.float64("nan")


def _pinned(family: Family, statement: Statement, spread: Any) -> tuple[Any, Any]:
    """The member with this mean or quantile; `spread` is near its coefficient of variation."""
    what, value = statement
    if family is LOGNORMAL:
        return np.log(value) - (spread**2 / 2 if what == "mean" else spread * _score(what)), spread
    if family is WEIBULL:
        unscaled = _property(family, what, 1 / spread, 1.0)
        return 1 / spread, value / unscaled
    shape = spread**-2
    if family is GAMMA:
        return shape, value / (shape if what == "mean" else special.gammaincinv(shape, what))
    if what == "mean":
        return shape * value / (1 - value), shape
    return special.btdtria(what, shape, value), shape


def _property(family: Family, what: Property, a: Any, b: Any) -> Any:
    if not isinstance(what, str):
        return family.quantile(what, a, b)
    if family is WEIBULL:
        mean, square = special.gamma(1 + 1 / a), special.gamma(1 + 2 / a)
        return b * (mean if what == "mean" else np.sqrt(square - mean**2))
    if family is LOGNORMAL:
        return np.exp(a + b * b / 2) * np.sqrt(np.expm1(b * b))
    return np.sqrt(a) * b if family is GAMMA else np.sqrt(a * b / (a + b + 1)) / (a + b)
