"""The what-if panel: which supports a reader may change, and what the page needs to answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sgalang import wording
from sgalang.compile.compiler import declarations_of
from sgalang.ipcc import SUPPORT_WORDS
from sgalang.model import Input
from sgalang.report.document import Panel, Paragraph, Section, joined
from sgalang.report.draws import can_reweight, stored_draws
from sgalang.report.sections.method import arguments
from sgalang.report.subject import Subject, trusts_mean
from sgalang.syntax import ast
from sgalang.syntax.printer import format_declaration

_MOST_QUERIES, _MOST_DECISIONS, _MOST_SUPPORTS, _MOST_POPULATIONS = 6, 2, 80, 20
_HOLE = "\0"


def what_if(subject: Subject) -> Section:
    model, result = subject.model, subject.result
    posterior = result.conditioned.before_threshold
    plain = {name: a for name, a in subject.featured.items() if a.kind in ("value", "claim")}
    queries = [name for name in plain if not model.queries[name].ends][:_MOST_QUERIES]
    decisions = [model.decisions[name] for name in result.decisions][:_MOST_DECISIONS]
    pressing = {each.name: -at for at, each in enumerate(reversed(result.priorities), 1)}
    groups = [
        group
        for group in sorted(subject.assumptions, key=lambda group: pressing.get(group[0].name, 0))
        if len(group) <= _MOST_POPULATIONS and can_reweight(posterior, group)
    ][:_MOST_SUPPORTS]
    if not subject.assumptions or not (queries or decisions):
        return Section("What if", [])
    fixed = [subject.group_label(group) for group in subject.assumptions if group not in groups]
    cannot = [
        "The stored draws cannot stand in for another support of: ",
        joined(fixed, "; "),
        ". To change one of these, edit the file and run it again.",
    ]
    note = Paragraph(cannot, "note") if fixed else None
    if not groups:
        return Section("What if", [note])
    values = [model.queries[name].value for name in queries]
    values += [value for each in decisions for value in each.options.values()]
    options = {k: v for k, v in result.provenance.options.items() if k not in ("threshold", "view")}
    view = model.variation.view
    free = ("what_if", *(f"what_if_{at}" for at in range(2, len(model.views) + 2)))
    data = {
        "draws": stored_draws(posterior, values, groups),
        "supports": [_support(subject, group) for group in groups],
        "queries": [
            {
                "name": name,
                "label": subject.axis_title(name),
                "claim": wording.is_chance(plain[name]),
                "mean": trusts_mean(plain[name]),
                "reported": wording.headline(replace(plain[name], unit=None)),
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
        "view": view,
        "export": view or next(name for name in free if name not in model.views),
        "command": "sga run " + arguments(subject, replace(result.provenance, options=options)),
    }
    return Section("What if", [Panel(data), note])


def _support(subject: Subject, group: Sequence[Input]) -> dict[str, Any]:
    declared = group[0].declaration
    assert isinstance(declared, ast.Assume | ast.Edge)
    owner = next(
        (
            each.name.id
            for each in declarations_of(subject.model.program, subject.model.variation.view)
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
        "around": format_declaration(changed).split(_HOLE),
    }
