"""Switching values, failures and knock-outs, against figures worked out by hand."""

import json
import re

import numpy as np
from click.testing import CliRunner
from pytest import approx
from scipy import optimize, special, stats

import sgalang
from sgalang.cli.main import main
from sgalang.priorities.stress import stress


def stressed(text, **options):
    return stress(sgalang.loads(text), sgalang.Settings(**options))


def by_name(switches):
    return {each.name: each for each in switches}


def test_switching_values_of_supports_and_each_kind_of_parameter():
    text = """
        assume a support 0.5
        evidence seen on a { ratio: 4 }
        param gain ~ normal(10, 2)
        param extra in [-3, 3]
        param price = 6
        param unused = 3
        decision d { option go = a*gain + extra - price; option stay = 0 }
    """
    switches = by_name(stressed(text).decisions["d"].switches)
    assert {name: each.at for name, each in switches.items()} == {
        "a": approx(0.6, abs=0.003),
        "gain": approx(7.5),
        "extra": approx(-2),
        "price": approx(8),
    }
    assert (switches["price"].beyond, switches["price"].to) == ("above", "stay")
    assert switches["a"].stated_at == approx(1.5 / 5.5, abs=0.003)


def test_a_claim_switches_where_its_confidence_is_a_half():
    found = stressed("""
        assume a support 0.8
        param x ~ normal(2, 1)
        param y ~ normal(0, 1)
        query c = a and x + y > 1
    """)
    switches = by_name(found.claims["c"].switches)
    assert switches["a"].at == approx(0.5 / stats.norm.cdf(0.5**0.5), abs=0.005)
    assert switches["x"].at == approx(1 + stats.norm.ppf(0.5 / 0.8), abs=0.02)


def test_a_risk_averse_decision_and_a_choice():
    found = stressed("""
        choice market { boom: 0.9; bust: 0.1 }
        decision d { option go = if market == boom then 10 else -10; option stay = 0; worst: 50% }
    """)
    assert by_name(found.decisions["d"].switches)["market = bust"].at == approx(0.25)


def test_only_the_smallest_sets_of_failures_are_listed():
    text = "".join(f"assume {name} support 0.9\n" for name in "abcdef")
    found = stressed(text + "query q = a and (b or c) and (d or e or f)").claims["q"]
    assert [(each.assumptions, each.chance) for each in found.failures] == [
        (["a"], approx(0.1)),
        (["b", "c"], approx(0.01)),
        (["d", "e", "f"], approx(0.001)),
    ]


def test_a_failure_is_shown_with_the_error_of_its_own_few_worlds(tmp_path):
    lines = [f"assume a{i} support 0.9\nparam w{i} ~ normal(1, 0.5)" for i in range(6)]
    gain = " + ".join(f"a{i} * (1 + tanh(w{i} - 1))" for i in range(6))
    (file := tmp_path / "m.sga").write_text(
        "\n".join([*lines, f"decision d {{ option go = {gain}; option stay = 4 }}"])
    )
    shown = CliRunner().invoke(main, ["stress", str(file)]).output
    figures = re.findall(r"All of: .* behind by ([\d.]+) ± ([\d.]+)", shown)
    misses = [(float(lead) - (4 - 4 * 0.9)) / float(error) for lead, error in figures]
    assert len(misses) == 10
    assert 0.3 < np.sqrt(np.mean(np.square(misses))) < 2


def test_a_set_too_large_to_find_by_trying_all():
    text = "".join(f"assume a{i} support 0.9\n" for i in range(30))
    gain = " + ".join(f"{10 if i < 8 else 1}*a{i}" for i in range(30))
    found = stressed(f"{text}decision d {{ option go = {gain}; option stay = 33 }}", tolerance=0.01)
    [failure] = found.decisions["d"].failures  # the lead is 58.8, and a large failure costs 9
    assert len(failure.assumptions) == 7
    assert (failure.margin, failure.chance) == (approx(-4.2), approx(1e-7))


