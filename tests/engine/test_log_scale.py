"""Thresholds on lognormal values, against closed forms and a plain simulation."""

import numpy as np
import pytest
from running import run
from scipy import stats

MODEL = """
param markup ~ lognormal(0, 0.1); assume helps support 0.7; param gain ~ normal(0.3, 0.5)
node T ~ bernoulli(0.5)
node income ~ lognormal(1, 0.7); node cost ~ lognormal(-1, 0.9)
node debt ~ normal(1, 2); node size ~ gamma(shape=2, scale=1)
node speck ~ gamma(shape=0.001, scale=1); node mote ~ gamma(shape=0.001, scale=1)
"""


def answer(formula):
    return run(f"{MODEL}query q = {formula}", only=["queries"]).queries["q"]


@pytest.mark.parametrize(
    ("formula", "mean", "variance"),
    [
        ("P(income > 2)", 1 - np.log(2), 0.49),
        ("P(cost / income >= 40)", -2 - np.log(40), 1.3),
        ("P(-3 * income * income < -cost)", 3 + np.log(3), 4 * 0.49 + 0.81),
        ("P(income ^ 0.5 < 0.01)", 2 * np.log(0.01) - 1, 0.49),
        ("markup > 1.2", -np.log(1.2), 0.01),
    ],
)
def test_a_threshold_on_a_product_of_lognormals_is_exact(formula, mean, variance):
    found = answer(formula)
    assert found.error == 0
    assert found.mean == pytest.approx(stats.norm.cdf(mean / variance**0.5), rel=1e-9)


@pytest.fixture(scope="module")
def draws():
    rng, size = np.random.default_rng(0), 2_000_000
    return {
        "markup": rng.lognormal(0, 0.1, size),
        "helps": rng.random(size) < 0.7,
        "gain": rng.normal(0.3, 0.5, size),
        "T": rng.random(size) < 0.5,
        "income": rng.lognormal(1, 0.7, size),
        "cost": rng.lognormal(-1, 0.9, size),
        "debt": rng.normal(1, 2, size),
        "size": rng.gamma(2, 1, size),
    }


@pytest.mark.parametrize(
    "claim",
    [
        "income > debt",
        "income - debt - cost <= 1",
        "income > 10 * gain",
        "income * size > 3 * markup",
        "income * (1 + helps * gain * T) > 2",
        "income * T >= cost * T",
        "income * markup > income",
        "income * debt > cost",
        "income + income * income > 9 * cost",
    ],
)
def test_the_other_side_may_be_anything(claim, draws):
    found, truth = answer(f"P({claim})"), eval(claim, {}, draws).mean()
    assert found.mean == pytest.approx(truth, abs=4 * np.hypot(found.error, 0.5 / 2e6**0.5))


def test_a_factor_that_underflows_leaves_nothing_undefined():
    assert answer("P(income * speck > cost * mote)").undefined == 0


def test_the_mean_of_a_rare_tail():
    score = (np.log(200) - 1) / 0.7
    truth = np.exp(1 + 0.49 / 2) * stats.norm.sf(score - 0.7) / stats.norm.sf(score)
    found = answer("E(income | income > 200)")
    assert found.mean == pytest.approx(truth, abs=4 * found.error) and found.error < 0.1
