import math

import numpy as np
import pytest
from running import answer, assert_near, refusal, run
from scipy import integrate, optimize, stats

CHAIN = """
node X ~ bernoulli(0.4)
node M = 2*X + normal(0, 1)
node W = 3*X + normal(0, 1)
node Y = M + W + normal(0, 1)
"""


@pytest.mark.parametrize(
    ("query", "truth"),
    [
        ("ate(X, Y)", 5),  # two parallel mediators both count
        ("E(Y[X=1, M=0]) - E(Y[X=0, M=0])", 3),  # a cause and its effect, set together
        ("E(X | do(Y=9))", 0.4),  # setting an effect leaves its causes alone
        ("nde(X, M, Y)", 3),
        ("nie(X, M, Y)", 2),
        ("att(X, Y)", 5),
        ("E(Y[M=(X == 0)])", 0.6 + 1.2),
        ("E(Y[X=0] | do(X=1, W=7))", 7),
        ("E((Y - M)[X=1])", 3),
        ("var(Y)", 25 * 0.24 + 3),
        ("var(Y | X == 1)", 3),
        ("E(M * W)", 6 * 0.4),
        ("P(Y > 4 | do(X=1))", stats.norm.sf(4, 5, 3**0.5)),
        ("P(Y > 4)", 0.4 * stats.norm.sf(4, 5, 3**0.5) + 0.6 * stats.norm.sf(4, 0, 3**0.5)),
        (
            "P(X | M > 1)",
            0.4 * stats.norm.sf(-1) / (0.4 * stats.norm.sf(-1) + 0.6 * stats.norm.sf(1)),
        ),
        ("P(X | M = 1.5)", 1 / (1 + 1.5 * math.exp(-1))),
        ("E(Y[X=0] | X = 1, M = 2.5, W = 3, Y = 6)", 1),
        ("quantile(X, 0.6) + 10 * quantile(X, 0.61)", 10),
    ],
)
def test_exact_answers_in_a_linear_model(query, truth):
    found = answer(f"{CHAIN}query q = {query}")
    assert (found.mean, found.error, found.sd) == (pytest.approx(truth), 0, 0)


@pytest.mark.parametrize(
    ("query", "truth"),
    [
        ("quantile(Y[X=1], 0.9)", stats.norm.ppf(0.9, 5, 3**0.5)),
        ("quantile(M, 0.25 | X == 1, M > 2)", stats.norm.ppf(0.625, 2)),
        ("E(M | M > 2, X == 1)", 2 + math.sqrt(2 / math.pi)),
        ("E(M | X == 1, Y = 8)", 3),
        ("var(abs(M[X=0]))", 1 - 2 / math.pi),
    ],
)
def test_sampled_answers_in_a_linear_model(query, truth):
    found = answer(f"{CHAIN}query q = {query}")
    assert found.converged and found.sd == 0
    assert_near(found, truth)


def test_a_sequence_of_treatments_follows_its_policy():
    found = answer("""
    node A, B
    node Z = bernoulli(0.2 + 0.5*A)
    node Y = A + 2*B*Z
    query q = E(Y[A=1, B=Z[A=1]])
    """)
    assert found.mean == pytest.approx(1 + 2 * 0.7)


def test_observing_through_a_function_weights_by_the_density_of_what_was_seen():
    found = answer("""
    node X ~ bernoulli(0.5)
    node Y = (1 + 2*X) * exp(normal(0, 1 + X)) + 1
    query q = P(X | Y = 3)
    """)
    densities = [stats.lognorm.pdf(2, 1 + x, scale=1 + 2 * x) for x in (0, 1)]
    assert_near(found, densities[1] / sum(densities))


def test_probabilities_of_causation():
    result = run("""
    node X ~ bernoulli(0.5)
    node Y = X and bernoulli(0.6) or bernoulli(0.25)
    query necessary = pn(X, Y)
    query sufficient = ps(X, Y)
    query both = pns(X, Y)
    """)
    assert [q.mean for q in result.queries.values()] == pytest.approx([0.45 / 0.7, 0.6, 0.45])


def test_a_threshold_on_noise_is_exact_under_two_settings():
    found = answer("node X ~ bernoulli(0.5)\nnode Y = X + normal(0, 1) > 0.3\nquery q = pns(X, Y)")
    assert (found.mean, found.error) == (
        pytest.approx(stats.norm.cdf(0.3) - stats.norm.cdf(-0.7)),
        0,
    )


