import pytest

from sgalang.diagnostics import Source
from sgalang.syntax import ast
from sgalang.syntax.forms import FORMS
from sgalang.syntax.parser import parse
from sgalang.syntax.printer import format_declaration, format_expression
from sgalang.syntax.tokens import STATEMENT_WORDS


def declarations(text):
    found, diagnostics = parse(Source("test.sga", text))
    assert not diagnostics, diagnostics[0].render()
    return found


def expression(text):
    return declarations(f"query q = {text}")[0].value


@pytest.mark.parametrize(
    "text",
    [
        *(
            form
            for word, form in FORMS.items()
            if word not in ("option", "decision", "population", "view", "def", "node")
        ),
        'def f(a, b) "Label" = a * b',
        "def f() = 1",
        'param b "Return" in [0.05, 0.25] { unit: "USD"; because: "He said \\"so\\"" }',
        "param n ~ 30 to 500",
        "param p ~ beta(0.2 to 0.4 at 80%)",
        "param n ~ lognormal(median=125, p95=500)",
        "param m ~ mixture(normal(0, 1): 0.2, 1 to 4: 0.8)",
        "node Y ~ table(X, K) { certainty: 20; X=low, K=-1: 0.1, 0.9; X=high, K=true: [a, 1 - a] }",
        "node Y ~ types()",
        "assume a support if lit then [0.1, 0.2] else unlikely",
        'edge Z -> I "Label" support if (town.X -> I) then 0.6 else 0.1 else Z ~ bernoulli(0.5)',
        "edge X -> Z <-> Y",
        "evidence audit on (X <-> I) { ratio: 4 }",
        'population country from "data\\new.csv"',
        "population town from district",
        'query value "Label" in each country = value."Côte d\'Ivoire" + row.low',
        "query q = E(Y[X=1, M=M[X=(Z > 2)]] | do(X=1), Z=0.5, W > 0)",
        "query q = sum(benefit(t) / (1 + rate)^t for t in 1 to n + 1)",
        "observe rct in trial = -41 ~ normal(there, se(17 to 65 at 95%))",
        'data d in P from "a.csv" { columns: X="treat", Y="out"; randomized: X }',
        "plan visit on lit { if_true: 0.85; if_false: 0.2 }",
        "plan on_line from six { measure: M; X=0, Y=0: 1 }",
        "plan both = pilot and visit",
        "identify answer in base = P(Y, W | do(X1, X2), Z)",
        'require not (a and b) "Not both"',
        "decision d in p {\n  worst: 20%\n  option adopt = 1 { cost: 2 }\n  option reject = 0\n}",
        "view v {\n  population p {\n    cost: 1\n    differs Z\n  }\n}",
    ],
)
def test_each_form_prints_as_it_was_written(text):
    assert [format_declaration(each) for each in declarations(text)] == [text]


def test_every_statement_has_an_example():
    assert set(FORMS) == STATEMENT_WORDS


def test_clauses_fill_their_own_fields():
    plan, sites, edge, query = declarations(
        'plan a "A" in p from six; population b from "b.csv"\n'
        "edge X -> Y support 0.6 else X = 40; query q in each b = 1"
    )
    assert (plan.label, plan.population.id, plan.data.id, plan.on) == ("A", "p", "six", None)
    assert (sites.parent, sites.table.value) == (None, "b.csv")
    assert (edge.support.value, edge.stand_in.name.id, edge.stand_in.value.value) == (0.6, "X", 40)
    assert (query.population.id, query.each) == ("b", True)


def test_a_list_of_nodes_shares_one_span():
    nodes = declarations('latent X, Y { unit: "m" }')
    assert [(n.name.id, n.latent, len(n.attributes)) for n in nodes] == [
        ("X", True, 1),
        ("Y", True, 1),
    ]
    assert nodes[0].span == nodes[1].span


@pytest.mark.parametrize(
    ("text", "grouped"),
    [
        ("-x^2", "-(x^2)"),
        ("2^3**4", "2^(3^4)"),
        ("2^-x * 3", "(2^(-x)) * 3"),
        ("a + b * c", "a + (b * c)"),
        ("not a == b or c and d", "(not (a == b)) or (c and d)"),
        ("if a then b else c + 1", "if a then b else (c + 1)"),
        ("-Y[X=1]^2", "-((Y[X=1])^2)"),
        ("x<-1", "x < (-1)"),
        ("a × b\u00a0− c ≤ d", "a * b - c <= d"),
        ("an\u0303os + कीमत", "años + कीमत"),
    ],
)
def test_precedence_and_pasted_signs(text, grouped):
    assert expression(text) == expression(grouped)


@pytest.mark.parametrize(
    "text", ["a - (b - c)", "(a + b) + c", "(-x)^2", "(a < b) == c", "(a + b)[X=1]"]
)
def test_parentheses_that_shape_the_tree_are_printed(text):
    assert format_expression(expression(text)) == text


@pytest.mark.parametrize(
    ("text", "value"),
    [("1_000", 1000), (".5", 0.5), ("1e-3", 0.001), ("1E−3", 0.001), ("0.7%", 0.007), ("0e9", 0)],
)
def test_numbers(text, value):
    assert expression(text).value == value


def test_spans_take_in_the_parentheses_of_operands_only():
    product = expression("(a + b) * (30%)")
    assert [part.span.text for part in (product, *product.operands)] == [
        "(a + b) * (30%)",
        "a + b",
        "30%",
    ]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("param a = 1 +\n\n # why\n 2", "param a = 1 + 2"),
        ("param a = 1\n  - 2", "param a = 1 - 2"),
        ("param a = f(\n1,\n2,\n)", "param a = f(1, 2)"),
        ("param a =\nif b\nthen 1\nelse 2", "param a = if b then 1 else 2"),
        ("node X,\n Y", "node X, Y"),
        ("edge X ->\n data support 0.7", "edge X -> data support 0.7"),
        ("node X\n{\n a: 1,\n b: 2,\n}", "node X { a: 1; b: 2 }"),
        (
            "data d { m: X, Y, X=0, Y=-1: 2, X=1, Y=0: 3 }",
            "data d { m: X, Y; X=0, Y=-1: 2; X=1, Y=0: 3 }",
        ),
        (
            'data d { columns: X="a", Y="b", count: n }',
            'data d { columns: X="a", Y="b"; count: n }',
        ),
        ('title “a "b"”', 'title "a \\"b\\""'),
        ('threshold "Label" 0.9', 'threshold 0.9 "Label"'),
    ],
)
def test_layouts_of_one_statement(text, plain):
    assert declarations(text) == declarations(plain)


@pytest.mark.parametrize("word", sorted(STATEMENT_WORDS | {"support", "from", "on", "each", "E"}))
def test_keywords_are_good_names(word):
    edge, population, query = declarations(
        f"edge {word} -> {word} support {word}\n"
        f"population {word} {{ {word}: {word}; {word}=1: 2; node {word} = {word} }}\n"
        f"query {word} in {word} = {word}"
    )
    assert edge.support.id == population.attributes[0].key.id == query.population.id == word
    assert isinstance(population.body[0], ast.Node)
    assert not query.each


@pytest.mark.parametrize(
    "text",
    ["normal(0,100)", "[0,1]", "clip(x,0,100)", "normal(1,500, 200)", "max(0,1)", "max(x1,5,y)",
     "[0.2,0.3,0.5]", "discrete(1:0.5,100:0.5)", "max(1, 500, x)"],
)  # fmt: skip
def test_commas_with_one_reading_separate(text):
    assert expression(text) == expression(text.replace(",", ", "))
