import math

import numpy as np
import pytest
from running import answer, assert_near, refusal, run
from scipy import special, stats


def on_grid(grid, log_density):
    """The mean and sd of `grid` under an unnormalised density on it."""
    weights = special.softmax(log_density)
    mean = (weights * grid).sum()
    return mean, math.sqrt((weights * (grid - mean) ** 2).sum())


def assert_matches(found, truth):
    assert found.converged
    assert_near(found, truth[0])
    assert found.sd == pytest.approx(truth[1], rel=0.02)


def test_a_normal_hierarchy_is_exact():
    effects, errors = np.array([28, 8, -3, 7]), np.array([15, 10, 16, 11])
    lines = ["param mu ~ normal(0, 20)", "query q = t0"]
    for at, (effect, error) in enumerate(zip(effects, errors, strict=True)):
        lines += [
            f"param t{at} ~ normal(mu, 5)",
            f"observe o{at} = {effect} ~ normal(t{at}, {error})",
        ]
    prior = 400 + 25 * np.eye(4)
    gain = prior[0] @ np.linalg.inv(prior + np.diag(errors**2))
    found = answer("\n".join(lines))
    assert (found.mean, found.sd, found.error) == pytest.approx(
        (gain @ effects, math.sqrt(425 - gain @ prior[0]), 0)
    )


def test_a_funnel_with_sharp_likelihoods():
    effects = np.array([1.02, 0.97, 1.05, 0.99, 0.95, 1.01])
    lines = ["param mu ~ normal(0, 10)", "param tau ~ 0.001 to 10", "query q = log(tau)"]
    for at, effect in enumerate(effects):
        lines += [
            f"param t{at} ~ normal(mu, tau)",
            f"observe o{at} = {effect} ~ normal(t{at}, 0.001)",
        ]
    logs = np.linspace(-8, 3, 2000)
    fit = [
        stats.multivariate_normal.logpdf(effects, cov=100 + (np.exp(2 * x) + 1e-6) * np.eye(6))
        for x in logs
    ]
    assert_matches(
        answer("\n".join(lines)),
        on_grid(logs, fit + stats.norm.logpdf(logs, math.log(0.1), math.log(100) / 1.6448536)),
    )


def test_a_sharp_count():
    found = answer("param p ~ beta(2, 3)\nobserve o = 70_000 ~ binomial(1_000_000, p)\nquery q = p")
    assert_matches(found, (stats.beta.mean(70_002, 930_003), stats.beta.std(70_002, 930_003)))


def test_two_modes_keep_their_weights():
    grid = np.linspace(-3, 3, 200_001)
    found = answer("param x ~ normal(0.4, 1)\nobserve o = 2 ~ normal(x^2, 0.01)\nquery q = x")
    assert_matches(
        found, on_grid(grid, stats.norm.logpdf(grid, 0.4) + stats.norm.logpdf(2, grid**2, 0.01))
    )


def test_a_curved_ridge():
    grid = np.linspace(-6, 6, 4001)  # log(a), where log(a) + log(b) is all but known
    found = answer(
        "param a ~ lognormal(0, 1)\n"
        "param b ~ gamma(2, 1)\n"
        "observe o = 3 ~ lognormal(log(a * b), 0.001)\n"
        "query q = log(a)",
        tolerance=0.01,
    )
    other = math.log(3) - grid
    assert_matches(found, on_grid(grid, stats.norm.logpdf(grid) + 2 * other - np.exp(other)))


def test_a_sharp_result_weighs_two_explanations():
    result = run("""
    param b ~ 0.1 to 10
    param c ~ uniform(0, 4)
    assume a support 0.3
    observe o = 2 ~ normal(if a then b else c, 0.001)
    query q = a
    """)
    odds = 0.3 * stats.lognorm.pdf(2, math.log(10) / 1.6448536) / (0.7 / 4)
    assert_near(result.queries["q"], odds / (1 + odds))
    assert result.assumptions["a"].support == pytest.approx(odds / (1 + odds), abs=0.004)


def test_an_observation_of_an_effect_that_needs_sampled_units():
    grid = np.linspace(-4, 5, 4001)
    found = answer(
        """
    param b ~ normal(0.5, 0.5)
    node X ~ bernoulli(0.5)
    node Y = sin(b*X + normal(0, 1))
    query effect = ate(X, Y)
    observe o = 0.2 ~ normal(effect, 0.05)
    query q = b
    """,
        tolerance=0.01,
    )
    assert_matches(
        found,
        on_grid(
            grid,
            stats.norm.logpdf(grid, 0.5, 0.5)
            + stats.norm.logpdf(0.2, np.sin(grid) * math.exp(-0.5), 0.05),
        ),
    )


