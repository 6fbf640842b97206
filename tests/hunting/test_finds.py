"""What the hunt has found, each cut down to a model with a known answer."""

import math

import numpy as np
import pytest
from running import answer, run
from scipy import special, stats

import sgalang
from sgalang.analysis.search import hollows
from sgalang.engine import Sample
from sgalang.priorities.signals import Signal
from sgalang.priorities.stress import stress
from sgalang.priorities.valuing import value_of_knowing_all

SCORES = np.linspace(-8, 8, 3201)
NORMAL = stats.norm.pdf(SCORES) / stats.norm.pdf(SCORES).sum()
SERIES = "index k = 1 to 3\nparam xs[k] ~ gamma(2, 0.17)\nparam x = sum(xs[i] for i in k)\n"
TOTAL = stats.gamma(6, scale=0.17)


def drivers(text):
    return answer(text, only=["drivers"]).drivers


def group_share(text):
    return sgalang.loads(text).run().groups["g"].queries["q"].first


def test_an_input_does_not_foretell_a_loss_that_also_needs_a_rare_assumption():
    text = """param x ~ uniform(0, 1); param y ~ normal(0, 1); assume c support 0.001
    query q = min(y, 9) + 20000 * (c and x > 0.9987)"""
    assert drivers(text)["x"].first == pytest.approx(0.001, abs=0.002)


def test_a_share_that_a_thin_tail_holds_is_not_given_as_surely_nothing():
    """Given x, the loss is likely only where x is over 5; most of it comes by way of y."""
    text = """param x ~ normal(0, 1); param y ~ normal(0, 1); correlate x, y = -0.4
    query q = 1e6 * (exp(x / 2) + 1.3 * exp(y / 2) > 13)"""
    tie = 2 * math.sin(math.pi * -0.4 / 6)
    needed = 2 * np.log((13 - np.exp(SCORES / 2)).clip(1e-9) / 1.3)
    chances = special.ndtr((tie * SCORES - needed) / math.sqrt(1 - tie**2))
    truth = NORMAL @ chances**2 / (NORMAL @ chances)
    for seed in range(3):
        found = answer(text, only=["drivers"], seed=seed, tolerance=0.016).drivers["x"]
        assert found.first == pytest.approx(truth, abs=min(4 * found.first_error, 0.1))


def test_a_series_explains_the_rare_loss_that_its_total_brings():
    text = f"{SERIES}param y ~ normal(0, 1)\nquery q = min(y, 9) + 1e5 * (x > {TOTAL.isf(1e-5)})"
    assert drivers(text)["xs"].first > 0.98


def test_learning_a_series_is_worth_what_learning_its_total_is():
    text = f"""{SERIES}param y ~ normal(0, 1)
    decision d {{ option go = mod(11 * x, 1) - 0.5 + y; option stop = 0 }}"""
    assert run(text, only=["decisions"]).decisions["d"].evppi["xs"] == pytest.approx(1 / 8, rel=0.1)


def test_a_group_explains_all_that_one_of_its_members_does():
    text = """param x ~ uniform(0, 1); param y ~ uniform(0, 1); param z ~ normal(0, 1)
    observe seen = 1 ~ poisson(exp((x + y + z) / 20))
    query q = mod(50 * x, 1) + y * z / 50; group g = x, y"""
    assert sgalang.loads(text).run().groups["g"].queries["q"].first > 0.97


def test_a_group_keeps_a_series_whole_and_a_member_that_only_data_tie_in():
    text = f"""{SERIES}param y ~ normal(0, 1); param z ~ normal(0, 1)
    assume c support logistic(y); observe seen = 0 ~ normal(y - z, 0.1)
    decision d {{ option go = mod(11 * x, 1) - 0.5 + c / 1e3; option stop = 0 }}
    decision e {{ option go = y + x / 1e3; option stop = 0 }}
    group g = xs, c; group h = xs, z"""
    groups = run(text, only=["decisions"]).groups
    assert groups["g"].decisions["d"].evppi == pytest.approx(1 / 8, rel=0.1)
    assert groups["h"].decisions["e"].evppi == pytest.approx(0.5**0.5 * stats.norm.pdf(0), rel=0.05)


