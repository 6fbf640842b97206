"""`types` nodes against plain importance sampling over every listed type."""

import itertools

import numpy as np
import pytest
from running import answer, assert_near, refusal, run
from scipy import stats

import sgalang
from sgalang.analysis.conditions import condition
from sgalang.symbolic.response_types import TypeSpace
from sgalang.symbolic.tape import Tape

DRAWS = 400_000


def listed(parents):
    return np.array(list(itertools.product((0, 1), repeat=2**parents)))


def assert_agrees(found, values, log_weights, sd=True):
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    mean = weights @ values
    error = np.sqrt(np.square(weights * (values - mean)).sum())
    assert found.mean == pytest.approx(mean, abs=4 * np.hypot(error, min(found.error, 0.005)))
    assert found.sd == pytest.approx(np.sqrt(weights @ np.square(values - mean)), rel=0.04)


def rows_text(counts, names):
    return "; ".join(
        ", ".join(f"{n}={v}" for n, v in zip(names, key, strict=True)) + f": {count}"
        for key, count in counts.items()
    )


@pytest.mark.parametrize(
    ("space", "size"),
    [
        (TypeSpace(3), 256),
        (TypeSpace(2, increasing=(0,)), 9),
        (TypeSpace(3, increasing=(0, 1), decreasing=(2,)), 20),
        (TypeSpace(5, increasing=(0, 1, 2, 3, 4)), 7581),
        (TypeSpace(3, interactions=False), 8),
        (TypeSpace(3, increasing=(1,), ignored=(0,)), 9),
    ],
)
def test_restrictions_leave_the_right_types(space, size):
    outcomes = space.listing().astype(int)
    assert space.size == len(np.unique(outcomes, axis=0)) == size
    rows = np.arange(2**space.parents)
    for parent in range(space.parents):
        effects = outcomes[:, rows | 1 << parent] - outcomes[:, rows & ~(1 << parent)]
        assert (effects.min() >= 0) == (parent in space.increasing + space.ignored)
        assert (effects.max() <= 0) == (parent in space.decreasing + space.ignored)
        assert space.interactions or (effects == effects[:, :1]).all()


@pytest.mark.parametrize("times", [1, 12])
def test_two_parents_with_few_cases_and_with_many(times):
    counts = {(0, 0, 0): 2, (1, 0, 1): 2, (1, 1, 1): 1, (0, 1, 1): 1, (1, 1, 0): 1}
    counts = (
        {key: count * times for key, count in counts.items()}
        if times == 1
        else {(0, 0, 0): 90, (0, 0, 1): 30, (1, 0, 1): 50, (1, 0, 0): 20}
    )
    types = listed(2)
    shares = np.random.default_rng(0).dirichlet(np.full(16, 0.25), DRAWS)
    logs = sum(n * np.log(shares @ (types[:, x + 2 * k] == y)) for (x, k, y), n in counts.items())
    found = answer(
        f"""
    node X, K
    node Y ~ types(X, K)
    data d {{ {rows_text(counts, "XKY")} }}
    query q = P(Y[X=1, K=0] > Y[X=0, K=0])
    """,
        tolerance=0.005,
    )
    assert (found.error == 0) == (times == 1)
    assert_agrees(found, shares @ (types[:, 1] > types[:, 0]), logs)


def test_types_that_are_not_listed_follow_the_same_posterior():
    counts = {(0, 0, 0, 0): 60, (0, 0, 0, 1): 25, (1, 0, 0, 1): 50, (1, 0, 0, 0): 20}
    # Only two rows have data, and shares summed over the other rows are Dirichlet too.
    types, shares = listed(1), np.random.default_rng(1).dirichlet(np.ones(4), DRAWS)
    logs = sum(n * np.log(shares @ (types[:, x] == y)) for (x, _, _, y), n in counts.items())
    found = answer(
        f"""
    node X, A, B
    node Y ~ types(X, A, B)
    data d {{ {rows_text(counts, "XABY")} }}
    query q = P((Y[X=1] > Y[X=0])[A=0, B=0])
    """,
        tolerance=0.02,
    )
    assert_agrees(found, shares[:, 1], logs)


@pytest.mark.parametrize("counts", [(3, 1, 1, 3), (60, 40, 42, 58)])
def test_data_weigh_an_uncertain_arrow(counts):
    rng, cells = (
        np.random.default_rng(2),
        dict(zip(itertools.product((0, 1), repeat=2), counts, strict=True)),
    )
    holds, shares, flat = (
        rng.random(DRAWS) < 0.5,
        rng.dirichlet(np.ones(4), DRAWS),
        rng.random(DRAWS),
    )
    chances = [np.where(holds, shares @ listed(1)[:, x], flat) for x in (0, 1)]
    logs = sum(n * np.log(chances[x] if y else 1 - chances[x]) for (x, y), n in cells.items())
    result = run(
        f"""
    node X
    node Y ~ types(X)
    edge X -> Y support 0.5
    data d {{ {rows_text(cells, "XY")} }}
    query q = ate(X, Y)
    query arrow = (X -> Y)
    """,
        tolerance=0.005,
    )
    assert_agrees(result.queries["q"], chances[1] - chances[0], logs)
    assert_agrees(result.queries["arrow"], holds * 1.0, logs)


def test_confounding_leaves_the_unseen_half_at_its_prior():
    found = answer("""
    node X ~ types()
    node Y ~ types(X)
    edge X <-> Y
    data d { X=1, Y=1: 8; X=0, Y=0: 8 }
    query q = ate(X, Y)
    """)
    assert (found.mean, found.error) == (pytest.approx(10 / 12 - 0.5), 0)


