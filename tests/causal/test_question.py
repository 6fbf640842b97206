import pytest
from causal.asking import ask

import sgalang

DIAGRAM = "node X, Y\nnode K { levels: low, high }\nlatent U\nparam b = 1\nedge X -> Y\n"


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("P(y | do(X))", "did you mean `Y`"),
        ("P(Y | do(U))", "latent"),
        ("E(Y[X=b])", "only nodes"),
        ("Y", "varies from unit to unit"),
        ("3", "same number"),
        ("var(Y)", "cannot ask"),
        ("E(X, Y)", "one thing"),
        ("ate(X, X)", "2 different nodes"),
        ("ate(K, Y)", "named levels"),
        ("P(X | do(X))", "both set and asked"),
        ("P(Y | do(X=1, X=0))", "set twice"),
        ("P(Y | Y)", "named twice"),
        ("P(Y | X == 1, X == 0)", "no unit"),
        ("P(Y | do(X=1), X == 0)", "no unit"),
        ("P(K == 7)", "low, high"),
        ("E(Y) + 1 / 0", "not a finite number"),
        (" + ".join(["E(Y)"] * 99), "over 200 parts"),
    ],
)
def test_refusals_have_a_place(question, message):
    with pytest.raises(sgalang.SgaError) as raised:
        sgalang.loads(DIAGRAM + f"identify it = {question}")
    assert message in str(raised.value) and raised.value.diagnostics[0].span.line == 6


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("E(Y | do(X=1)) - E(Y | do(X=0))", 0.5),
        ("E(2 * Y[X=1] - Y[X=0] / 2 + 1)", 2.375),
        ("E(Y[X=1]) / E(Y[X=0])", 3),
        ("-log(P(not Y | X = 1))", 1.3862943611),
        ("P(Y > 0 | X > 0)", 0.75),
        ("P(X == 1 and Y == 1)", 0.375),
        ("P(X or Y)", 0.625),
        ("E(X * Y | Y == 1)", 0.75),
        ("ate(Y, X)", 0),
        ("E(X[Y=1] | X == 1)", 1),
    ],
)
def test_ways_to_ask(question, expected):
    rows = "data d { X=0, Y=0: 75; X=0, Y=1: 25; X=1, Y=0: 25; X=1, Y=1: 75 }"
    assert ask(DIAGRAM + rows, question).estimate == pytest.approx(expected)
