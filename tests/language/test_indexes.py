"""Indexed parameters, nodes and queries, alone and with the rest of the language."""

import json

import numpy as np
import pytest
from running import answer, assert_near, refusal, run
from scipy import stats

import sgalang
from sgalang.priorities.stress import stress
from sgalang.syntax.formatter import format_source

YEARS = "index year = 0 to 3\n"
STATES = "index state = well, sick, dead\n"
MOVES = np.array([[0.8, 0.15, 0.05], [0.3, 0.6, 0.1], [0, 0, 1]])
COHORT = f"""{STATES}index year = 0 to 30
param share[year, state] = if year == 0 then state == well
  else sum(share[year - 1, s] * move[s, state] for s in state)
"""
INCOME = f"""{YEARS}param gain ~ normal(80, 10)
node X ~ bernoulli(0.5)
node income[year] = if year == 0 then gain * X + normal(900, 100)
  else 450 + 0.5 * income[year - 1] + normal(0, 50)
"""


def test_a_cohort_follows_its_matrix():
    result = run(
        f"{COHORT}param move[a in state, b in state] = {MOVES.tolist()}\n"
        "query held[year, state] = share[year, state]"
    )
    assert result.queries["held[30,sick]"].mean == pytest.approx(
        np.linalg.matrix_power(MOVES, 30)[0, 1]
    )
    assert not any(name.startswith("share") for name in result.params)


@pytest.mark.parametrize(
    "stated",
    [
        "~ dirichlet(counts)",
        "~ dirichlet(counts[a])",
        "~ dirichlet(counts[a, b])",
        "~ dirichlet([[16, 3, 1], [3, 6, 1], [0, 0, 1]])",
        "~ [dirichlet(16, 3, 1), dirichlet(3, 6, 1), [0, 0, 1]]",
    ],
)
def test_each_row_of_a_matrix_has_a_dirichlet_draw_of_its_own(stated):
    text = f"""{COHORT}param counts[a in state, b in state] = [[16, 3, 1], [3, 6, 1], [0, 0, 1]]
    param move[a in state, b in state] {stated}
    query q = share[3, well]; query stays = move[dead, dead]; query back = move[dead, well]"""
    rng, moves = np.random.default_rng(0), np.tile(MOVES, (400_000, 1, 1))
    moves[:, 0], moves[:, 1] = (rng.dirichlet(row, 400_000) for row in ([16, 3, 1], [3, 6, 1]))
    truth, found = np.linalg.matrix_power(moves, 3)[:, 0, 0], run(text).queries
    assert (found["q"].mean, found["q"].sd) == pytest.approx((truth.mean(), truth.std()), rel=0.005)
    assert (found["stays"].mean, found["back"].mean, found["back"].sd) == (1, 0, 0)


@pytest.mark.parametrize(
    "expression, truth",
    [
        ("product(1 + x[t] for t in year)", 2 * 6 * 3 * 4),
        ("min(x[t] for t in 1 to 3)", 2),
        ("max(x[t] for t in 0 to n)", (1 + 5) / 2),
        ("product(x[t] for t in 1 to n)", (1 + 10) / 2),
        ("sum(x[t] for t in n to 3)", (11 + 5) / 2),
        ("sum(sum(x[k] for k in 0 to t - 2) for t in year)", 1 + 6),
        ("sum(t > 0 and x[t - 1] > 1 for t in year)", 2),
        ("total(x)", 11),
        ("sum(last(t) for t in year)", 8),
    ],
)
def test_sums_products_and_extremes(expression, truth):
    text = f"""{YEARS}param x[year] = [1, 5, 2, 3]; param n ~ discrete(0: 0.5, 2: 0.5)
    def total(v) = sum(v[t] for t in year)
    def last(t) = if t == 0 then 0 else x[t - 1]
    query q = {expression}"""
    assert_near(answer(text), truth)


def test_members_take_interventions_and_counterfactuals():
    result = run(
        f"{INCOME}query set = E(income[3] | do(income[1]=1000))\n"
        "query under = E(income[2][X=1] - income[2][X=0])\n"
        "query nested = E(income[2][income[1]=income[1][X=1]] - income[2][X=0])"
    )
    assert [each.mean for each in result.queries.values()] == pytest.approx([925, 20, 20])


def test_an_edge_may_be_of_one_member_and_of_the_whole_series_at_once():
    edges = """edge income -> income support 0.6 else income ~ normal(900, 1)
    edge income[1] -> income[2] support 0.5 else income[1] = 900
    query q = ate(X, income[2]); query early = ate(X, income[1])
    query spread = var(income[1] - income[3] | do(X=0))"""
    result = run(INCOME + edges)
    assert (result.queries["q"].mean, result.queries["early"].mean) == pytest.approx((6, 24))
    assert set(result.assumptions) == {"income->income", "income[1]->income[2]"}
    # Where the arrow fails, each member has a stand-in of its own.
    failed = run(INCOME + edges, fix={"income->income": False}).queries["spread"]
    assert failed.mean == pytest.approx(2 * (2500 + 0.25))