def test_a_distribution_is_over_units_and_worlds_together():
    result = run("""
    param b ~ normal(1, 2)
    assume a support 0.5
    node X ~ bernoulli(if a then 0.9 else 0.1)
    node Y = b*X + 10*a + normal(0, 1)
    query q = distribution(Y | do(X=1))
    query seen = distribution(Y | X == 1)
    """)
    for found in result.queries.values():
        assert_near(found, 6)
        assert found.sd == pytest.approx(30**0.5, rel=0.005)


def test_a_new_case_tells_of_the_world_too():
    found = answer("""
    assume a support 0.5
    node K ~ bernoulli(if a then 0.9 else 0.1)
    node Y ~ bernoulli(if a then 0.8 else 0.2)
    query q = case(Y | K == 1)
    """)
    assert (found.mean, found.sd) == pytest.approx((0.74, (0.74 * 0.26) ** 0.5))


class TestUnstatedCounterfactuals:
    TABLE = "node X ~ bernoulli(0.5)\nnode Y ~ table(X) { X=0: 0.4; X=1: 0.7 }\n"

    @pytest.mark.parametrize(
        ("query", "bounds"),
        [
            ("pn(X, Y)", (0.3 / 0.7, 0.6 / 0.7)),
            ("ps(X, Y)", (0.5, 1)),
            ("pns(X, Y) - P(Y[X=1] < Y[X=0])", (0.3, 0.3)),  # jointly, the two cancel
            ("pns(X, Y) > 0.5", (0, 1)),
            ("pns(X, Y) > 0.2", (1, 1)),
            ("100 / pns(X, Y)", (100 / 0.6, 100 / 0.3)),
            ("P(Y[X=1] == 1 | Y[X=1] == Y[X=0])", (0.4 / 0.7, 1)),
        ],
    )
    def test_bounds(self, query, bounds):
        found = answer(f"{self.TABLE}query q = {query}")
        assert (found.mean, found.bounds) == (None, pytest.approx(bounds))

    def test_sums_split_so_that_effects_keep_their_means(self):
        assert answer(f"{self.TABLE}query q = att(X, Y)").mean == pytest.approx(0.3)

    def test_bounds_are_averaged_over_worlds(self):
        found = answer(
            "param p ~ uniform(0.5, 0.9)\n"
            "node X\n"
            "node Y ~ table(X) { X=0: 0.4; X=1: p }\n"
            "query q = pns(X, Y)"
        )
        assert found.bounds == pytest.approx((0.3, 0.55 / 4 + 0.6 * 0.75), abs=1e-4)

    def test_a_covariate_tightens_them(self):
        def lower(z):
            return (stats.logistic.cdf(1 + z) - stats.logistic.cdf(z)) * stats.norm.pdf(z)

        def upper(z):
            return min(stats.logistic.cdf(1 + z), stats.logistic.sf(z)) * stats.norm.pdf(z)

        found = answer(
            "node X\n"
            "node Z ~ normal(0, 1)\n"
            "node Y ~ bernoulli(logistic(X + Z))\n"
            "query q = pns(X, Y)"
        )
        assert found.bounds == pytest.approx(
            [integrate.quad(f, -8, 8, points=[-0.5])[0] for f in (lower, upper)], abs=2e-4
        )

    def test_three_rows_are_coupled_jointly(self):
        found = answer("""
        node D
        node Y ~ bernoulli(0.5 + 0*D)
        query q = P(Y[D=0] != Y[D=1]) + P(Y[D=1] != Y[D=2]) + P(Y[D=0] != Y[D=2])
        """)
        assert found.bounds == pytest.approx((0, 2))  # pair by pair it would be 3

    def test_what_cannot_be_bounded_is_refused(self):
        assert "ranks: fixed" in refusal(
            "node X\nnode Y ~ normal(X, 1)\nquery q = P(Y[X=1] > Y[X=0])"
        )
        decision = "decision d { option a = pns(X, Y); option b = 0.4 }"
        assert "only bounds" in refusal(self.TABLE + decision)


