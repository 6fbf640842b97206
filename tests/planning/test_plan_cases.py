"""Plans over cases, against the book, urns worked case by case, and closed forms."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from planning.truths import Moderated, beta_binomial, beta_variance_left, close, normal_gain, run
from scipy import integrate, special, stats

import sgalang

ROOT = Path(__file__).parents[2]
case, chance = Moderated.case, Moderated.chance


def test_table_13_6():
    model = sgalang.load(ROOT / "tests/cases/design/on_or_off_the_line.sga")
    found = {
        each.finding: (
            each.probability,
            each.queries["effect"].mean,
            each.queries["effect"].variance,
        )
        for plan in model.run(only=["plans"]).plans.values()
        for each in plan.outcomes
    }
    assert len(found) == 11
    for finding, exact in {
        "X=0, Y=0: M=0; X=1, Y=1: M=0": (0.170377, 0.077947, 0.007411),
        "X=0, Y=0: M=1; X=1, Y=1: M=0": (0.029130, 0.040854, 0.002778),
        "X=0, Y=0: M=0; X=1, Y=1: M=1": (0.630115, 0.170201, 0.019861),
        "X=0, Y=0: M=1; X=1, Y=1: M=1": (0.170377, 0.077947, 0.007411),
        "X=1, Y=1: 2 × M=1": (0.680962, 0.161259, 0.019634),
    }.items():
        assert found[finding] == pytest.approx(exact, abs=1e-6)


THREE_CASES = (
    Moderated.TEXT
    + """
