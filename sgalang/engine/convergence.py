"""The standard checks of a sampler, as Vehtari and others define them. Tests hold them to ArviZ."""

from __future__ import annotations

import math

import numpy as np

from sgalang.symbolic import special
from sgalang.symbolic.tape import Array

MOST_PARETO_K = 0.7
MOST_R_HAT = 1.05
FEWEST_EFFECTIVE = 400


def pareto_k(log_weights: Array) -> float:
    """The shape of the importance weights' tail, by Zhang and Stephens' estimate."""
    log_weights = np.where(np.isnan(log_weights), -np.inf, log_weights)
    count = math.ceil(min(len(log_weights) / 5, 3 * len(log_weights) ** 0.5))
    top = np.exp(np.sort(log_weights)[-count - 1 :] - log_weights.max())
    tail = top[top > top[0]] - top[0]
    if len(tail) < 5 or top[0] > 0.5:  # no weight stands out, so there is no tail to fit
        return -math.inf if top[0] > 0 else math.inf
    size, points = len(tail), 30 + int(len(tail) ** 0.5)
    rates = (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (
        3 * tail[int(size / 4 + 0.5) - 1]
    ) + 1 / tail[-1]
    shapes = np.log1p(-rates[:, None] * tail).mean(axis=1)
    logs = size * (np.log(-rates / shapes) - shapes - 1)
    rate = np.average(rates, weights=np.exp(logs - logs.max()))
    return float((size * np.log1p(-rate * tail).mean() + 5) / (size + 10))


def split_r_hat(draws: Array) -> float:
    """Rank-normalised, and the worse of bulk and tails. `draws` has a row for each chain."""
    halves = _split(draws)
    return max(_r_hat(_normal_ranks(each)) for each in (halves, abs(halves - np.median(halves))))


def bulk_effective_size(draws: Array) -> float:
    """By Geyer's initial monotone sequence."""
    scores = _normal_ranks(_split(draws))
    if not np.ptp(scores):
        return float(draws.size)
    length = scores.shape[1]
    spectrum = np.fft.rfft(scores - scores.mean(axis=1, keepdims=True), 2 * length)
    covariance = np.fft.irfft(abs(spectrum) ** 2)[:, :length].mean(axis=0) / length
    within = covariance[0] * length / (length - 1)
    memory = np.r_[
        1, 1 - (within - covariance[1:]) / (covariance[0] + scores.mean(axis=1).var(ddof=1))
    ]
    pairs = memory[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs).clip(0).sum() - 1
    return float(scores.size / max(time, 1 / math.log10(scores.size)))


def _split(draws: Array) -> Array:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


def _normal_ranks(draws: Array) -> Array:
    _, kinds, counts = np.unique(draws.ravel(), return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - (counts - 1) / 2)[kinds].reshape(draws.shape)
    return np.asarray(special.ndtri((ranks - 3 / 8) / (draws.size + 1 / 4)))


def _r_hat(draws: Array) -> float:
    if not np.ptp(draws):
        return 1.0
    within, length = draws.var(axis=1, ddof=1).mean(), draws.shape[1]
    return math.sqrt(draws.mean(axis=1).var(ddof=1) / (within + 1e-300) + (length - 1) / length)


def unmixed(r_hat: float) -> str:
    return (
        f"the sampler's chains disagree (R-hat {r_hat:.2f}); narrow any vague priors, "
        "and fix one of any two values that the data cannot tell apart"
    )
