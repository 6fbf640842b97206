from dataclasses import replace

import numpy as np
import pytest
from causal import quantities as q
from causal.asking import EXAMPLES, ask, example, inline, table
from causal.exact_models import ExactModel
from scipy import stats
from scipy.special import expit

import sgalang
from sgalang.causal.diagram import Diagram
from sgalang.causal.estimate import Estimator
from sgalang.causal.from_model import Knowledge
from sgalang.causal.notation import Notation
from sgalang.causal.search import shortest

BACK_DOOR = "node Z, X, Y\nedge Z -> X -> Y\nedge Z -> Y\n"
SHAPES = {
    "back door": ("ZXY", ["ZX", "ZY", "XY"], []),
    "front door": ("XMY", ["XM", "MY"], ["XY"]),
    "napkin": ("WZXY", ["WZ", "ZX", "XY"], ["WX", "WY"]),
}


def written(shape, seed, cases):
    """A file with an exact model's shares as counts, and the model."""
    nodes, arrows, confounded = SHAPES[shape]
    model = ExactModel(Diagram.of(nodes, arrows, confounded), np.random.default_rng(seed))
    lines = [f"node {', '.join(nodes)}", *(f"edge {a} -> {b}" for a, b in arrows)]
    lines += [f"edge {a} <-> {b}" for a, b in confounded]
    return "\n".join([*lines, f"data rows {{ {inline(nodes, model.joint() * cases)} }}"]), model


@pytest.mark.parametrize("shape", SHAPES)
def test_estimates_from_exact_shares_are_the_truth(shape):
    for seed in range(3):
        text, model = written(shape, seed, 1e10)
        assert ask(text, "ate(X, Y)").estimate == pytest.approx(
            model.truth(q.ate("X", "Y"), {}), abs=1e-7
        )
        for cell in ask(text, "P(Y | do(X))").table:
            x, y = float(cell.values["X"]), float(cell.values["Y"])
            truth = model.truth(q.probability((q.under("Y", {"X": x}), y)), {})
            assert cell.estimate == pytest.approx(truth, abs=1e-7)


@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_cover_the_truth(shape):
    text, model = written(shape, 1, 1e10)
    knowledge = Knowledge(compiled := sgalang.loads(text), compiled.populations["base"])
    situation, effect, rng = knowledge.situation(), q.ate("X", "Y"), np.random.default_rng(0)
    formula, truth = shortest(effect, situation).formula(), model.truth(effect, {})
    hits = 0
    for _ in range(300):
        counts = rng.multinomial(1500, knowledge.rows.counts / knowledge.rows.counts.sum())
        estimator = Estimator(replace(knowledge.rows, counts=1.0 * counts), situation, Notation())
        low, high = estimator.interval(estimator.estimate(formula, {}), probability=False)
        hits += low < truth < high
    assert stats.binomtest(hits, 300, 0.95).pvalue > 0.01


def test_job_training_matches_a_calculation_by_hand():
    trial, census = (
        np.genfromtxt(EXAMPLES / f, delimiter=",", names=True) for f in ("nsw.csv", "census.csv")
    )
    effect = variance = 0
    for level in (0, 1):
        share = np.mean(census["nodegree"] == level)
        for arm, sign in ((1, 1), (0, -1)):
            earned = trial["re78"][(trial["nodegree"] == level) & (trial["treat"] == arm)]
            effect += sign * share * earned.mean()
            variance += share**2 * earned.var(ddof=1) / len(earned)
    found = example("job_training")
    assert found["in_trial"].estimate == pytest.approx(1794.34, abs=0.005)
    assert found["carried"].estimate == pytest.approx(effect)
    # The census adds a little error of its own.
    assert variance**0.5 < found["carried"].standard_error < variance**0.5 + 5
    assert not any("overlap" in warning for warning in found["carried"].warnings)


def test_poor_overlap_is_said_first():
    answer = example("job_training_eight")["carried"]
    assert answer.effective_sample < 2 and answer.warnings[0].startswith("Poor overlap")


@pytest.mark.parametrize("wrong", ["outcome", "propensity"])
def test_one_right_model_is_enough(tmp_path, wrong):
    rng = np.random.default_rng(0)
    z = rng.uniform(-2, 2, 30_000)
    x = rng.random(len(z)) < expit(z**3 / 3 + z**2 / 2 - 1 if wrong == "propensity" else z)
    y = x * (2 + z) + 3 * (np.exp(z) if wrong == "outcome" else z) + rng.normal(size=len(z))
    text = BACK_DOOR + f"data rows from {table(tmp_path / 'rows.csv', Z=z, X=x, Y=y)}"
    truths = {"ate(X, Y)": 2, "att(X, Y)": 2 + z[x].mean(), "E(Y[X=1] - Y[X=0] | Z < 1)": 1.5}
    for question, truth in truths.items():
        answer = ask(text, question)
        assert answer.method == "doubly robust in Z" and answer.standard_error < 0.1
        assert abs(answer.estimate - truth) < 3 * answer.standard_error


