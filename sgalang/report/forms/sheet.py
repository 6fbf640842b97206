"""The form as a workbook, which is an answers file once it is filled in."""

from __future__ import annotations

import io
from datetime import datetime
from itertools import product

import xlsxwriter

from sgalang.data.answer_file import CERTAINTY_SCALE
from sgalang.data.formats import read_sheets
from sgalang.diagnostics import SgaError, Source, Span
from sgalang.report.forms.questions import CERTAINTY_MEANINGS, PRACTICE, Form

# What the expert reads and fills in comes first; the rest says which row it is.
_WIDTHS = {
    "expert": 20,
    "question": 90,
    "probability": 13,
    "certainty": 13,
    "node": 18,
    "given": 50,
    "level": 10,
    "population": 14,
    "setting": 24,
}
_EXPERT, _QUESTION, _PROBABILITY, _CERTAINTY, _NODE = range(5)
_TO_FILL = {"expert", "probability", "certainty"}
_STEPS = (
    "1. Go to the sheet called Answers, and write your name in the first yellow cell.",
    "2. Each row describes a situation. Think of 100 cases like that, and write the share in "
    "which the outcome would be so, as 70% or 0.7. Where an outcome has several levels, their "
    "shares in one situation add up to 100%.",
    "3. A line starts each table. In its first row, choose how sure you are of the whole table.",
    "4. If you cannot judge a table, leave all of it empty. Save this file, and send it back.",
)
_EXAMPLE_ANSWERS = ("10%", "40%", "20%", "65%")


def form_sheet(form: Form) -> bytes:
    out = io.BytesIO()
    as_text = {"strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(out, {"in_memory": True, **as_text}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # the same form, the same bytes
        _instructions(book, form)
        _answers(book, form)
    return out.getvalue()


def is_untouched(content: bytes) -> bool:
    """Whether this is a form, of any wording, in which nobody has written."""
    try:
        _, answers = read_sheets(content, "form.xlsx", Span(Source("form.xlsx", ""), 0, 0))
        header, *rows = answers.rows
    except (SgaError, ValueError):
        return False
    printed = [at for at, name in enumerate(header) if name in _WIDTHS.keys() - _TO_FILL]
    cells = (cell for row in rows for at, cell in enumerate(row) if at not in printed)
    return "question" in header and all(cell == "" for cell in cells)


def _instructions(book: xlsxwriter.Workbook, form: Form) -> None:
    sheet = book.add_worksheet("Read this first")
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 110, book.add_format({"text_wrap": True, "valign": "top"}))
    examples = zip(PRACTICE.situations, _EXAMPLE_ANSWERS, strict=True)
    sections = {
        f"Your judgement: {form.heading}": [
            *([f"Every question is about this setting: {form.setting}"] if form.setting else []),
            *_STEPS,
        ],
        "An example, with invented answers": [
            f"{PRACTICE.asked(situation, 'true')}  {answer}" for situation, answer in examples
        ],
        "How sure are you? Choose a word, or write a number of cases": [
            f"{word}: {CERTAINTY_MEANINGS[word]}, as if I had seen {cases} cases of each situation"
            for word, cases in CERTAINTY_SCALE.items()
        ],
    }
    row = 0
    for heading, lines in sections.items():
        sheet.write_string(row, 0, heading, book.add_format({"bold": True, "font_size": 14}))
        sheet.write_column(row + 1, 0, lines)
        row += len(lines) + 2


def _answers(book: xlsxwriter.Workbook, form: Form) -> None:
    sheet = book.add_worksheet("Answers")
    sheet.freeze_panes(1, 0)
    for column, width in enumerate(_WIDTHS.values()):
        sheet.set_column(column, column, width)
    heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#1F4E5F"})
    sheet.write_row(0, 0, _WIDTHS, heading)
    # Not a percent format: under one, Excel takes a typed 0.7 for 0.7%.
    to_fill = {"bg_color": "#FFF6CC", "border": 1, "border_color": "#B8A95A", "valign": "vcenter"}
    blank = book.add_format(to_fill)
    sheet.write_blank(1, _EXPERT, None, blank)
    styles = {
        first: [
            book.add_format({"top": 2 if first else 0, "valign": "vcenter", **style})
            for style in ({"text_wrap": True}, {"font_color": "#666666"})
        ]
        for first in (True, False)
    }
    words = {"validate": "list", "source": list(CERTAINTY_SCALE), "show_error": False}
    row, place = 0, (form.population or "base", form.setting or "")
    for question in form.questions:
        sheet.write_blank(row + 1, _CERTAINTY, None, blank)
        sheet.data_validation(row + 1, _CERTAINTY, row + 1, _CERTAINTY, words)
        asked = product(question.situations, question.outcomes.items())
        for position, (situation, (level, outcome)) in enumerate(asked):
            row += 1
            prose, key = styles[position == 0]
            sentence = question.asked(situation, outcome)
            sheet.set_row(row, 6 + 15 * (1 + len(sentence) // _WIDTHS["question"]))
            sheet.write_string(row, _QUESTION, sentence, prose)
            sheet.write_blank(row, _PROBABILITY, None, blank)
            sheet.write_row(row, _NODE, (question.node, situation.given, level, *place), key)
    share = {"validate": "decimal", "criteria": "between", "minimum": 0, "maximum": 1}
    message = {"error_message": "Write a share from 0% to 100%, such as 70% or 0.7."}
    sheet.data_validation(1, _PROBABILITY, row, _PROBABILITY, share | message)
