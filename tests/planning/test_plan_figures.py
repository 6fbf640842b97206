"""Plans that would observe a figure or a report, against closed forms."""

import math

import numpy as np
import pytest
from planning.truths import beta_binomial, beta_variance_left, close, normal_gain, run
from scipy import integrate, stats

TWO_PARTS = """
param a ~ normal(3, 2)
param b ~ normal(-2, 1)
query part = a
query total = a + b
decision d { option go = a + b; option stop = 0 }
"""


@pytest.mark.parametrize("noise", [6, 1, 0.001])
def test_a_normal_figure_from_vague_to_sharp(noise):
    plan = run(TWO_PARTS + f"plan p ~ normal(a, {noise}) {{ cost: 0.1 }}").plans["p"]
    left = 1 / (1 / 4 + 1 / noise**2)
    for name, truth in ("part", left), ("total", left + 1):
        close(plan.queries[name].expected_variance, plan.queries[name].error, truth, 0.01 * truth)
    worth = plan.decisions["d"]
    close(worth.evsi, worth.error, normal_gain(1, math.sqrt(4 - left)), 0.005)
    assert worth.net == worth.evsi - 0.1
    assert worth.chance_of_change == pytest.approx(stats.norm.sf(1 / (4 - left) ** 0.5), abs=0.015)
    close(plan.information_gain, plan.information_gain_error, math.log(4 / left) / 2, 0.01)


def test_figures_together_are_not_worth_their_sum():
    plans = run(
        TWO_PARTS
        + """plan one ~ normal(a, 2) { cost: 1 }
        plan two ~ normal(a, 2) { cost: 2 }
        plan three ~ normal(b, 0.01)
        plan both = one and two
        plan all = both and three"""
    ).plans
    assert plans["both"].cost == plans["all"].cost == 3
    for name, left in ("both", 4 / 3 + 1), ("all", 4 / 3 + 1 / 10_001):
        total, worth = plans[name].queries["total"], plans[name].decisions["d"]
        close(total.expected_variance, total.error, left, 0.015)
        close(worth.evsi, worth.error, normal_gain(1, math.sqrt(5 - left)), 0.006)
    close(
        plans["both"].information_gain, plans["both"].information_gain_error, math.log(3) / 2, 0.04
    )


def test_a_sharp_figure_settles_a_claim():
    text = "param a ~ normal(0, 1)\nquery high = a > 0.3\nplan p ~ normal(a, 0.01)"
    high, left = run(text).plans["p"].queries["high"], 1 / math.sqrt(1 + 1e4)

    def variance(mean):
        chance = stats.norm.cdf((mean - 0.3) / left)
        return chance * (1 - chance) * stats.norm.pdf(mean, 0, math.sqrt(1 - left**2))

    close(high.expected_variance, high.error, integrate.quad(variance, 0.2, 0.4)[0], 0.001)


def test_a_figure_after_an_observation_at_several_sizes():
    plan = run(
        """param a ~ normal(0, 2)
        observe first = 1 ~ normal(a, 2)
        decision d { option go = 100 * a; option stop = 0 }
        plan p ~ normal(a, 10 / sqrt(cases)) { cases: 10, 200, 4_000; cost: 0.02 * cases }"""
    ).plans["p"]
    assert [design.cases for design in plan.designs] == [200, 10, 4000]
    assert plan.cases == 200
    for design in plan.designs:
        spread, worth = math.sqrt(2 - 1 / (1 / 2 + design.cases / 100)), design.decisions["d"]
        close(worth.evsi, worth.error, 100 * normal_gain(0.5, spread), 0.4)


