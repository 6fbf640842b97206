"""Published figures on networks of uncertain arrows, against weighted draws of the prior."""

import numpy as np
import pytest
from running import answer, assert_near, posterior_of, run
from scipy import stats

from sgalang.engine import UnitDraw, WorldFunction
from sgalang.engine.rejection import accepted_draws

LINKS, SIZE = 6, 2_000_000


def chain(node, more):
    lines = ["node N0 ~ bernoulli(0.5)", f"query q = ate(N0, N{LINKS})", more]
    for at in range(1, LINKS + 1):
        lines.append(node.format(at=at, last=at - 1))
        lines.append(f"edge N{at - 1} -> N{at} support 0.85 else N{at - 1} = 0")
    return "\n".join(lines)


def moments(values, weights):
    mean = np.average(values, weights=weights)
    return mean, np.average((values - mean) ** 2, weights=weights) ** 0.5


def test_a_figure_on_a_chain_of_uncertain_tables():
    table = "node N{at} ~ table(N{last}) {{ N{last}=0: 0.1; N{last}=1: 0.8; certainty: 30 }}"
    result = run(chain(table, "observe o = 0.13 ~ normal(q, 0.03)"))
    rng = np.random.default_rng(0)
    holds = rng.random((LINKS, SIZE // 4)) < 0.85
    effect = (holds * (rng.beta(24, 6, holds.shape) - rng.beta(3, 27, holds.shape))).prod(axis=0)
    weights = stats.norm.pdf(0.13, effect, 0.03)
    found, (mean, sd) = result.queries["q"], moments(effect, weights)
    assert (found.method, found.converged) == ("rejection sampling", True)
    assert_near(found, mean)
    assert found.sd == pytest.approx(sd, rel=0.02)
    support = np.average(holds[2], weights=weights)
    assert result.assumptions["N2->N3"].support == pytest.approx(support, abs=2e-4)


def test_a_figure_on_an_average_over_sampled_units():
    """E sin(b + Z) is sin(b) exp(-1/2)."""
    parts = [f"assume a{at} support 0.7\nparam b{at} ~ uniform(0, 0.3)" for at in range(6)]
    total = " + ".join(f"a{at} * b{at}" for at in range(6))
    found = answer(
        "\n".join(parts)
        + f"\nquery q = {total}\nnode Y = sin(q + normal(0, 1))"
        + "\nobserve o = 0.4 ~ normal(E(Y), 0.02)"
    )
    rng = np.random.default_rng(0)
    slope = ((rng.random((6, SIZE)) < 0.7) * rng.uniform(0, 0.3, (6, SIZE))).sum(axis=0)
    mean, sd = moments(slope, stats.norm.pdf(0.4, np.sin(slope) * np.exp(-0.5), 0.02))
    assert found.method == "rejection sampling"
    assert_near(found, mean)
    assert found.sd == pytest.approx(sd, rel=0.03)


@pytest.mark.parametrize(("loss", "serves"), [(0.1, True), (1e4, False)])
def test_it_is_not_used_where_units_too_rare_to_be_drawn_may_hold_the_figure(loss, serves):
    posterior = posterior_of(f"""
    param b ~ uniform(0, 1)
    node Y = sin(b + normal(0, 1)) + {loss} * (sin(b * normal(0, 1)) + normal(0, 1) > 5)
    observe o = 0.3 ~ normal(E(Y), 0.1)
    """)
    function = WorldFunction([posterior.components[0].solved.log_weight], 0)
    worlds = {function.leaves[0]: (np.arange(512) + 0.5) / 512}
    [logs] = function(worlds, 512, UnitDraw(0, 0, 128)).full
    assert bool(accepted_draws(function, worlds, logs, 1e10)) == serves


def test_joint_chances_of_assumptions_come_from_one_sample_and_add_up():
    posterior = posterior_of("""
    assume a support 0.6
    assume b support 0.3
    assume c support 1
    assume d support 1
    param g ~ uniform(0, 2)
    observe o = 1 ~ normal(g * (a + b), 0.5)
    query q = a + b + c + d
    """)
    states, levels = [(0, 0), (0, 1), (1, 0), (1, 1)], (np.arange(1000) + 0.5) / 500
    fits = [stats.norm.pdf(1, levels * (a + b), 0.5).mean() for a, b in states]
    weights = np.outer([0.4, 0.6], [0.7, 0.3]).ravel() * fits
    found = [posterior.chance({"a": bool(a), "b": bool(b)}) for a, b in states]
    assert found == pytest.approx(weights / weights.sum(), abs=0.003)
    assert sum(found) == pytest.approx(1, abs=1e-12)
    assert posterior.chance({"c": False, "d": True}) == 0
