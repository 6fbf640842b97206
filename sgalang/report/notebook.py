"""A result as a notebook shows it: the report's first page."""

from __future__ import annotations

from sgalang.report.build import first_page
from sgalang.report.render import html_templates
from sgalang.report.subject import Subject
from sgalang.result import Result


def summary_html(result: Result) -> str:
    template = html_templates().get_template("notebook.html")
    return template.render(document=first_page(Subject(result)))
