import numpy as np
import pytest
from causal import quantities as q
from causal.asking import ask, example, inline
from causal.exact_models import ExactModel, random_diagram

from sgalang.symbolic.programme import extreme_ratios

BOW = "node X, Y\nedge X -> Y\nedge X <-> Y\n"
INSTRUMENT = "node Z, X, Y\nedge Z -> X -> Y\nedge X <-> Y\n"
VITAMIN_A = inline("ZXY", [[[74, 11514], [0, 0]], [[34, 2385], [12, 9663]]])


def test_linear_programmes_together():
    tops, matrix = np.array([[1.0, 2, 0]] * 2), np.array([[1.0, 1, 1], [1, 0, 0]])
    totals = np.array([[1, 0.2], [1, -1]])
    for sign, end in ((1, 0.2), (-1, 1.8)):
        found = extreme_ratios(sign, tops, np.ones((2, 3)), matrix, totals)
        assert found == pytest.approx([end, np.nan], nan_ok=True)


@pytest.mark.parametrize("seed", range(4))
def test_tian_and_pearls_closed_forms(seed):
    shares = np.random.default_rng(seed).dirichlet(np.ones(8)).reshape(2, 2, 2)  # X, Y[0], Y[1]
    survey = np.array([shares[0].sum(1), shares[1].sum(0)])
    trial = np.array([shares.sum((0, 2)), shares.sum((0, 1))])
    text = BOW + f"data s {{ {inline('XY', survey * 1e10)} }}\n"
    text += f"data t {{ randomized: X; {inline('XY', trial * 1e10)} }}"
    (y0, y1), y = trial[:, 1], survey[:, 1].sum()
    necessity = max(0, (y - y0) / survey[1, 1]), min(1, (1 - y0 - survey[0, 0]) / survey[1, 1])
    sufficiency = max(0, (y1 - y) / survey[0, 0]), min(1, (y1 - survey[1, 1]) / survey[0, 0])
    both = (
        max(0, y1 - y0, y - y0, y1 - y),
        min(y1, 1 - y0, survey.trace(), y1 - y0 + survey[1, 0] + survey[0, 1]),
    )
    for name, expected in (("pn", necessity), ("ps", sufficiency), ("pns", both)):
        answer = ask(text, f"{name}(X, Y)")
        assert answer.bounds == pytest.approx(expected, abs=1e-6) and answer.sharp


def test_the_lawsuit():
    found = example("lawsuit")
    assert found["but_for"].bounds == pytest.approx([1, 1])
    assert found["but_for"].bounds_interval[0] < 0.5  # it rests on two deaths
    assert found["on_users"].estimate == pytest.approx(0.002)


def test_balke_and_pearls_instrument():
    answer = ask(INSTRUMENT + f"data trial {{ {VITAMIN_A} }}", "ate(X, Y)")
    assert answer.bounds == pytest.approx([-0.194623, 0.005394], abs=1e-6) and answer.sharp


def test_increasing_narrows_the_bounds_and_fixes_the_compliers_effect():
    counts = inline("ZXY", [[[500, 300], [80, 120]], [[200, 100], [250, 450]]])
    text = (
        "node Z, X, Y\nedge Z -> X { increasing: true }\nedge X <-> Y\n"
        + f"data d {{ {counts} }}\n"
    )
    wald = (0.55 - 0.42) / (0.7 - 0.2)
    compliers = ask(text + "edge X -> Y", "E(Y[X=1] - Y[X=0] | X[Z=1] > X[Z=0])")
    assert compliers.bounds == pytest.approx([wald, wald])
    rising = ask(text + "edge X -> Y { increasing: true }", "ate(X, Y)")
    assert rising.bounds[0] == pytest.approx(0.55 - 0.42) and rising.undecided == 0
    assert ask(text + "edge X -> Y", "ate(X, Y)").bounds[0] < 0


def test_manskis_bounds_where_a_node_hides_itself():
    text = "node K, Y\nnode R { missing: Y }\nedge Y -> R\n"
    text += "data d { K=1, Y=1: 30; K=1, Y=0: 50; K=1: 20 }"
    assert ask(text, "P(Y)").bounds == pytest.approx([0.3, 0.5])


def test_data_that_contradict_the_diagram():
    def with_cases(scale):
        counts = scale * np.array([[[6, 1], [2, 1]], [[1, 5], [2, 2]]])
        return ask(INSTRUMENT + f"data d {{ {inline('ZXY', counts)} }}", "ate(X, Y)")

    clear, doubtful = with_cases(1000), with_cases(2)
    assert clear.bounds is clear.bounds_interval is None
    assert clear.warnings[0].startswith("The data contradict the diagram")
    assert doubtful.bounds is None and doubtful.bounds_interval
    assert "Sampling error could explain" in doubtful.warnings[0]


def test_bounds_hold_the_truth_in_random_models():
    informative = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        diagram = random_diagram(rng, 4, arrows=0.6, confounding=0.3)
        model, nodes = ExactModel(diagram, rng), list(diagram.parents)
        lines = [f"node {', '.join(nodes)}", f"data s {{ {inline(nodes, model.joint() * 1e11)} }}"]
        lines += [f"edge {a} -> {b}" for a, b in diagram.arrows]
        lines += [f"edge {a} <-> {b}" for a, b in diagram.confounded]
        name, *roles = [("ate", "V2", "V3"), ("pn", "V1", "V3"), ("nde", "V0", "V1", "V3")][
            seed % 3
        ]
        answer = ask("\n".join(lines), f"{name}({', '.join(roles)})")
        truth = model.truth(getattr(q, name)(*roles), {})
        assert not any("contradict" in warning for warning in answer.warnings)
        if answer.bounds:
            assert answer.bounds[0] - 1e-6 <= truth <= answer.bounds[1] + 1e-6
            informative += answer.bounds[1] - answer.bounds[0] < 1.001
    assert informative > 8


def test_the_allowance_for_error_covers_estimated_factors_too():
    # In these rows M does nothing, so the bounds are a point; 40 cases cannot make that sure.
    counts = inline("XMY", np.full((2, 2, 2), 5))
    answer = ask(
        f"node X, M, Y\nedge X -> M -> Y\nedge X <-> M\ndata d {{ {counts} }}", "ate(X, Y)"
    )
    assert answer.bounds == pytest.approx([0, 0])
    assert answer.bounds_interval[0] < -0.1 and answer.bounds_interval[1] > 0.1
