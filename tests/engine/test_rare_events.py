"""A rare loss counts however it is written, and every analysis sees it."""

import math

import numpy as np
import pytest
from engine.rare_losses import (
    BESIDE_NOISE,
    EVEN,
    LOSSES,
    OVER,
    TAIL,
    TRUTH,
    assumptions,
    joined,
    model_of,
)
from running import answer, assert_near, posterior_of, refusal, run
from scipy import stats

import sgalang

LEVEE = """
param z ~ normal(0, 1)
param upkeep ~ normal(100, 10)
assume dam support 0.5
query q = upkeep + 1e9 * (z + 1e-9 * z^3 > 4.75) * (1 - dam)
decision d { option keep = -q; option raise_it = -400 }
"""
CHANCE = TAIL(4.75) / 2


@pytest.mark.parametrize("kind", LOSSES)
def test_a_rare_loss_counts_in_a_sampled_mean(kind):
    found = answer(model_of(kind))
    assert found.error < 15 and found.converged
    assert found.mean == pytest.approx(TRUTH, abs=min(5 * found.error + 0.5, 45))


def test_the_spread_and_the_ordinary_quantiles_are_both_right():
    found = answer(LEVEE)
    assert found.sd == pytest.approx(1e9 * CHANCE**0.5, rel=0.02)
    assert found.quantiles["0.95"] == pytest.approx(stats.norm(100, 10).ppf(0.95), rel=0.002)


def test_decisions_drivers_and_the_value_of_information_see_the_same_worlds():
    result = sgalang.loads(LEVEE).run()
    decision, drivers = result.decisions["d"], result.queries["q"].drivers
    assert decision.best == "raise_it"
    assert decision.evppi["z"] == pytest.approx(300, rel=0.01)
    assert decision.evppi["dam"] == pytest.approx(150, rel=0.02)
    assert (drivers["z"].first, drivers["z"].total) == pytest.approx((0.5, 1), abs=0.03)
    assert (drivers["dam"].first, drivers["dam"].total) == pytest.approx((0, 0.5), abs=0.03)
    assert drivers["dam"].if_fails == pytest.approx(100 + 2e9 * CHANCE, rel=0.03)


def test_a_loss_that_is_small_beside_what_options_share_still_decides():
    text = """
    param z ~ normal(0, 1); param shared ~ normal(0, 1e9)
    decision d {
      option keep = min(shared, 1e12) - 1e9 * (z^3 > 107)
      option insure = min(shared, 1e12) - 400
    }
    """
    assert run(text, only=["decisions"]).decisions["d"].best == "insure"


def test_nothing_is_tilted_where_nothing_rare_matters():
    text = "param x ~ normal(5, 1); param y ~ 1 to 3\nquery q = max(x, 0) * y + (x > 9)"
    posterior = posterior_of(text)
    assert posterior.job([posterior.model.queries["q"].value], 1).tilts.worlds is None


def test_a_domain_error_counts_unless_it_is_very_unlikely():
    text = "param z ~ normal(0, 1)\nquery q = 1e3 * (z > 3.5) + 1e-9 * log({} - z)"
    assert "must be" in refusal(text.format(4))
    assert answer(text.format(5.7)).mean == pytest.approx(1e3 * TAIL(3.5), rel=0.002)


def test_a_mean_that_the_tail_makes_infinite_is_not_given():
    assert not answer("param u ~ uniform(0, 1)\nquery q = min(1 / u, 1e200)").converged
    found = answer("param u ~ uniform(0, 1)\nquery q = min(u^-0.5, 1e200)")
    assert found.sd is None
    assert found.mean == pytest.approx(2, rel=0.002)


