"""The form as one self-contained web page."""

from __future__ import annotations

import hashlib
from dataclasses import astuple

import jinja2

from sgalang.data.answer_file import CERTAINTY_SCALE, HEADERS, RECORDED
from sgalang.data.answers import ROUNDING
from sgalang.data.export import FORMULA_SIGNS
from sgalang.report.forms.questions import CERTAINTY_MEANINGS, PRACTICE, Form, FormQuestion


def form_page(form: Form) -> bytes:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("sgalang.report.forms"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    settings = {
        # Pages opened from disk share the browser's storage, so each form needs a key of its own.
        "form": hashlib.sha256(repr(form).encode()).hexdigest()[:16],
        "title": form.title,
        "file": form.file,
        "population": form.population or "base",
        "setting": form.setting or "",
        "relabelled": list(form.relabelled.items()),
        "tables": [_described(question) for question in form.questions],
        "filePrefix": "-".join(filter(None, ("answers", form.population))),
        "headers": HEADERS + RECORDED,
        "rounding": 100 * ROUNDING,
        "formulaSigns": FORMULA_SIGNS,
    }
    page = templates.get_template("form.html").render(
        form=form,
        practice=PRACTICE,
        scale=CERTAINTY_SCALE,
        meanings=CERTAINTY_MEANINGS,
        settings=settings,
    )
    return page.encode()


def _described(question: FormQuestion) -> dict[str, object]:
    rows = [
        {
            "given": situation.given,
            "level": level,
            "facts": [astuple(fact) for fact in situation.facts],
            "outcome": outcome,
            "question": question.asked(situation, outcome),
        }
        for situation in question.situations
        for level, outcome in question.outcomes.items()
    ]
    return {"node": question.node, "subject": question.subject, "rows": rows}
