import pygraphviz
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import sgalang
from sgalang.cli.commands.import_ import command
from sgalang.diagnostics import SgaError, Source
from sgalang.editor.diagram import read_diagram
from sgalang.editor.skeleton import write_skeleton
from sgalang.syntax.program import program_from_text

DAGITTY = """dag {
bb="0,0,1,1"
"blood pressure" [adjusted,pos="-0.1,0.3"]
E [exposure,pos="-2.2,1.5"]
D [o] U [latent]
{U "blood pressure"} -> {E D} E -> D [beta=-.3]
2x <- E <-> in
}"""


def convert(text, dialect=None):
    skeleton = write_skeleton(read_diagram(Source("diagram", text), dialect))
    return [line for line in skeleton.splitlines() if line and not line.startswith("#")]


def test_dagitty():
    assert convert(DAGITTY) == [
        'node blood_pressure "blood pressure" { adjusted: true }',
        "node E  # exposure",
        "node D  # outcome",
        "latent U",
        'node n_2x "2x"',
        'node in_ "in"',
        "edge U -> E",
        "edge U -> D",
        "edge blood_pressure -> E",
        "edge blood_pressure -> D",
        "edge E -> D  # beta=-.3",
        "edge E -> n_2x",
        "edge E <-> in_",
        "identify effect = P(D | do(E))",
    ]


@pytest.mark.parametrize(
    "wrapped", ["{}", "dag {{ {} }}", "g <- dagitty::dagitty('dag G {{{}}}')\n"]
)
def test_dagitty_with_or_without_its_header(wrapped):
    assert convert(wrapped.format("Y <- X; X <-> Y <-> X")) == [
        "node Y",
        "node X",
        "edge X -> Y",
        "edge X <-> Y",
    ]


def test_mended_names_stay_distinct():
    assert convert('a.b "a b" -> a_b')[:3] == ['node a_b_2 "a.b"', 'node a_b_3 "a b"', "node a_b"]


def test_selection_is_not_answered_as_if_it_were_absent():
    model = sgalang.loads("\n".join(convert("X [e] Y [o] S [s] X -> Y -> S")))
    assert not model.run().to_dict()["identify"]["effect"]["identified"]


def test_dot_is_read_as_it_is_drawn():
    assert convert(
        """/* note */ strict digraph "G 1" {
        label="My\\nmodel"; NODE [shape=box]; a [label=<<b>Aid</b>>]  // note
        subgraph cluster_0 { edge [dir=both, style=dashed]; a:n -> b }
        b -> c [dir=back, label="doubt" + "ful"]; a -> c [style=invis] }"""
    ) == [
        'title "My model"',
        'node a "Aid"',
        "node b",
        "node c",
        "edge a <-> b  # style=dashed",
        'edge c -> b "doubtful"',
    ]


@pytest.mark.parametrize(
    "body", ["a -> b, c -> d", "a -> {b -> c; d} -> e", 'subgraph s {a b} -> "c d":p:n; 1.5 -> a']
)
def test_dot_arrows_match_those_of_graphviz(body):
    text = f"digraph {{ {body} }}"
    arrows = read_diagram(Source("diagram", text)).arrows
    assert {(tail, head) for tail, _, head in arrows} == set(pygraphviz.AGraph(string=text).edges())


@pytest.mark.parametrize(
    ("text", "dialect"), [('m <- make_model("{}")', None), ("{}", "causalqueries")]
)
def test_causalqueries_keeps_its_types_and_prior(text, dialect):
    lines = convert(text.format("X1 -> Y <- X2; X1 <-> Y"), dialect)
    assert lines[:3] == [
        "node X1 ~ types()",
        "node Y ~ types(X1, X2) { prior: 1 }",
        "node X2 ~ types()",
    ]
    assert lines[-1] == "edge X1 <-> Y"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a -> b -> a", "1:8: error: the arrows form a cycle: a -> b -> a"),
        ("graph { a -- b }", "no direction"),
        ("digraph { a -> b [arrowhead=none] }", "no direction"),
        ("pdag { a @-> b }", "no direction"),
        ("mag { a -> b }", "many causal diagrams"),
        ("dag { a -> b } dag { c }", "one diagram at a time"),
        ("dag { a -> ", "ends too soon"),
        ("covid-19 -> b", "1:6: error: the diagram cannot be read"),
        ("a -> b, c -> d", "two readings"),
        ('make_model("X -> Y") |> set_restrictions(x)', "would be left out"),
        ("dag { }", "no diagram"),
        ("X E\nY O\n\nX Y", "no diagram"),
        pytest.param("{" * 2000 + "a" + "}" * 2000, "limit of 100", id="nesting"),
        pytest.param(
            " -> ".join("{" + " ".join(f"{x}{n}" for n in range(200)) + "}" for x in "ab"),
            "limit of 20,000",
            id="arrows",
        ),
    ],
)
def test_what_cannot_be_carried_over_is_refused(text, said):
    with pytest.raises(SgaError, match=said):
        convert(text)


def test_the_command_takes_a_file_text_or_standard_input_and_replaces_nothing(tmp_path):
    given, written = tmp_path / "dag.txt", tmp_path / "model.sga"
    given.write_text(DAGITTY)
    run = CliRunner().invoke
    assert run(command, [str(given), "-o", str(written)]).exit_code == 0
    assert "already exists" in str(run(command, ["a -> b", "-o", str(written)]).exception)
    assert (
        run(command, [DAGITTY]).stdout
        == run(command, ["-"], input=DAGITTY).stdout
        == written.read_text()
    )


PIECES = (
    'dag digraph subgraph node edge { } [ ] -> <- <-> -- ; , = : a b "c\\"" "" 1 label e o dir both'
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(PIECES.split()) | st.text(max_size=4).map('"{}"'.format), max_size=8),
    st.sampled_from([None, "dot", "causalqueries"]),
)
def test_any_text_gives_a_file_that_parses_or_an_error(pieces, dialect):
    try:
        diagram = read_diagram(Source("diagram", " ".join(pieces)), dialect)
    except SgaError as problem:
        assert "error: " in str(problem)
    else:
        assert not program_from_text(write_skeleton(diagram)).diagnostics


@pytest.mark.parametrize("causes", [4, 5, 7, 8])
def test_a_model_with_many_causes_compiles(causes):
    arrows = "; ".join(f"X{at} -> Y" for at in range(causes))
    text = write_skeleton(read_diagram(Source("d", f'make_model("{arrows}")')))
    assert len(sgalang.loads(text).populations["base"].nodes["Y"].parents) == causes
    assert ("types(" in text) == (causes < 8)


def test_empty_defaults_in_dot_are_no_nodes():
    diagram = read_diagram(Source("d", "digraph { graph []; node []; edge []; a -> b [] }"))
    assert list(diagram.nodes) == ["a", "b"]
