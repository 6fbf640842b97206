"""Families of distributions, as functions of arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import field
from typing import Any

import numpy as np

from sgalang.records import record
from sgalang.symbolic import counts, special
from sgalang.symbolic.domains import ANY, COUNT, NOT_NEGATIVE, POSITIVE, PROBABILITY, Domain
from sgalang.symbolic.quantile_tables import (
    beta_quantile,
    gamma_quantile,
    normal_quantile,
    t_quantile,
)
from sgalang.symbolic.vertex import BELOW_ONE, TINY, Vertex

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
Numeric = Callable[..., Any]


@record()
class Family:
    """Each numeric function takes a point and then the parameters.

    `parts` are what it is made from. Moments of the order `tail_index` and above do not exist.
    """

    name: str
    parameters: tuple[tuple[str, Domain], ...] = field(repr=False)
    quantile: Numeric = field(repr=False, compare=False)
    cdf: Numeric = field(repr=False, compare=False)
    log_density: Numeric = field(repr=False, compare=False)
    ends: Callable[[Sequence[Vertex]], tuple[float, float]] = field(repr=False, compare=False)
    whole: bool = field(default=False, repr=False)
    parts: tuple[Any, ...] = ()
    tail_index: Callable[[Sequence[Vertex]], float] = field(
        default=lambda _: math.inf, repr=False, compare=False
    )


def _log_within(inside: Any, log_density: Any) -> Any:
    return np.where(inside, log_density, -np.inf)


def _normal_quantile(u: Any, mean: Any, sd: Any) -> Any:
    is_standard = not (np.ndim(mean) or np.ndim(sd)) and (mean, sd) == (0, 1)
    return normal_quantile(u) if is_standard else mean + sd * normal_quantile(u)


def _normal_density(x: Any, mean: Any, sd: Any) -> Any:
    return -0.5 * np.square((x - mean) / sd) - (np.log(sd) + LOG_ROOT_TWO_PI)


def _beta_density(x: Any, a: Any, b: Any) -> Any:
    kernel = special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x)
    return _log_within((x >= 0) & (x <= 1), kernel - special.betaln(a, b))


def _gamma_density(x: Any, shape: Any, scale: Any) -> Any:
    kernel = special.xlogy(shape - 1, x / scale) - x / scale
    return _log_within(x >= 0, kernel - special.gammaln(shape) - np.log(scale))


def _weibull_density(x: Any, shape: Any, scale: Any) -> Any:
    kernel = special.xlogy(shape - 1, x / scale) - np.power(x / scale, shape)
    return _log_within(x >= 0, kernel + np.log(shape / scale))


def _logistic_density(x: Any, loc: Any, scale: Any) -> Any:
    z = (x - loc) / scale
    return special.log_expit(z) + special.log_expit(-z) - np.log(scale)


def _t_density(x: Any, df: Any, loc: Any, scale: Any) -> Any:
    kernel = -(df + 1) / 2 * np.log1p(np.square((x - loc) / scale) / df)
    return kernel - special.betaln(0.5, df / 2) - np.log(scale * np.sqrt(df))


def _triangular_quantile(u: Any, low: Any, mode: Any, high: Any) -> Any:
    width = high - low
    rising = low + np.sqrt(u * width * (mode - low))
    return np.where(u * width < mode - low, rising, high - np.sqrt((1 - u) * width * (high - mode)))


def _triangular_cdf(x: Any, low: Any, mode: Any, high: Any) -> Any:
    x, width = np.clip(x, low, high), high - low
    falling = np.where(x < high, 1 - (high - x) ** 2 / (width * (high - mode)), 1)
    return np.where(x < mode, (x - low) ** 2 / (width * (mode - low)), falling)


def _triangular_density(x: Any, low: Any, mode: Any, high: Any) -> Any:
    falling = np.where(x == mode, 1, np.divide(high - x, high - mode))
    height = np.where(x < mode, np.divide(x - low, mode - low), falling)
    return _log_within((x >= low) & (x <= high), np.log(2 * height / (high - low)))


def pert_shapes(low: Any, mode: Any, high: Any) -> tuple[Any, Any]:
    return 1 + 4 * (mode - low) / (high - low), 1 + 4 * (high - mode) / (high - low)


def _binomial_density(x: Any, n: Any, p: Any) -> Any:
    ways = special.gammaln(n + 1) - special.gammaln(x + 1) - special.gammaln(n - x + 1)
    kernel = x * np.log(p) + (n - x) * np.log1p(-p)
    if np.isnan(kernel).any():  # SciPy's allow for 0 times the log of 0, at three times the cost
        kernel = special.xlogy(x, p) + special.xlog1py(n - x, -p)
    return _log_within(_is_count(x) & (x <= n), ways + kernel)


def _is_count(x: Any) -> Any:
    return (x >= 0) & (x == np.floor(x))


def _negative_binomial_density(x: Any, mean: Any, size: Any) -> Any:
    ways = -special.betaln(size, x + 1) - np.log(size + x)
    kernel = special.xlogy(x, mean / (size + mean)) - size * np.log1p(mean / size)
    return _log_within(_is_count(x), ways + kernel)


def _categorical_quantile(u: Any, *chances: Any) -> Any:
    index, passed = 0.0, 0.0
    for chance in chances[:-1]:
        passed = passed + chance
        index = index + (u > passed)
    return index


def categorical(size: int) -> Family:
    """The values 0 to `size - 1`, with a chance for each."""
    return Family(
        "categorical",
        (("chance", PROBABILITY),) * size,
        _categorical_quantile,
        lambda x, *chances: sum(chance * (x >= i) for i, chance in enumerate(chances)),
        lambda x, *chances: np.log(sum(chance * (x == i) for i, chance in enumerate(chances))),
        lambda _: (0, size - 1),
        whole=True,
    )


def _first_and_last(parameters: Sequence[Vertex]) -> tuple[float, float]:
    return parameters[0].low, parameters[-1].high


_THREE_POINTS = (("min", ANY), ("mode", ANY), ("max", ANY))

NORMAL = Family(
    "normal",
    (("mean", ANY), ("sd", NOT_NEGATIVE)),
    _normal_quantile,
    lambda x, mean, sd: special.ndtr(np.divide(x - mean, sd)),
    _normal_density,
    lambda _: (-math.inf, math.inf),
)
LOGNORMAL = Family(
    "lognormal",
    (("mu", ANY), ("sigma", NOT_NEGATIVE)),
    lambda u, mu, sigma: np.exp(mu + sigma * special.ndtri(u)),
    lambda x, mu, sigma: special.ndtr((np.log(np.maximum(x, 0)) - mu) / sigma),
    lambda x, mu, sigma: _log_within(x > 0, _normal_density(np.log(x), mu, sigma) - np.log(x)),
    lambda _: (TINY, math.inf),
)
UNIFORM = Family(
    "uniform",
    (("a", ANY), ("b", ANY)),
    lambda u, a, b: a + (b - a) * u,
    lambda x, a, b: np.clip(np.divide(x - a, b - a), 0, 1),
    lambda x, a, b: _log_within((x >= a) & (x <= b), -np.log(b - a)),
    _first_and_last,
)
BETA = Family(
    "beta",
    (("a", POSITIVE), ("b", POSITIVE)),
    lambda u, a, b: np.clip(beta_quantile(u, a, b), TINY, BELOW_ONE),
    lambda x, a, b: special.betainc(a, b, np.clip(x, 0, 1)),
    _beta_density,
    lambda _: (TINY, BELOW_ONE),
)
GAMMA = Family(
    "gamma",
    (("shape", POSITIVE), ("scale", POSITIVE)),
    lambda u, shape, scale: scale * np.maximum(gamma_quantile(u, shape), TINY),
    lambda x, shape, scale: special.gammainc(shape, np.maximum(x, 0) / scale),
    _gamma_density,
    lambda _: (TINY, math.inf),
)
EXPONENTIAL = Family(
    "exponential",
    (("mean", POSITIVE),),
    lambda u, mean: -mean * np.log1p(-u),
    lambda x, mean: -np.expm1(-np.maximum(x, 0) / mean),
    lambda x, mean: _log_within(x >= 0, -x / mean - np.log(mean)),
    lambda _: (TINY, math.inf),
)
STUDENT_T = Family(
    "student_t",
    (("df", POSITIVE), ("loc", ANY), ("scale", POSITIVE)),
    lambda u, df, loc, scale: loc + scale * t_quantile(u, df),
    lambda x, df, loc, scale: special.stdtr(df, (x - loc) / scale),
    _t_density,
    lambda _: (-math.inf, math.inf),
    tail_index=lambda parameters: parameters[0].high,
)
CAUCHY = Family(
    "cauchy",
    (("loc", ANY), ("scale", POSITIVE)),
    lambda u, loc, scale: loc + scale * np.tan(np.pi * (u - 0.5)),
    lambda x, loc, scale: np.arctan2(scale, loc - x) / np.pi,
    lambda x, loc, scale: -np.log1p(np.square((x - loc) / scale)) - np.log(np.pi * scale),
    lambda _: (-math.inf, math.inf),
    tail_index=lambda _: 1,
)
LOGISTIC = Family(
    "logistic_distribution",
    (("loc", ANY), ("scale", POSITIVE)),
    lambda u, loc, scale: loc + scale * special.logit(u),
    lambda x, loc, scale: special.expit((x - loc) / scale),
    _logistic_density,
    lambda _: (-math.inf, math.inf),
)
WEIBULL = Family(
    "weibull",
    (("shape", POSITIVE), ("scale", POSITIVE)),
    lambda u, shape, scale: scale * np.maximum(np.power(-np.log1p(-u), 1 / shape), TINY),
    lambda x, shape, scale: -np.expm1(-np.power(np.maximum(x, 0) / scale, shape)),
    _weibull_density,
    lambda _: (TINY, math.inf),
)
PARETO = Family(
    "pareto",
    (("scale", POSITIVE), ("shape", POSITIVE)),
    lambda u, scale, shape: scale * np.exp(-np.log1p(-u) / shape),
    lambda x, scale, shape: -np.expm1(-shape * np.log(np.maximum(x / scale, 1))),
    lambda x, scale, shape: _log_within(x >= scale, np.log(shape / x) - shape * np.log(x / scale)),
    lambda parameters: (parameters[0].low, math.inf),
    tail_index=lambda parameters: parameters[1].high,
)
LOGUNIFORM = Family(
    "loguniform",
    (("a", POSITIVE), ("b", POSITIVE)),
    lambda u, a, b: a * np.power(b / a, u),
    lambda x, a, b: np.log(np.clip(x, a, b) / a) / np.log(b / a),
    lambda x, a, b: _log_within((x >= a) & (x <= b), -np.log(x * np.log(b / a))),
    _first_and_last,
)
TRIANGULAR = Family(
    "triangular",
    _THREE_POINTS,
    _triangular_quantile,
    _triangular_cdf,
    _triangular_density,
    _first_and_last,
)
PERT = Family(
    "pert",
    _THREE_POINTS,
    lambda u, a, mode, b: a + (b - a) * BETA.quantile(u, *pert_shapes(a, mode, b)),
    lambda x, a, mode, b: BETA.cdf((x - a) / (b - a), *pert_shapes(a, mode, b)),
    lambda x, a, mode, b: (
        _beta_density((x - a) / (b - a), *pert_shapes(a, mode, b)) - np.log(b - a)
    ),
    _first_and_last,
)
BERNOULLI = Family(
    "bernoulli",
    (("p", PROBABILITY),),
    lambda u, p: np.greater(u, 1 - p).astype(float),
    lambda x, p: np.where(x < 0, 0, np.where(x < 1, 1 - p, 1)),
    lambda x, p: np.log(p * (x == 1) + (1 - p) * (x == 0)),
    lambda _: (0, 1),
    whole=True,
)
BINOMIAL = Family(
    "binomial",
    (("n", COUNT), ("p", PROBABILITY)),
    counts.binomial_quantile,
    counts.binomial_cdf,
    _binomial_density,
    lambda parameters: (0, parameters[0].high),
    whole=True,
)
POISSON = Family(
    "poisson",
    (("mean", NOT_NEGATIVE),),
    counts.poisson_quantile,
    counts.poisson_cdf,
    lambda x, mean: _log_within(
        _is_count(x), special.xlogy(x, mean) - mean - special.gammaln(x + 1)
    ),
    lambda _: (0, math.inf),
    whole=True,
)
GEOMETRIC = Family(
    "geometric",
    (("p", Domain("above 0 and at most 1", TINY, 1)),),
    lambda u, p: np.maximum(np.ceil(np.log1p(-u) / np.log1p(-p) * (1 - 1e-15)) - 1, 0),
    lambda x, p: np.where(x < 0, 0, -np.expm1((np.floor(x) + 1) * np.log1p(-p))),
    lambda x, p: _log_within(_is_count(x), np.log(p) + special.xlog1py(x, -p)),
    lambda _: (0, math.inf),
    whole=True,
)
NEGATIVE_BINOMIAL = Family(
    "negative_binomial",
    (("mean", NOT_NEGATIVE), ("size", POSITIVE)),
    counts.negative_binomial_quantile,
    counts.negative_binomial_cdf,
    _negative_binomial_density,
    lambda _: (0, math.inf),
    whole=True,
)

FAMILIES = {
    family.name: family
    for family in (
        *(NORMAL, LOGNORMAL, UNIFORM, LOGUNIFORM, BETA, GAMMA, EXPONENTIAL, WEIBULL, PARETO),
        *(STUDENT_T, CAUCHY, LOGISTIC, TRIANGULAR, PERT),
        *(BERNOULLI, BINOMIAL, POISSON, GEOMETRIC, NEGATIVE_BINOMIAL),
    )
}
