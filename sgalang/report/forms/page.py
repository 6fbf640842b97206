"""The form as one self-contained web page."""

from __future__ import annotations

import hashlib

import jinja2

from sgalang.data.answer_file import CERTAINTY_SCALE, HEADERS
from sgalang.data.answers import ROUNDING
from sgalang.data.export import FORMULA_SIGNS
from sgalang.report.forms.questions import CERTAINTY_MEANINGS, PRACTICE, Form


def form_page(form: Form) -> bytes:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("sgalang.report.forms"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Pages opened from disk share the browser's storage, so each form needs a key of its own.
    identity = hashlib.sha256(repr((form.title, form.population)).encode()).hexdigest()
    settings = {
        "storageKey": f"sga-form-{identity[:16]}",
        "filePrefix": "-".join(filter(None, ("answers", form.population))),
        "headers": HEADERS,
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