@pytest.mark.parametrize("cases", [3, 60, 100_000])
def test_a_count_of_successes(cases):
    plan = run(
        f"""param p ~ beta(2, 5)
        query rate = p
        decision d {{ option go = p - 0.3; option stop = 0 }}
        plan s ~ binomial({cases}, p)"""
    ).plans["s"]
    rate, worth, truth = plan.queries["rate"], plan.decisions["d"], beta_variance_left(2, 5, cases)
    close(rate.expected_variance, rate.error, truth, 0.02 * truth)
    chances, means = beta_binomial(2, 5, cases)
    close(worth.evsi, worth.error, chances @ np.maximum(means - 0.3, 0), 0.001)
    assert (rate.error == 0) == (cases == 3)


def test_a_poisson_count():
    rate = (
        run("param r ~ gamma(3, 2)\nquery q = r\nplan p ~ poisson(2 * r)").plans["p"].queries["q"]
    )
    close(rate.expected_variance, rate.error, 12 / (1 + 2 * 2), 0.03)


REPORTED = """
assume lit support 0.6
evidence earlier on lit { ratio: 2 }
query holds = lit
decision d { option go = if lit then 10 else -20; option stop = 0 }
plan visit on lit { if_true: 0.9; if_false: 0.1; reliability: 0.75 }
"""


@pytest.mark.parametrize(("options", "support"), [({}, 0.75), ({"without": ["earlier"]}, 0.6)])
def test_a_report_is_exact(options, support):
    plan = run(REPORTED, **options).plans["visit"]
    joint = np.array([[0.8, 0.2], [0.2, 0.8]]) * [support, 1 - support]
    chances, payoffs = joint.sum(axis=1), joint @ [10, -20]
    after = joint[:, 0] / chances
    assert plan.method == "exact"
    assert [each.probability for each in plan.outcomes] == pytest.approx(chances)
    assert [each.queries["holds"].mean for each in plan.outcomes] == pytest.approx(after)
    assert [each.decisions["d"] for each in plan.outcomes] == ["go", "stop"]
    assert plan.queries["holds"].expected_variance == pytest.approx(chances @ (after * (1 - after)))
    assert plan.decisions["d"].evsi == pytest.approx(payoffs[0] - max(payoffs.sum(), 0))
    assert plan.information_gain == pytest.approx(
        stats.entropy(chances) - stats.entropy([0.8, 0.2])
    )


def test_nothing_is_left_to_learn_of_what_is_fixed():
    plan = run(REPORTED, fix={"lit": True}).plans["visit"]
    assert plan.decisions["d"].evsi == plan.information_gain == 0
    assert plan.queries["holds"].expected_variance == 0


def test_a_report_under_an_interval_and_a_wary_decision():
    plan = run(
        """assume lit support [0.7, 0.9]
        decision d { option go = if lit then 10 else -30; option stop = 0; worst: 50% }
        plan visit on lit { if_true: 0.9; if_false: 0.05 }"""
    ).plans["visit"]
    # Going on a good report: -30 with chance 0.01, 0 with 0.27, else 10. Going now is worse than 0.
    worth = plan.decisions["d"]
    close(worth.evsi, worth.error, (-30 * 0.01 + 10 * 0.22) / 0.5, 0.05)


def test_a_figure_and_a_report_against_quadrature():
    plan = run(
        """assume lit support 0.5
        param b ~ normal(2, 1)
        decision d { option go = lit * b - 1.2; option stop = 0 }
        plan pilot ~ normal(lit * b, 1)
        plan visit on lit { if_true: 0.8; if_false: 0.3 }
        plan both = pilot and visit"""
    ).plans["both"]
    seen = np.linspace(-8, 12, 4001)
    holds = 0.5 * stats.norm.pdf(seen, 2, 2**0.5) * ((2 + seen) / 2 - 1.2)
    fails = 0.5 * stats.norm.pdf(seen) * -1.2
    gains = sum(np.maximum(a * holds + b * fails, 0) for a, b in [(0.8, 0.3), (0.2, 0.7)])
    worth = plan.decisions["d"]
    close(worth.evsi, worth.error, integrate.trapezoid(gains, seen), 0.004)


