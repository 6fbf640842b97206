import math

import pytest
from running import answer, assert_near, refusal, run
from scipy import stats

import sgalang

EFFECT = "node X ~ bernoulli(0.5)\nnode Y = X\n"


def test_a_stand_in_may_be_a_draw_of_its_own():
    found = answer("""
    node Z ~ bernoulli(0.5)
    node Y = Z
    edge Z -> Y support 0.6 else Z ~ bernoulli(0.2)
    query q = E(Y * Z)
    """)
    assert found.mean == pytest.approx(0.6 * 0.5 + 0.4 * 0.1)


def test_a_term_of_the_outermost_sum_is_dropped():
    found = answer(
        "param b = 2\n"
        "node Z ~ normal(50, 1)\n"
        "node Y = 1 - b*Z/4\n"
        "edge Z -> Y support 0.6\n"
        "query q = E(Y)"
    )
    assert found.mean == pytest.approx(1 - 0.6 * 25)


@pytest.mark.parametrize(
    ("equation", "why"),
    [
        ("2 * (M - 40)", "shifted"),
        ("2 * (M - 40 + normal(0, 1))", "shifted"),
        ("1 / M", "divisor"),
        ("log(M + Z)", "log"),
        ("M^p", "power"),
        ("f(M)", "shifted"),
    ],
)
def test_zero_is_refused_where_it_is_not_neutral(equation, why):
    message = refusal(f"""
    param p ~ normal(1, 1)
    def f(x) = exp(x - p)
    node X ~ bernoulli(0.5)
    node Z ~ 1 to 2
    node M = exp(X)
    node Y = {equation}
    edge M -> Y support 0.5
    query q = ate(X, Y)
    """)
    assert why in message and "else M" in message


def test_each_population_may_have_a_draw_of_its_own():
    text = EFFECT + (
        "edge X -> Y support 0.5 {}\n"
        "population a\n"
        "query one in a = ate(X, Y)\n"
        "query two in base = ate(X, Y)\n"
        "query q = one == two"
    )
    assert answer(text).mean == 1
    assert answer(text.replace("{}", "{ each: population }")).mean == 0.5


def test_what_depends_on_an_override_keeps_its_uniform_draw():
    result = run("""
    param m = 0
    param x ~ normal(m, 1)
    assume a support 0.3 + m / 10
    population other { param m = 4 }
    query q = other.x - x
    query only_here = a and not other.a
    """)
    assert (result.queries["q"].mean, result.queries["q"].sd) == (4, 0)
    assert result.queries["only_here"].mean == 0
    assert result.ensemble.models == 3
    assert result.assumptions["other.a"].support == pytest.approx(0.7)


def test_evidence_on_one_populations_assumption_reaches_anothers_through_the_shared_draw():
    found = answer("""
    param m = 0.3
    assume a support m
    evidence e on a { if_true: 0; if_false: 1 }
    population other { param m = 0.7 }
    query q = other.a
    """)
    assert found.mean == pytest.approx(0.4 / 0.7)


def test_an_inherited_edge_lapses_with_its_parent():
    result = run(
        EFFECT + "edge X -> Y support 0.5\npopulation a { node Y = 3 }\nquery q in a = E(Y)"
    )
    assert (result.queries["q"].mean, result.model.populations["a"].arrows) == (3, ())


def test_an_arrow_in_an_expression_is_its_assumption():
    text = EFFECT + (
        "edge X -> Y support 0.5\n"
        "population a { edge X -> Y support if (base.X -> Y) then 0.8 else 0 }\n"
        "query q = (a.X -> Y)"
    )
    assert answer(text).mean == pytest.approx(0.4)


def test_five_hundred_dependent_assumptions_are_counted_and_updated_exactly():
    lines = [
        "assume a0 support 0.5",
        *(f"assume a{i} support if a{i - 1} then 0.999 else 0" for i in range(1, 500)),
    ]
    model = sgalang.loads("\n".join([*lines, "evidence e on a499 { ratio: 9 }", "query q = a0"]))
    result, last = model.run(only=["queries"]), 0.999**499
    assert result.ensemble.models == 501
    assert result.queries["q"].mean == pytest.approx((1 + 8 * last) / (2 + 8 * last))
    assert result.assumptions["a499"].support == pytest.approx(9 * last / (2 + 8 * last))


def test_a_chain_of_two_thousand_nodes_in_any_order():
    lines = [f"node N{i} = 0.999 * N{i - 1} + normal(0, 1)" for i in range(2000, 0, -1)]
    assert answer("\n".join([*lines, "node N0", "query q = ate(N0, N2000)"])).mean == pytest.approx(
        0.999**2000
    )