@pytest.mark.parametrize("node", ["normal(6 * a * b, 1)", "student_t(30, 6 * a * b, 1)"])
def test_data_lift_a_rare_assumption(node):
    text = (
        f"assume a support 1e-7\nparam b ~ normal(1, 0.01)\nobserve seen = 6 ~ {node}\nquery q = a"
    )
    noise = stats.norm if node.startswith("normal") else stats.t(30)
    odds = 1e-7 * noise.pdf(0) / noise.pdf(6) / math.hypot(1, 0.06)
    assert answer(text).mean == pytest.approx(odds / (1 + odds), rel=0.02)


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


def test_bounds_keep_to_what_a_requirement_allows():
    text = """param x in [0, 2]; param k ~ normal(0, 1); require x > 1
    observe seen = 30 ~ poisson(10 * x * exp(k)); query q = min(x + 1e-9 * k, 9)"""
    assert answer(text).bounds == pytest.approx([1, 2], abs=0.01)


@pytest.mark.parametrize(
    ("node", "cut", "law"),
    [
        ("types(X)", 0.0005, stats.beta(2, 2)),
        ("table(X) { X=0: 0.2; X=1: 0.7; certainty: 40 }", 0.33, stats.beta(28, 12)),
    ],
)
def test_a_rare_loss_may_turn_on_unknown_shares(node, cut, law):
    text = f"node X ~ bernoulli(0.5)\nnode Y ~ {node}\nquery q = 1e9 * (P(Y | do(X=1)) < {cut})"
    assert answer(text).mean == pytest.approx(1e9 * law.cdf(cut), rel=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_a_smooth_bump_is_found_though_wide_worlds_reach_only_its_foot(seed):
    mean = math.exp(-9 / (1 + 1 / 40)) / 41
    text = f"""param v ~ normal(0, 1); param x0 ~ normal(0, 1); param x1 ~ normal(0, 1)
    query q = min(v, 9) + {0.3 / mean:.10g} * exp(-20 * ((x0 - 3)^2 + (x1 - 3)^2))"""
    assert answer(text, seed=seed).mean == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(("bar", "is_hidden"), [(0.88, True), (0.5, False), (1.5, False)])
def test_a_loss_in_shares_that_cannot_be_moved_is_not_passed_over(bar, is_hidden):
    """The chance is beta(12.8, 12.8), which passes 0.88 about once in a million."""
    found = answer(f"""node A ~ types(); node B ~ types(); node C ~ types()
    node Y ~ types(A, B, C) {{ prior: 0.1 }}
    param v ~ normal(0, 1)
    query q = min(v, 9) + 1e6 * (P(Y | do(A=1, B=1, C=1)) > {bar})""")
    assert found.converged is not is_hidden


def test_a_product_of_uncommon_shares_of_units_gets_units_enough():
    nodes = joined("node x{} ~ normal(0, 1)", 4, "\n")
    share = f"P({joined('x{0}^3 + x{0} > 10', 4, ' and ')})"
    found = answer(
        f"param v ~ normal(0, 1)\n{nodes}\nquery q = min(v, 9) + {share} / {TAIL(2) ** 4}"
    )
    assert found.converged and (found.mean, found.sd) == pytest.approx((1, 1), abs=0.03)


def test_the_flared_ends_of_a_thin_tube_are_drawn():
    text = f"""param v ~ normal(0, 1); index t = 1 to 6; param u[t] ~ uniform(0, 1)
    query q = min(v, 9) + (max(u[i] for i in t) - min(u[i] for i in t) < 0.04) / {5.8 * 0.04**5}"""
    assert answer(text, seed=1).mean == pytest.approx(1, abs=0.025)


def test_a_rare_harm_at_a_new_site_after_trials_at_many():
    """It needs the spread among sites far in its tail, with every site following."""
    rng = np.random.default_rng(3)
    seen = rng.normal(0.3, 0.25, 16).round(3)
    lines = ["param mu ~ normal(0, 1); param tau ~ uniform(0, 2); param new ~ normal(mu, tau)"]
    for at, each in enumerate(seen):
        lines.append(f"param e{at} ~ normal(mu, tau); observe o{at} = {each} ~ normal(e{at}, 0.15)")
    mu, tau = np.linspace(-2, 2, 801)[:, None], np.arange(0.0025, 2, 0.005)
    logs = sum(stats.norm.logpdf(each, mu, np.hypot(tau, 0.15)) for each in seen) - mu**2 / 2
    truth = np.average(stats.norm.cdf(-1.5, mu, tau), weights=np.exp(logs - logs.max()))
    found = answer("\n".join([*lines, "query q = 1e6 * (new < -1.5)"]))
    assert found.converged and found.mean == pytest.approx(1e6 * truth, rel=0.04)


@pytest.mark.parametrize("seed", [3, 5, 6])
def test_a_rare_world_s_loss_that_falls_on_one_unit_in_fifty(seed):
    text = """param v ~ normal(0, 1); param z ~ normal(0, 1); node A ~ normal(0, 1)
    query q = min(v, 9) + 1e7 * P(min(A - 2.04, z - 4.5) > 0)"""
    assert answer(text, seed=seed).mean == pytest.approx(1e7 * TAIL(2.04) * TAIL(4.5), rel=0.01)


def test_the_links_of_a_chain_that_underflows_are_not_searched_one_by_one(monkeypatch):
    lines = ["param p1 ~ beta(20, 80); param p2 ~ beta(5, 95); param p3 ~ beta(25, 75)"]
    lines += ["param well0 = 1; param sick0 = 0"]
    for t in range(1000):
        lines.append(f"param well{t + 1} = well{t} * (1 - p1 - p2)")
        lines.append(f"param sick{t + 1} = sick{t} * (1 - p3) + well{t} * p1")
    posterior, followed = posterior_of("\n".join(lines)), []
    monkeypatch.setattr(
        "sgalang.engine.rare.seeking._Searches.follow", lambda _, each: followed.append(each)
    )
    inputs = posterior.model.inputs
    values = [inputs[f"{state}{t}"].value for t in range(940, 1000) for state in ("well", "sick")]
    posterior.job(values, len(values))
    assert 0 < len(followed) < 20


@pytest.mark.parametrize("kind", BESIDE_NOISE)
def test_rare_steps_are_found_beside_noise_on_every_seed(kind):
    means = [answer(model_of(f"rare steps in {kind}"), seed=seed).mean for seed in range(5)]
    assert means == pytest.approx([TRUTH] * 5, rel=0.02)


@pytest.mark.parametrize("years", [2, 4000])
def test_a_limit_that_cancels_out_until_it_binds(years):
    text = f"""{EVEN}; param w ~ normal(1e-3, 3e-4); index y = 1 to {years}
    param net[y] = (w * y + 1e8 * {OVER} * y - 1e8 * min({OVER} * y, 0)) / y
    query q = sum(net[t] for t in y) / {years}"""
    assert answer(text).mean == pytest.approx(1e-3 + 1e8 * 0.003**4 / 24, rel=0.02)


def test_a_small_cost_is_not_lost_beside_a_vast_loss():
    text = f"""{assumptions(4, 0.999)}; param w ~ normal(0, 1)
    query q = 1 + tanh(w) + 1e12 * (1 - max(a0, a1, a2, a3))"""
    assert answer(text).mean == pytest.approx(2, rel=0.01)


def test_a_loss_is_found_behind_gates_of_which_some_mostly_hold():
    """Ten ways lead from the loss to the answer, each open one time in ten."""
    text = "param z ~ normal(0, 1)\nparam noise ~ normal(0, 1)\n"
    text += "param loss = 1e7 * (z^3 + z > 95.625)\n"
    text += "".join(f"assume a{at} support 0.1\n" for at in range(10))
    ways = " + ".join(f"(if a{at} then max(loss, {-at}) else 0)" for at in range(10))
    assert_near(answer(f"{text}query q = {ways} + noise"), 1e7 * TAIL(4.5))
