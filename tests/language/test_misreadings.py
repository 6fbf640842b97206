"""What people type, and the value or the advice that they should get."""

import numpy as np
import pytest
from running import answer, assert_near, refusal, run
from scipy import stats

import sgalang


@pytest.mark.parametrize(
    ("written", "low", "high"),
    [
        ("normal(100 to 1_900) { min: 0 }", 100, 1900),
        ("normal(0.4 to 0.98) { max: 1 }", 0.4, 0.98),
        ("lognormal(2 to 50) { max: 60 }", 2, 50),
        ("normal(-3 to 4) { min: -4, max: 4.5 }", -3, 4),
    ],
)
def test_stated_ends_hold_under_bounds(written, low, high):
    result = run(f"param x ~ {written}\nquery a = x < {low}\nquery b = x > {high}")
    for found in result.queries.values():
        assert found.mean == pytest.approx(0.05, abs=2e-3)


def test_a_range_of_percentages_that_passes_100_offers_beta():
    [warning] = sgalang.loads("param p ~ 40% to 98%\nquery q = p").warnings
    assert "beta(" in str(warning)
    assert not sgalang.loads("param p ~ 4% to 9%\nquery q = p").warnings


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("mod(-7, 3)", 2),
        ("mod(7.5, 2)", 1.5),
        ("round(2.5)", 3),
        ("round(-2.5)", -3),
        ("normal_cdf(1.3)", stats.norm.cdf(1.3)),
        ("probit(0.2)", stats.norm.ppf(0.2)),
    ],
)
def test_functions(formula, truth):
    assert answer(f"query q = {formula}").mean == pytest.approx(truth)


def test_a_files_own_function_comes_before_a_built_in_one():
    assert answer("def round(x) = 2 * x\nquery q = round(2.5)").mean == 5


def test_gamma_takes_a_rate():
    assert_near(answer("param x ~ gamma(shape=3, rate=2)\nquery q = x"), 1.5)


@pytest.mark.parametrize("written", ["cauchy(0, 1)", "pareto(1, 0.9)"])
def test_a_mean_that_does_not_exist_is_not_passed_off_as_one(written):
    found = run(f"param x ~ {written}\nquery q = x").to_dict()["queries"]["q"]
    assert found["mean"] is None or not found["converged"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("param x ~ gumbel(1, 2)", "weibull"),
        ("param x ~ lognormal(mean=-2, sd=1)", "sure loss"),
        ("param a ~ 1 to 2\nparam x = a - 1 { min: 0 }", "require"),
    ],
)
def test_errors_give_the_real_fix(text, words):
    assert words in refusal(text + "\nquery q = x")


@pytest.mark.parametrize("seed", range(6))
def test_necessity_is_never_negative_and_is_exactly_zero_where_the_arrow_fails(seed):
    a, b, c = np.random.default_rng(seed).uniform(0.3, 1.5, 3).round(2)
    model = f"""
param k ~ normal({a}, 0.3)
node U ~ gamma(2, 0.5)
node X ~ bernoulli(logistic({b} * U - 1))
node Y ~ bernoulli(logistic(k * X + {c} * U * U - 1)) {{ ranks: fixed }}
edge X -> Y support 0.6 else X = 0
query q = pn(X, Y)
query s = ps(X, Y)
"""
    result = run(model + "query z = q == 0\nquery n = q < 0 or s < 0")
    assert result.queries["z"].mean >= 0.39
    assert result.queries["n"].mean == 0