def test_imports_are_relative_to_the_file_that_names_them(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.sga").write_text('import "parts/a.sga"\nquery q = twice(b)')
    (tmp_path / "parts/a.sga").write_text('import "b.sga"\ndef twice(x) = 2*x')
    (tmp_path / "parts/b.sga").write_text("param b = 4")
    result = sgalang.load(tmp_path / "main.sga").run()
    assert result.queries["q"].mean == 8
    assert list(result.provenance.files) == ["main.sga", "parts/a.sga", "parts/b.sga"]


def test_a_function_sees_the_intervention_around_its_argument():
    assert answer(EFFECT + "def gain(v) = v[X=1] - v[X=0]\nquery q = E(gain(3 * Y))").mean == 3


class TestThreshold:
    def test_it_acts_after_evidence_and_at_an_intervals_lower_end(self):
        result = run("""
        threshold 0.9
        assume raised support 0.8
        evidence e on raised { ratio: 4 }
        assume vague support [0.89, 1]
        assume firm support virtually_certain
        assume kept support 0.99 { keep: true }
        """)
        assert [name for name, each in result.assumptions.items() if each.taken_as_certain] == [
            "raised",
            "firm",
        ]
        assert result.ensemble.set_aside == pytest.approx(1 - 3.2 / 3.4 * 0.995)

    def test_leaving_no_model_is_an_error(self):
        text = "assume a support 0.9\nassume b support 0.9\nrequire not (a and b)\nthreshold 0.4"
        assert "no model is left" in refusal(text)


class TestFix:
    MODEL = """
    param c = 2
    param d = 2 * c
    param mu ~ normal(0, 1)
    param x ~ normal(mu, 1)
    param p ~ beta(2, 2)
    param r ~ 1 to 9
    param k ~ discrete(1: 0.5, 2.5: 0.5)
    correlate p, r = 0.5
    assume a support p
    assume sure support 1
    assume vague support likely
    choice form { this: 0.5; that: 0.5 }
    """

    @pytest.mark.parametrize(
        ("fix", "query", "truth"),
        [
            ({"c": 5}, "d", 10),
            ({"c": "30%"}, "d", 0.6),
            ({"x": 3}, "mu", 1.5),
            ({"x": 3, "mu": -1}, "x * mu", -3),
            ({"a": True}, "p", 0.6),
            ({"p": 0.2}, "a", 0.2),
            ({"k": 2.5}, "k", 2.5),
            ({"form": "that"}, "form == this", 0),
            ({"vague.support": 0.7}, "vague", 0.7),
            (
                {"r": 9},
                "p > 0.5",
                stats.norm.cdf(0.5176380902 * stats.norm.ppf(0.95) / (1 - 0.5176380902**2) ** 0.5),
            ),
            (
                {"p": stats.beta.ppf(0.95, 2, 2)},
                "r > 3",
                stats.norm.cdf(0.5176380902 * stats.norm.ppf(0.95) / (1 - 0.5176380902**2) ** 0.5),
            ),
        ],
    )
    def test_it_conditions_as_if_learned(self, fix, query, truth):
        assert_near(answer(f"{self.MODEL}query q = {query}", fix=fix), truth)

    @pytest.mark.parametrize(
        ("fix", "words"),
        [
            ({"d": 1}, "derived"),
            ({"p": 1.5}, "never gives"),
            ({"r": -1}, "never gives"),
            ({"k": 2}, "`--fix k=2` is impossible"),
            ({"sure": False}, "never gives"),
            ({"a": 0.5}, "true or false"),
            ({"form": "other"}, "one of that, this"),
            ({"muu": 1}, "did you mean `mu`"),
            ({"mu": "0,5"}, "decimal point"),
        ],
    )
    def test_what_it_refuses(self, fix, words):
        assert words in refusal(self.MODEL, fix=fix)


@pytest.mark.parametrize(
    ("count", "rule", "kept"), [(45, "<= 2", range(3)), (25, ">= 5", range(5, 26))]
)
def test_a_requirement_on_how_many_assumptions_hold(count, rule, kept):
    names = [f"a{at}" for at in range(count)]
    lines = [f"assume {name} support 0.5" for name in names]
    result = run(
        "\n".join(
            [
                *lines,
                f"require {' + '.join(names)} {rule}",
                "param z ~ 1 to 2",
                "query q = a0",
                "query s = a0 * a1 * (sin(z)^2 + cos(z)^2)",
            ]
        )
    )
    models = sum(math.comb(count, k) for k in kept)
    assert result.ensemble.models == models
    assert result.queries["q"].mean == pytest.approx(
        sum(math.comb(count, k) * k / count for k in kept) / models
    )
    assert_near(
        result.queries["s"], sum(math.comb(count - 2, k - 2) for k in kept if k > 1) / models
    )


def test_a_correlation_of_one_is_exact():
    assert (
        answer(
            "param a ~ normal(0, 1)\nparam b ~ normal(0, 1)\ncorrelate a, b = 1\nquery q = a > b"
        ).mean
        == 0
    )


@pytest.mark.parametrize("own", ["a", "z"])
def test_a_draw_for_each_population_keeps_its_correlation_with_a_shared_one(own):
    text = f"""
    param {own} ~ normal(100, 10) {{ each: population }}
    param b ~ normal(50, 5)
    correlate {own}, b = 0.9
    population t
    query q in t = {own} + b
    """
    assert answer(text).sd == pytest.approx((125 + 200 * math.sin(0.9 * math.pi / 6)) ** 0.5)