def test_identify_sees_members_and_no_arrow_from_a_branch_that_is_not_taken():
    model = sgalang.loads(INCOME + "identify effect = E(income[2] | do(income[1]=1))")
    assert model.populations["base"].nodes["income[2]"].parents == ("income[1]",)
    assert model.run().identify["effect"].identified == 1


def test_observations_and_data_bear_on_a_member(tmp_path):
    (tmp_path / "d.csv").write_text("X,first\n" + "1,1000\n" * 100)
    (tmp_path / "m.sga").write_text(
        f"""{INCOME}data d from "d.csv" {{ columns: income[0] = "first" }}
        param w[year] ~ normal(0, 1); observe seen = 2 ~ normal(w[1], 1)
        query q = gain; query each_w[year] = w[year]"""
    )
    found = sgalang.load(tmp_path / "m.sga").run().queries
    assert found["q"].mean == pytest.approx(90, abs=0.05)
    assert [found[f"each_w[{t}]"].mean for t in (0, 1)] == pytest.approx([0, 1], abs=0.005)


def test_a_population_and_a_view_override_a_series_whole():
    text = f"""{YEARS}param x[year] = [1, 2, 3, 4]; param k ~ normal(1, 0.1)
    param y[year] = k * x[year]
    population there {{ param x[year] = 10 }}
    view flat {{ param x[year] = 0 }}
    query here in base = sum(y[t] for t in year); query q in there = sum(y[t] for t in year)
    query line[year] = there.y[year] - y[year]"""
    result = sgalang.loads(text).run()
    assert [result.queries[n].mean for n in ("here", "q")] == pytest.approx([10, 40])
    assert result.queries["line[3]"].mean == pytest.approx(6, abs=0.005)
    assert [(part.name, round(part.amount)) for part in result.gaps[0].split.parts] == [("x", 30)]
    assert result.views["flat"].queries["here"].after.value == 0


def test_a_series_is_one_input_to_drivers_and_to_the_value_of_information():
    text = """index year = 1 to 20; param w[year] ~ normal(0, 1) { cost: 1 }; param k ~ normal(0, 3)
    query q = k + sum(w[t] for t in year)
    decision d { option go = q; option stop = 0 }"""
    result = sgalang.loads(text).run()
    drivers, evppi = result.queries["q"].drivers, result.decisions["d"].evppi
    assert {n: d.first for n, d in drivers.items()} == pytest.approx(
        {"w": 20 / 29, "k": 9 / 29}, abs=0.01
    )
    assert evppi == pytest.approx(
        {"w": 20**0.5 * stats.norm.pdf(0), "k": 3 * stats.norm.pdf(0)}, rel=0.01
    )
    assert [each.name for each in result.priorities] == ["w", "k"]


def test_stress_moves_a_series_as_one():
    text = f"""{YEARS}param cost[year] = [1, 2, 3, 4]; param gain[year] ~ normal(3, 1)
    decision d {{ option go = sum(gain[t] - cost[t] for t in year); option stop = 0 }}"""
    found = stress(sgalang.loads(text), sgalang.Settings()).decisions["d"].switches
    assert {each.name: (each.kind, round(each.at, 2)) for each in found} == {
        "cost": ("multiple", 1.2),
        "gain": ("percentile", round(stats.norm.cdf(-0.5), 2)),
    }


def test_a_series_is_read_from_a_file_by_each_of_its_indexes(tmp_path):
    rows = [
        f"{state};{year};{year},{at}"
        for at, state in enumerate(["Well", "sick", "dead"])
        for year in range(6)
    ]
    (tmp_path / "x.csv").write_text("\n".join(["state;year;x", *rows[::-1]]))
    text = f'{YEARS}{STATES}param x[year, state] from "x.csv"\nquery q = x[3, sick]'
    (tmp_path / "m.sga").write_text(text)
    assert sgalang.load(tmp_path / "m.sga").run().queries["q"].mean == 3.1
    for lines, said in (
        (rows[1:], "no row for year 0, state well"),
        (rows + rows[:1], "already in row 2"),
    ):
        (tmp_path / "x.csv").write_text("\n".join(["state;year;x", *lines]))
        with pytest.raises(sgalang.SgaError, match=said):
            sgalang.load(tmp_path / "m.sga")


def test_sites_are_an_index_beside_others(tmp_path):
    (tmp_path / "s.csv").write_text("site,size\nNorth,1\nFar South,10\n")
    (tmp_path / "m.sga").write_text(
        f"""{YEARS}population place from "s.csv" {{ param size = row.size }}
        param worth[place] = [3, 2]
        query grown[year] in each place = size * year
        query q = sum(worth[p] * size[p] + grown[3, p] for p in place)
        query one = grown.North[2] + size["Far South"]"""
    )
    found = sgalang.load(tmp_path / "m.sga").run().queries
    assert (found["q"].mean, found["one"].mean, found["grown[1].Far South"].mean) == (56, 12, 10)


