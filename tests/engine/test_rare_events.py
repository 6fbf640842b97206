import math

import pytest
from running import answer, assert_near
from scipy import stats

ROOT = math.exp(0.1**2 / 8)  # the mean of sqrt(v)
LEVEL = "param v ~ lognormal(0, 0.1)\n"
LOSSES = {
    "a fault tree": (
        "assume a support 0.01\nassume b support 0.99\nassume c support 0.01",
        "a and not b and c",
        1e-6,
    ),
    "an uncertain support": ("param p ~ beta(1, 199_999)\nassume a support p", "a", 5e-6),
    "a count": ("param r ~ gamma(2, 1e-6)\nparam k ~ poisson(r)", "min(k, 1)", 2e-6),
    "part of a mixture": (
        "param x ~ mixture(normal(0, 1): 0.999997, normal(-90, 1): 0.000003)",
        "tanh(x / 50) < -0.5",
        3e-6,
    ),
}


@pytest.mark.parametrize("kind", LOSSES)
def test_a_rare_loss_counts_in_a_sampled_mean(kind):
    text, event, chance = LOSSES[kind]
    found = answer(f"{LEVEL}{text}\nquery q = min(sqrt(v) * (1 - 1e6 * ({event})), 9)")
    assert found.converged and found.error < 0.02
    assert_near(found, ROOT * (1 - 1e6 * chance))
    assert found.sd == pytest.approx(1e6 * chance**0.5, rel=0.02)
    assert found.quantiles["0.95"] == pytest.approx(stats.lognorm(0.05).ppf(0.95), rel=0.002)
