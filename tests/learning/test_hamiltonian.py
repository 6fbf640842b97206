import numpy as np
import pytest
from running import answer, assert_near, posterior_of
from scipy import special, stats

import sgalang
from sgalang.analysis.conditions import condition
from sgalang.engine.coordinates import Coordinates
from sgalang.engine.hamiltonian import HamiltonianChains
from sgalang.engine.linear_rows import with_linear_rows
from sgalang.engine.stacked import StackedTape
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import leaves


def space_of(posterior):
    [component] = posterior.components
    return Coordinates(with_linear_rows(component.solved.log_weight))


def test_gradients_agree_with_central_differences(tmp_path):
    rng = np.random.default_rng(0)
    rows = np.column_stack([np.arange(3).repeat(10), rng.normal(size=(30, 2))])
    np.savetxt(tmp_path / "d.csv", rows, "%.4f", ",", header="site,x,Y", comments="")
    (tmp_path / "m.sga").write_text("""
param tau ~ gamma(2, 1)
param b ~ uniform(-1, 2)
param a ~ normal(b^3, tau) { each: population }
population s from "d.csv" { site: site }
node x
node Y ~ student_t(2 + tau, a + b * x, 1 / max(tau, 1))
data d in each s from "d.csv" { site: site }
observe o = 3 ~ binomial(9, logistic(if b > 0.5 then sin(b) else log(tau)))
""")
    space = space_of(condition(sgalang.load(tmp_path / "m.sga"), sgalang.Settings()).posterior)
    tape, points = StackedTape([space.log_weight], space.inputs), rng.normal(size=(5, 20))
    found = space.by_scores(tape.with_gradient(space.given(points))[1], points)
    for row, step in zip(found, 1e-5 * np.eye(5)[:, :, None], strict=True):
        rise = tape(space.given(points + step)) - tape(space.given(points - step))
        assert row == pytest.approx(rise[0] / 2e-5, rel=1e-3, abs=1e-3)


def test_too_many_scales_for_laplace_are_sampled_from_the_prior():
    """Each of 45 values has a spread of its own, and they share one centre."""
    seen, text = np.linspace(-1, 3, 45).round(2), "param m ~ normal(0, 3)\nquery q = m\n"
    for at, value in enumerate(seen):
        text += f"param s{at} ~ uniform(0.5, 2)\nparam x{at} ~ logistic_distribution(m, s{at})\n"
        text += f"observe o{at} = {value} ~ normal(x{at}, 2)\n"
    found = sgalang.loads(text).run(only=["queries"], tolerance=0.02).queries["q"]

    gaps, middles = np.linspace(-25, 25, 1001), np.linspace(-2, 4, 301)
    own = stats.logistic.pdf(gaps, 0, np.linspace(0.505, 1.995, 150)[:, None]).mean(axis=0)
    each = stats.norm.pdf(seen[:, None, None], middles[:, None] + gaps, 2) @ own
    weights = special.softmax(np.log(each).sum(axis=0) + stats.norm.logpdf(middles, 0, 3))
    mean = weights @ middles
    assert (found.method, found.converged) == ("Hamiltonian Monte Carlo", True)
    assert found.mean == pytest.approx(mean, abs=0.06 * found.sd)
    assert found.sd == pytest.approx((weights @ (middles - mean) ** 2) ** 0.5, rel=0.05)


@pytest.mark.parametrize(
    ("seen", "fault"),
    [
        ("0 ~ student_t(100000, x, exp(1.5 * y))", "diverge"),
        ("2 ~ student_t(30, x^2 + y / 100, 0.05)", "disagree"),
    ],
)
def test_a_funnel_or_two_modes_fail_the_checks(seen, fault):
    text = f"param x ~ normal(0, 1)\nparam y ~ normal(0, 1)\nobserve o = {seen}"
    with np.errstate(all="ignore"):
        chains = HamiltonianChains(space_of(posterior_of(text)), np.random.default_rng(0), None)
        chains.settle(0)
    assert fault in chains.failure