def test_the_doubly_robust_error_is_the_jackknifes(tmp_path):
    rng = np.random.default_rng(1)
    z = rng.normal(size=150)
    x = rng.random(150) < expit(z / 2)
    path = table(tmp_path / "rows.csv", Z=z, X=x, Y=x + z**2 + rng.normal(size=150))
    model = sgalang.loads(BACK_DOOR + f"data rows from {path}")
    knowledge = Knowledge(model, model.populations["base"])
    situation, many = knowledge.situation(), np.full(150, 20.0)
    formula = shortest(q.Average(q.under("Y", {"X": 1.0})), situation).formula()

    def with_counts(counts):
        return Estimator(replace(knowledge.rows, counts=counts), situation, Notation()).estimate(
            formula, {}
        )

    whole = with_counts(many)
    shifts = [whole.value - with_counts(many - one).value for one in np.eye(150)[::5]]
    assert shifts == pytest.approx(whole.influence[::5], rel=0.02, abs=1e-6)


def test_clusters_and_weights(tmp_path):
    rng = np.random.default_rng(2)
    means, weights = rng.normal(size=30), rng.uniform(1, 3, 30)
    columns = {"Y": means, "village": np.arange(30), "w": weights}
    path = table(tmp_path / "rows.csv", **{k: np.repeat(v, 40) for k, v in columns.items()})
    clustered = ask(f'node Y\ndata rows from {path} {{ cluster: "village" }}', "E(Y)")
    assert clustered.interval == pytest.approx(
        stats.ttest_1samp(means, 0).confidence_interval(), abs=1e-3
    )
    weighted = ask(f'node Y\ndata rows from {path} {{ weight: "w" }}', "E(Y)")
    assert weighted.estimate == pytest.approx(np.average(means, weights=weights))
    assert weighted.effective_sample == pytest.approx(40 * weights.sum() ** 2 / (weights @ weights))


@pytest.mark.parametrize(
    ("question", "stratum"),
    [("ate(X, Y)", "X=1, Z=1"), ("E(Y[X=2])", "X=2"), ("E(Y[X=Z + 5])", "X=5, Z=0")],
)
def test_an_empty_stratum_is_an_error_that_names_it(question, stratum):
    text = BACK_DOOR + f"data rows {{ {inline('ZXY', [[[9, 9], [9, 9]], [[9, 9], [0, 0]]])} }}"
    with pytest.raises(sgalang.SgaError, match=f"`rows` has no cases with {stratum}"):
        ask(text, question)
    assert ask(text, "att(X, Y)").estimate == pytest.approx(0)


def two_trials(second, differs="W"):
    return (
        f"node W, X, Y\nedge X -> Y -> W\npopulation far {{ differs {differs} }}\n"
        f"data a in base {{ randomized: X; {inline('XY', [[80, 20], [60, 40]])} }}\n"
        f"data b in far {{ randomized: X; {inline('XY', second)} }}\n"
        "identify it in base = ate(X, Y)"
    )


def test_studies_are_pooled_only_where_the_diagram_allows():
    pooled = ask(two_trials([[230, 70], [170, 130]]))
    alone = ask(two_trials([[230, 70], [170, 130]], differs="Y"))
    assert pooled.estimate == pytest.approx((170 - 90) / 400) and not pooled.warnings
    assert pooled.standard_error < 0.55 * alone.standard_error and not alone.pooled
    assert "contradict" in ask(two_trials([[230, 70], [30, 270]])).warnings[0]


def test_a_formula_is_split_where_that_lets_a_larger_study_in():
    answer = ask(f"""
        node X, Z, Y
        edge X -> Z -> Y
        population far {{ differs Z }}
        data small in base {{ {inline("XZY", [[[27, 18], [2, 3]], [[3, 2], [18, 27]]])} }}
        data large in far {{ {inline("ZY", [[6000, 4000], [4000, 6000]])} }}
        identify it in base = P(Y == 1 | X == 1)""")
    assert answer.formula == "sum[Z](P(Y=1 | Z) * P(Z | X=1))"
    assert answer.estimate == pytest.approx(0.58) and answer.standard_error < 0.01


def test_missing_answers():
    answer = example("dropout")["prevalence"]
    assert answer.estimate == pytest.approx((0.1 + 0.4) / 2)
    assert answer.complete_case == pytest.approx(210 / 1200)


def test_inverse_weighting_where_each_node_hides_the_other():
    joint, rows = np.array([[0.4, 0.1], [0.2, 0.3]]), []
    for (x, y), share in np.ndenumerate(joint):
        for lost_x, lost_y in np.ndindex(2, 2):
            chance = abs(1 - lost_x - (0.1, 0.5)[y]) * abs(1 - lost_y - (0.2, 0.6)[x])
            seen = [f"X={x}"] * (1 - lost_x) + [f"Y={y}"] * (1 - lost_y)
            rows.append(f"{', '.join([*seen, 'K=1'])}: {round(1e6 * share * chance)}")
    answer = ask(
        "node K, X, Y\nnode RX { missing: X }\nnode RY { missing: Y }\n"
        f"edge X -> Y -> RX\nedge X -> RY\ndata rows {{ {'; '.join(rows)} }}",
        "P(X, Y)",
    )
    assert [cell.estimate for cell in answer.table] == pytest.approx(joint.ravel())
    assert answer.table[0].complete_case > 0.6


