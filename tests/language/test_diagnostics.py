import pytest
from running import answer, refusal, run

import sgalang

X = "node X ~ bernoulli(0.5)\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("param a = b\nparam b = a", 1, "cycle"),
        ("node A = B\nnode B = A", 1, "A_before -> B -> A_after"),
        ("node A, B\nedge A -> B -> A", 1, "cycle"),
        ("def f(x) = g(x)\ndef g(x) = f(x)\nquery q = f(1)", 2, "cannot call itself"),
        ("def exp(x) = x", 1, "already a function"),
        ("assume a support 0.6 to 0.8", 1, "`[0.6, 0.8]`"),
        ("assume a support high", 1, "very_likely"),
        ('param a = 1 { becuase: "x" }', 1, "did you mean `because`"),
        ("param a = 1 { cost: 1, 2 }", 1, "one value"),
        ("param a = normal(0, 1)", 1, "param a ~ normal(0, 1)"),
        ("param a ~ 2 * normal(0, 1)", 1, "a distribution is needed"),
        ("param a ~ uniform(1 to 2)", 1, "uniform(1, 2)"),
        ("param a ~ uniform(2, 1)", 1, "rising order"),
        ("param a ~ beta(0.2 to 1.4)", 1, "must be below 1"),
        ("param a ~ normal(0, -1)", 1, "0 or more"),
        ("param a ~ lognormal(mean=1, median=2)", 1, "no lognormal"),
        ("param a ~ normal(0, 1) { min: 2, max: 1 }", 1, "`min` and `max` keep"),
        ("param a ~ discrete(1: 0.5, 2: 0.4)", 1, "0.9"),
        ("param a in [2, 1]", 1, "[1, 2]"),
        ("param s ~ normal(5, 0.1)\nparam a ~ normal(0, s)", 2, "min: 0"),
        ("param a ~ normal(0, 1)\nquery q = log(a)", 2, "above 0"),
        ("param a ~ normal(0, 1)\nquery q = if a then 1 else 0", 2, "not true or false"),
        (
            "param a in [0, 1]\nparam b ~ normal(0, 1)\ncorrelate a, b = 0.5",
            3,
            "cannot be correlated",
        ),
        (
            "param a ~ 1 to 2\n"
            "param b ~ 1 to 2\n"
            "param c ~ 1 to 2\n"
            "correlate a, b = 0.9\n"
            "correlate b, c = 0.9",
            4,
            "cannot all hold",
        ),
        ("choice c { a: 0.5; b: 0.5 }\nquery q = 2 * c", 2, "not a number"),
        ("choice c { left: 0.5; right: 0.5 }\nquery q = c == lefft", 2, "did you mean `left`"),
        ("assume a support likley", 1, "did you mean `likely`"),
        (X + "assume a support X", 2, "unit to unit"),
        (X + "node Y = X\nedge X <-> Y", 3, "latent"),
        (X + "node Y = X\nedge X -> Y support 0.5 else Y = 1", 3, "else X"),
        (X + "node Y = X\nedge X -> Y support 0.5\nedge X -> Y support 0.6", 4, "already"),
        (X + "node Y\nedge X -> Y\nquery q = ate(X, Y)", 4, "no equation"),
        (X + "population p { differs X }\nquery q in p = E(X)", 3, "differs"),
        (X + "population p { query q = E(X) }", 2, "`in p`"),
        (X + "query q in nowhere = E(X)", 2, "no population"),
        (X + "param b = 1\nquery q = E(X[b=2])", 3, "not a node"),
        (X + "query q = 1 + case(X)", 2, "whole of a query"),
        ("node Z ~ normal(0, 1)\nquery q = P(Z > 1 | Z == 2)", 2, "Z = 2"),
        ("node Z ~ normal(0, 1)\nquery q = P(Z)", 2, "E(Z)"),
        ("node Z ~ normal(0, 1)\nnode Y = 2*Z\nquery q = E(Z | Y = 1)", 3, "cannot be solved"),
        ("node Z ~ normal(0, 1)\nnode Y ~ table(Z) { Z=0: 0.5 }", 2, "too many values"),
        (X + "node Y ~ table(X) { X=0: 0.5; X=1: 0.1; X=2: 1 }", 2, "never 2"),
        (X + "node Y ~ table(X) { X=0: 0.5; X=0: 0.1 }", 2, "already a row"),
        (X + "node Y ~ table(X) { X=0: 0.5; X=1: 0.1 }\nquery q = E(Y[X=2])", 2, "one of 0, 1"),
        ("param a ~ normal(0, 1)\nobserve o = 1 ~ normal(a, se(0 to 2))", 2, "at 95%"),
        ("param a ~ normal(0, 1)\nobserve o = 1 ~ normal(a, 0)", 2, "above 0"),
        ("param p ~ beta(1, 1)\nobserve o = 12 ~ binomial(10, p)", 2, "never gives 12"),
        ("param a = 1\nevidence e on a { ratio: 2 }", 2, "observe"),
        ("assume a support 0.5\nevidence e on a { if_true: 0.5 }", 2, "either way"),
        ("assume a support 1\nrequire not a", 2, "no model is left"),
        ("query q = sum(t for t in 1 to 1e9)", 1, "limit"),
    ],
)
def test_each_fault_has_its_place_and_its_words(text, line, words):
    message = refusal(text)
    assert f"<text>:{line}:" in message and words in message