def test_rules_that_forbid_most_of_the_prior_are_left_to_tempering():
    """Each pair's lesser value is a beta(1, 2), and the observation says next to nothing."""
    text = "".join(f"param x{at} ~ uniform(0, 1)\n" for at in range(44))
    text += "".join(f"require x{at} < x{at + 1}\n" for at in range(0, 14, 2))
    text += "".join(f"require x{at} < 0.999\n" for at in range(14, 44))
    text += f"observe o = 22 ~ normal({' + '.join(f'x{at}' for at in range(44))}, 100)\n"
    found = sgalang.loads(text + "query q = x0").run(only=["queries"], tolerance=0.05).queries["q"]
    assert found.converged and "Hamiltonian" not in found.method
    assert found.mean == pytest.approx(1 / 3, abs=0.02)


def test_chains_pass_between_states_as_often_as_their_evidence_says():
    """Each slope either counts or does not, so each reading is a mixture of two normals."""
    seen, text = [0.2, 1.5, 2.5], "param m ~ normal(0, 1)\n"
    for at, value in enumerate(seen):
        text += f"assume a{at} support 0.4\nparam x{at} ~ normal(0, 2)\n"
        text += f"observe o{at} = {value} ~ normal(tanh(m) + a{at} * x{at}, 0.7)\n"
    space = space_of(posterior_of(text))
    chains = HamiltonianChains(space, np.random.default_rng(0), None)
    chains.settle(0)
    worlds = chains.block(0, 0, 256, 16, None)[0]

    m = np.linspace(-6, 6, 601)
    gaps = np.array(seen)[:, None] - np.tanh(m)
    on, off = 0.4 * stats.norm.pdf(gaps, 0, np.hypot(2, 0.7)), 0.6 * stats.norm.pdf(gaps, 0, 0.7)
    truth = np.average(on / (on + off), 1, stats.norm.pdf(m) * (on + off).prod(axis=0))
    found = sorted(np.mean(each) for each in Tape(space.states)(worlds))
    assert not chains.failure and found == pytest.approx(sorted(truth), abs=0.03)


def test_arrows_in_a_network_of_beta_tables_with_unmeasured_nodes():
    """A chain of thirteen nodes, of which the last two arrows are in doubt."""
    text = "node N0 ~ bernoulli(0.5)\nquery q = ate(N11, N12)\n"
    text += "data d { N0=0, N12=0: 70; N0=0, N12=1: 30; N0=1, N12=0: 64; N0=1, N12=1: 36 }\n"
    for at in range(1, 13):
        text += f"param off{at} ~ beta(1, 12)\nparam on{at} ~ beta(12, 1)\n"
        text += f"node N{at} ~ table(N{at - 1}) {{ N{at - 1}=0: off{at}; N{at - 1}=1: on{at} }}\n"
    text += "".join(f"edge N{at - 1} -> N{at} support 0.2 else N{at - 1} = 0\n" for at in (11, 12))

    rng, chance = np.random.default_rng(0), np.array([[0.0], [1.0]])
    for arrow in rng.random((12, 400_000)) < np.array([1] * 10 + [0.2] * 2)[:, None]:
        off = rng.beta(1, 12, arrow.size)
        effect = arrow * (rng.beta(12, 1, arrow.size) - off)
        chance = off + effect * chance
    weights = stats.binom.pmf([[30], [36]], 100, chance).prod(axis=0)
    assert_near(answer(text), np.average(effect, weights=weights))


def test_each_row_of_stacked_draws_has_its_own_table():
    shapes = [(0.5, 3), (2, 2), (40, 7)]
    text = "".join(f"param p{at} ~ beta{shape}\n" for at, shape in enumerate(shapes))
    text += "observe o = 1 ~ normal(p0 + p1 + p2, 0.1)\nquery q = p0"
    draws = [sgalang.loads(text).inputs[f"p{at}"].value for at in range(3)]
    levels = special.ndtr(np.linspace(-5, 5, 40))
    tape = StackedTape(draws, [leaves(each.sources)[0] for each in draws])
    for row, shape in zip(tape(np.tile(levels, (3, 1))), shapes, strict=True):
        assert row == pytest.approx(stats.beta.ppf(levels, *shape), rel=1e-5)
