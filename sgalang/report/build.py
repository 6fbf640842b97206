"""From a result to a document."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from sgalang.model import Model
from sgalang.report.document import Document, Paragraph, Section
from sgalang.report.sections import (
    answers,
    assumptions,
    data,
    decisions,
    differences,
    drivers,
    evidence,
    experts,
    identification,
    method,
    models,
    plans,
    series,
    sites,
    structure,
    summary,
    sweeps,
    switching,
    transport,
    what_if,
)
from sgalang.report.subject import Subject, slug
from sgalang.result import Result

_PARTS = (
    what_if.what_if,
    structure.populations,
    differences.gaps,
    sites.sites,
    transport.transport,
    structure.diagrams,
    assumptions.assumptions,
    evidence.evidence,
    assumptions.parameters,
    structure.equations,
    models.models,
    answers.answers,
    series.series,
    drivers.drivers,
    decisions.decisions,
    sweeps.sweeps,
    switching.switching,
    plans.plans,
    differences.views,
    data.data,
    experts.experts,
    identification.identification,
    method.method,
    method.reproduction,
)


_BRIEF_PARTS = (
    series.series,
    transport.transport,
    *(sites.sites, evidence.evidence, data.data, experts.experts, identification.identification),
    *(drivers.drivers, decisions.decisions, sweeps.sweeps, plans.plans),
    *(differences.gaps, differences.views),
    drivers.to_check,
)


def first_page(subject: Subject) -> Document:
    title = subject.result.title or Path(subject.model.program.files.main).stem.strip("<>")
    return Document(
        title, summary.subtitle(subject), summary.summary(subject), (), subject.headlines
    )


def full(model: Model, result: Result) -> Document:
    subject = Subject(model, result)
    document = first_page(subject)
    parts = (part(subject) for part in _PARTS)
    sections = [
        replace(each, anchor=each.anchor or slug(each.title.lower())) for each in parts if each
    ]
    return replace(document, sections=sections)


def brief(model: Model, result: Result) -> Document:
    """What `sga run` prints. Cautions stand above even the title."""
    subject = Subject(model, result, brief=True)
    sections = [
        Section(result.title or "", [Paragraph(summary.subtitle(subject))]),
        *(answers.in_brief(subject, name) for name in result.queries if name in subject.answers),
        *(part(subject) for part in _BRIEF_PARTS),
    ]
    return Document("", "", Section("", summary.cautions(subject)), sections)
