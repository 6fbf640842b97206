"""Sampled answers against closed forms that the compiler does not know."""

import math
import random

import numpy as np
import pytest
from running import answer, assert_near, run
from scipy import integrate, stats


def wave(seed):
    """E sin(b + sZ) is sin(b) exp(-s²/2), and b is normal too."""
    rng = random.Random(seed)
    mean, sd, noise, support = (
        round(rng.uniform(*ends), 2) for ends in ((0, 2), (0.3, 1), (0.3, 1.5), (0.3, 0.9))
    )
    text = f"""
    param b ~ normal({mean}, {sd})
    node X ~ bernoulli(0.5)
    node Y = sin(b*X + normal(0, {noise * 0.6}) + normal(0, {noise * 0.8}))
    edge X -> Y support {support}
    query q = ate(X, Y)
    """
    damping = math.exp(-(noise**2) / 2)
    first = support * damping * math.sin(mean) * math.exp(-(sd**2) / 2)
    second = support * damping**2 * (1 - math.cos(2 * mean) * math.exp(-2 * sd**2)) / 2
    return text, first, math.sqrt(second - first**2)


def test_the_truth_lies_within_three_errors_about_as_often_as_it_should():
    misses = []
    for seed in range(120):
        text, mean, sd = wave(seed)
        found = answer(text, seed=seed, tolerance=0.005)
        assert found.converged and 0 < found.error <= 0.005 * found.sd
        assert found.sd == pytest.approx(sd, rel=0.02)
        misses.append((found.mean - mean) / found.error)
    assert (np.abs(misses) > 3).sum() <= 4  # one is expected, with 16 replicates
    assert 0.6 < np.std(misses) < 1.35


@pytest.mark.parametrize("known", ["", "observe o = 1 ~ normal(sin(w), 0.5)"])
def test_the_errors_of_quantiles_are_honest(known):
    # Eight draws make one lognormal, and what is known of `w` only weights the worlds.
    terms = " + ".join(f"x{at}" for at in range(8))
    text = "".join(f"param x{at} ~ normal(0, 0.25)\n" for at in range(8))
    text += f"param w ~ normal(0, 1)\n{known}\nquery q = exp({terms}) + 1e-9 * w"
    truth, misses = stats.lognorm(0.25 * 8**0.5), []
    for seed in range(40):
        found = answer(text, seed=seed, tolerance=0.01)
        errors = found.quantile_errors.items()
        misses.append([(found.quantiles[q] - truth.ppf(float(q))) / error for q, error in errors])
    spreads = np.sqrt(np.square(misses).mean(axis=0))
    assert ((spreads > 0.6) & (spreads < 1.4)).all()


def test_unit_noise_does_not_widen_the_spread_or_shift_quantiles_and_claims():
    # The noise among units is ten times the spread among worlds.
    result = run("""
    param b ~ normal(1, 0.1)
    node Y = b + tanh(normal(0, 1)) * exp(normal(0, 0.5)) + sin(normal(0, 2))
    query q = E(Y)
    query above = q > 1.1
    """)
    found = result.queries["q"]
    assert found.units and found.converged
    assert found.sd == pytest.approx(0.1, rel=0.01)
    assert found.quantiles["0.95"] == pytest.approx(stats.norm.ppf(0.95, 1, 0.1), abs=0.002)
    assert_near(result.queries["above"], stats.norm.sf(1))


def test_with_no_doubt_among_worlds_there_is_no_spread_and_the_error_follows_the_units():
    found = answer("node Y = sin(normal(1, 1) + normal(0, 1))\nquery q = E(Y)")
    assert found.sd == 0 and found.converged
    assert 0 < found.error <= 0.0005 * 0.64
    assert_near(found, math.sin(1) * math.exp(-1))


def test_a_rare_condition_is_met_by_taking_more_units():
    found = answer(
        "param m in [-0.1, 0.1]\nnode Z ~ normal(m, 1)\nquery q = E(Z | Z > 2.5)", tolerance=0.01
    )
    truth = integrate.quad(lambda m: 5 * stats.truncnorm.mean(2.5 - m, np.inf, m), -0.1, 0.1)[0]
    assert found.undefined == 0
    assert_near(found, truth)


