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
    "an event tree with uncertain supports": (
        "param p ~ beta(1, 99); assume a support p\n"
        "assume b support [0, 0.02]; assume c support 0.01",
        "if a then (if b then (if c then 1 else 1e-9 * v) else 1e-9 * v^2) else 1e-9 * v^3",
        1e-6 + 1e-9,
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


def test_data_on_a_rare_rate_count_beside_other_observations():
    text = """
    param p ~ gamma(1, 1e-4)
    observe seen = 9 ~ poisson(10000 * p)
    param k ~ poisson(p)
    query q = min(1000 * p + k + 1e-9 * (x0 + x1 + x2), 99)
    """
    for at in range(3):
        text += f"param x{at} ~ uniform(0, 1)\nobserve o{at} = 0.5 ~ normal(x{at}, 0.09)\n"
    assert_near(answer(text), 1001 * 10 / 20000)