def test_selected_cases_teach_nothing_of_what_they_were_picked_on():
    model = (
        "node X ~ types()\n"
        "node M ~ types(X)\n"
        "node Y ~ types(M)\n"
        "query q = E(X)\n"
        "query m = E(M[X=1])\n"
    )
    result = run(model + "data d { selected: X; X=1, M=1: 8 }")
    assert (result.queries["q"].mean, result.queries["m"].mean) == pytest.approx((0.5, 10 / 12))
    rng = np.random.default_rng(3)
    m, y0, y1 = rng.beta(2, 2, DRAWS), *(rng.dirichlet(np.ones(4), DRAWS) @ listed(1)).T
    found = run(
        model + "data d { selected: X, Y; X=1, Y=1, M=1: 25; X=1, Y=1, M=0: 2 }", tolerance=0.005
    ).queries["m"]
    assert_agrees(
        found,
        m,
        25 * np.log(m * y1) + 2 * np.log((1 - m) * y0) - 27 * np.log(m * y1 + (1 - m) * y0),
    )


def test_a_published_effect_updates_types():
    shares = np.random.default_rng(4).dirichlet(np.ones(4), DRAWS)
    found = answer(
        "node X\nnode Y ~ types(X)\nobserve o = 0.6 ~ normal(ate(X, Y), 0.02)\nquery q = pns(X, Y)",
        tolerance=0.01,
    )
    assert_agrees(found, shares[:, 1], -0.5 * np.square((shares[:, 1] - shares[:, 2] - 0.6) / 0.02))


def test_types_feed_a_continuous_outcome():
    found = answer(
        "node X\n"
        "node M ~ types(X)\n"
        "node Y = sin(M + normal(0, 1))\n"
        "data d { X=1, M=1: 4 }\n"
        "query q = E(Y[X=1])",
        tolerance=0.01,
    )
    assert_near(found, 0.75 * np.sin(1) * np.exp(-0.5))


def test_a_row_that_a_restriction_rules_out_is_an_error():
    text = "node X ~ types()\nnode Y = X\ndata d { X=1, Y=1: 3\nX=1, Y=0: 1 }"
    assert "<text>:4:" in refusal(text) and "row 2: the model rules out" in refusal(text)


def test_a_prior_that_outweighs_the_data_is_pointed_out():
    result = run(
        "node X, A, B\nnode Y ~ types(X, A, B) { prior: 1 }\ndata d { X=1, A=0, B=0, Y=1: 3 }"
    )
    assert "worth 256 cases" in result.checks.conflicts[0]


def test_a_population_cannot_restrict_the_types_that_it_shares():
    text = "node X ~ types()\nnode Y ~ types(X)\npopulation t { edge X -> Y { increasing: true } }"
    assert "cannot restrict them" in refusal(text + "\nquery q in t = ate(X, Y)")


def test_a_row_that_an_override_changes_is_an_unknown_of_that_population():
    text = """
    param p = 0.3
    node X ~ bernoulli(0.5)
    node Z ~ table(X) { X=0: 0.2; X=1: p; certainty: 10 }
    population t { param p = 0.6 }
    query here in base = P(Z | X == 1)
    query there in t = P(Z | X == 1)
    query higher = there > here
    """
    found = run(text, only=None, tolerance=0.02).queries
    assert found["here"].drivers["Z[X=1]"].first == pytest.approx(1)
    assert found["there"].drivers["t.Z[X=1]"].first == pytest.approx(1)


def test_scaled_shares_agree_with_gibbs_steps(monkeypatch):
    cells = itertools.product((0, 1), repeat=3)
    rows = (f"A={a}, B={b}, Y={y}: {1 + 12 * (a == y) + 4 * b * y}" for a, b, y in cells)
    text = f"""
node A ~ types()
node B ~ types()
node Y ~ types(A, B) {{ prior: 1 }}
data d {{ {"; ".join(rows)} }}
query q = P(Y[A=0] == 0 | A == 1, Y == 1)"""
    weighed = answer(text)
    monkeypatch.setattr("sgalang.engine.scaled_shares._MOST_CASES", 0)
    moved = answer(text)
    assert (weighed.method, moved.method) == ("importance sampling", "sequential Monte Carlo")
    assert weighed.mean == pytest.approx(moved.mean, abs=0.04 * moved.sd)
    assert weighed.sd == pytest.approx(moved.sd, rel=0.04)


def test_a_search_is_given_the_prior_of_an_experts_table_that_was_not_picked(tmp_path):
    """Moved worlds are weighted by the density of all the tables, so all must follow it."""
    said = {"A,M": (20, 50), "B,M": (45, 80), "A,Y": (20, 80), "B,Y": (10, 60)}
    rows = [
        f"{key},{'X' if key[-1] == 'M' else 'M'}={at},{percent}%,20"
        for key, both in said.items()
        for at, percent in enumerate(both)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["expert,node,given,probability,certainty", *rows]))
    (tmp_path / "m.sga").write_text("""answers from "a.csv"
node X ~ bernoulli(0.5)
node M ~ elicited(X)
node Y ~ elicited(M)
data d { X=0, Y=0: 650; X=0, Y=1: 350; X=1, Y=0: 500; X=1, Y=1: 500 }
query q = P(M | do(X=1))""")
    model = sgalang.load(tmp_path / "m.sga")
    job = condition(model, sgalang.Settings()).posterior.job([model.queries["q"].value])
    [share] = job.outputs
    worlds = job.worlds(0, 0, 256, 16, whole=True).leaves
    [picked] = Tape([share.args[0]])(worlds)
    assert job.method == "sequential Monte Carlo"
    for at, leaf in enumerate(share.args[1:]):
        prior = stats.beta(*leaf.data.alpha[::-1])
        assert stats.kstest(worlds[leaf].weights[1, picked != at], prior.cdf).pvalue > 0.001