class TestRatios:
    def test_zero_over_zero_is_undefined_and_quantiles_skip_it(self):
        result = run(
            "assume a support 0.75\nassume b support 0.5\nquery q = a * b / a\nquery c = q > 0"
        )
        assert (result.queries["q"].undefined, result.queries["q"].mean) == (0.25, None)
        assert (result.queries["q"].quantiles["0.25"], result.queries["q"].quantiles["0.75"]) == (
            0,
            1,
        )
        assert (result.queries["c"].undefined, result.queries["c"].mean) == (0.25, None)

    def test_an_infinity_has_the_sign_of_the_dividend(self):
        found = run("assume a support 0.5\nquery q = -3 / (-2 * a)").to_dict()["queries"]["q"]
        assert (found["infinite"], found["quantiles"]["0.05"], found["quantiles"]["0.95"]) == (
            0.5,
            "-inf",
            1.5,
        )

    def test_a_guarded_division_has_a_mean(self):
        found = answer("param b ~ uniform(-1, 3)\nquery q = if b > 1 then 1 / b else 0")
        assert_near(found, math.log(3) / 4)

    def test_a_condition_that_some_worlds_rule_out(self):
        found = answer(
            "assume a support 0.7\nnode X ~ bernoulli(a / 2)\nnode Y = 3*X\nquery q = E(Y | X == 1)"
        )
        assert (found.undefined, found.mean, found.quantiles["0.5"]) == (
            pytest.approx(0.3),
            None,
            3,
        )


class TestEstimates:
    def test_a_name_is_one_draw(self):
        assert answer("param x ~ normal(0, 1)\nquery q = x*x").mean == 1

    def test_the_mean_of_a_wide_range_is_the_same_for_every_seed(self):
        sigma = math.log(100) / stats.norm.ppf(0.95)
        for seed in range(3):
            found = answer("param n ~ 1 to 10_000\nquery q = n", seed=seed)
            assert (found.mean, found.sd) == pytest.approx(
                (stats.lognorm.mean(sigma, scale=100), stats.lognorm.std(sigma, scale=100))
            )

    def test_a_small_spread_about_a_large_mean(self):
        found = answer("param a ~ normal(1e9, 1)\nparam b ~ uniform(1e6, 1e6 + 1)\nquery q = a + b")
        assert found.sd == pytest.approx((13 / 12) ** 0.5)

    def test_a_hierarchy_is_exact(self):
        found = answer(
            "param m ~ gamma(3, 2)\n"
            "param s ~ uniform(1, 2)\n"
            "param x ~ normal(m, s)\n"
            "query q = x * m"
        )
        assert (found.mean, found.error) == (pytest.approx(48), 0)
        assert found.sd == pytest.approx((16 * 360 + 48 * 7 / 3 - 48**2) ** 0.5)

    def test_decimals_compare_as_they_are_written(self):
        assert (
            answer("param a = 0.1\nquery q = a + 0.2 == 0.3 and floor(0.29 * 100) == 29").mean == 1
        )


class TestIntervals:
    def test_a_claims_bounds_reach_a_narrow_window(self):
        found = answer(
            "param a in [0, 1]\nparam b in [0, 1]\nquery q = abs(a - 0.31) + abs(b - 0.77) < 0.001"
        )
        assert found.bounds == [0, 1]

    def test_a_claims_bounds_reach_three_narrow_windows_at_once(self):
        text = "".join(f"param {name} in [0, 100]\n" for name in "abc")
        claim = "a > 40 and a < 45 and b > 70 and b < 75 and c > 10 and c < 15"
        assert answer(f"{text}query q = {claim}").bounds == [0, 1]

    def test_an_extreme_inside_when_worlds_are_sampled(self):
        found = answer("param a in [-1, 3]\nparam z ~ normal(0, 1)\nquery q = cos(a - 0.7 + z)")
        assert found.bounds == pytest.approx(np.cos([2.3, 0]) * math.exp(-0.5), abs=1e-3)

    def test_forty_vague_supports(self):
        lines = [f"assume a{i} support likely" for i in range(40)]
        found = answer(
            "\n".join([*lines, "query q = " + " + ".join(f"{(-1) ** i} * a{i}" for i in range(40))])
        )
        assert (found.mean, *found.bounds) == pytest.approx((0, -6.8, 6.8))

    def test_evidence_updates_each_end(self):
        found = answer("assume a support [0.2, 0.6]\nevidence e on a { ratio: 4 }\nquery q = a")
        assert (found.mean, *found.bounds) == pytest.approx((1.6 / 2.2, 0.5, 2.4 / 2.8))

    def test_a_ridge(self):
        def valley(x):
            return (1 - x[0]) ** 2 + 20 * (x[1] - x[0] ** 2) ** 2

        found = answer(
            "param a in [-2, 0.8]\nparam b in [-1, 3]\nquery q = (1 - a)^2 + 20 * (b - a^2)^2"
        )
        least = optimize.minimize(valley, [0, 0], bounds=[(-2, 0.8), (-1, 3)]).fun
        assert found.bounds == pytest.approx((least, valley([-2, -1])), abs=1e-4)


