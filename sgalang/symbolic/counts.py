"""The CDFs of counts, and their inverses, which call those dear functions as seldom as can be."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sgalang.symbolic import special
from sgalang.symbolic.quantile_tables import gamma_quantile, normal_quantile

Numeric = Callable[..., Any]
_SMALL_MEAN, _MOST_STEPS, _FEWEST_SUMMED = 12, 64, 64


def binomial_cdf(x: Any, n: Any, p: Any) -> Any:
    k = np.floor(x)
    return np.where(k < 0, 0, np.where(k >= n, 1, special.betainc(n - k, k + 1, 1 - p)))


def poisson_cdf(x: Any, mean: Any) -> Any:
    return np.where(x < 0, 0, special.pdtr(np.floor(x), mean))


def negative_binomial_cdf(x: Any, mean: Any, size: Any) -> Any:
    return np.where(x < 0, 0, special.betainc(size, np.floor(x) + 1, size / (size + mean)))


def binomial_quantile(u: Any, n: Any, p: Any) -> Any:
    def searched(u: Any, n: Any, p: Any) -> Any:
        return _expanded_quantile(u, binomial_cdf, n * p, p, n, p)

    def recursion() -> tuple[Any, Any, Any]:
        odds = np.divide(p, 1 - p)
        return np.exp(n * np.log1p(-p)), -odds, (n + 1) * odds

    return _summed_quantile(u, n * p, recursion, searched, n, p)


def poisson_quantile(u: Any, mean: Any) -> Any:
    def searched(u: Any, mean: Any) -> Any:
        return _expanded_quantile(u, poisson_cdf, mean, 0, mean)

    return _summed_quantile(u, mean, lambda: (np.exp(-mean), 0, mean), searched, mean)


def negative_binomial_quantile(u: Any, mean: Any, size: Any) -> Any:
    def searched(u: Any, mean: Any, size: Any) -> Any:
        dispersion = 1 + mean / size  # the gamma with the same mean and variance gives a guess
        guess = dispersion * gamma_quantile(u, np.maximum(mean / dispersion, 1e-6))
        return _count_quantile(u, negative_binomial_cdf, guess, mean, size)

    def recursion() -> tuple[Any, Any, Any]:
        ratio = mean / (mean + size)
        return np.exp(-size * np.log1p(mean / size)), ratio, (size - 1) * ratio

    return _summed_quantile(u, mean, recursion, searched, mean, size)


def _summed_quantile(
    u: Any, mean: Any, recursion: Numeric, searched: Numeric, *parameters: Any
) -> Any:
    """With small means, adding up the chances is far quicker than calling the CDF.

    `recursion` gives the chance of 0, and Panjer's a and b: that of k is (a + b / k) times the
    last. What a few steps do not reach is `searched` for.
    """
    small_share = np.mean(mean < _SMALL_MEAN)
    if np.broadcast(u, mean).size < _FEWEST_SUMMED or small_share < 0.25:
        return searched(u, *parameters)
    chance, a, b = recursion()
    left = u - chance
    count, step = np.zeros(left.shape), 0
    few = left.size * (1 - small_share) + left.size / 500
    while np.count_nonzero(beyond := left > 0) > few and step < _MOST_STEPS:
        count += beyond
        step += 1
        chance = chance * np.maximum(a + b / step, 0)
        left -= chance
    if (unsure := ~(left <= 0) | (u > 1 - 1e-12)).any():
        count[unsure] = searched(*(each[unsure] for each in np.broadcast_arrays(u, *parameters)))
    return count


def _count_quantile(u: Any, cdf: Numeric, guess: Any, *parameters: Any) -> Any:
    """The least count whose CDF reaches `u`, by a galloping search from `guess`."""
    start = np.maximum(np.rint(guess), 0)
    count, level, *flat = (np.array(a).ravel() for a in np.broadcast_arrays(start, u, *parameters))
    first = count.copy()
    for sign in (1, -1):
        moving = np.flatnonzero((count < 2**52) & (count == first))  # one that rose need not fall
        step = np.ones(moving.size)
        while moving.size:
            tried = count[moving] + (step - 1 if sign > 0 else -step)
            reached = cdf(tried, *(values[moving] for values in flat))
            passed = reached < level[moving] if sign > 0 else reached >= level[moving]
            passed &= (tried >= 0) & (tried < 2**52)
            count[moving[passed]] += sign * step[passed]
            left = passed | (step > 1)
            moving, step = moving[left], np.where(passed, 2 * step, 1)[left]
    return count.reshape(np.shape(start))


def _expanded_quantile(u: Any, cdf: Numeric, mean: Any, p: Any, *parameters: Any) -> Any:
    """Of a binomial count, or with `p` at 0 of a Poisson one, by Giles's normal expansion.

    The CDF is called only where the expansion's error could change its whole part.
    """
    z, variance = normal_quantile(u), mean * (1 - p)
    sd, square, both = np.sqrt(variance), z * z, p * (1 - p)
    guess = mean + sd * z + ((2 + 2 * p) + (1 - 2 * p) * square * np.minimum(variance, 1)) / 6
    guess += z * ((14 * both - 2) - (1 + 2 * both) * square) / (72 * np.maximum(sd, 2))
    doubt = (1 / 40 + square * (1 / 80 + square / 160)) / np.maximum(variance, 4) + 1e-8 * sd
    count = np.array(np.floor(guess))
    unsure = ~((np.abs(guess - count - 0.5) < 0.5 - doubt) & (square < 9) & (variance > 4))
    level, start, *own = (each[unsure] for each in np.broadcast_arrays(u, count, *parameters))
    count[unsure] = _count_quantile(level, cdf, start, *own)
    return count
