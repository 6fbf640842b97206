"""Answers found without the package: closed forms, and urns worked case by case."""

import itertools
import math
from functools import cache

import numpy as np
from scipy import stats

import sgalang


def run(text, **options):
    return sgalang.loads(text).run(only=["plans"], jobs=1, **options)


def close(value, error, truth, widest):
    """Within four of its own errors, which must themselves be small."""
    assert error <= widest
    assert abs(value - truth) <= 4 * error + 1e-9 * abs(truth) + 1e-12


def normal_gain(mean, spread):
    """Of choosing between 0 and a payoff whose posterior mean will be normal."""
    z = abs(mean) / spread
    return spread * (stats.norm.pdf(z) - z * stats.norm.sf(z))


def beta_variance_left(a, b, cases):
    return a * b / ((a + b) * (a + b + 1) * (a + b + cases))


def beta_binomial(a, b, cases):
    """The chance of each count, and the posterior mean after it."""
    counts = np.arange(cases + 1)
    return stats.betabinom.pmf(counts, cases, a, b), (a + counts) / (a + b + cases)


class Moderated:
    """X and K are roots and Y has the six types that increase in both; every weight is 1.

    A case is a test of a unit. `chance` sums over every way to give types to the units.
    """

    TEXT = """
    node X ~ types()
    node K ~ types()
    node Y ~ types(X, K) { increasing: X, K; prior: 1 }
    """
    TYPES = tuple(
        t
        for t in itertools.product((0, 1), repeat=4)
        if t[0] <= min(t[1], t[2]) and max(t[1], t[2]) <= t[3]
    )
    UNITS = tuple(itertools.product((0, 1), (0, 1), TYPES))

    @staticmethod
    def case(caused=False, **seen):
        def fits(x, k, t):
            row = {"X": x, "K": k, "Y": t[2 * x + k]}
            return row.items() >= seen.items() and (not caused or t[2 + k] > t[k])

        return tuple(unit for unit in Moderated.UNITS if fits(*unit))

    @staticmethod
    @cache
    def chance(*cases):
        total = 0.0
        for units in itertools.product(*cases):
            product = 1.0
            for column, size in zip(zip(*units, strict=True), (2, 2, 6), strict=True):
                ways = math.prod(math.factorial(column.count(value)) for value in set(column))
                product *= ways / math.prod(range(size, size + len(cases)))
            total += product
        return total
