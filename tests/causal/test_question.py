import math

import pytest
from causal.asking import ask

import sgalang

DIAGRAM = "node X, Y\nnode K { levels: low, high }\nlatent U\nparam b ~ 1 to 2\nedge X -> Y\n"


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("P(y | do(X))", "did you mean `Y`"),
        ("P(Y | do(U))", "latent"),
        ("E(Y[X=b])", "must be a constant"),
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
        (" + ".join(["E(Y)"] * 101), "over 200 parts"),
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


ROWS = """
node X, Y
edge X -> Y
param dose = 1
def odds(p) = p / (1 - p)
def arm(x) = P(Y == 1 | do(X=x))
def forever(x) = forever(x)
data d { X=0, Y=0: 8; X=0, Y=1: 2; X=1, Y=0: 4; X=1, Y=1: 6 }
"""


@pytest.mark.parametrize(
    ("question", "truth"),
    [
        ("odds(arm(dose)) / odds(arm(0))", 6),
        ("logit(arm(1)) - logit(arm(0))", math.log(6)),
        ("max(arm(0), arm(1), 0.3) * 2 * dose", 1.2),
        ("E(max(Y[X=1], 0.5))", 0.8),
        ("E(if Y[X=dose] == 1 then 10 else -1)", 5.6),
        ("clip(ate(X, Y), 0, 0.25)", 0.25),
    ],
)
def test_identify_takes_what_a_query_does(question, truth):
    found = sgalang.loads(ROWS + f"identify it = {question}").run().identify["it"]
    assert found.estimate == pytest.approx(truth)


def test_a_function_that_calls_itself_is_refused():
    with pytest.raises(sgalang.SgaError, match="over 200 parts"):
        sgalang.loads(ROWS + "identify it = forever(E(Y))")
