"""The what-if panel: which supports a reader may change, and what the page needs to answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sgalang.analysis.queries import Answer
from sgalang.ipcc import SUPPORT_WORDS
from sgalang.model import Input
from sgalang.report import wording
from sgalang.report.document import Panel, Paragraph, Section, joined
from sgalang.report.sections.method import arguments
from sgalang.report.subject import Subject
from sgalang.syntax import ast
from sgalang.syntax.identity import identity
from sgalang.syntax.printer import format_declaration, format_expression

_HOLE = "\0"


def what_if(subject: Subject) -> Section:
    model, result = subject.model, subject.result
    if (stored := result.exhibits.what_if) is None:
        return Section("What if", [])
    queries, plain = stored.queries, result.queries
    decisions = [model.decisions[name] for name in stored.decisions]
    groups = [[model.inputs[name] for name in group] for group in stored.groups]
    others = [group for group in subject.assumptions if group not in groups]
    known = [subject.group_label(group) for group in others if group[0].name in stored.known]
    fixed = [subject.group_label(group) for group in others if group[0].name not in stored.known]
    cannot = [
        "The stored draws cannot stand in for another support of: ",
        joined(fixed, "; "),
        ". To change one of these, edit the file and run it again.",
    ]
    note = Paragraph(cannot, "note") if fixed else None
    why = "This run takes these as known, so no support could move them: "
    notes = [note, Paragraph([why, joined(known, "; "), "."], "note") if known else None]
    if not groups:
        return Section("What if", notes)
    options = {k: v for k, v in result.provenance.options.items() if k not in ("threshold", "view")}
    view = model.variation.view
    free = ("what_if", *(f"what_if_{at}" for at in range(2, len(model.views) + 2)))
    data = {
        "draws": stored.draws,
        "supports": [_support(subject, group) for group in groups],
        "queries": [
            {
                "name": name,
                "label": subject.axis_title(name),
                "claim": plain[name].is_chance,
                "mean": plain[name].has_mean,
                "level": subject.level,
                "reported": wording.headline(replace(plain[name], unit=None)),
                "start": _start(subject, plain[name]),
            }
            for name in queries
        ],
        "decisions": [
            {
                "name": each.name,
                "label": subject.decision_label(each.name),
                "options": [subject.option_label(each.name, option) for option in each.options],
                "worst": each.worst,
                "reported": subject.option_label(each.name, result.decisions[each.name].best or ""),
            }
            for each in decisions
        ],
        "words": {word.replace("_", " "): ends for word, ends in SUPPORT_WORDS.items()},
        "threshold": result.ensemble.threshold is not None,
        "intervals": bool(model.intervals),
        "kept": list(_lines_of(model.views[view].body, None)) if view else [],
        "export": next(name for name in free if name not in model.views),
        "command": "sga run " + arguments(subject, replace(result.provenance, options=options)),
    }
    return Section("What if", [Panel(data), *notes])


def _start(subject: Subject, answer: Answer) -> dict[str, Any] | None:
    """The report's own answer, unless that has a threshold, which the panel leaves out."""
    if subject.result.ensemble.set_aside or not answer.has_mean:
        return None
    ends = wording.interval_text(answer, answer.level)
    interval = f"{subject.interval} {ends}" * bool(answer.sd and not answer.is_chance)
    return {"mean": answer.mean, "words": [wording.headline(replace(answer, unit=None)), interval]}


def _lines_of(
    body: Sequence[ast.Declaration], block: ast.Population | None
) -> Iterator[dict[str, Any]]:
    """What a view already says."""
    for each in body:
        if isinstance(each, ast.Population) and each.body and not each.attributes:
            yield from _lines_of(each.body, each)
        elif not isinstance(each, ast.Threshold):
            yield {
                "population": block and block.name.id,
                "opening": block and format_declaration(replace(block, body=())),
                "key": identity(each),
                "text": format_declaration(each),
            }


def _support(subject: Subject, group: Sequence[Input]) -> dict[str, Any]:
    declared = group[0].declaration
    assert isinstance(declared, ast.Assume | ast.Edge) and declared.support
    owner = next(
        (
            each.name.id
            for each in subject.model.declarations
            if isinstance(each, ast.Population) and any(d.span == declared.span for d in each.body)
        ),
        None,
    )
    kept = tuple(e for e in declared.attributes if e.key.id not in ("because", "source", "cost"))
    changed = replace(
        declared, support=ast.Name(_HOLE, span=declared.span), label=None, attributes=kept
    )
    stated = [subject.result.assumptions[each.name].stated for each in group]
    return {
        "name": subject.group_name(group),
        "label": subject.group_label(group),
        "anchor": subject.anchors[group[0].name],
        "stated": sum(stated) / len(stated),
        "population": owner,
        "key": identity(declared),
        "written": format_expression(declared.support),
        "around": format_declaration(changed).split(_HOLE),
    }
