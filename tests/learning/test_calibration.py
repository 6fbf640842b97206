"""Simulation-based calibration: a truth from the prior has a uniform rank in the posterior."""

import numpy as np
import pytest
from running import answer
from scipy import stats


def scalars(rng):
    works, size, rate = rng.random() < 0.6, rng.lognormal(0, 1), rng.beta(2, 4)
    effect = works * size * rate + rate
    return (
        effect,
        f"""
    assume works support 0.6
    param size ~ lognormal(0, 1)
    param rate ~ beta(2, 4)
    query q = works * size * rate + rate
    observe trial = {effect + 0.02 * rng.standard_t(4)} ~ student_t(4, q, 0.02)
    observe survey = {rng.binomial(200, rate)} ~ binomial(200, rate)
    """,
    )


def types(rng):
    first, second = rng.dirichlet(np.ones(4), 2)  # never, adverse, helped, always
    rows = []
    for x in (0, 1):
        m = first[3] + first[1 + x]
        y = second[3] + m * second[2] + (1 - m) * second[1]
        ones, linked = rng.binomial(150, y), rng.binomial(30, m)
        rows += [
            f"X={x}, Y=1: {ones}",
            f"X={x}, Y=0: {150 - ones}",
            f"X={x}, M=1: {linked}",
            f"X={x}, M=0: {30 - linked}",
        ]
    return (
        (first[2] - first[1]) * (second[2] - second[1]),
        f"""
    node X ~ types()
    node M ~ types(X)
    node Y ~ types(M)
    data d {{ randomized: X; {"; ".join(rows)} }}
    query q = ate(X, Y)
    """,
    )


@pytest.mark.parametrize("simulate", [scalars, types])
def test_ranks_are_uniform(simulate):
    ranks, methods = [], set()
    for seed in range(30):
        truth, text = simulate(np.random.default_rng(seed))
        sample = answer(text, seed=seed, tolerance=0.05).sample
        ranks.append(sample.share(sample.values[0] < truth))
        methods.add(sample.method)
    assert methods & {"sequential Monte Carlo", "nested Laplace with importance weights"}
    assert stats.kstest(ranks, "uniform").pvalue > 0.01
    assert 0.6 < np.std(stats.norm.ppf(np.clip(ranks, 1e-4, 1 - 1e-4))) < 1.4