def test_nested_intervals_carry_the_weight_of_their_models():
    found = answer(
        "choice c { low: 0.1; mid: 0.7; high: 0.2 }\n"
        "query q = if c == low then 1 else if c == mid then 2 else 3"
    )
    narrow, *_, wide = found.nested
    assert (narrow.low, narrow.high, narrow.models, narrow.word) == (
        2,
        2,
        pytest.approx(0.7),
        "likely",
    )
    assert (wide.low, wide.high, wide.models, wide.word) == (
        1,
        3,
        pytest.approx(1),
        "virtually certain",
    )


class TestRareConditions:
    NORMALS = "node X ~ normal(0, 1)\nnode Y = X + normal(0, 1)\n"

    @pytest.mark.parametrize(
        ("query", "truth"),
        [
            ("E(X | X > 5)", stats.truncnorm.mean(5, np.inf)),
            ("E(X | -X > 7, -X < 7.1)", stats.truncnorm.mean(-7.1, -7)),
            ("E(sin(X) | not X < 4)", stats.truncnorm(4, np.inf).expect(np.sin)),
            ("E(log(X) | X > 4)", stats.truncnorm(4, np.inf).expect(np.log)),
            ("E(X | Y > 8)", stats.truncnorm.mean(8 / 2**0.5, np.inf) / 2**0.5),
            (
                "P(Y > 4 | X > 4.5)",
                stats.truncnorm(4.5, np.inf).expect(lambda x: stats.norm.cdf(x - 4)),
            ),
            ("E(X | Y = 12)", 6),
            ("var(X | Y = 45)", 0.5),
        ],
    )
    def test_far_in_a_normal_tail(self, query, truth):
        found = answer(f"{self.NORMALS}query q = {query}")
        assert found.converged and found.error < 5e-4
        assert found.mean == pytest.approx(truth, abs=4 * found.error + 1e-7)

    def test_in_the_tail_of_another_family(self):
        found = answer("node X ~ exponential(2)\nquery q = E(X | 3 - X < -30)")
        assert found.mean == pytest.approx(35, abs=4 * min(found.error, 0.02) + 1e-6)

    def test_a_sharp_observation_of_a_sum(self):
        found = answer(self.NORMALS + "node Z = Y + X + normal(0, 0.001)\nquery q = var(X | Z = 3)")
        assert (found.mean, found.error) == (pytest.approx(1 - 4 / 5.000001), 0)

    def test_an_outlier_is_not_impossible(self):
        text = "node X ~ bernoulli(0.5)\nnode Y = 2*X + normal(0, 1)\nquery q = P(X | Y = 45)"
        assert answer(text).mean == pytest.approx(1)

    def test_counts_are_summed_over_exactly(self):
        result = run("""
        node X ~ poisson(3)
        node Y ~ binomial(X, 0.5)
        query rare = P(X == 30)
        query given = E(X | Y == 2)
        """)
        assert result.queries["rare"].mean == pytest.approx(
            stats.poisson.pmf(30, 3), rel=1e-9, abs=0
        )
        assert (result.queries["given"].mean, result.queries["given"].error) == (
            pytest.approx(3.5),
            0,
        )

    def test_what_no_ordinary_draw_reaches_is_found(self):
        def overshoot(cut):
            return stats.norm.pdf(cut) - cut * stats.norm.sf(cut)

        assert_near(answer("param x ~ normal(0, 1)\nquery q = max(x - 5.5, 0)"), overshoot(5.5))
        found = answer("node X ~ normal(0, 1)\nquery q = E(max(X - 6.5, 0))", tolerance=0.05)
        assert found.mean == pytest.approx(overshoot(6.5), rel=0.015)

    def test_what_no_search_reaches_is_not_passed_off_as_exactly_zero(self):
        assert not answer("param x ~ normal(0, 1)\nquery q = max(x - 9, 0)").converged