def test_what_cannot_be_estimated_is_said(tmp_path):
    rng = np.random.default_rng(3)
    path = table(
        tmp_path / "rows.csv", X=rng.integers(2, size=99), M=rng.random(99), Y=rng.random(99)
    )
    text = f"node X, M, Y\nedge X -> M -> Y\nedge X <-> Y\ndata rows from {path}"
    for question, why in (
        ("ate(X, Y)", "not a plain adjustment"),
        ("P(Y | do(X))", "ask for a mean"),
    ):
        answer = ask(text, question)
        assert answer.formula and answer.estimate is None and why in answer.notes[-1]
    blank = ask("node X, Y\nedge X -> Y\ndata d { X=1, Y=1: 30; X=1, Y=0: 30; X=1: 7 }", "E(Y)")
    assert "7 cases of `d` have no Y" in blank.warnings[0]
    assert ask("node Y\ndata d { Y=0: 50 }", "P(Y)").interval is None


@pytest.mark.parametrize("shape", ["codes", "curve", "product"])
def test_confounding_that_no_straight_line_shows_is_adjusted_for(shape, tmp_path):
    rng, size = np.random.default_rng(3), 4000
    z, w = (
        rng.integers(1, 16, size) if shape == "codes" else rng.normal(size=size),
        rng.normal(size=size),
    )
    hidden = {"codes": z % 2 * 2 - 1, "curve": np.abs(z) * 2 - 1.5, "product": z * w}[shape]
    x = rng.random(size) < expit(hidden)
    path = table(tmp_path / "rows.csv", Z=z, W=w, X=x, Y=x + 3 * hidden + rng.normal(size=size))
    found = ask(BACK_DOOR + f"node W\nedge W -> X\nedge W -> Y\ndata d from {path}", "ate(X, Y)")
    assert found.estimate == pytest.approx(1, abs=4 * found.standard_error)
    assert found.standard_error < 0.1


def test_many_discrete_covariates_can_be_adjusted_for_by_regression(tmp_path):
    rng = np.random.default_rng(5)
    coins = {f"C{at}": rng.integers(0, 2, 600) for at in range(7)}
    total = sum(coins.values())
    x = rng.random(600) < expit((total - 3.5) / 2)
    path = table(tmp_path / "rows.csv", **coins, X=x, Y=x + total + rng.normal(size=600))
    text = "".join(f"node {c}\nedge {c} -> X\nedge {c} -> Y\n" for c in coins)
    text += f"node X, Y\nedge X -> Y\ndata d from {path}"
    with pytest.raises(sgalang.SgaError, match="regression: true"):
        ask(text, "ate(X, Y)")
    found = ask(text, "ate(X, Y) { regression: true }")
    assert found.estimate == pytest.approx(1, abs=min(4 * found.standard_error, 0.4))


def test_one_case_does_not_show_through_a_mean(tmp_path):
    path = table(tmp_path / "rows.csv", X=[1, 0, 0, 0], Y=[73_519, 20_100, 31_250, 18_900])
    for question in ("E(Y | do(X=1))", "P(Y | do(X))"):
        found = ask(f"node X, Y\nedge X -> Y\ndata d from {path}", question)
        assert found.formula and "73519" not in repr(found)


def test_types_that_rise_make_the_share_helped_a_difference_whose_interval_may_reach_0():
    text = "node X ~ types()\nnode Y ~ types(X) { increasing: X }\n"
    found = ask(text + f"data d {{ {inline('XY', [[40, 6], [80, 20]])} }}", "pns(X, Y)")
    assert found.estimate == pytest.approx(0.2 - 6 / 46)
    assert found.interval == pytest.approx([0, 0.2 - 6 / 46 + 2 * 0.0638], abs=0.002)


def test_leaving_out_the_only_data_identifies_nothing():
    text = "node X, Y\nedge X -> Y\ndata trial { randomized: X }\nidentify a = ate(X, Y)"
    model = sgalang.loads(text)
    assert [model.run(without=each).identify["a"].identified for each in ([], ["trial"])] == [1, 0]


def test_dependence_of_opposite_signs_contradicts_the_diagram():
    counts = [[[100, 10], [10, 100]], [[10, 100], [100, 10]]]
    text = f"node X, M, Y\nedge X -> M -> Y\ndata d {{ {inline('XMY', counts)} }}"
    assert "contradict" in ask(text, "ate(X, Y)").warnings[-1]


def test_codes_too_many_to_adjust_for_give_no_estimate(tmp_path):
    rng = np.random.default_rng(6)
    z = rng.integers(400, size=3000)
    hidden = rng.normal(size=400)[z]
    x = rng.random(3000) < expit(hidden)
    path = table(tmp_path / "rows.csv", Z=z, X=x, Y=x + 2 * hidden + rng.normal(size=3000))
    found = ask(BACK_DOOR + f"data d from {path}", "ate(X, Y)")
    assert found.estimate is None and "act as codes" in found.notes[-1]
