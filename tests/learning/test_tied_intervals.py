"""Bounds over an interval that sharp data tie to a fitted parameter, against quadrature."""

import numpy as np
import pytest
from running import answer
from scipy import special, stats

A, X, K = np.ix_([0.0, 1.0], np.linspace(-6, 6, 2401), np.linspace(0.5, 1.5, 201))
SEEN = {
    "x + k": X + K,
    "x * k + a": X * K + A,
    "x^2 * k": X**2 * K,
    "x + 4 * a * (k - 1)": X + 4 * A * (K - 1),
    "if a then k else x / 2": np.where(A, K, X / 2),
}
ASKED = {
    "x": X,
    "sin(3 * x) + a": np.sin(3 * X) + A,
    "x * sin(9 * k)": X * np.sin(9 * K),
    "exp(x) * (k < 1.2) - a": np.exp(X) * (K < 1.2) - A,
    "tanh(x) > k / 2": 1.0 * (np.tanh(X) > K / 2),
}


def tied(seed):
    rng = np.random.default_rng(seed)
    seen, asked = rng.choice(list(SEEN)), rng.choice(list(ASKED))
    value, sd = round(rng.uniform(0.3, 2), 2), rng.choice([0.03, 0.08, 0.2, 0.4])
    support = rng.choice([0.02, 0.5, 0.9])
    text = f"""param x ~ normal(0, 1); param k in [0.5, 1.5]; assume a support {support}
    observe o = {value} ~ student_t(30, {seen}, {sd}); query q = {asked}"""
    logs = stats.t.logpdf(value, 30, SEEN[seen], sd) + stats.norm.logpdf(X)
    weights = special.softmax(logs + stats.bernoulli.logpmf(A, support), axis=(0, 1))
    means = (weights * ASKED[asked]).sum(axis=(0, 1))
    return text, (means.min(), means.max())


@pytest.mark.parametrize("seed", range(6))
def test_the_bounds_are_right(seed):
    text, truth = tied(seed)
    assert answer(text).bounds == pytest.approx(truth, abs=0.015 * max(np.ptp(truth), 1))