@pytest.mark.parametrize(
    "text, said",
    [
        ("param x[year] = x[3 - year]\nquery q = x[0]", "these members form a cycle"),
        ("node x[year] = x[year] + normal(0, 1)", "these members form a cycle"),
        ("param x[year] = 1\nquery q = x", "has a value for each member"),
        ("param x[year] = 1\nquery q = x[1, 2]", "takes 1 subscript"),
        ("param x[year] = 1\nquery q = x[0.5]", "whole number"),
        ("param x[year] = 1\nparam n ~ poisson(1)\nquery q = x[n]", "must be a constant"),
        ("param x[year] = x[year - 3]", "has no member"),
        ("node Y ~ normal(0, 1)\nquery q = E[Y]", "`E(…)`"),
        ("param x = 1\nquery q = x[1]", "has no index"),
        ("param x[state] = 1\nquery q = x[wel]", "did you mean `well`"),
        ("param x[state] = 1\nquery q = sum(x[t] for t in year)", "not a member of `state`"),
        ("param x[year] = 1\nquery q = sum(x[s] for s in state)", "order of the subscripts"),
        ("param x[years] = 1", "did you mean `year`"),
        ("param x[state, state] = 1", "a in state, b in state"),
        ("param x[year, state] = [1, 2, 3, 4]", "one number for a whole row"),
        ("query q = year", "no member is current"),
        ("query q = sum(normal(0, 1) for t in year)", "param x[year] ~ normal(0, 1)"),
        ("def f(t) = f(t - 1)\nquery q = f(3)", "index t = 0 to 30"),
        ("param n ~ poisson(3)\nquery q = sum(t for t in 1 to n)", "clip(n, 0, 50)"),
        ("param n ~ binomial(3, 0.5)\nquery q = max(t for t in 1 to n)", "may be of nothing"),
        ("param x[state] ~ dirichlet(1, 2)", "has 3 members"),
        ("param x[state] ~ dirichlet(0, 0, 0)", "every count is 0"),
        ("param x ~ dirichlet(1, 2)", "each member of an index"),
        ("assume a[year] support 0.5", "bernoulli"),
        ("param x[year] = 1\npopulation p { param x = 2 }", "replaces it whole"),
        ("param x[year] = [1 to 2, 3 to 4, 5 to 6, 7]", "`param x[year] ~ […]`"),
        ("query q = sum(t for t in year for s in state)", "one inside another"),
        ("query q = sum(t for t in year, s in state)", "one inside another"),
        ("query q = sum(t for t in year if t > 1)", "else 0 for"),
        ("index big = 1 to 1e9", "limit of 10,000"),
        ("index n = 1 to 1000\nparam x[a in n, b in n] = 1", "limit of 100,000"),
        (
            "node x[year] = if year == 0 then 1 else x[year - 1]\nedge x -> x support 0.5",
            "else x =",
        ),
        ("node z ~ normal(0, 1)\nnode x[year] = year\nedge z -> x support 0.5", "does not name"),
    ],
)
def test_a_mistake_has_one_error_with_its_fix(text, said):
    with pytest.raises(sgalang.SgaError) as caught:
        sgalang.loads(YEARS + STATES + text)
    [found] = [each for each in caught.value.diagnostics if each.severity == "error"]
    assert found.span and found.hint is not None and said in str(caught.value)


def test_a_member_can_be_fixed_but_not_a_series():
    text = f"{STATES}{YEARS}param x[year, state] ~ normal(0, 1)\nquery q = x[1, well] + x[2, sick]"
    assert answer(text, fix={"x[1, well]": 5}).mean == 5
    assert "--fix 'x[0,well]=" in refusal(text, fix={"x": 5})


def test_the_formatter_keeps_indexes_as_they_are_written():
    text = (
        COHORT + 'param move[a in state, b in state] from "moves.csv"\nquery q = E(Y[2][X[1]=0])\n'
    )
    tight = text.replace("[year, state]", " [ year,state ]").replace("X[1]=0", "X[ 1 ] = 0")
    assert "X[1]=0" in format_source(sgalang.diagnostics.Source("m.sga", tight))
    assert "share[year, state]" in format_source(sgalang.diagnostics.Source("m.sga", tight))


def test_a_report_has_one_line_and_one_table_for_a_series(tmp_path):
    result = sgalang.load("examples/lasting_benefits.sga").run(tolerance=0.01)
    assert json.dumps(result.to_dict()).count('"effect[7]"') == 1
    text = str(result)
    assert "shock[" not in text and "effect[" not in text.replace("effect[10]", "")
    assert text.count("Years after training") == 1
