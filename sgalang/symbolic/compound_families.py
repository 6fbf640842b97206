"""Families made from others, or from listed values."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from statistics import NormalDist
from typing import Any

import numpy as np

from sgalang.symbolic import special
from sgalang.symbolic.domains import ANY, PROBABILITY
from sgalang.symbolic.families import NORMAL, Family, categorical
from sgalang.symbolic.inversion import inverse
from sgalang.symbolic.vertex import BELOW_ONE, TINY, Vertex

OPEN_END = 1e300  # of a truncation: an infinity would count as a division by zero


def listed(values: tuple[float, ...]) -> Family:
    """These values, in rising order, with a chance for each."""
    index, table = categorical(len(values)), np.array(values)
    return Family(
        "discrete",
        index.parameters,
        lambda u, *chances: table[np.asarray(index.quantile(u, *chances), dtype=int)],
        lambda x, *chances: sum(p * (x >= v) for v, p in zip(values, chances, strict=True)),
        lambda x, *chances: np.log(sum(p * (x == v) for v, p in zip(values, chances, strict=True))),
        lambda _: (values[0], values[-1]),
        whole=all(value.is_integer() for value in values),
        parts=values,
    )


def is_discrete(family: Family) -> bool:
    if family.name in ("mixture", "truncated"):
        return any(is_discrete(part) for part in family.parts)
    return family.whole or family.name == "discrete"


def components(
    families: Sequence[Family], parameters: Sequence[Any]
) -> Iterator[tuple[Family, Any, Sequence[Any]]]:
    """A mixture's parameters as (family, weight, that family's own parameters)."""
    at = 0
    for family in families:
        end = at + 1 + len(family.parameters)
        yield family, parameters[at], parameters[at + 1 : end]
        at = end


def mixture(families: tuple[Family, ...]) -> Family:
    whole = all(family.whole for family in families)

    def cdf(x: Any, *parameters: Any) -> Any:
        return sum(w * part.cdf(x, *own) for part, w, own in components(families, parameters))

    def quantile(u: Any, *parameters: Any) -> Any:
        each = [part.quantile(u, *own) for part, _, own in components(families, parameters)]
        low, high = reduce(np.minimum, each), reduce(np.maximum, each)
        found = inverse(cdf, u, low, high, *parameters)
        # Bisection only nears a value that has a lump of its own.
        for part, _, own in components(families, parameters):
            if is_discrete(part):
                lump = part.quantile(np.clip(part.cdf(found, *own) - 1e-13, TINY, 1), *own)
                found = np.where(np.isclose(found, lump, 1e-12, 1e-15), lump, found)
        return found

    def log_density(x: Any, *parameters: Any) -> Any:
        """Where a discrete part has a lump, the continuous parts have no chance beside it."""
        each = [
            (f, np.log(w), f.log_density(x, *own)) for f, w, own in components(families, parameters)
        ]
        lump = reduce(
            np.logical_or, (log > -np.inf for f, _, log in each if is_discrete(f)), np.False_
        )
        logs = (w + np.where(lump & (not is_discrete(f)), -np.inf, log) for f, w, log in each)
        return reduce(np.logaddexp, logs)

    def ends(parameters: Sequence[Vertex]) -> tuple[float, float]:
        each = [part.ends(own) for part, _, own in components(families, parameters)]
        return min(low for low, _ in each), max(high for _, high in each)

    def tail_index(parameters: Sequence[Vertex]) -> float:
        parts = components(families, parameters)
        return min(part.tail_index(own) if w.high else math.inf for part, w, own in parts)

    names = tuple(p for family in families for p in (("weight", PROBABILITY), *family.parameters))
    return Family("mixture", names, quantile, cdf, log_density, ends, whole, families, tail_index)


def truncated(family: Family) -> Family:
    """`family` kept between two further parameters, which come first."""

    def kept(low: Any, high: Any, own: Sequence[Any]) -> tuple[Any, Any]:
        below = family.cdf(np.nextafter(low, -np.inf), *own)
        return below, family.cdf(high, *own) - below

    def quantile(u: Any, low: Any, high: Any, *own: Any) -> Any:
        below, mass = kept(low, high, own)
        value = family.quantile(np.clip(below + u * mass, TINY, BELOW_ONE), *own)
        # Far above the mean the CDF rounds to 1, but its mirror image is exact.
        if family is NORMAL:
            mean, sd = own
            above, mirrored = kept(-high, -low, (-mean, sd))
            far = -family.quantile(np.clip(above + (1 - u) * mirrored, TINY, 1), -mean, sd)
            value = np.where(below > 0.999, far, value)
        return np.clip(value, low, high)

    def cdf(x: Any, low: Any, high: Any, *own: Any) -> Any:
        below, mass = kept(low, high, own)
        level = (family.cdf(x, *own) - below) / np.maximum(mass, TINY)
        if family is NORMAL:
            mean, sd = own
            above, mirrored = kept(-high, -low, (-mean, sd))
            far = 1 - (family.cdf(-x, -mean, sd) - above) / np.maximum(mirrored, TINY)
            level = np.where(below > 0.999, far, level)
        return np.clip(level, 0, 1)

    def log_density(x: Any, low: Any, high: Any, *own: Any) -> Any:
        inside = family.log_density(x, *own) - np.log(kept(low, high, own)[1])
        return np.where((x >= low) & (x <= high), inside, -np.inf)

    def ends(parameters: Sequence[Vertex]) -> tuple[float, float]:
        low, high = family.ends(parameters[2:])
        floor = parameters[0].low if is_discrete(family) else parameters[0].low or TINY
        return max(low, floor), min(high, parameters[1].high)

    def tail_index(parameters: Sequence[Vertex]) -> float:
        low, high, *own = parameters
        open_below = low.high <= -OPEN_END and family.ends(own)[0] == -math.inf
        return family.tail_index(own) if open_below or high.low >= OPEN_END else math.inf

    names = (("min", ANY), ("max", ANY), *family.parameters)
    return Family(
        "truncated", names, quantile, cdf, log_density, ends, family.whole, (family,), tail_index
    )


def through_percentiles(points: tuple[tuple[float, float], ...]) -> Family:
    """A smooth distribution through rising (level, value) points.

    The value is a monotone cubic in the normal score of the level, and straight beyond the
    outermost points. Points at the levels 0 and 1 are limits, and the cubic is then of the log of
    the distance to one, or of the log odds between both. Positive values have 0 as a limit.
    """
    inner = [point for point in points if 0 < point[0] < 1]
    low = dict(points).get(0.0, 0.0 if inner[0][1] > 0 else -math.inf)
    high = dict(points).get(1.0, math.inf)
    limits = [(end, sign) for end, sign in ((low, 1), (high, -1)) if math.isfinite(end)]

    def unbounded(x: Any) -> Any:
        logs = [sign * np.log(np.maximum(sign * (x - end), 0)) for end, sign in limits]
        return sum(logs) if logs else x

    def bounded(height: Any) -> Any:
        if len(limits) == 2:
            return low + (high - low) * special.expit(height)
        return limits[0][0] + limits[0][1] * np.exp(limits[0][1] * height) if limits else height

    knots = np.array([NormalDist().inv_cdf(level) for level, _ in inner])
    heights = unbounded(np.array([value for _, value in inner]))
    widths = np.diff(knots)
    secants = np.diff(heights) / widths
    slopes = np.r_[secants[0], 2 / (1 / secants[:-1] + 1 / secants[1:]), secants[-1]]

    def curve(z: Any) -> Any:
        inside = np.clip(z, knots[0], knots[-1])
        i = np.clip(np.searchsorted(knots, inside) - 1, 0, len(widths) - 1)
        t = (inside - knots[i]) / widths[i]
        bend = (1 - t) * ((slopes[i] - secants[i]) * (1 - t) - (slopes[i + 1] - secants[i]) * t)
        beyond = (z - inside) * np.where(z < knots[0], slopes[0], slopes[-1])
        return heights[i] + widths[i] * t * (secants[i] + bend) + beyond

    def score(x: Any) -> Any:
        return inverse(curve, unbounded(x), -40.0, 40.0)

    def log_density(x: Any) -> Any:
        z = score(x)
        stretch = sum(np.divide(sign, x - end) for end, sign in limits) if limits else 1
        slope = (curve(z + 1e-6) - curve(z - 1e-6)) / 2e-6 / stretch
        inside = (x > low) & (x < high) & (slope > 0)
        return np.where(inside, NORMAL.log_density(z, 0, 1) - np.log(slope), -np.inf)

    return Family(
        "percentiles",
        (),
        lambda u: bounded(curve(special.ndtri(u))),
        lambda x: special.ndtr(score(x)),
        log_density,
        lambda _: (low or TINY, high),
        parts=points,
    )
