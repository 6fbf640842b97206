"""Options and values of information, against closed forms and nested brute force."""

import itertools
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from pytest import approx
from scipy import stats

import sgalang
from sgalang.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"


def decision(text, **options):
    return sgalang.loads(text).run(only=["decisions"], **options).decisions["d"]


def midpoints(count):
    return (np.arange(count) + 0.5) / count


def worst_mean(values, weights, part):
    order = np.argsort(values, axis=None)
    passed = np.minimum(np.cumsum(np.broadcast_to(weights, values.shape).ravel()[order]), part)
    return (np.diff(passed, prepend=0) * values.ravel()[order]).sum() / part


def test_listed_worlds_are_exact_and_split_ties():
    found = decision("""
        assume a support 0.6
        assume b support 0.3
        decision d { option go = 10*a + 5*b - 5; option stay = 0 }
    """)
    assert (found.best, found.tied) == ("go", [])
    assert found.options["go"].chance_best == approx(0.6 + 0.12 / 2)
    assert (found.evpi, found.evpi_error) == (approx(0.28 * 5), 0)
    assert found.evppi == {"a": approx(0.4 * 3.5), "b": 0}


def test_three_curved_options_after_an_observation_against_nested_sums():
    found = decision("""
        param x ~ uniform(0, 2)
        param y ~ uniform(0, 2)
        assume a support 0.5
        observe seen = 1 ~ student_t(4, x*y, 0.4)
        decision d { option one = sin(3*x) + a*y; option two = x*x - y; option three = 0.6 }
    """)
    x, y, a = np.meshgrid(2 * midpoints(300), 2 * midpoints(300), [0, 1], indexing="ij")
    weights = stats.t.pdf(1, 4, x * y, 0.4)
    options = np.array([np.sin(3 * x) + a * y, x * x - y, 0.6 + 0 * x]) * weights / weights.sum()
    now = options.sum(axis=(1, 2, 3)).max()
    assert found.evpi == approx(
        options.max(axis=0).sum() - now, abs=min(4 * found.evpi_error, 0.01)
    )
    for name, others in {"x": (2, 3), "y": (1, 3), "a": (1, 2)}.items():
        truth = options.sum(axis=others).max(axis=0).sum() - now
        assert found.evppi_error[name] < 0.004
        assert found.evppi[name] == approx(truth, abs=4 * found.evppi_error[name])


def test_an_input_that_cannot_change_the_choice_is_worth_nothing():
    found = decision("""
        param x ~ normal(0.2, 1)
        param scale ~ 1 to 3
        decision d { option go = x * scale; option stay = 0 }
    """)
    assert found.evppi["scale"] <= 2 * found.evppi_error["scale"] < 0.002


def test_the_worst_part_against_every_way_to_choose():
    found = decision("""
        param k ~ discrete(0: 0.1, 1: 0.3, 2: 0.6)
        assume a support 0.7
        decision d { option bold = 5*k + 4*a - 6; option safe = 1 + a - k/2; worst: 25% }
    """)
    k, a = np.meshgrid([0, 1, 2], [0, 1], indexing="ij")
    weights = np.outer([0.1, 0.3, 0.6], [0.3, 0.7])
    bold, safe = 5 * k + 4 * a - 6, 1 + a - k / 2
    now = worst_mean(safe, weights, 0.25)
    assert (found.best, found.options["safe"].value) == ("safe", approx(now))
    assert found.options["bold"].mean > found.options["safe"].mean
    assert found.evpi == approx(worst_mean(np.maximum(bold, safe), weights, 0.25) - now)
    for name, signal in {"k": k, "a": a}.items():
        rules = itertools.product([False, True], repeat=3)
        best = max(
            worst_mean(np.where(np.take(r, signal), bold, safe), weights, 0.25) for r in rules
        )
        assert found.evppi[name] == approx(best - now)


def test_the_worst_part_with_a_continuous_signal():
    found = decision("""
        param x ~ normal(1, 1)
        param y ~ normal(0, 1)
        decision d { option go = x + y; option stay = 0; worst: 60% }
    """)
    value = 1 - 2**0.5 * stats.norm.pdf(stats.norm.ppf(0.6)) / 0.6
    assert found.options["go"].value == approx(
        value, abs=min(4 * found.options["go"].value_error, 0.01)
    )
    x, y = np.meshgrid(*[stats.norm.ppf(midpoints(400))] * 2)
    rules = (np.where(x + 1 > cut, x + 1 + y, 0) for cut in np.linspace(0, 1.5, 16))
    best = max(worst_mean(each, 1 / x.size, 0.6) for each in rules)
    assert found.evppi["x"] == approx(best - value, abs=0.004)


def test_intervals_may_reverse_a_decision():
    text = """
        assume a support [0.4, 0.9]
        param gain in [8, 12]
        decision d { option go = gain*a - COST; option stay = 0 }
    """
    found = decision(text.replace("COST", "5"))
    [reversal] = found.reversals
    assert (found.robust, reversal.option, reversal.by) == (False, "stay", approx(1.8))
    assert reversal.at == approx({"a.support": 0.4, "gain": 8})
    assert found.options["go"].bounds == approx([-1.8, 5.8])
    assert decision(text.replace("COST", "3")).robust


def test_equal_options_are_tied_and_one_with_no_mean_leaves_no_best():
    text = "param x ~ normal(0, 1)\ndecision d {{ option go = {}; option stay = 0 }}"
    assert decision(text.format("x")).tied == ["stay"]
    found = decision(text.format("1 / x"))
    assert (found.best, found.evpi) == (None, None)
    assert "both signs" in found.null_because


def test_the_two_rankings_differ():
    result = sgalang.loads("""
        param wide ~ uniform(0, 100)
        assume legal support 0.9 { cost: 0.5 }
        query gain = if legal then wide else -10
        decision d { option go = gain; option stay = 0 }
    """).run()
    ranks = [(each.name, each.decision_rank, each.variance_rank) for each in result.priorities]
    assert ranks[0] == ("legal", 1, 2)
    assert ranks[1][::2] == ("wide", 1)
    assert result.priorities[0].net == approx(0.5, abs=0.01)


def test_a_run_ends_with_the_checks_that_are_worth_their_cost():
    output = CliRunner().invoke(main, ["run", str(EXAMPLES / "alley_gating.sga")]).stdout
    closing = output.partition("What to check next\n")[2]
    assert closing.startswith("  1. locked")
    assert "  2. risk" in closing and "barrier" not in closing  # it costs 30,000, for 2,320


def test_dependence_lifts_confidence_above_the_product_of_the_links():
    for name in ("inferential_relevance", "evidential_interdependence"):
        [claim] = sgalang.load(EXAMPLES / f"{name}.sga").run().queries.values()
        assert claim.weakest_link.product + 0.01 < claim.mean <= claim.weakest_link.min + 1e-12


def test_a_constant_option_beside_a_sampled_one_has_converged():
    text = "param x ~ normal(0, 1)\ndecision d { option go = tanh(x); option stop = 0 }"
    assert sgalang.loads(text).run().decisions["d"].caution is None


def test_a_cautious_decision_can_be_reversed_at_the_far_end_of_an_interval():
    text = """
    param b in [-1, 1]
    param n ~ normal(0, 0.1)
    decision d { worst: 10%; option x = b + n; option y = 0.1 }
    """
    found = sgalang.loads(text).run().decisions["d"]
    [reversal] = found.reversals
    assert (found.best, found.robust, reversal.at) == ("y", False, {"b": 1})
    assert reversal.by == approx(0.9 - stats.norm.pdf(stats.norm.ppf(0.1)), abs=0.002)
