"""From a result to a document."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from sgalang.report.document import Document
from sgalang.report.sections import (
    answers,
    assumptions,
    data,
    identification,
    method,
    models,
    structure,
    summary,
    what_if,
)
from sgalang.report.subject import Subject, slug
from sgalang.result import Result

_PARTS = (
    what_if.what_if,
    structure.populations,
    structure.diagrams,
    assumptions.assumptions,
    assumptions.parameters,
    structure.equations,
    models.models,
    answers.answers,
    data.data,
    data.experts,
    identification.identification,
    method.method,
    method.reproduction,
)


def first_page(subject: Subject) -> Document:
    title = subject.result.title or Path(subject.model.program.files.main).stem.strip("<>")
    return Document(
        title, summary.subtitle(subject), summary.summary(subject), (), subject.headlines
    )


def build(result: Result, interactive: bool) -> Document:
    subject = Subject(result)
    document = first_page(subject)
    parts = (part(subject) for part in _PARTS if interactive or part is not what_if.what_if)
    sections = [
        replace(each, anchor=each.anchor or slug(each.title.lower())) for each in parts if each
    ]
    return replace(document, sections=sections)
