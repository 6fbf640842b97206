"""Bounds over an interval that sharp data tie to a fitted parameter, against quadrature."""

import numpy as np
import pytest
from running import answer
from scipy import special, stats

from sgalang.engine import posterior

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


@pytest.mark.parametrize("seed", [*range(6), 12])
def test_the_bounds_are_right(seed):
    text, truth = tied(seed)
    assert answer(text).bounds == pytest.approx(truth, abs=0.015 * max(np.ptp(truth), 1))


def test_the_points_of_a_search_share_one_fit(monkeypatch):
    fits, fit = [], posterior.fit
    monkeypatch.setattr(posterior, "fit", lambda *args: fits.append(args) or fit(*args))
    found = answer(
        """param x ~ normal(0, 1); param k in [0.5, 1.5]
    observe o = 2.2 ~ student_t(30, x + k / 2, 0.2); query q = x * sin(9 * k)""",
        only=["queries"],
    )
    logs = stats.t.logpdf(2.2, 30, X + K / 2, 0.2) + stats.norm.logpdf(X)
    means = (special.softmax(logs, axis=1) * X * np.sin(9 * K)).sum(axis=1)
    assert found.bounds == pytest.approx((means.min(), means.max()), abs=0.005)
    assert len(fits) <= 5  # the whole posterior's, each end's, and an edge's beside each end


def test_a_loss_that_is_rare_among_the_shared_draws_still_sets_a_bound():
    found = answer(
        """param x ~ normal(0, 1); param k in [0.5, 1.5]
    observe o = 2.2 ~ student_t(1e6, x + tanh(k) / 2, 0.2)
    query q = k - 1e7 * (x > 2.75) * (abs(k - 1.1) < 0.2)""",
        only=["queries"],
    )
    k = np.linspace(0.9, 1.3, 401)
    means = k - 1e7 * stats.norm.sf(2.75, (2.2 - np.tanh(k) / 2) / 1.04, 0.2 / 1.04**0.5)
    assert found.bounds[0] == pytest.approx(means.min(), rel=0.06)
