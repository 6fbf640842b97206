import csv
import runpy
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner

import sgalang
from sgalang.cli.commands.elicit import command
from sgalang.data.answer_file import CERTAINTY_SCALE

EXAMPLE = Path(__file__).parents[2] / "examples" / "elicitation"
LABEL = "=Takes <b>part</b> & </script>"
MODEL = f"""
title "Wells"
node X "{LABEL}" ~ bernoulli(0.5)
node Y "The child is well" ~ elicited(X) {{ from: "ANSWERS" }}
node soil "The soil" ~ elicited() {{ levels: poor, fair, good; from: "ANSWERS" }}
query effect = ate(X, Y)
query fertile = P(soil == good)
"""


def elicit(folder, source=MODEL, *options):
    (folder / "m.sga").write_text(source, encoding="utf-8")
    return CliRunner().invoke(command, [str(folder / "m.sga"), *options])


def means(folder, answers):
    (folder / "m.sga").write_text(MODEL.replace("ANSWERS", answers), encoding="utf-8")
    queries = sgalang.load(folder / "m.sga").run(only=["queries"]).queries
    return pytest.approx([queries["effect"].mean, queries["fertile"].mean], abs=0.002)


def test_from_the_page_to_the_answer(page, tmp_path):
    assert elicit(tmp_path).exit_code == 0
    url = (tmp_path / "m-form.html").as_uri()
    page.goto(url)
    page.get_by_label("Your name").fill('=Expert "É", A')
    page.click("#next")
    boxes = page.get_by_role("textbox")
    boxes.first.fill("99")  # practice
    page.click("#next")
    assert f"Suppose “{LABEL}” is false." in page.inner_text("main")
    page.get_by_role("slider").first.click()  # in the middle
    boxes.last.fill("0.7")
    assert "less than 1 case in 100" in page.inner_text("main")
    boxes.last.fill("87,5")
    page.get_by_role("radio", name="Very high").check()

    page.goto("about:blank")
    page.goto(url)
    page.get_by_role("button", name="Go on as").click()
    page.get_by_role("button", name="The child is well").click()
    assert [box.input_value() for box in boxes.all()] == ["50", "87,5"]
    page.click("#next")
    for box, share in zip(boxes.all(), ("20", "30", "40"), strict=True):
        box.fill(share)
    page.get_by_role("radio", name="Medium").check()
    page.click("#next")
    page.click("#save")
    assert "Finish or skip" in page.inner_text("#outcome")
    page.get_by_role("button", name="The soil").click()
    assert "add up to 90%" in page.inner_text("main")
    page.get_by_role("slider").last.fill("50")
    page.click("#review")

    def save():
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(tmp_path / "a.csv")
        with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as saved:
            return list(csv.reader(saved))[1:]

    assert save()[1][:6] == ['\'=Expert "É", A', "Y", "X=1", "", "87.5%", "very high"]
    assert means(tmp_path, "a.csv") == [0.375, 0.5]

    page.get_by_role("button", name="The soil").click()
    page.get_by_role("checkbox").check()
    page.click("#review")
    assert [row[1] for row in save()] == ["Y", "Y"]

    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#clear")
    page.reload()
    assert (page.input_value("#expert"), page.inner_text("#progress")) == ("", "0 of 2 finished")
    assert "Go on as" not in page.inner_text("main")


def test_from_the_spreadsheet_to_the_answer(tmp_path):
    elicit(tmp_path)
    assert elicit(tmp_path, MODEL.replace("Wells", "Deep wells")).exit_code == 0
    book = openpyxl.load_workbook(tmp_path / "m-form.xlsx")
    assert all(cell.data_type != "f" for sheet in book for row in sheet for cell in row)
    sheet = book["Answers"]
    assert sheet["B3"].value.startswith(f"Suppose “{LABEL}” is true. How likely")
    filled = {"A2": "Expert A", "D2": "low", "D4": 40}
    filled |= {"C2": 0.2, "C3": "70%", "C4": "0,1", "C5": "0.6", "C6": 0.3}
    for cell, value in filled.items():
        sheet[cell] = value
    book.save(tmp_path / "m-form.xlsx")

    assert "may hold someone's answers" in str(elicit(tmp_path).exception)
    assert means(tmp_path, "m-form.xlsx") == [0.5, 0.3]
    assert elicit(tmp_path, MODEL, "--force").exit_code == 0


def test_a_population_with_its_own_tables_gets_its_own_form(tmp_path):
    source = f"""{MODEL}
    data later from "not_yet.csv"
    population plains
    population hills "The hills" {{ node Y ~ elicited(X, soil) }}
    """
    elicit(tmp_path, source, "-o", str(tmp_path / "forms"))
    pages = sorted((tmp_path / "forms").glob("*.html"))
    assert [path.name for path in pages] == ["m-form.html", "m-hills-form.html"]
    sheet = openpyxl.load_workbook(pages[1].with_suffix(".xlsx"))["Answers"]
    assert [cell.value for cell in sheet["F"]][-2:] == ["X=1, soil=fair", "X=1, soil=good"]


def test_nothing_to_ask(tmp_path):
    assert "no elicited nodes" in str(elicit(tmp_path, "node X ~ bernoulli(0.5)").exception)


def test_the_manual_gives_the_certainty_scale():
    manual = (EXAMPLE.parents[1] / "docs" / "elicitation.md").read_text(encoding="utf-8")
    assert all(f"| `{word}` | {cases} |" in manual for word, cases in CERTAINTY_SCALE.items())


def test_the_example_is_what_its_script_invents(tmp_path):
    runpy.run_path(str(EXAMPLE / "invent.py"))["main"](tmp_path)
    for name in ("answers.csv", "cases.csv"):
        assert (tmp_path / name).read_text() == (EXAMPLE / name).read_text()
    model = str(EXAMPLE / "theory_of_change.sga")
    assert CliRunner().invoke(command, [model, "-o", str(tmp_path)]).exit_code == 0
    form = openpyxl.load_workbook(tmp_path / "theory_of_change-form.xlsx")
    assert form["Answers"].max_row == 1 + 114