def test_certain_arrows_are_cut_where_the_question_is_asked():
    found = stressed("""
        assume sure support 1
        assume nearly support 0.95
        threshold 0.9
        node X ~ bernoulli(0.5)
        node age ~ normal(2, 1)
        node M = X * sure
        node Y = M * age^2 + X * nearly
        population trial
        population town
        query there in trial = ate(X, Y)
        query here in town = ate(X, Y)
        observe seen = 6 ~ normal(there, 1)
        decision d { option go = here; option stay = 3 }
    """)
    cuts = {each.arrow: each for each in found.decisions["d"].knock_outs}
    margins = {"M->Y": -2, "X->M": -2, "sure": -2, "X->Y": 2, "age->Y": 2, "nearly": 2}
    assert {name: each.margin for name, each in cuts.items()} == approx(margins)
    assert [each.overturns for each in cuts.values()] == [True] * 3 + [False] * 3
    assert (cuts["age->Y"].stand_in, cuts["age->Y"].population) == ("2", "town")


def test_a_file_with_no_equations():
    found = stressed(
        "node X, M, Y\nedge X -> M\nedge M -> Y\nedge X -> Y support 0.3\nquery c = affects(X, Y)"
    )
    cuts = found.claims["c"].knock_outs
    assert [(each.arrow, each.margin) for each in cuts] == [
        ("M->Y", approx(0.3)),
        ("X->M", approx(0.3)),
    ]


def test_the_command(tmp_path):
    file = tmp_path / "model.sga"
    file.write_text("param x ~ normal(1, 1)\nquery q = x - 0.5\nquery r = 1 / x\n")
    text, as_json = (
        CliRunner().invoke(main, ["stress", str(file), *more]) for more in ([], ["--json"])
    )
    assert "negative below 0.5" in text.stdout
    assert "r: it has no mean" in text.stdout
    assert json.loads(as_json.stdout)["queries"]["q"]["switches"][0]["at"] == approx(0.5)


def test_a_fitted_parameter_is_judged_from_the_draws_where_no_work_is_left_for_fits():
    """Only the sum is observed, so knowing `a` leaves `b` a posterior that quadrature gives."""
    text = """
        param a ~ normal(0, 1)
        param b ~ normal(0, 0.5)
        param idle ~ normal(0, 1)
        observe o = 60 ~ binomial(100, logistic(a + b))
        observe p = 3 ~ poisson(exp(idle + a / 100))
        decision d { option go = b + 0.3; option stay = 0 }
    """
    found = stress(sgalang.loads(text), sgalang.Settings(), effort=1e-6)
    switches, grid = by_name(found.decisions["d"].switches), np.linspace(-4, 4, 2001)

    def lead(a):
        logs = stats.norm.logpdf(grid, 0, 0.5) + stats.binom.logpmf(
            60, 100, special.expit(a + grid)
        )
        return special.softmax(logs) @ grid + 0.3

    assert switches["a"].at == approx(optimize.brentq(lead, 0, 2), abs=0.02)
    assert switches["b"].at == approx(-0.3, abs=1e-6)
    assert switches["idle"].at is None and not found.skipped


NOISY = """param x ~ normal(0, 1); param y ~ normal(0, 1); assume a support 0.5
decision d {{ option go = 100 + 2500 * sin(9 * x * y) - {loss} * a; option stop = 0 }}"""


def test_no_change_is_not_claimed_where_sampling_error_could_hide_one():
    """The sine's mean is 0, so the lead is exactly 0 where `a` holds."""
    for seed in range(3):
        found = stress(sgalang.loads(NOISY.format(loss=100)), sgalang.Settings(seed=seed))
        switch = by_name(found.decisions["d"].switches).get("a")
        assert switch.at > 0.8 if switch else "sampling error" in found.skipped["a for d"]


def test_a_rough_switching_value_is_printed_with_its_error(tmp_path):
    file = tmp_path / "m.sga"
    file.write_text(NOISY.format(loss=130))
    shown = CliRunner().invoke(main, ["stress", str(file)]).stdout
    assert re.search(r"best above [78]\d% ± \d", shown)


def test_a_switch_at_a_step_among_sampled_units():
    """Past 2, a fee falls on all at once, so the lead jumps from one side of 0 to the other."""
    found = stressed("""
        param load = 1
        param gain ~ normal(1, 0.3)
        node U ~ normal(0, 1)
        node Y = logistic(gain + U) - (if load > 2 then 1 else 0)
        decision d { option go = E(Y); option stay = 0 }
    """)
    switch = by_name(found.decisions["d"].switches)["load"]
    assert (switch.beyond, switch.to) == ("above", "stay")
    assert switch.at == approx(2, abs=0.01) and switch.error < 0.02