def test_the_best_guess_sees_rare_units():
    text = """param y ~ uniform(0, 2); node R = min(normal(0, 1), normal(0, 1)) + y / 4 > 3.5
    query q = P(R)"""
    assert answer(text).guess == pytest.approx(stats.norm.sf(3.25) ** 2, rel=0.02)


def test_rare_units_do_not_widen_the_spread_among_worlds():
    text = """param y ~ lognormal(0, 0.4); node R = min(normal(0, 1), normal(0, 1)) + y / 4 > 2.8
    query q = y / 2 + 2000 * P(R)"""
    y = np.exp(0.4 * SCORES)
    values = y / 2 + 2000 * stats.norm.sf(2.8 - y / 4) ** 2
    assert answer(text).sd == pytest.approx(np.cov(values, aweights=NORMAL) ** 0.5, rel=0.03)


def test_a_sampled_mean_does_not_skew_the_shares_of_a_loss():
    text = """param y ~ gamma(5, 0.2); assume a support 0.05
    assume b support if a then 0.4 else 0
    param x in [0.4, 1.6]; observe seen = 0.6 ~ normal(x, 0.25)
    query q = a * min(y, 99) - 44 * b + x / 1e3"""
    first = 0.05 * 0.95 * 16.6**2 / (0.05 * (1.2 - 35.2 + 0.4 * 44**2) - 0.83**2)
    assert drivers(text)["a"].first == pytest.approx(first, abs=0.01)


def test_a_search_also_starts_beside_a_hollow_that_looks_shallower_than_an_end():
    points = np.linspace(0, 1, 9)[None]
    assert hollows(points, np.array([5, 1, 4, 8, 9, 8, 5, 2, 0.0])) == [8, 1]


def test_bounds_of_a_ratio_of_means_find_a_narrow_tooth():
    text = """param x in [0.4, 1.6]; param y in [0.4, 1.6]
    query q = mean(mod(11 * x, 1) + (x > 1.52)) / mean(y)"""
    assert answer(text).bounds[1] == pytest.approx(2 / 0.4, rel=0.02)


def test_bounds_of_a_summary_need_not_hold_its_value_over_the_interval():
    found = answer("param x in [0, 1]\nquery q = percentile(x, 95%) - mean(x)")
    assert (found.mean, *found.bounds) == pytest.approx((0.45, 0, 0), abs=0.005)


def test_noise_in_a_likelihood_does_not_swell_a_rare_loss():
    text = """param x ~ normal(0.8, 0.5); node X ~ bernoulli(0.5); node Z ~ bernoulli(0.3)
    node W ~ bernoulli(0.5); node M = x * X + normal(0, 1)
    node Y ~ bernoulli(logistic(1.5 * M - 0.5 + Z * W))
    data trial { randomized: X; X=1, Y=0: 6; X=1, Y=1: 12 }
    query q = 1e5 * (x > 2.5025)"""
    x = 0.8 + 0.5 * SCORES[:, None]
    lines = 1.5 * (x + SCORES[::40]) - 0.5
    risk = (0.85 * special.expit(lines) + 0.15 * special.expit(lines + 1)) @ NORMAL[::40] * 40
    weights = NORMAL * risk**12 * (1 - risk) ** 6
    beyond = weights @ np.clip((x[:, 0] - 2.5025) / 0.0025 + 0.5, 0, 1)
    assert answer(text).mean == pytest.approx(1e5 * beyond / weights.sum(), rel=0.025)


def test_a_loss_that_only_the_data_make_rare_is_sought():
    text = """param x ~ lognormal(0, 0.6); param y ~ normal(1, 0.2)
    observe seen = 1.6 ~ normal(x, 0.25); query q = sin(x) + 1e8 * max(x + y - 4.1, 0)"""
    x = np.exp(0.6 * SCORES)
    gaps, weights = (3.1 - x) / 0.2, NORMAL * stats.norm.pdf(1.6, x, 0.25)
    values = np.sin(x) + 2e7 * (stats.norm.pdf(gaps) - gaps * stats.norm.sf(gaps))
    assert answer(text).mean == pytest.approx(np.average(values, weights=weights), rel=0.03)