def test_a_closed_path_is_exactly_zero_through_any_function():
    result = run(
        """
    param b ~ 1 to 3
    node X ~ bernoulli(0.5)
    node M = 0.3 + b * X * exp(normal(0, 1)) + 0.1
    node Y = log(1.7 + M^1.3 + exp(normal(0, 1))) + tanh(M) / 3
    edge X -> M support 0.6 else X = 0.3
    query q = E(Y | do(X=1)) - E(Y | do(X=0))
    query nothing = q == 0
    query helped = P(Y[X=1] > Y[X=0])
    """,
        tolerance=0.01,
    )
    assert result.queries["q"].quantiles["0.25"] == 0
    assert result.queries["nothing"].mean == pytest.approx(0.4, abs=0.002)
    assert result.queries["helped"].mean == pytest.approx(0.6, abs=0.002)


def test_a_claim_with_no_hits_has_an_error_of_three_over_n():
    found = answer("param a ~ normal(0, 1)\nparam b ~ normal(0, 1)\nquery q = a * b > 40")
    assert (found.mean, found.error) == (0, pytest.approx(3 / found.worlds))


def test_heavy_tails_are_not_passed_off_as_converged():
    found = answer("param u ~ uniform(0, 1)\nquery q = u^-0.9")
    assert not found.converged and "heavy" in found.caution
    assert found.quantiles["0.5"] == pytest.approx(2**0.9, rel=0.001)


def test_a_rare_large_value_is_not_a_heavy_tail():
    text = (
        "assume a support 0.002\n"
        "param b ~ normal(0, 1)\n"
        "query q = if a then 1000 + exp(sin(b)) * b else sin(b)"
    )
    assert answer(text).converged


def test_a_mean_that_does_not_exist_is_not_given():
    assert answer("param t ~ student_t(1, 0, 1)\nquery q = 2 * t").mean is None
    found = answer("param t ~ student_t(2, 5, 1)\nquery q = t")
    assert (found.mean, found.sd) == (5, None)


def test_an_unrelated_edit_or_a_reordering_moves_no_answer():
    text, _, _ = wave(1)
    lines = [
        *reversed(text.splitlines()),
        "param aaa ~ normal(0, 1)",
        "node A = aaa + normal(0, 1)",
        "query r = E(sin(A))",
    ]
    assert answer("\n".join(lines)) == answer(text)
    assert answer(text, seed=1).mean != answer(text).mean


def test_any_number_of_jobs_gives_the_same_result():
    text, _, _ = wave(2)
    assert run(text, jobs=1).to_dict() == run(text, jobs=3).to_dict()


def test_a_rare_loss_is_seen_and_turns_the_decision():
    result = run(
        """
    assume disaster support 1e-6
    param loss ~ lognormal(20, 1)
    param gain ~ normal(100, 10)
    query q = gain - disaster * min(loss, 1e10)
    decision d { option go = q; option stop = 0 }
    """,
        only=["queries", "decisions"],
    )
    capped = integrate.quad(
        lambda z: min(math.exp(20 + z), 1e10) * stats.norm.pdf(z), -9, 9, points=[3]
    )[0]
    assert_near(result.queries["q"], 100 - 1e-6 * capped)
    assert result.queries["q"].error < 20
    assert (result.decisions["d"].best, result.decisions["d"].evpi) == (
        "stop",
        pytest.approx(100, rel=0.02),
    )


def test_data_can_lift_a_rare_assumption():
    found = answer(
        "assume q1 support 1e-6\n"
        "param z ~ gamma(20, 0.05)\n"
        "observe p = 6 ~ normal(q1 * 10 * z, 1)\n"
        "query q = q1"
    )
    fit = integrate.quad(
        lambda z: stats.gamma.pdf(z, 20, scale=0.05) * stats.norm.pdf(6 - 10 * z), 0, 4
    )[0]
    assert_near(found, 1 / (1 + (1 - 1e-6) * stats.norm.pdf(6) / (1e-6 * fit)))
    assert found.error < 0.001


def test_a_far_quantile_takes_enough_units():
    found = answer(
        "param b ~ normal(0, 1)\nnode X ~ normal(0, 1)\nquery q = quantile(X + 10*b, 0.99)",
        tolerance=0.01,
    )
    assert found.mean == pytest.approx(stats.norm.ppf(0.99), abs=0.05)


def test_a_sampled_threshold_never_claims_to_be_exact():
    for cut in np.linspace(1, 6, 25):
        found = answer(f"param g ~ gamma(3, 1)\nquery q = tanh(g / 9) > {np.tanh(cut / 9)}")
        assert found.error > 0
        assert_near(found, stats.gamma(3).sf(cut))
