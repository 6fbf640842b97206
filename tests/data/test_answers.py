from dataclasses import replace

import pytest

import sgalang
from sgalang.data import answers
from sgalang.data.answer_routes import AnswerRoutes, Asked
from sgalang.data.consistency import Disagreement, review_tables
from sgalang.diagnostics import SgaError
from sgalang.files import Files
from sgalang.model import Node, Notes
from sgalang.model.dataset import ExpertTable
from sgalang.syntax.program import program_from_text

HEADER = "expert;node;given;level;probability;certainty\n"


def node(name, attributes='from: "a.csv"', levels=()):
    (declaration,) = program_from_text(f"node {name} ~ elicited() {{ {attributes} }}").declarations
    values = tuple(map(float, range(len(levels) or 2)))
    return Node(name, declaration, Notes(), False, levels, values, None)


X, K, Y = node("X"), node("K"), node("Y")
SOIL = node("soil", levels=("poor", "fair", "good"))


def files_of(**rows):
    return Files("m.sga", lambda path, most: (HEADER + rows[path.removesuffix(".csv")]).encode())


def read_answers(files, asked, parents):
    rows = AnswerRoutes(files, []).rows_for(Asked(asked.declaration, None))
    return answers.read_answers(rows, asked, parents)


def binary(expert, *chances):
    return ExpertTable(expert, 10, tuple((1 - p, p) for p in chances))


def test_tables_from_several_files_in_any_order_and_spelling():
    files = files_of(
        a="Expert B;Y;K=1, X=0;;0,5;Very High\n;Y;X=0, K=0;;25%;\n;Y;x=yes,k=no;;0.75;\n"
        ";Y;X=1, K=1;0;0;\n",
        b="".join(f"Expert A;Y;X={x}, K={k};;0.5;10\n" for x in (0, 1) for k in (0, 1)),
        c="Expert C;Y;X=0, K=0;;;\n",
    )
    first, second = read_answers(files, node("Y", 'from: "a.csv", "b.csv", "c.csv"'), [X, K])
    assert first == binary("Expert A", 0.5, 0.5, 0.5, 0.5)
    assert (second.certainty, second.rows) == (100, binary("", 0.25, 0.5, 0.75, 1).rows)


def test_rounded_levels_are_scaled_to_add_up():
    files = files_of(a="".join(f"A;soil;;{level};33%;low\n" for level in SOIL.levels))
    assert read_answers(files, SOIL, [])[0].rows[0] == pytest.approx([1 / 3] * 3)


def test_a_file_is_read_once_and_only_if_named():
    reads = []
    content = f"{HEADER}A;X;;;0.5;5\nA;Y;;;0.5;5\n".encode()
    files = Files("m.sga", lambda path, most: reads.append(path) or content)
    assert read_answers(files, node("Y", ""), []) == ()
    assert read_answers(files, X, []) == read_answers(files, Y, [])
    assert reads == ["a.csv"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A;Y;X=0;;0.2;5\n", "row 2: A's table for `Y` has no probability where X=1"),
        ("A;Y;X=0;;0.2;5\nA;Y;X=1;;;\n", "row 3: .* no probability"),
        ("A;Y;X=0;;0.2;5\na;Y;X=0;;0.3;5\n", "row 3: .* this row already, in a.csv, row 2"),
        ("A;Y;X=0;;70;5\n", "(?s)row 2.*not a probability.*write 70% or 0.7"),
        ("A;Y;X=0;;0.2;80%\n", "`80%` is not a certainty"),
        ("A;Y;X=0;;0.2;\nA;Y;X=1;;0.2;\n", "has no certainty"),
        ("A;Y;X=0;;0.2;low\nA;Y;X=1;;0.2;high\n", "row 3: .* two certainties, 5 and 30"),
        ("A;Y;X=0, K=1;;0.2;5\n", "row 2: .* the node has the parents `X`"),
        ("A;Y;X=2;;0.2;5\n", "row 2: `X` cannot be `2`"),
        ("A;Y;X=0;;0.2;5\nB;Y;X=0;;0.2;5\n;Y;X=1;;0.2;5\n", "row 4: this answer names no expert"),
        ("A;X;;;0.2;5\n", "no expert has answered for `Y`"),
        ("A;Y;X=0;0;0.2;5\nA;Y;X=0;1;0.7;5\n", "adds up to 90% where X=0"),
    ],
)
def test_faults_have_their_row(rows, message):
    with pytest.raises(SgaError, match=message):
        read_answers(files_of(a=rows), Y, [X])


def test_answers_about_an_unknown_node():
    routes = AnswerRoutes(files_of(a="A;Y;;;0.5;5\nA;soyl;;;0.5;5\n"), [])
    with pytest.raises(SgaError, match=r"(?s)row 3: .* no elicited node `soyl`.*mean `soil`"):
        routes.check_all_used([Asked(each.declaration, None) for each in (Y, SOIL)])


def test_gaps_between_tables_and_what_was_said():
    said = node("Y", "increasing: X; decreasing: K; interactions: false")
    tables = [binary("A", 0.3, 0.1, 0.7, 0.5), binary("B", 0.3, 0.3, 0.8, 0.2)]
    review = review_tables(said, [X, K], tables)
    assert len(review.findings) == 6
    assert [(gap.expert, gap.said, gap.size, gap.detail) for gap in review.gaps] == [
        (
            "B",
            "increasing",
            0.1,
            "the chance that “Y” is true falls by 10 points as “X” goes from false to true, "
            "where “K” is true",
        ),
        (
            "B",
            "no interactions",
            0.6,
            "the effect of “X” on the chance that “Y” is true differs by 60 points with “K”",
        ),
    ]
    assert review.disagreements[0] == Disagreement(
        "X=1, K=1", "1", 0.3, ("B", 0.2), ("A", 0.5), "“Y” is true", "“X” is true and “K” is true"
    )
    assert [row.spread for row in review.disagreements] == [0.3, 0.2, 0.1]
    (gap,) = review_tables(node("Y", "interactions: true"), [X, K], tables).gaps
    assert (gap.expert, gap.size) == ("A", 0)


def test_levels_are_compared_in_their_order():
    said = node("crop", "increasing: soil", levels=("low", "mid", "high"))
    rows = ((0.2, 0.6, 0.2), (0.3, 0.3, 0.4), (0.4, 0.0, 0.6))
    (gap,) = review_tables(said, [SOIL], [ExpertTable("A", 5, rows)]).gaps
    assert gap.detail == (
        "the chance that “crop” is at least mid falls by 20 points as “soil” goes from poor to good"
    )


def test_only_parents_can_be_increasing():
    with pytest.raises(SgaError, match="`increasing` takes parents of `Y`"):
        review_tables(node("Y", "increasing: K"), [X], [])


def test_a_parent_with_no_equation_counts_as_binary():
    files = files_of(a="A;Y;X=0;;0.25;10\nA;Y;X=1;;0.5;10\n")
    assert read_answers(files, Y, [replace(X, values=None)]) == (binary("A", 0.25, 0.5),)


def test_an_answer_of_never_that_the_data_contradict_is_pointed_out(tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + "A;Y;;;0%;very low\nB;Y;;;50%;high\n")
    (tmp_path / "m.sga").write_text(
        'node Y ~ elicited() { from: "a.csv" }\ndata d { Y=1: 1; Y=0: 40 }\nquery q = P(Y)'
    )
    conflicts = sgalang.load(tmp_path / "m.sga").run(only=["queries"]).checks.conflicts
    assert "A's table for `Y` has no weight" in conflicts[-1]