def test_a_loss_that_data_allow_only_in_an_unlikely_model_is_found():
    text = """param x ~ normal(0.8, 0.6); assume b support 0.001; assume works support 0.97
    observe seen = 13 ~ poisson(3 * exp(x * (1 - b / 2)))
    observe gain = 0.15 ~ normal(works * (normal_cdf(0.83 * x - 0.28) - 0.39), 0.06)
    query q = sin(x) + 1e8 * (x > 3.3515)"""
    b, works, x = np.ix_([0, 1], [0, 1], 0.8 + 0.6 * SCORES)
    weights = np.where(b, 0.001, 0.999) * np.where(works, 0.97, 0.03) * NORMAL
    weights *= stats.poisson.pmf(13, 3 * np.exp(x * (1 - b / 2)))
    weights *= stats.norm.pdf(0.15, works * (special.ndtr(0.83 * x - 0.28) - 0.39), 0.06)
    truth = (weights * (np.sin(x) + 1e8 * (x > 3.3515))).sum() / weights.sum()
    assert answer(text).mean == pytest.approx(truth, rel=0.05)


def test_a_few_heavy_worlds_do_not_hide_which_option_a_signal_favours():
    rng, size = np.random.default_rng(0), 2**15
    signal = rng.uniform(0, 1, size)
    lost = rng.random(size) < 0.995
    weights = np.where(lost, 1e-4, 1.0)
    sample = Sample(signal[None], weights / weights.sum(), 16, "")
    leads, wrong = np.where(lost, 1e5, -2.0)[None], np.full((1, size), -1.0)
    assert all((fit > 0).all() for fit in Signal(signal, sample).signs_mended(leads, wrong, wrong))


def test_a_signal_explains_nothing_by_missing_a_handful_of_heavy_worlds():
    rng, size = np.random.default_rng(0), 4096
    signal, lost = rng.uniform(0, 1, size), np.arange(size) % 512 > 0
    weights = np.where(lost, 1.0, 1000.0) / (size - 8 + 8000)
    fitted, _ = Signal(signal, Sample(signal[None], weights, 16, "")).means(1.0 * lost[None])
    assert np.cov(fitted[0], aweights=weights) < 0.2 * np.cov(lost, aweights=weights)


def test_a_plan_knows_its_share_better_than_the_variance():
    text = """param x ~ lognormal(0, 0.4); param y ~ normal(0, 1)
    observe seen = 3 ~ poisson(2 * x * exp(y / 100))
    query q = x > 2.2; plan study ~ normal(y, 1)"""
    plan = sgalang.loads(text).run(only=["plans"]).plans["study"]
    assert not plan.caution
    assert plan.queries["q"].reduction < 0.003 and plan.queries["q"].reduction_error < 0.003


def test_a_switching_value_at_a_step_is_the_step():
    text = """param x ~ triangular(0, 0.8, 2.2); param y ~ uniform(0.2, 1.8)
    assume a support 0.9; assume b support if a then 0.9 else 0.2
    decision d {
      option go = (if b then x else y / 2) + a * y + (x > 1.3645) - 2.141; option stop = 0
    }"""
    switches = stress(sgalang.loads(text), sgalang.Settings()).decisions["d"].switches
    assert next(s.at for s in switches if s.name == "x") == pytest.approx(1.3645, abs=1e-3)


