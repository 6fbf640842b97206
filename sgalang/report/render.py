"""From a model to its full report, without the record."""

from __future__ import annotations

from pathlib import Path

from sgalang.analysis.conditions import condition
from sgalang.exhibits.gather import exhibits_of
from sgalang.model import Model
from sgalang.report.document import Document
from sgalang.report.record import Layout
from sgalang.report.writers.markdown import as_markdown
from sgalang.report.writers.templated import filled
from sgalang.result import Result
from sgalang.run import run
from sgalang.settings import Settings

FORMS = ("html", "latex", "fragment", "markdown", "word")


def run_in_full(loaded: Model, settings: Settings, layout: Layout) -> tuple[Model, Result]:
    """The model under the run's options, and its result with the exhibits."""
    conditioned = condition(loaded, settings)
    result = run(conditioned)
    with settings.stage("stress test and exhibits"):
        result.exhibits = exhibits_of(loaded, conditioned, result, what_if=layout.form == "html")
    return conditioned.posterior.model, result


def render(document: Document, layout: Layout, overrides: Path | None = None) -> str:
    """For Word, only its text."""
    if layout.form == "word":
        from sgalang.report.word_files import text_of
        from sgalang.report.writers.word import as_word

        return text_of(as_word(document))
    return (
        as_markdown(document) + "\n"
        if layout.form == "markdown"
        else filled(document, layout, overrides)
    )
