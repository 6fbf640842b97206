"""The exact rules for continuous noise, against drawing every unit."""

import numpy as np
import pytest
from running import answer, assert_near
from scipy import integrate, stats
from simulated import REPLICATES, NoisyModel


@pytest.mark.parametrize("seed", [*range(16), 40, 41, 43])
def test_random_queries_match_a_simulation(seed):
    model = NoisyModel(seed)
    defined = {
        name: values for name, values in model.answers().items() if np.isfinite(values).all()
    }
    assert defined
    for name, values in defined.items():
        found = answer(model.text(name), tolerance=0.02, jobs=1)
        capped = min(found.error, 0.03 * values.std() + 0.01 * abs(values.mean()))
        error = np.hypot(capped, values.mean(axis=1).std(ddof=1) / REPLICATES**0.5)
        assert found.mean == pytest.approx(values.mean(), abs=5.5 * error + 1e-9), model.text(name)


@pytest.mark.parametrize("scale", [15, -15, 0.2])
def test_a_threshold_on_scaled_noise_about_an_uncertain_mean(scale):
    text = f"param m ~ normal(100, 5)\nnode Y = m + {scale} * normal(0, 1)\n"
    spread = stats.norm(100, np.hypot(5, scale))
    assert_near(answer(text + "query q = P(Y > 108)"), spread.sf(108))
    assert_near(answer(text + "query q = P(Y > 99 and Y < 108)"), spread.cdf(108) - spread.cdf(99))


def test_a_variance_under_a_condition_is_about_the_conditional_mean():
    found = answer("param m ~ uniform(0, 1)\nnode Y ~ normal(m, 2)\nquery q = var(Y | Y > 1)")
    truth, _ = integrate.quad(lambda m: stats.truncnorm((1 - m) / 2, np.inf, m, 2).var(), 0, 1)
    assert_near(found, truth)


def test_a_range_that_only_some_units_can_reach():
    text = """
    param s ~ uniform(5, 6)
    node X ~ bernoulli(0.5)
    node A = s * X + beta(2, 5)
    query q = E(A | A > 0.2 and A < 2)
    """
    assert_near(answer(text), stats.beta(2, 5).expect(lb=0.2, conditional=True))


def test_a_quantile_within_one_arm():
    text = """
    param m ~ normal(0, 1)
    node X ~ bernoulli(0.2)
    node Y = m + X + 2 * normal(0, 1)
    query q = quantile(Y, 0.9 | X == 1)
    """
    found = answer(text)
    assert found.converged
    assert_near(found, stats.norm(1, 2).ppf(0.9))


def test_a_spread_that_is_only_rounding_drives_nothing():
    found = answer("param p ~ beta(2, 2)\nquery q = sin(p)^2 + cos(p)^2", only=None)
    assert (found.mean, found.sd, found.converged, found.drivers) == (1, 0, True, {})


def test_a_small_variance_is_not_lost_beside_a_high_level():
    found = answer("param a ~ normal(2e6, 1000)\nnode Y ~ normal(a, 1)\nquery q = var(Y)")
    assert found.mean == pytest.approx(1)
