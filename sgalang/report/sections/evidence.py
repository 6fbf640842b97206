"""The way from each stated support to the updated one."""

from __future__ import annotations

from sgalang.priorities.results import EvidenceTrail
from sgalang.report.document import Run, Section, Table, Text, plain_text, with_note
from sgalang.report.sections.assumptions import unsourced
from sgalang.report.subject import Subject, left_out, stated_text
from sgalang.rounding import percent
from sgalang.syntax import ast
from sgalang.syntax.printer import format_expression

_MOST_TRAILS, _MOST_STEPS, _MOST_REPORTS = 20, 8, 60
_LEAST_PART = 0.0005


def evidence(subject: Subject) -> Section:
    trails = {
        name: trail
        for name, trail in subject.result.evidence.items()
        if any(step.direct or abs(step.part) >= _LEAST_PART for step in trail.steps)
    }
    order = sorted(trails, key=lambda name: -abs(trails[name].support - trails[name].stated))
    most = subject.most(_MOST_TRAILS)
    rows = [row for name in order[:most] for row in _trail(subject, name, trails[name])]
    caption = (
        "From stated to updated support. Each part is in percentage points, averaged over the "
        "orders in which things might have been learned, so that the parts add up."
    )
    head = ["Assumption and what bears on it", ">Part", ">Support", ">From it alone", ">Without it"]
    reports = {
        each.span: _report(each)
        for factor in subject.model.factors
        if isinstance(each := factor.declaration, ast.Evidence)
    }
    listed = [] if subject.brief else list(reports.values())
    return Section(
        "Evidence",
        [
            Table(caption, head, rows),
            left_out(order, most, "assumptions"),
            Table("The reports", ["Report", "Strength", "Source"], listed[:_MOST_REPORTS]),
            left_out(listed, _MOST_REPORTS, "reports"),
            unsourced([plain_text(row[-1]) for row in listed], "reports"),
        ],
    )


def _trail(subject: Subject, name: str, trail: EvidenceTrail) -> list[list[Text]]:
    labels = {f.name: f.declaration.label for f in subject.model.factors if f.declaration}
    steps = sorted(trail.steps, key=lambda step: -abs(step.part))
    shown = [s for s in steps if s.direct or abs(s.part) >= _LEAST_PART][
        : 3 if subject.brief else _MOST_STEPS
    ]
    move = Run(f"{percent(trail.stated)} → {percent(trail.support)}", "strong")
    rows: list[list[Text]] = [[subject.input_link(name), "", move, "", ""]]
    for step in shown:
        label = ["– ", subject.called(step.name, labels.get(step.name))]
        indirect = Run(" (indirect)" * (step.kind == "evidence" and not step.direct), "quiet")
        others = ("" if each is None else percent(each) for each in (step.alone, step.without))
        rows.append([[label, indirect], f"{100 * step.part:+.1f}", "", *others])
    if abs(rest := sum(step.part for step in steps if step not in shown)) >= _LEAST_PART:
        rows.append([f"– {len(steps) - len(shown)} others", f"{100 * rest:+.1f}", "", "", ""])
    return rows


def _report(declared: ast.Evidence) -> list[Text]:
    strength = ", ".join(
        f"{entry.key.id.replace('_', ' ')} {format_expression(entry.values[0])}"
        for entry in declared.attributes
        if entry.key.id not in ("because", "source", "cost", "unit")
    )
    label = with_note(declared.label or declared.name.id, stated_text(declared, "because"))
    return [label, strength, stated_text(declared, "source")]