def test_units_with_no_mean_have_none():
    result = run(
        "node X ~ student_t(1, 0, 1)\n"
        "node Y ~ student_t(2, 0, 1)\n"
        "query q = E(X)\n"
        "query v = var(Y)",
        tolerance=0.05,
    )
    assert [(q.mean, q.quantiles["0.5"]) for q in result.queries.values()] == [(None, None)] * 2


def test_a_product_keeps_a_spread_that_is_tiny_beside_it():
    found = answer("param n ~ normal(8e9, 1000)\nparam k ~ normal(1, 1e-7)\nquery q = n * k")
    assert found.sd == pytest.approx(math.hypot(1000, 800), rel=0.01)


def test_sums_split_under_a_product_or_a_branch():
    model = "node X\nnode Z ~ bernoulli(0.4)\nnode Y ~ normal(2*X, 1)\nquery q = "
    assert answer(model + "E((Y[X=1] - Y[X=0]) * Z)").mean == pytest.approx(0.8)
    assert answer(model + "E(if Z then Y[X=1] else Y[X=0])").mean == pytest.approx(0.8)


def test_bounds_find_where_a_query_bends():
    model = "node X\nnode Y ~ bernoulli(0.2 + 0.5*X)\nquery p = pns(X, Y)\nquery q = "
    assert answer(model + "p > 0.551 and p < 0.555").bounds == [0, 1]
    assert answer(model + "abs(p - 0.603)").bounds == pytest.approx([0, 0.103])


def test_bounds_find_a_narrow_peak_among_sampled_worlds():
    found = answer(
        "param b in [-1, 1]\nparam x ~ normal(0, 1e-5)\nquery q = exp(-((b - 0.123 + x) / 0.002)^2)"
    )
    assert found.bounds == pytest.approx([0, 1], abs=0.02)


def test_levels_do_not_pass_between_nodes_by_position():
    model = "node Z ~ discrete(lo: 0.5, hi: 0.5) { levels: lo, hi }\n"
    assert "same order" in refusal(model + "node K = Z { levels: hi, lo }")
    assert answer(model + "node K = Z { levels: lo, hi }\nquery q = P(K == Z)").mean == 1


def test_an_increasing_edge_rules_out_those_who_respond_the_other_way():
    edge = "node X ~ bernoulli(0.5)\nedge X -> Y { increasing: true }\n"
    assert answer(edge + "node Y ~ types(X)\nquery q = P(Y[X=1] < Y[X=0])").mean == 0
    loose = edge + "node Y ~ bernoulli(0.2 + 0.5*X)\nquery q = "
    assert answer(loose + "pns(X, Y)").bounds == pytest.approx([0.5, 0.5])
    assert answer(loose + "P(Y[X=1] == 1 | Y[X=1] == Y[X=0])").bounds == pytest.approx([0.4, 0.4])
    assert "increasing" in refusal(loose.replace("0.2 + 0.5", "0.7 - 0.5") + "pns(X, Y)")


def test_a_claim_that_only_noise_decides_has_not_converged():
    found = answer(
        "param b ~ normal(0, 1)\nnode N ~ normal(0, 1)\nquery q = E(tanh(N) * b) > 0",
        tolerance=0.03,
    )
    assert not found.converged


def test_bounds_keep_to_what_is_required():
    text = "param a in [0, 1]\nparam b in [0, 1]\nrequire a < b\nquery q = b - a"
    assert answer(text).bounds == pytest.approx([0, 1], abs=1e-6)


def test_the_distribution_behind_a_noisy_report():
    text = """
    param m ~ normal(10.5, 0.01)
    node Y ~ lognormal(m, 0.5)
    node Z = Y * gamma(10, 0.1)
    query q = distribution(Y | Z=100000)
    """
    found, y = answer(text, tolerance=0.01), [500.0 * step for step in range(1, 1000)]
    weights = stats.lognorm(0.5, scale=math.exp(10.5)).pdf(y) * stats.gamma(
        10, 0, [v / 10 for v in y]
    ).pdf(1e5)
    truth = stats.rv_discrete(values=(y, weights / weights.sum()))
    assert_near(found, truth.mean())
    assert [found.quantiles[q] for q in ("0.05", "0.95")] == pytest.approx(
        truth.ppf([0.05, 0.95]), rel=0.03
    )
