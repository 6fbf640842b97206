"""An answer counts only for the wording and the population that it was given for."""

import math

import openpyxl
import pytest
from click.testing import CliRunner

import sgalang
from sgalang.cli.main import main

MODEL = """
node X "The mother attends" ~ bernoulli(0.5)
node Y "The household grows vegetables" ~ elicited(X)
population hills "The hills" { node Y "The household grows vegetables" ~ elicited(X) }
answers from "m-form.xlsx", "m-hills-form.xlsx"
query there in base = ate(X, Y)
query here in hills = ate(X, Y)
"""


@pytest.fixture
def means(tmp_path):
    (tmp_path / "m.sga").write_text(MODEL)
    assert CliRunner().invoke(main, ["elicit", str(tmp_path / "m.sga")]).exit_code == 0
    for name, high in (("m-form.xlsx", 0.7), ("m-hills-form.xlsx", 0.3)):
        book = openpyxl.load_workbook(tmp_path / name)
        for cell, value in {"A2": "Ann", "D2": "low", "C2": 0.2, "C3": high}.items():
            book["Answers"][cell] = value
        book.save(tmp_path / name)

    def of(text):
        (tmp_path / "m.sga").write_text(text)
        found = sgalang.load(tmp_path / "m.sga").run(only=["queries"]).queries
        return pytest.approx([found["there"].mean, found["here"].mean])

    return of


def test_files_named_once_reach_the_right_population(means):
    assert means(MODEL) == [0.5, 0.1]


@pytest.mark.parametrize(
    ("old", "new", "said", "before", "after"),
    [
        (
            "The mother attends",
            "The mother stays away",
            "(?s)was asked: Suppose “The mother attends”.*now reads: .*stays away",
            "bernoulli(0.5)",
            'bernoulli(0.5) { formerly: "The mother attends" }',
        ),
        (
            "grows vegetables",
            "grows no vegetables",
            "(?s)row 2.*grows vegetables.*grows no vegetables",
            "elicited(X)",
            'elicited(X) { formerly: "The household grows vegetables" }',
        ),
        (
            "The hills",
            "The coast",
            "(?s)The hills.*The coast",
            "{ node",
            '{ formerly: "The hills"; node',
        ),
        (
            " hills",
            " uplands",
            "population `hills`",
            "{ node",
            '{ formerly: "hills", "The hills"; node',
        ),
    ],
)
def test_other_words_are_an_error_unless_they_mean_the_same(means, old, new, said, before, after):
    with pytest.raises(sgalang.SgaError, match=said):
        means(MODEL.replace(old, new))
    assert means(MODEL.replace(old, new).replace(before, after)) == [0.5, 0.1]


def loaded(folder, text, **tables):
    for name, rows in tables.items():
        (folder / f"{name}.csv").write_text(f"expert,node,given,probability,certainty\n{rows}")
    (folder / "m.sga").write_text(text)
    return sgalang.load(folder / "m.sga")


ANN = "Ann,A,,0.2,10\nAnn,B,A=0,0.1,10\nAnn,B,A=1,0.3,10\n"


def test_no_table_is_dropped(tmp_path):
    text = """
    node A ~ elicited() { from: "a.csv", "b.csv" }
    node B ~ elicited(A) { from: "a.csv" }
    query q = P(B)
    """
    with pytest.raises(sgalang.SgaError, match="row 3: Bea's table for `B` is not used"):
        loaded(tmp_path, text, a=ANN, b=ANN.replace("Ann", "Bea"))
    text = 'node A ~ elicited()\nquery q = P(A)\nanswers from "a.csv"'
    with pytest.raises(sgalang.SgaError, match="ignore: B"):
        loaded(tmp_path, text)
    assert loaded(tmp_path, text + " { ignore: B }").run().queries["q"].mean == pytest.approx(0.2)


def test_a_table_that_two_populations_could_take_must_say_which(tmp_path):
    text = 'node A ~ elicited()\npopulation p { node A ~ elicited() }\nanswers from "a.csv"'
    with pytest.raises(sgalang.SgaError, match="which population"):
        loaded(tmp_path, text, a="Ann,A,,0.2,10\n")


def test_an_experts_own_answers_borrow_no_table(tmp_path):
    text = 'node A ~ elicited()\nnode B ~ elicited(A)\nanswers from "a.csv"\n'
    model = loaded(tmp_path, f"{text}query a = P(A)\nquery b = P(B)", a=f"{ANN}Bea,A,,0.6,10\n")
    alone = model.run().experts.alone
    assert alone["Ann"] == pytest.approx({"a": 0.2, "b": 0.14})
    assert alone["Bea"] == pytest.approx({"a": 0.6, "b": math.nan}, nan_ok=True)
