"""`mean`, `sd` and `percentile`."""

import math

import pytest
from running import answer, assert_near, refusal, run
from scipy import stats

import sgalang
from sgalang.priorities.stress import stress

RATIO = """
assume works support 0.8
param price in [8, 12]
param health ~ lognormal(mean=2, sd=1)
query q = mean(price * health) / mean(health * (1 + works))
query cheap = q < 6
"""


def test_summaries_are_after_what_is_known():
    text = "param x ~ normal(0, 1)\nobserve seen = 2 ~ normal(x, 1)\nquery q = mean(x) + 2 * sd(x)"
    found = answer(text)
    assert (found.mean, found.sd, found.prior.mean) == pytest.approx((1 + 2**0.5, 0, 2))


def test_a_summary_that_is_sampled_passes_its_error_on():
    misses = []
    for seed in range(20):
        text = (
            "param x ~ normal(0, 1); param y ~ normal(0, 1)\nquery q = 100 * percentile(x + y, 95%)"
        )
        found = answer(text, seed=seed, tolerance=0.01)
        misses.append((found.mean - 100 * 2**0.5 * stats.norm.ppf(0.95)) / found.error)
    assert 0.4 < math.sqrt(sum(each**2 for each in misses) / 20) < 2


def test_they_are_worked_out_again_under_fix_bounds_and_stress():
    assert_near(answer(RATIO), 10 / 1.8)
    assert answer(RATIO).bounds == pytest.approx([8 / 1.8, 12 / 1.8])
    assert_near(answer(RATIO, fix={"works": False}), 10)
    switches = stress(sgalang.loads(RATIO), sgalang.Settings()).claims["cheap"].switches
    found = {each.name: each.at for each in switches}
    assert (found["works"], found["price"]) == pytest.approx((10 / 6 - 1, 10.8), rel=0.01)


def test_they_are_held_still_for_drivers():
    text = "param x ~ normal(5, 1); param y ~ normal(3, 1)\nquery q = x - mean(x) + mean(y)"
    drivers = run(text, only=None).queries["q"].drivers
    assert (drivers["x"].first, drivers["y"].first) == pytest.approx((1, 0))


def test_a_mean_that_does_not_exist_is_not_given():
    found = answer("param x ~ normal(1, 1)\nquery q = mean(1 / x)")
    assert found.mean is None and "both signs" in found.null_because


@pytest.mark.parametrize(
    "text",
    [
        "param y = mean(x)",
        "query m = mean(x)\nparam y = m",
        "observe o = 1 ~ normal(mean(x), 1)",
        "query m = mean(x)\nplan p ~ normal(m, 1)",
        "query m = sum(t for t in 1 to round(mean(x)))",
    ],
)
def test_only_queries_and_options_read_them(text):
    assert "only a query or an option" in refusal(f"param x ~ normal(3, 1)\n{text}")


def test_a_files_own_function_of_that_name_stands():
    text = (
        "def mean(a, b) = (a + b) / 2\ndef product(a, b) = a * b\nquery q = product(mean(1, 3), 5)"
    )
    assert answer(text).mean == 10
