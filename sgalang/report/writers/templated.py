"""A document as HTML or LaTeX, through the templates."""

from __future__ import annotations

import traceback
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from sgalang.diagnostics import error
from sgalang.report.document import Document, runs
from sgalang.report.record import Layout
from sgalang.report.writers import latex
from sgalang.report.writers.tikz import to_tikz

_MAIN = {"html": "report.html", "latex": "report.tex", "fragment": "fragment.tex"}
_LATEX_SYNTAX = {
    "block_start_string": "<%",
    "block_end_string": "%>",
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "comment_start_string": "<%#",
    "comment_end_string": "#%>",
}


def filled(document: Document, layout: Layout, overrides: Path | None = None) -> str:
    if layout.form == "html":
        templates = html_templates(overrides)
    else:
        templates = _templates(overrides, finalize=latex.escaped, **_LATEX_SYNTAX)
        templates.filters.update(tikz=to_tikz, widths=latex.column_widths, short=latex.is_short)
        macros = latex.command_names(layout.prefix, document.headlines)
        templates.globals.update(prefix=layout.prefix, macros=macros)
    try:
        page = templates.get_template(_MAIN[layout.form]).render(document=document)
    except Exception as problem:
        if overrides is None:
            raise
        raise _template_fault(problem, overrides) from None
    return page.rstrip("\n") + "\n"


def html_templates(overrides: Path | None = None) -> jinja2.Environment:
    templates = _templates(overrides)
    templates.filters["width"] = lambda drawing: f"{drawing.width:g}"
    return templates


def _templates(overrides: Path | None, **options: Any) -> jinja2.Environment:
    own = jinja2.PackageLoader("sgalang.report")
    loaders = [jinja2.FileSystemLoader(overrides)] if overrides else []
    templates = SandboxedEnvironment(
        loader=jinja2.ChoiceLoader([*loaders, own, jinja2.PrefixLoader({"default": own})]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        **options,
    )
    templates.filters.update(runs=runs, kind=lambda block: type(block).__name__)
    return templates


def _template_fault(problem: Exception, overrides: Path) -> Exception:
    frames = traceback.extract_tb(problem.__traceback__)
    own = [each for each in frames if Path(each.filename).is_relative_to(overrides)]
    place = f"{own[-1].filename}:{own[-1].lineno}" if own else str(overrides)
    what = "there is no template " * isinstance(problem, jinja2.TemplateNotFound)
    return error(
        f"{place}: {what}{problem}", hint="mend the template, or remove it to use the built-in one"
    )
