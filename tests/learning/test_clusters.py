"""Clustered rows, against statsmodels and by simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from running import refusal, run
from scipy import special, stats

PRIORS = "param a ~ normal(0, 30)\nparam b ~ normal(0, 30)\nnode X ~ bernoulli(0.5)\n"
ASKED = "query level = a\nquery effect = b\n"


def rows(rng, clusters, size, by_cluster):
    village = np.repeat(np.arange(clusters), size)
    x = village % 2 if by_cluster else rng.permutation(len(village)) % 2
    own = rng.normal(0, 1, clusters)[village] + x * rng.normal(0, 0.5, clusters)[village]
    return village, x, own


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("by_cluster", [False, True])
def test_each_direction_has_its_robust_spread(table, by_cluster, binary, weighted):
    rng = np.random.default_rng(0)
    village, x, own = rows(rng, 60, 30, by_cluster)
    weights = rng.uniform(0.5, 2, len(x)) if weighted else np.ones(len(x))
    y = own + 0.5 * x + rng.logistic(size=len(x))
    y = 1 * (y > 0) if binary else y
    regression = sm.WLS(y, sm.add_constant(x), weights)
    if binary:
        regression = sm.GLM(y, sm.add_constant(x), sm.families.Binomial(), var_weights=weights)
    truth = regression.fit(cov_type="cluster", cov_kwds={"groups": village})
    equation = "bernoulli(logistic(a + b * X))" if binary else "normal(a + b * X, noise)"
    found = run(
        f"{PRIORS}param noise ~ 0.5 to 10\nnode Y ~ {equation}\n{ASKED}"
        f"data d from {table(X=x, Y=y, village=village, w=weights)} "
        "{ randomized: X; cluster: village; weight: w }"
    ).queries
    for name, mean, error in zip(("level", "effect"), truth.params, truth.bse, strict=True):
        assert found[name].mean == pytest.approx(mean, abs=0.1 * error)
        assert found[name].sd == pytest.approx(error, rel=0.1)


@pytest.mark.parametrize("by_cluster", [False, True])
@pytest.mark.parametrize("clusters", [4, 8, 20])
def test_with_few_clusters_the_intervals_cover(table, clusters, by_cluster):
    rng, held = np.random.default_rng(clusters), 0
    for _ in range(60):
        village, x, own = rows(rng, clusters, 20, by_cluster)
        y = own + rng.normal(0, 2, len(x))
        found = run(
            f"{PRIORS}node Y ~ normal(a + b * X, 2.25)\nquery effect = b\n"
            f"data d from {table(X=x, Y=y, village=village)} {{ randomized: X; cluster: village }}",
            tolerance=0.05,
        ).queries["effect"]
        held += abs(found.mean) < 1.96 * found.sd
    assert stats.binom.cdf(held, 60, 0.95) > 0.01


def test_an_arm_of_one_cluster_is_refused(table):
    village, y = np.repeat(range(4), 10), special.ndtri(np.linspace(0.1, 0.9, 40))
    found = refusal(
        f"{PRIORS}node Y ~ normal(a + b * X, 1)\n{ASKED}"
        f"data d from {table(X=1 * (village == 2), Y=y, village=village)} {{ cluster: village }}"
    )
    assert "row 22" in str(found) and "two clusters" in str(found)


def test_response_types_have_it_too(table):
    rng = np.random.default_rng(1)
    village, x, own = rows(rng, 50, 30, by_cluster=False)
    y = 1 * (own + 0.5 * x + rng.logistic(size=len(x)) > 0)
    truth = sm.OLS(y, sm.add_constant(x)).fit(cov_type="cluster", cov_kwds={"groups": village})
    found = run(
        "node X ~ types()\nnode Y ~ types(X)\nquery effect = ate(X, Y)\n"
        f"data d from {table(X=x, Y=y, village=village)} {{ randomized: X; cluster: village }}"
    ).queries["effect"]
    assert (found.mean, found.sd) == pytest.approx((truth.params[1], truth.bse[1]), rel=0.1)