def test_all_faults_come_in_one_pass_and_each_once():
    with pytest.raises(sgalang.SgaError) as caught:
        sgalang.loads(
            "param a = 1 +* 2\n"
            "param b = a + nope + nada\n"
            "param c = b\n"
            "assume d support 7\n"
            "query q = c"
        )
    assert [each.span.line for each in caught.value.diagnostics] == [1, 2, 2, 4]


def test_a_diagnostic_shows_the_line_a_marker_and_a_fix():
    assert refusal("param uptake = 1\nquery q = 2 * uptaek").splitlines() == [
        "<text>:2:15: error: `uptaek` is not declared",
        "  2 | query q = 2 * uptaek",
        "    |               ^^^^^^",
        "  fix: did you mean `uptake`?",
    ]


def test_runaway_expansion_is_refused(monkeypatch):
    monkeypatch.setattr("sgalang.compile.context.MOST_TERMS", 20_000)
    lines = [
        "def f0(x) = x + 1",
        *(f"def f{i}(x) = f{i - 1}(x) + f{i - 1}(x + 1)" for i in range(1, 40)),
    ]
    assert "past 20,000 terms" in refusal("\n".join([*lines, "query q = f39(1)"]))


class TestDomains:
    def test_a_fault_among_units_names_the_place_and_the_inputs(self):
        message = refusal(
            X + "param b ~ uniform(0.5, 0.9)\nnode Y ~ bernoulli(0.3 + b*X)\nquery q = E(Y)"
        )
        assert "<text>:3:20" in message and "a probability" in message and "b = 0." in message

    def test_a_fault_counts_even_where_it_cancels(self):
        message = refusal(X + "node Z ~ normal(1, 1)\nnode Y = X + log(Z)\nquery q = ate(X, Y)")
        assert "`log` must be above 0" in message and "Z = -" in message

    def test_a_fault_among_worlds(self):
        assert "came to -" in refusal("param a ~ uniform(0, 1)\nquery q = sqrt(a - 0.01)")
        assert "probability" in refusal(
            "param a ~ uniform(0, 1)\nassume b support a + 0.1\nquery q = b"
        )

    def test_dividing_by_a_units_zero(self):
        assert "divisor" in refusal(X + "query q = E(1 / X)")

    def test_a_branch_not_taken_raises_nothing(self):
        result = run(
            X
            + """
        param a ~ normal(0, 1)
        node Z ~ normal(0, 1)
        query worlds = if a > 0 then sqrt(a)^2 else 0
        query units = P(Z > 0 and log(Z) > 0)
        query given = E(1 / X | X == 1)
        """
        )
        assert [q.mean for q in result.queries.values()] == pytest.approx(
            [0.39894, 0.15866, 1], abs=1e-3
        )

    def test_a_world_that_is_ruled_out_raises_nothing(self):
        found = answer("assume a support 0.5\nrequire a\nquery q = log(2*a - 1)")
        assert found.mean == 0
        found = answer("param x ~ uniform(0, 2)\nrequire x > 1\nquery q = sqrt(x - 1)")
        assert found.mean == pytest.approx(2 / 3, abs=1e-3)
