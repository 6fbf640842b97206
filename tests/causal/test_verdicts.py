from collections import Counter

import numpy as np
import pyagrum
import pytest
from causal.asking import ask, example
from causal.exact_models import random_diagram

from sgalang.causal.search import decide
from sgalang.causal.situation import Situation, Study
from sgalang.model.quantity import probability, under

BOW = "node X, Y\nedge X -> Y\nedge X <-> Y\n"
BACK_DOOR = "node Z, X, Y\nedge Z -> X -> Y\nedge Z -> Y\n"
MEDIATED = "node X, M, Y\nedge X -> M -> Y\nedge X -> Y\n"
NAPKIN = "node W, Z, X, Y\nedge W -> Z -> X -> Y\nedge W <-> X\nedge W <-> Y\n"


def test_verdicts_agree_with_pyagrum():
    verdicts = Counter()
    for seed in range(200):
        rng = np.random.default_rng(seed)
        diagram = random_diagram(rng, rng.integers(3, 8), confounding=0.3, most_confounded=6)
        *others, outcome = diagram.parents
        treated = set(map(str, rng.choice(others, rng.integers(1, 3), replace=False)))
        network = pyagrum.fastBN(";".join([*diagram.parents, *map("->".join, diagram.arrows)]))
        hidden = [(f"U{index}", list(link)) for index, link in enumerate(diagram.confounded)]
        model = pyagrum.CausalModel(network, hidden, True)
        expected = pyagrum.CausalImpact(model, on=outcome, doing=treated).isIdentified()
        situation = Situation("base", diagram, (Study("survey", "base", diagram, diagram.nodes),))
        verdict = decide(probability((under(outcome, dict.fromkeys(treated)), None)), situation)
        assert verdict == ("identified" if expected else "not identified"), seed
        verdicts[verdict] += 1
    assert min(verdicts.values()) > 40


@pytest.mark.parametrize(
    ("text", "question", "formula"),
    [
        (BACK_DOOR, "P(Y | do(X))", "sum[Z](P(Y | X, Z) * P(Z))"),
        (BACK_DOOR, "att(X, Y)", "E(Y | X=1) - sum[Z](E(Y | X=0, Z) * P(Z | X=1))"),
        (BACK_DOOR, "P(Z | Y)", "P(Z | Y)"),
        (BACK_DOOR, "E(Y[X=(Z > 0)])", "sum[X, Z]((X == (Z > 0)) * E(Y | X, Z) * P(Z))"),
        (
            "node X, M, Y\nedge X -> M -> Y\nedge X <-> Y",
            "P(Y | do(X))",
            "sum[M](P(M | X) * sum[X'](P(Y | M, X') * P(X')))",
        ),
        (MEDIATED, "nde(X, M, Y)", "sum[M](E(Y | M, X=1) * P(M | X=0)) - E(Y | X=0)"),
        (MEDIATED, "nie(X, M, Y)", "sum[M](E(Y | M, X=0) * P(M | X=1)) - E(Y | X=0)"),
        (NAPKIN, "P(Y | do(X))", "sum[W](P(X, Y | W, Z) * P(W)) / sum[W](P(X | W, Z) * P(W))"),
        ("node X, Y\nedge X <-> Y", "ate(X, Y)", "0"),
        ("node X, Y\nedge X -> Y { increasing: true }", "pns(X, Y)", "E(Y | X=1) - E(Y | X=0)"),
        ("node X, Y\nedge Y -> X\ndata cases { selected: Y }", "P(X | Y)", "P(X | Y)"),
        (
            "node X { levels: low, high }\nnode Y { levels: ill, well }\nedge X -> Y",
            "P(Y == well | do(X=high))",
            "P(Y=well | X=high)",
        ),
    ],
)
def test_textbook_forms(text, question, formula):
    assert ask(text, question).formula == formula


@pytest.mark.parametrize(
    ("story", "formula"),
    [
        ("age", "sum[age](P_la(outcome | do(treatment), age) * P(age))"),
        ("language", "P_la(outcome | do(treatment))"),
        ("biomarker", "sum[marker](P_la(outcome | do(treatment), marker) * P(marker | treatment))"),
    ],
)
def test_three_stories(story, formula):
    assert example(f"transport_{story}")["new_york"].formula == formula


def test_latex_and_needs():
    answer = example("transport_age")["new_york"]
    assert answer.latex == (
        r"\sum_{\textit{age}} \left(P_{\textit{la}}(\textit{outcome} \mid "
        r"\mathrm{do}(\textit{treatment}), \textit{age}) \, P(\textit{age})\right)"
    )
    assert [tuple(vars(need).values()) for need in answer.needs] == [
        ("la", "trial", ["age", "treatment", "outcome"], ["treatment"]),
        ("base", "survey", ["age"], []),
    ]


def test_a_census_of_one_node_is_enough_though_that_node_has_causes():
    answer = ask("""
        node born, age, X, Y
        edge born -> age -> Y
        edge X -> Y
        population city { differs age }
        data trial in base { randomized: X }
        data census in city { measured: age }
        identify it in city = P(Y | do(X))""")
    assert answer.formula == "sum[age](P_base(Y | do(X), age) * P_city(age))"


@pytest.mark.parametrize(
    ("text", "question", "undecided"),
    [
        (BOW, "att(X, Y)", 0),
        ("node X, Y\nedge X -> Y", "pn(X, Y)", 0),
        (MEDIATED + "node L\nedge X -> L -> M\nedge L -> Y", "nde(X, M, Y)", 0),
        (BACK_DOOR + "data s { measured: X, Y }", "ate(X, Y)", 0),
        (BACK_DOOR + "data a { measured: X, Y }\ndata b { measured: Z, X }", "ate(X, Y)", 1),
        (BACK_DOOR + "data s { selected: Y }", "ate(X, Y)", 1),
        (BACK_DOOR + "node R { missing: Z }\nedge Z -> R", "ate(X, Y)", 1),
        (BACK_DOOR + "node R { missing: Y }\nedge Y -> R", "ate(X, Y)", 0),
        (BOW, "E(Y[X=1]) / E(Y[X=0])", 1),
    ],
)
def test_no_is_said_only_where_it_is_certain(text, question, undecided):
    answer = ask(text, question)
    assert (answer.identified, answer.undecided, answer.formula) == (0, undecided, None)


def test_blame_and_mends():
    answer = ask(BOW, "ate(X, Y)")
    assert (answer.blame, answer.mends) == (["X <-> Y"], ["an experiment on X in `base`"])
    answer = ask(BACK_DOOR + "data s { measured: X, Y }", "ate(X, Y)")
    assert answer.blame == ["Z -> X", "Z -> Y"] and answer.mends[0] == "measuring Z in `s`"
    answer = ask(
        BOW + "population la { differs Y }\ndata t in la { randomized: X }\n"
        "identify it in base = ate(X, Y)"
    )
    assert answer.blame == ["differs Y"] and "Y may work differently" in answer.reason
    assert "`increasing`" in ask("node X, Y\nedge X -> Y", "pns(X, Y)").mends[0]