def test_many_separate_studies_do_not_wear_the_weights_away():
    lines = [
        f"param p{i} ~ beta(2, 2)\nobserve o{i} = {i} ~ binomial(40, p{i})" for i in range(5, 35)
    ]
    found = answer(
        "\n".join([*lines, "query q = " + " + ".join(f"p{i}" for i in range(5, 35))]),
        tolerance=0.01,
    )
    each = stats.beta(2 + np.arange(5, 35), 42 - np.arange(5, 35))
    assert_matches(found, (each.mean().sum(), math.sqrt(each.var().sum())))


def test_bounds_after_a_sharp_observation():
    found = answer(
        "param bias in [0, 0.2]\n"
        "param p ~ beta(1, 1)\n"
        "observe o = 0.5 ~ normal(p + bias, 0.001)\n"
        "query q = p",
        tolerance=0.01,
    )
    assert (found.mean, *found.bounds) == pytest.approx((0.4, 0.3, 0.5), abs=0.002)


TRIAL = """
param b ~ normal(0.3, 0.1)
node X ~ bernoulli(0.5)
node Y = b*X + normal(0, 1)
edge X -> Y support 0.7 { SAID }
population target
query there in base = ate(X, Y)
query q in target = ate(X, Y) != 0
observe rct = 0.31 ~ normal(there, se(0.114 to 0.506 at 95%))
"""


def test_a_shared_arrow_carries_over_and_one_for_each_population_does_not():
    odds = 0.7 / 0.3 * stats.norm.pdf(0.31, 0.3, 0.02**0.5) / stats.norm.pdf(0.31, 0, 0.1)
    assert answer(TRIAL.replace("SAID", "shared: true")).mean == pytest.approx(
        odds / (1 + odds), abs=0.001
    )
    assert answer(TRIAL.replace("SAID", "each: population")).mean == pytest.approx(0.7, abs=0.001)
    assert "shared: true" in refusal(TRIAL.replace("SAID", ""))


def test_an_observation_can_be_left_out():
    result = run(TRIAL.replace("SAID", "shared: true"), without=["rct"])
    assert result.queries["there"].mean == pytest.approx(0.21)
    assert "did you mean `rct`" in refusal(TRIAL.replace("SAID", "shared: true"), without=["rtc"])


def test_a_conflict_with_the_prior_is_reported():
    result = run("param b ~ normal(0, 1)\nobserve far = 5 ~ normal(b, 0.5)\nquery q = b")
    assert result.checks.observations["far"].prior.tail == pytest.approx(
        2 * stats.norm.sf(5 / 1.25**0.5), abs=2e-5
    )
    assert "conflicts with the prior" in result.checks.conflicts[0]
    assert (result.queries["q"].prior.mean, result.queries["q"].mean) == pytest.approx((0, 4))
    assert not run("param b ~ normal(0, 1)\nobserve near = 1 ~ normal(b, 0.5)").checks.conflicts


def test_a_figure_at_a_lump_owes_nothing_to_the_density_beside_it():
    mixture = "mixture(discrete(0: 1): 0.3 + 0.3*j, normal(0, 1 + j): 0.7 - 0.3*j)"
    assert answer(
        f"assume j support 0.5\nobserve x = 0 ~ {mixture}\nquery q = j"
    ).mean == pytest.approx(2 / 3)


def test_an_observation_tames_a_cauchy_prior():
    grid = np.linspace(-9, 11, 4001)
    found = answer("param c ~ student_t(1, 0, 1)\nobserve o = 1 ~ normal(c, 1)\nquery q = c")
    assert_matches(found, on_grid(grid, stats.cauchy.logpdf(grid) + stats.norm.logpdf(1, grid)))


def test_data_beyond_the_reach_of_the_prior_have_not_converged():
    found = answer("param g ~ gamma(2, 1)\nobserve k = 130 ~ poisson(g + 1)\nquery q = g")
    assert "too far out in the prior of `g`" in found.caution


def test_a_vague_prior_survives_a_sharp_observation_of_a_sum():
    text = """
    param a ~ normal(0, 1000)
    param b ~ normal(0, 1000)
    observe o = 0.002 ~ normal(a + b, 0.0005)
    query q = a
    """
    found = answer(text)
    assert (found.mean, found.sd) == pytest.approx((0.001, 1000 / 2**0.5))
