"""A plan that cannot be valued is refused at its place, with a fix."""

import pytest

import sgalang

MODEL = """param a ~ normal(0, 1)
assume lit support 0.5
node X ~ types()
node M ~ types(X) { increasing: X }
node Y ~ types(M)
node Z = a + normal(0, 1)
node Bare
latent U ~ bernoulli(0.5)
node Copy = X
data d { X=1, Y=1: 2; X=1, Y=0: 1 }
data many { X=0, Y=0: 900; X=0, Y=1: 900; X=1, Y=0: 900; X=1, Y=1: 900 }
plan fine on lit { ratio: 2 }
"""


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ("", "what this plan would observe"),
        ("{ measure: M }", "which cases"),
        ("{ measure: W; cases: 2 }", "not a node"),
        ("{ measure: U; cases: 2 }", "latent"),
        ("{ measure: Bare; cases: 2 }", "no equation"),
        ("{ measure: Bare; X=1: 2 }", "cannot be foreseen"),
        ("{ measure: M; cases: 2.5 }", "whole number"),
        ("{ measure: M; cases: 1,500 }", "1_500"),
        ("{ measure: Z; cases: 1e6 }", "20,000 is the most"),
        ("{ measure: Y; randomized: Z; cases: 9 }", "arms"),
        ("{ measure: X; randomized: X; cases: 9 }", "measure an outcome"),
        ("{ measure: M; cases: 9; cost: lit }", "constant"),
        ("{ measure: M; X=1: 1; cases: 2 }", "no meaning"),
        ("{ measure: M; X=1, Copy=0: 1 }", "rules out"),
        ("{ measure: M; M=1: 1 }", "nothing to measure"),
        ("{ measure: M; X=1: 0 }", "every count is 0"),
        ("{ measure: Z; X=1: 1 }", "continuous"),
        ("from a { measure: M }", "takes data"),
        ("from d { measure: Y }", "still to be measured"),
        ("from d { measure: M; X=1, Y=1: 3 }", "has 2 such cases"),
        ("from d { measure: M; X=0: 1 }", "no such cases"),
        ("from d { measure: M; X=1: 1 }", "differ in other nodes"),
        ("from d { measure: M; X=1, Y=1: 2; X=1: 3 }", "earlier rows"),
        ("from d { measure: M; cases: 4 }", "only 3 cases"),
        ("from many { measure: M; cases: 50 }", "over 500 ways"),
        ("~ normal(a, 0)", "above 0"),
        ("~ normal(a, 1) { measure: M }", "no meaning"),
        ("~ normal(a, 1) { X=1: 1 }", "no rows"),
        ("on a { ratio: 2 }", "assumption"),
        ("= fine and a", "not a plan"),
        ("= fine and fine", "already in this plan"),
        ("= fine and p", "cycle"),
    ],
)
def test_refusal(plan, words):
    with pytest.raises(sgalang.SgaError) as raised:
        sgalang.loads(f"{MODEL}plan p {plan}\n")
    [fault] = [each for each in raised.value.diagnostics if each.severity == "error"]
    assert fault.span.line == MODEL.count("\n") + 1
    assert words in f"{fault.message} {fault.hint}"
