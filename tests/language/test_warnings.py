import pytest

import sgalang

EFFECT = "node X ~ bernoulli(0.5)\nnode Y = X\nquery q in base = ate(X, Y)\n"


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("param spare = 1", "nothing uses `spare`"),
        ("def f(x) = x", "nothing uses `f`"),
        ("node W = Y", "nothing uses `W`"),
        ("assume a support 0.5\nevidence e on a { ratio: 2 }", "no query depends on `a`"),
        (
            "node W = Y\n"
            "query w = E(W[Y=1])\n"
            "edge Y -> W support 0.5\n"
            "require (Y -> W)\n"
            "assume a support 0.2",
            "depends on `a`",
        ),
        ("population elsewhere { node Y = 2*X }", "no query reads the population `elsewhere`"),
        (
            'param a = 1 { unit: "USD" }\nparam b = 2 { unit: "EUR" }\nquery r = a - b',
            "in USD, and `b`, in EUR",
        ),
    ],
)
def test_what_a_reviewer_would_raise(more, words):
    [found] = sgalang.loads(EFFECT + more).warnings
    assert words in found.message and found.severity == "warning"


def test_a_misspelt_override_is_caught():
    model = sgalang.loads("param reach = 1\npopulation p { param raech = 2 }\nquery q in p = reach")
    assert [each.message for each in model.warnings] == ["nothing uses `raech`"]


def test_an_assumption_that_bears_on_a_query_through_evidence_is_not_idle():
    text = (
        "assume a support 0.5\n"
        "assume sound support 0.5\n"
        "evidence e on a { ratio: 3; reliability: sound }\n"
        "query q = a"
    )
    assert not sgalang.loads(text).warnings


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("query q = affects(X, Y) * k", "`k` can switch off X -> Y"),
    ],
)
def test_what_is_likely_to_be_misread_is_pointed_out(text, said):
    model = "param a ~ 1 to 2\nassume k support 0.3\nnode X ~ bernoulli(0.5)\nnode Y = k * X + a\n"
    [found] = sgalang.loads(model + text).warnings
    assert said in found.message


def test_a_plan_that_would_update_an_inherited_arrow_is_pointed_out():
    text = """
    node X ~ bernoulli(0.5)
    node Y = X + normal(0, 1)
    edge X -> Y support 0.7
    population here
    query there in base = ate(X, Y)
    query effect in here = ate(X, Y)
    plan trial ~ normal(there, 0.1)
    """
    [found] = sgalang.loads(text).warnings
    assert "`trial` in `base` would update this arrow" in found.message
    assert not sgalang.loads(text.replace("0.7", "0.7 { shared: true }")).warnings