def test_what_has_no_mean_has_no_value_and_says_why():
    plan = run(
        """param a ~ normal(0, 1)
        param other ~ normal(0, 3)
        query ratio = 1 / a
        query apart = other
        decision d { option go = 1 / a; option stop = 0 }
        plan p ~ normal(a, 1)"""
    ).plans["p"]
    assert plan.queries["ratio"].expected_variance is None
    assert "both signs" in plan.queries["ratio"].null_because
    assert plan.decisions["d"].evsi is None
    assert "both signs" in plan.decisions["d"].null_because
    assert plan.queries["apart"].expected_variance == pytest.approx(9)


def test_a_trial_informs_a_target_and_an_outcome_keeps_its_spread():
    plan = run(
        """param b ~ normal(0, 1)
        node Y = b + normal(0, 2)
        population trial
        population target { param b ~ normal(base.b, 1) }
        query here in target = E(Y)
        query spread in target = distribution(Y)
        plan p in trial ~ normal(E(Y), 1)"""
    ).plans["p"]
    for name, truth in ("here", 1.5), ("spread", 5.5):
        close(plan.queries[name].expected_variance, plan.queries[name].error, truth, 0.02)


def test_a_figure_with_listed_values_has_outcomes():
    plan = run(
        """param p ~ beta(1, 1)
        query rate = p
        plan grade ~ discrete(1: p / 2, 2: p / 2, 5: 1 - p)"""
    ).plans["grade"]
    means = {each.finding: each.queries["rate"].mean for each in plan.outcomes}
    assert means == pytest.approx({"grade: 1": 2 / 3, "grade: 2": 2 / 3, "grade: 5": 1 / 3})


def test_a_sharp_figure_is_worth_the_whole_truth_to_a_wary_decision():
    worth = (
        run(
            """param a ~ uniform(-1, 4)
        decision d { option go = a; option stop = 0; worst: 50% }
        plan p ~ normal(a, 0.001)"""
        )
        .plans["p"]
        .decisions["d"]
    )
    # The worst half runs from -1 to 1.5. Stopping where it is negative saves 0.5 in 2/5 of it.
    close(worth.evsi, worth.error, 0.2, 0.005)


def test_heavy_tails_are_weighed_or_else_not_passed_over():
    text = "param a ~ lognormal(0, {})\nquery q = a\nplan p ~ lognormal(log(a), 0.5)"
    learned = 2**4 / (2**2 + 0.5**2)  # the variance of the log's posterior mean
    found = run(text.format(2)).plans["p"].queries["q"]
    assert found.reduction == pytest.approx(math.expm1(learned) / math.expm1(4), abs=0.02)
    assert run(text.format(6)).plans["p"].caution


def test_a_trials_worth_does_not_depend_on_a_covariates_unit():
    text = """
    param effect ~ normal(0, 1)
    param slope ~ normal(0, 20 / {0})
    node W ~ normal(0, {0})
    node X ~ bernoulli(0.5)
    node Y = effect * X + slope * W + normal(0, 2)
    query q = effect
    plan p {{ measure: W, X, Y; randomized: X; cases: 100 }}
    """
    for unit in (1, 1e7):
        left = run(text.format(unit)).plans["p"].queries["q"].expected_variance
        assert left == pytest.approx(1 / (1 + 50 / 4), rel=0.08)


def test_each_of_three_arms_teaches_its_own_effect():
    text = """
    param e ~ normal(0, 1)
    param f ~ normal(0, 1)
    node X ~ discrete(0: 0.4, 1: 0.3, 2: 0.3)
    node Y = e * (X == 1) + f * (X == 2) + normal(0, 5)
    query middle = e
    plan p { measure: Y; randomized: X; cases: 150 }
    """
    left = run(text).plans["p"].queries["middle"].expected_variance
    assert left == pytest.approx(1 / (1 + 50 / 25), rel=0.05)