def test_a_verdict_that_rests_on_rare_values_switches_among_them():
    text = """param z ~ normal(0, 1)
    decision d { option keep = -1e9 * (z > 4.75); option insure = -400 }"""
    [switch] = stress(sgalang.loads(text), sgalang.Settings()).decisions["d"].switches[:1]
    assert math.isclose(switch.at, 4.75, rel_tol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_hinge_that_only_an_unlikely_model_reaches(seed):
    text = """param x ~ weibull(2.5, 1.1); param y ~ gamma(5, 0.2); assume b support 0.001
    correlate x, y = 0.5
    observe o = 6 ~ poisson(3 * exp(x * (1 - b / 2)))
    require x > 1.06
    query q = x + y - 4e7 * (x - min(x, 2.9))"""
    x, halved = np.linspace(1.06, 5, 40_001), np.array([[0], [1]])
    weights = stats.poisson.pmf(6, 3 * np.exp(x * (1 - halved / 2))) * [[0.999], [0.001]]
    weights = weights.sum(axis=0) * stats.weibull_min.pdf(x, 2.5, scale=1.1)
    sd = 4e7 * np.average(np.maximum(x - 2.9, 0) ** 2, weights=weights) ** 0.5
    assert answer(text, seed=seed).sd == pytest.approx(sd, rel=0.1)


def test_a_group_tied_to_an_outside_input_explains_a_loss_that_lies_across_its_members():
    """The loss has all but a thousandth of the variance."""
    text = """assume a support 0.7; assume b support if a then 0.2 else 0.01
    param x ~ 0.66285 to 1.50865; param y ~ uniform(0.2, 1.8)
    node X ~ bernoulli(0.5); node M ~ bernoulli(logistic(x * X - 0.5))
    node Y = 0.5 * M - y / 2 + normal(0, 1) > 0; edge X -> M support 0.5 else X = 0
    query q = 3 * ate(X, Y) - 930 * max(x + y - 3.90147, 0)
    group g = a, x, y"""
    shares = (run(text, only=["drivers"], seed=seed).groups["g"].queries["q"] for seed in range(3))
    assert [each.first for each in shares] == pytest.approx([1] * 3, abs=0.01)


def test_few_units_do_not_widen_the_spread_that_a_rare_loss_gives():
    found = answer("""param x ~ normal(0, 1); param v ~ normal(0, 1)
    node hit = min(normal(0, 1) - 2, x - 3.5) > 0
    query q = min(v, 9) + 1e5 * P(hit)""")
    loss, chance = 1e5 * stats.norm.sf(2), stats.norm.sf(3.5)
    assert found.sd == pytest.approx(math.sqrt(1 + loss**2 * chance * (1 - chance)), rel=0.02)


def test_bounds_find_a_tooth_where_what_is_known_makes_the_interval_unlikely():
    found = answer("""param x in [0.4, 1.6]; param y ~ normal(0, 1)
    observe o = 0 ~ student_t(30, x + y / 10, 0.05)
    query q = mod(11 * x, 1) + x + tanh(y) / 1000""")
    assert found.bounds[1] == pytest.approx(1 + 17 / 11, abs=0.04)


def test_few_units_do_not_move_a_quantile_that_lies_in_a_lump():
    found = answer("""param x ~ normal(0, 1)
    node hit = min(normal(0, 1) - 2, x) > 0
    query q = -80 * P(hit)""")
    assert found.quantiles["0.05"] == pytest.approx(-80 * stats.norm.sf(2), rel=0.015)


def test_a_rare_assumption_that_another_depends_on_has_its_share():
    text = """assume a support 0.001; assume b support if a then 0.7 else 0.001
    param x ~ normal(0, 1); param y ~ normal(0, 1); param z ~ normal(0, 1)
    query q = min(x + y + z, 99) + 6 * a"""
    found = [answer(text, only=["drivers"], seed=seed).drivers["a"].first for seed in range(8)]
    assert found == pytest.approx([0.036 / 3.036] * 8, abs=0.006)


def test_a_series_is_judged_by_a_chance_that_its_data_read_too():
    text = """index k = 1 to 8; param xs[k] ~ normal(0, 0.4); param y ~ normal(0, 0.01)
    param p = logistic(sum(xs[i] for i in k)); node Z ~ bernoulli(p); data d { Z=1: 1 }
    decision go { option yes = p + y + xs[1] / 100 - 0.6; option no = 0 }"""
    chances = special.expit(0.4 * 8**0.5 * SCORES)
    gains = NORMAL * chances * (chances - 0.6) / 0.5
    truth = gains.clip(0).sum() - max(gains.sum(), 0)
    found = run(text, only=["decisions"]).decisions["go"]
    assert found.evppi["xs"] == pytest.approx(truth, rel=0.04)


def test_a_group_explains_the_teeth_that_one_member_does():
    text = """param x ~ gamma(shape=5, rate=5); param y ~ weibull(2.5, 1.1)
    assume a support 0.2; assume b support if a then 0.2 else 0.05
    observe o = 0.6 ~ normal(x * y + a / 2, 0.5)
    query q = mod(11 * x, 1) + y / 1000; group g = x, b"""
    found = run(text, only=["drivers"]).groups["g"].queries["q"]
    assert found.first == pytest.approx(1, abs=min(2 * found.error, 0.02))


def test_an_unlikely_assumption_has_its_switching_value_beside_a_rare_loss():
    model = sgalang.loads("""param x ~ normal(0, 1); param y ~ normal(0, 1); assume a support 0.01
    param loss = 1000 * (x + tanh(y) / 1e9 > 3.090232)
    decision d { option go = 0.97 + a * 0.06 + tanh(x + y) - loss; option stop = 0 }""")
    switches = stress(model, sgalang.Settings(seed=3)).decisions["d"].switches
    assert [each.at for each in switches if each.name == "a"] == [pytest.approx(0.5, abs=0.1)]


def test_it_has_one_where_options_are_judged_by_their_worst_half():
    # By quadrature, the mean of the worst half of all but `a` is -0.06.
    model = sgalang.loads("""param x ~ normal(0, 1); param y ~ normal(0, 1); assume a support 0.01
    param loss = 1000 * (x + tanh(y) / 1e9 > 3.09)
    param gain = 2.5956 + a * 0.12 + tanh(x + y) - loss
    decision d { option go = gain; option stop = 0; worst: 50% }""")
    switches = stress(model, sgalang.Settings(seed=3)).decisions["d"].switches
    assert [each.at for each in switches if each.name == "a"] == [pytest.approx(0.5, abs=0.15)]


def test_bounds_reach_the_edge_of_a_step_that_is_near_the_end_of_an_interval():
    found = answer("""param x in [0.4, 1.6]; param y ~ normal(0, 1)
    observe o = 0 ~ student_t(30, x + y / 10, 0.05)
    query q = mod(11 * x, 1) - 1.11 * (x > 1.5925) + tanh(y) / 1000""")
    assert found.bounds[0] == pytest.approx(11 * 1.5925 - 17 - 1.11, abs=0.008)


def test_bounds_reach_the_top_tooth_though_each_point_is_dear():
    found = answer("""param x in [0.4, 1.6]; param y ~ uniform(0, 2)
    node X ~ bernoulli(0.5); node M = x * X + normal(0, 1)
    node Y ~ bernoulli(logistic(M / 2 - y / 2))
    node R = min(normal(0, 1) + y / 4, y / 4 - normal(0, 1)) > 2.8
    query q = mod(17 * x, 1) + max(x - y, 0) + ate(X, Y) / 1000 + P(R)""")
    assert found.bounds[1] == pytest.approx(1 + (27 / 17) ** 2 / 4, abs=0.01)


def test_a_switching_value_is_not_made_of_sampling_error():
    """The lead is 0.002 whether `a` holds or not."""
    model = sgalang.loads("""assume a support 0.5; param x ~ normal(0, 1); param y ~ normal(0, 1)
    param z ~ normal(0, 1); param noise = mod(997 * (if a then x + y else x * z), 1) - 0.5
    decision d { option go = 0.002 + 10 * noise; option stop = 0 }""")
    for seed in range(6):
        switches = stress(model, sgalang.Settings(seed=seed)).decisions["d"].switches
        assert [each.at for each in switches if each.name == "a"] in ([], [None])


def test_the_error_of_an_evpi_allows_for_doubt_of_which_option_is_best():
    """By the sample, going ahead is worth -0.001 ± 0.06. In truth it may be well above 0."""
    rows = np.ones((16, 100))
    rows[:, 0] = -99.1 + np.tile([25, -25], 8)
    options = np.array([rows.ravel(), np.zeros(1600)])
    sample = Sample(options, np.full(1600, 1 / 1600), 16, "")
    evpi, error = value_of_knowing_all(options, sample, None)
    assert evpi == pytest.approx(0.99)
    gains = np.random.default_rng(0).normal(*sample.mean(0), 10**6).clip(0)
    assert error == pytest.approx(np.square(gains).mean() ** 0.5, rel=0.01)


def test_a_claim_that_data_make_rare_has_its_chance_to_a_few_percent():
    text = """param x ~ normal(0, 1); param y ~ normal(0, 1)
    observe o = 0 ~ student_t(200, x + y / 10, 0.05); query q = x > 0.36"""
    x, y = np.meshgrid(np.arange(-0.9995, 1, 0.001), SCORES[::8])
    weights = stats.norm.pdf(x) * stats.norm.pdf(y) * stats.t.pdf((x + y / 10) / 0.05, 200)
    truth = weights[x > 0.36].sum() / weights.sum()
    found = [answer(text, only=["queries"], seed=seed).mean for seed in range(6)]
    assert found == pytest.approx([truth] * 6, rel=0.06)


def test_a_fitted_claim_that_a_plain_sample_meets_a_hundred_times_is_still_sought():
    found = answer(
        """param x ~ normal(0, 1); param y ~ normal(0, 1)
    observe o = 0 ~ student_t(1e6, x + y / 10, 0.05); query q = x > 0.3""",
        only=["queries"],
    )
    truth = stats.norm.sf(0.3, 0, (1 + 1 / 0.0125) ** -0.5)
    assert found.error < 0.015 * truth and found.mean == pytest.approx(truth, rel=0.04)


@pytest.mark.parametrize("teeth", [7, 11, 13, 17])
def test_bounds_reach_the_highest_of_teeth_that_are_nearly_level(teeth):
    text = f"""param x in [0.4, 1.6]; param y in [0.4, 1.6]; param z ~ normal(0, 1)
    query q = 0.6 * x * y - mod({teeth} * x, 1) + tanh(x * z)^3 / 1000"""
    for seed in range(3):
        found = answer(text, only=["queries"], seed=seed)
        assert found.bounds[1] == pytest.approx(0.96 * int(1.6 * teeth) / teeth, abs=0.012)


def test_bounds_follow_a_tooth_that_starts_lower_though_each_point_needs_a_fit():
    text = """param x in [0.4, 1.6]; param y ~ gamma(shape=5, rate=5)
    node X ~ bernoulli(0.5); node M = x * X + normal(0, 1); edge X -> M support 0.8 else X = 0
    node Y = 1.5 * M - y / 2 + normal(0, 1) > 0
    query effect = ate(X, Y); observe o = 0.15 ~ normal(effect, 0.06)
    query q = x * y + 3 * effect + mod(2 * x, 1)"""
    found = answer(text, only=["queries"])
    y = np.linspace(0, 8, 2001)  # the top is just short of x = 1
    effects = np.diff(special.ndtr((np.array([[0], [1.5]]) - y / 2) / 3.25**0.5), axis=0)
    effects = effects * [[1], [0]]
    weights = (
        [[0.8], [0.2]] * stats.gamma.pdf(y, 5, scale=0.2) * stats.norm.pdf(0.15, effects, 0.06)
    )
    top = 1 + (weights * (y + 3 * effects)).sum() / weights.sum()
    assert found.bounds[1] == pytest.approx(top, abs=0.02)


def test_a_groups_share_has_the_size_of_a_rare_loss_that_its_members_tell_together():
    text = """param x ~ triangular(0, 0.8, 2.2); param y ~ uniform(0.2, 1.8); assume a support 0.05
    assume b support 0.05; group g = b, x, y
    observe o = 1.6 ~ normal(x * y + a / 2, 0.5); observe p = 1.6 ~ normal(x, 0.25)
    query q = (if b then x else y / 2) + x * y - 1276 * (a * x > 2.136)"""
    middles = np.arange(0.001, 2.2, 0.002), np.arange(0.201, 1.8, 0.002)
    a, b, x, y = np.meshgrid([0, 1], [0, 1], *middles, indexing="ij", sparse=True)
    weights = stats.triang.pdf(x, 0.8 / 2.2, 0, 2.2) * stats.norm.pdf(1.6, x, 0.25)
    weights = weights * stats.norm.pdf(1.6, x * y + a / 2, 0.5) / 19.0 ** (a + b)
    q = np.where(b, x, y / 2) + x * y - 1276 * a * (x > 2.136)
    q -= np.average(q, weights=weights)
    truth = ((weights * q).sum(axis=0) ** 2 / weights.sum(axis=0)).sum() / (weights * q**2).sum()
    assert group_share(text) == pytest.approx(truth, abs=0.02)


def test_an_independent_group_explains_all_that_does_not_turn_on_the_rest():
    text = """param x ~ normal(0, 1); param y ~ normal(0, 1); param u ~ normal(0, 1); group g = x, y
    query q = x * y / 2 - 1000 * (abs(x) > 3.5 and u + y * (if x > 0 then 1 else -1) > 1)"""
    chances = special.ndtr(SCORES - 1)  # given the group, in the tails of x
    truth = (NORMAL @ chances**2) / (NORMAL @ chances)
    assert group_share(text) == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("other", ["= 0", "in [0, 1]"])
def test_bounds_reach_the_lowest_tooth_that_is_not_ruled_out(other):
    text = f"""param x in [0.4, 1.6]; param v {other}; param y ~ student_t(20, 1, 0.35)
    assume a support 0.1; require x > 0.894
    observe o = 1.6 ~ normal(x * y + a / 2 + v / 5, 0.4)
    query q = max(y, 0.9) + x / 10 + mod(13 * x, 1) + v * x / 3"""
    x, y = np.arange(12, 21)[:, None] / 13, 1 + SCORES / 2
    fits = 9 * stats.norm.pdf(1.6, x * y, 0.4) + stats.norm.pdf(1.1, x * y, 0.4)
    weights = fits * stats.t.pdf(y, 20, 1, 0.35)
    low = np.average(y.clip(0.9) + x / 10, axis=1, weights=weights).min()
    assert answer(text).bounds[0] == pytest.approx(low, abs=0.01)


@pytest.mark.parametrize(
    ("loss", "shape"),
    [
        ("logistic(40 * (x - 2.4))", lambda x: special.expit(40 * (x - 2.4))),
        ("max(x - 2.4, 0)", lambda x: (x - 2.4).clip(0)),
    ],
)
def test_a_loss_that_data_make_rare_is_also_sought_where_they_may_mislead(loss, shape):
    x = np.arange(0.00025, 6, 0.0005)
    fits = 0.999 * stats.norm.pdf(1.4, x, 0.2) + 1e-6 * stats.norm.pdf(1.4, x - 1, 0.2)
    weights = fits * stats.weibull_min.pdf(x, 2.5, scale=1.1)
    size = round(1 / np.average(shape(x), weights=weights))
    text = f"""param x ~ weibull(2.5, 1.1); assume a support 0.001; assume b support 0.001
    require a or not b; observe o = 1.4 ~ normal(x - b, 0.2); query q = x - {size} * {loss}"""
    assert answer(text).mean == pytest.approx(np.average(x, weights=weights) - 1, abs=0.03)


def test_noise_does_not_stop_a_bound_just_short_of_a_steep_edge():
    text = """param x ~ lognormal(0, 0.4); param y in [0.4, 1.6]
    assume a support 1%; evidence e on a { if_true: 0.9; if_false: 0.1 }
    assume b support 0.5; require a or not b; observe o2 = 0.6 ~ normal(x * y + a / 2, 0.5)
    query q = max(x - y, 0) - 12400 * max(x - exp(1), 0)"""
    x = np.exp(0.4 * SCORES)
    fits = 0.009 * stats.norm.pdf(0.1, 0.4 * x, 0.5) + 0.0495 * stats.norm.pdf(0.6, 0.4 * x, 0.5)
    low = np.average((x - 0.4).clip(0) - 12400 * (x - math.e).clip(0), weights=NORMAL * fits)
    assert answer(text).bounds[0] == pytest.approx(low, rel=0.005)


@pytest.mark.parametrize(("name", "seed"), [("s", 0), ("both", 1)])
def test_a_study_of_a_rare_loss_allows_for_false_alarms_too_rare_to_be_drawn(name, seed):
    text = """param x ~ normal(0, 1); query q = 0.5 + x / 3 - 1e7 * (abs(x) > 5.199)
    decision d { option go = q; option stop = 0 }; plan s ~ student_t(8, x, 0.3)
    assume b support 0.5; plan idle on b { if_true: 0.8; if_false: 0.3 }; plan both = s and idle"""
    x, seen = np.arange(-8, 8, 0.002), np.arange(-15, 15, 0.02)[:, None]
    weights, q = stats.norm.pdf(x) * 0.002, 0.5 + x / 3 - 1e7 * (abs(x) > 5.199)
    joint, mean = weights * stats.t.pdf(seen, 8, x, 0.3) * 0.02, weights @ q
    removed = ((joint @ (q - mean)) ** 2 / joint.sum(axis=1)).sum() / (weights @ (q - mean) ** 2)
    plan = sgalang.loads(text).run(only=["queries", "plans"], seed=seed).plans[name]
    assert plan.queries["q"].reduction == pytest.approx(removed, rel=0.06)
    assert plan.decisions["d"].evsi == pytest.approx((joint @ q).clip(0).sum(), abs=0.003)