data A { X=1, Y=1: 1 }
data B { X=1, Y=0: 1 }
query share = P(Y[X=1] > Y[X=0])
query in_a = case(Y[X=1] > Y[X=0] | A)
query like_a = case(Y[X=1] > Y[X=0] | X == 1, Y == 1)
plan k_in_a from A { measure: K }
plan k_in_b from B { measure: K }
plan both = k_in_a and k_in_b
"""
)


def variances_by_urn(choices):
    """For each query, over the values of K to be found in A and in B."""
    totals = dict.fromkeys(("share", "in_a", "like_a"), 0.0)
    for in_a, in_b in itertools.product(*choices):
        a, b, caused = case(X=1, Y=1, **in_a), case(X=1, Y=0, **in_b), case(caused=True)
        found = chance(a, b)
        weight = found / chance(case(X=1, Y=1), case(X=1, Y=0))
        mean = chance(a, b, caused) / found
        own = chance(case(True, X=1, Y=1, **in_a), b) / found
        new = chance(a, b, case(True, X=1, Y=1)) / chance(a, b, case(X=1, Y=1))
        totals["share"] += weight * (chance(a, b, caused, caused) / found - mean**2)
        totals["in_a"] += weight * own * (1 - own)
        totals["like_a"] += weight * new * (1 - new)
    return totals


@pytest.mark.parametrize("exact", [True, False])
def test_population_own_case_and_new_case_are_kept_apart(exact, monkeypatch):
    if not exact:
        monkeypatch.setattr("sgalang.planning.exact._MOST_FINDINGS", 0)
    plans, looked = run(THREE_CASES).plans, [{"K": 0}, {"K": 1}]
    for name, choices in {
        "k_in_a": (looked, [{}]),
        "k_in_b": ([{}], looked),
        "both": (looked, looked),
    }.items():
        assert (plans[name].method == "exact") == exact
        for query, truth in variances_by_urn(choices).items():
            found = plans[name].queries[query]
            close(found.expected_variance, found.error, truth, 0 if exact else 0.0005)
    abouts = [each.about for each in plans["both"].queries.values()]
    assert abouts == ["population", "own case", "new case"]


def test_cases_with_a_figure_that_tells_nothing_are_simulated_alike():
    plan = run(THREE_CASES + "plan idle ~ normal(0, 1)\nplan all = both and idle").plans["all"]
    assert plan.outcomes is None
    for query, truth in variances_by_urn([[{"K": 0}, {"K": 1}]] * 2).items():
        close(plan.queries[query].expected_variance, plan.queries[query].error, truth, 0.01 * truth)


def test_the_search_ranks_every_choice_of_cases():
    text = Moderated.TEXT + "data d { X=1, Y=1: 2; X=0, Y=0: 1; X=1, Y=0: 1; X=0, K=1, Y=1: 1 }\n"
    text += "query effect = ate(X, Y)\nplan best from d { measure: K; cases: 2 }\n"
    rows = ["X=1, Y=1", "X=0, Y=0", "X=1, Y=0"]
    stated = [f"{a}: 1; {b}: 1" for a, b in itertools.combinations(rows, 2)] + ["X=1, Y=1: 2"]
    text += "\n".join(
        f"plan p{at} from d {{ measure: K; {each} }}" for at, each in enumerate(stated)
    )
    plans = run(text).plans
    best = plans.pop("best")
    assert [d.queries["effect"].expected_variance for d in best.designs] == pytest.approx(
        sorted(plan.queries["effect"].expected_variance for plan in plans.values())
    )
    assert best.description == best.best_for["effect"] == best.designs[0].description


def test_no_case_is_measured_twice_by_plans_together():
    plans = run(
        Moderated.TEXT
        + """data d { X=1, Y=1: 2 }
        query effect = ate(X, Y)
        plan one from d { measure: K; X=1, Y=1: 1 }
        plan every from d { measure: K }
        plan both = one and every"""
    ).plans
    assert plans["both"].queries == plans["every"].queries


def test_a_sought_case_teaches_only_by_what_is_measured():
    plan = run(
        """param k ~ beta(2, 2)
        node K ~ bernoulli(k)
        node Y ~ bernoulli(0.2 + 0.7 * K)
        query common = k
        plan p { measure: K; Y=1: 1 }"""
    ).plans["p"]

    def moment(power, seen):
        def term(k):
            there = 0.9 * k / (0.2 + 0.7 * k)
            return k**power * stats.beta.pdf(k, 2, 2) * (there if seen else 1 - there)

        return integrate.quad(term, 0, 1)[0]

    truth = sum(moment(2, seen) - moment(1, seen) ** 2 / moment(0, seen) for seen in (0, 1))
    close(plan.queries["common"].expected_variance, plan.queries["common"].error, truth, 1e-4)
    close(plan.outcomes[1].probability, plan.outcomes[1].error, moment(0, 1), 1e-3)


def test_a_search_may_show_that_no_such_case_exists():
    plan = run(
        """assume works support 0.7
        node K ~ bernoulli(0.5)
        node Y ~ bernoulli(works * (0.2 + 0.4 * K))
        query q = works
        plan p { measure: K; Y=1: 2 }"""
    ).plans["p"]
    assert {each.finding: each.probability for each in plan.outcomes} == pytest.approx(
        {
            "Y=1: 2 × K=0": 0.7 / 16,
            "Y=1: 1 × K=0 and 1 × K=1": 0.7 * 6 / 16,
            "Y=1: 2 × K=1": 0.7 * 9 / 16,
            "Y=1: 2 × no such case exists": 0.3,
        }
    )


def test_a_trial_at_sizes_from_exact_to_sharp():
    plan = run(
        """node X ~ bernoulli(0.1)
        node Y ~ table(X) { X=0: 0.2; X=1: 0.4; certainty: 10 }
        data earlier { X=1, Y=1: 1; X=1, Y=0: 2 }
        query effect = ate(X, Y)
        decision d { option go = effect - 0.15; option stop = 0 }
        plan p { measure: X, Y; randomized: X; cases: 4, 24, 400, 100_000 }"""
    ).plans["p"]
    assert [each.cases for each in plan.designs] == [100_000, 400, 24, 4]
    for design in plan.designs:
        arm, effect, worth = design.cases // 2, design.queries["effect"], design.decisions["d"]
        truth = beta_variance_left(2, 8, arm) + beta_variance_left(5, 8, arm)
        close(effect.expected_variance, effect.error, truth, 0.02 * truth)
        if arm <= 200:
            (chances, control), (others, treated) = (beta_binomial(a, 8, arm) for a in (2, 5))
            gain = others @ np.maximum(treated[:, None] - control - 0.15, 0) @ chances
            close(worth.evsi, worth.error, gain - (5 / 13 - 0.35), 0.001)
            information = sum(beta_information(a, 8, arm) for a in (2, 5))
            close(design.information_gain, design.information_gain_error, information, 0.05)
    assert plan.designs[-1].method == "exact"


def beta_information(a, b, cases):
    counts = np.arange(cases + 1)
    left = stats.beta.entropy(a + counts, b + cases - counts)
    return stats.beta.entropy(a, b) - beta_binomial(a, b, cases)[0] @ left


def test_a_ratio_after_many_cases_against_nested_sampling():
    found = (
        run(
            """node X ~ bernoulli(0.5)
        node Y ~ table(X) { X=0: 0.4; X=1: 0.6; certainty: 20 }
        query ratio = P(Y | do(X=1)) / P(Y | do(X=0))
        plan p { measure: Y; randomized: X; cases: 4_000 }"""
        )
        .plans["p"]
        .queries["ratio"]
    )
    counts = np.arange(2001)
    a, b, total = 12 + counts, 8 + counts, 2020
    treated, control = beta_binomial(12, 8, 2000)[0], beta_binomial(8, 12, 2000)[0]
    square = (treated @ (a * (a + 1))) / (total * (total + 1))
    square *= control @ ((total - 1) * (total - 2) / ((b - 1) * (b - 2)))
    truth = square - (treated @ (a / total) ** 2) * (control @ ((total - 1) / (b - 1)) ** 2)
    close(found.expected_variance, found.error, truth, 0.15 * truth)


def test_a_trial_with_a_continuous_outcome():
    plan = run(
        """param b ~ normal(0.2, 0.5)
        param level ~ normal(0, 100)
        node X ~ bernoulli(0.2)
        node Y = level + b * X + normal(0, 2)
        query effect = ate(X, Y)
        decision d { option go = effect; option stop = 0 }
        plan p { measure: X, Y; randomized: X; cases: 100 }"""
    ).plans["p"]
    left, effect, worth = 1 / (4 + 100 / 16), plan.queries["effect"], plan.decisions["d"]
    close(effect.expected_variance, effect.error, left, 0.002)
    close(worth.evsi, worth.error, normal_gain(0.2, math.sqrt(0.25 - left)), 0.002)
    assert "may teach more" in plan.caution


def test_after_data_that_need_chains():
    found = (
        run(
            """node X ~ types()
        node Y ~ types(X)
        data many { X=0, Y=0: 900; X=0, Y=1: 100; X=1, Y=0: 300; X=1, Y=1: 700 }
        query treated = P(Y[X=1])
        plan p { measure: Y; X=1: 1_000 }""",
            tolerance=0.01,
        )
        .plans["p"]
        .queries["treated"]
    )
    truth = beta_variance_left(702, 302, 1000)
    close(found.expected_variance, found.error, truth, 0.05 * truth)


def test_a_logistic_mediator_in_seen_cases_against_a_grid():
    found = (
        run(
            """param a ~ normal(0, 1.5)
        node M ~ bernoulli(logistic(a))
        node Y ~ bernoulli(0.1 + 0.6 * M)
        data d { Y=1: 12; Y=0: 8 }
        query q = a
        plan p from d { measure: M; Y=1: 12 }"""
        )
        .plans["p"]
        .queries["q"]
    )
    a = np.linspace(-9, 9, 3001)
    m = special.expit(a)
    weights = stats.norm.pdf(a, 0, 1.5) * (0.1 + 0.6 * m) ** 12 * (0.9 - 0.6 * m) ** 8
    joint = stats.binom.pmf(np.arange(13)[:, None], 12, 0.7 * m / (0.1 + 0.6 * m)) * weights
    truth = (joint @ a**2 - (joint @ a) ** 2 / joint.sum(axis=1)).sum() / weights.sum()
    close(found.expected_variance, found.error, truth, 0.01 * truth)


def test_the_grid_agrees_with_the_book():
    def learned(name):
        model = sgalang.load(ROOT / "examples" / "case_selection" / f"{name}.sga")
        plans = model.run(only=["plans"], tolerance=0.01).plans
        return {name: plan.queries["effect"].reduction for name, plan in plans.items()}

    free, monotonic = learned("chain"), learned("chain_monotonic")
    assert free["one_on"] == free["one_off"] == 0
    assert free["two_on"] > free["two_positive"] > free["two_off"]
    assert monotonic["one_on"] > 10 * monotonic["one_off"]
    two_path = learned("two_path")
    assert two_path["two_positive"] > max(two_path["two_on"], two_path["two_off"])


def test_new_cases_with_a_mediator_against_nested_sampling():
    plan = run(
        """node X ~ types()
        node M ~ types(X)
        node Y ~ types(M)
        query effect = ate(X, Y)
        decision d { option go = effect - 0.02; option stop = 0 }
        plan p { measure: X, M, Y; cases: 40 }"""
    ).plans["p"]
    rng, studies = np.random.default_rng(0), 40_000
    # A node's chances in its two rows, and their density when its four types have flat shares.
    grid = np.reshape(np.meshgrid(*[np.linspace(0.0125, 0.9875, 40)] * 2), (2, -1))
    density, effects = grid.min(axis=0) - np.maximum(grid.sum(axis=0) - 1, 0), grid[1] - grid[0]
    ones, moments = rng.integers(0, 41, studies), 1.0
    for _ in "MY":
        shares, tries = rng.dirichlet([1] * 4, studies).T, np.array([40 - ones, ones])
        hits = rng.binomial(tries, shares[1:3] + shares[3])
        kinds, kind = np.unique(np.vstack([hits, tries - hits]), axis=1, return_inverse=True)
        weights = np.exp(kinds.T @ np.log(np.vstack([grid, 1 - grid]))) * density
        own = np.array([weights @ effects, weights @ effects**2]) / weights.sum(axis=1)
        ones, moments = hits.sum(axis=0), moments * own[:, kind.ravel()]
    effect, worth = plan.queries["effect"], plan.decisions["d"]
    for value, error, each in [
        (effect.expected_variance, effect.error, moments[1] - moments[0] ** 2),
        (worth.evsi, worth.error, np.maximum(moments[0] - 0.02, 0)),
    ]:
        close(value, math.hypot(error, stats.sem(each)), each.mean(), 0.02 * each.mean())
