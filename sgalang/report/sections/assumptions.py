"""The log of assumptions, and the parameters."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from itertools import islice

from sgalang.model import Input
from sgalang.model.series import collapsed
from sgalang.report.document import (
    BREAK,
    Block,
    Bullets,
    Entry,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    first_of,
    joined,
    with_note,
)
from sgalang.report.equations import equation, equation_without, typeset
from sgalang.report.labels import with_arrows
from sgalang.report.sections.drivers import either_way, on_scale, share_text
from sgalang.report.sections.identification import title_of
from sgalang.report.subject import Subject, left_out
from sgalang.report.wording import bare_mean_text, interval_text
from sgalang.rounding import figure, percent
from sgalang.syntax import ast
from sgalang.syntax.printer import format_expression

_MOST_PARAMETERS, _MOST_IMPACTS = 60, 2
_MOST_STATED = 400  # letters of a list


def assumptions(subject: Subject) -> Section:
    groups = subject.assumptions
    opening = (
        "Support is the chance that an assumption holds: as the file states it, and after the "
        "evidence, the data and any requirements."
    )
    blocks: list[Block] = [Paragraph(opening) if groups else None]
    blocks.append(unsourced([group[0].notes.source for group in groups], "assumptions"))
    blocks += [_entry(subject, group) for group in groups]
    required = [f.declaration for f in subject.model.factors if f.kind == "require"]
    conditions = {each.span: each.condition for each in required if isinstance(each, ast.Require)}
    ruled_out = Bullets([["Every model has ", typeset(each)] for each in conditions.values()])
    blocks += [Section("Choices", _choices(subject)), Section("Requirements", [ruled_out])]
    return Section("Assumptions", blocks)


def _entry(subject: Subject, group: Sequence[Input]) -> Entry:
    first, notes = group[0], group[0].notes
    label, name = subject.group_label(group), subject.group_name(group)
    facts = [
        ("Support", _support(subject, group)),
        ("Reason", notes.because or ""),
        ("Source", notes.source or ""),
        ("Evidence", _evidence(subject, group)),
        *_with_and_without(subject, first),
        ("Impact", joined(islice(_impacts(subject, group), _MOST_IMPACTS), BREAK)),
        ("Cost to settle", "" if notes.cost is None else figure(notes.cost, digits=9)),
    ]
    title: Text = [label, " ", Run(name, "code")] if label != with_arrows(name) else label
    return Entry(subject.anchors[first.name], title, facts)


def _evidence(subject: Subject, group: Sequence[Input]) -> Text:
    trails = filter(None, (subject.result.evidence.get(each.name) for each in group))
    own = {step.name for trail in trails for step in trail.steps if step.direct}
    reports = (each for each in subject.model.factors if each.name in own and each.declaration)
    links = [
        Run((f.declaration and f.declaration.label) or f.name, "link", "evidence") for f in reports
    ]
    return first_of(links, 4)


def unsourced(sources: Sequence[str | None], things: str) -> Paragraph | None:
    """Said once, after the table."""
    if not (lacking := sum(not each for each in sources)):
        return None
    return Paragraph(
        [Run("No source", "flag"), f" is given for {lacking} of {len(sources)} {things}."], "note"
    )


def _span(shares: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(map(percent, (min(shares), max(shares)))))


def _support(subject: Subject, group: Sequence[Input]) -> Text:
    supports = [subject.result.assumptions[each.name] for each in group]
    stated, now = _span([s.stated for s in supports]), _span([s.support for s in supports])
    declared = group[0].declaration
    assert isinstance(declared, ast.Assume | ast.Edge) and declared.support
    return [
        Run(now, "strong"),
        f" across {len(group)} populations" * (len(group) > 1),
        ", as stated" if stated == now else f", updated from {stated}",
        "" if isinstance(declared.support, ast.Number) else [" (", typeset(declared.support), ")"],
        "; taken as certain, being above the threshold" * any(s.taken_as_certain for s in supports),
    ]


def _impacts(subject: Subject, group: Sequence[Input]) -> Iterator[Text]:
    examined = moved = False
    for query, answer in subject.featured.items():
        examined |= answer.drivers is not None
        for driver in filter(None, ((answer.drivers or {}).get(each.name) for each in group)):
            if driver.if_holds != driver.if_fails or driver.first or driver.total:
                moved, share = (
                    True,
                    f"{share_text(driver)} of its variance{on_scale(subject, query)}",
                )
                told = joined([either_way(subject, query, driver), share], "; ")
                yield [subject.axis_title(query), ": ", told]
    for name, found in subject.result.identify.items():
        if point := found.turns_on.get(group[0].name):
            moved, (holds, fails) = True, (percent(point[key]) for key in ("if_true", "if_false"))
            title = title_of(subject, name)
            yield f"{title}: identified in {holds} of the ensemble if it holds, {fails} if it fails"
    if examined and not moved:
        yield "None found" + " at the highest sites" * bool(subject.sites)


def _with_and_without(subject: Subject, assumption: Input) -> Iterator[tuple[str, Text]]:
    population = collapsed(subject.model.populations[assumption.population])
    for arrow in population.arrows:
        if assumption.name in arrow.assumptions and isinstance(assumption.declaration, ast.Edge):
            child = subject.node_as_stated(population.nodes[arrow.head])
            yield "With it", "" if arrow.bidirected else equation(child)
            yield "Without it", equation_without(child, arrow, assumption.declaration)


def _choices(subject: Subject) -> list[Block]:
    rows, sources = [], []
    for first, *others in subject.declared:
        if first.kind == "choice" and isinstance(first.declaration, ast.Choice):
            weights = [subject.result.choices[each.name] for each in (first, *others)]
            each = [f"{key}: {_span([own[key] for own in weights])}" for key in first.alternatives]
            label = with_note(subject.group_label([first, *others]), first.notes.because)
            rows.append([label, joined(each, BREAK), first.notes.source or ""])
            sources.append(first.notes.source)
    table = Table("Alternatives that exclude each other", ["Choice", "Weights", "Source"], rows)
    return [table, unsourced(sources, "choices")]


def parameters(subject: Subject) -> Section:
    rows = []
    for group in subject.declared:
        first, declared = group[0], group[0].declaration
        if not isinstance(declared, ast.Param):
            continue
        if declared.member:
            rows += _series_row(subject, group)
            continue
        if first.name not in subject.result.params:
            continue
        found = [subject.result.params[each.name] for each in group]
        by_mean = sorted((e for e in found if e.mean is not None), key=lambda each: each.mean or 0)
        low, high = found[0].quantiles.between(subject.level)
        mean: Text = " to ".join(dict.fromkeys(map(bare_mean_text, by_mean[:1] + by_mean[-1:])))
        if len(group) > 1:
            mean = [mean, BREAK, Run(f"across {len(group)} populations", "quiet")]
        unit = f" ({first.notes.unit})" if first.notes.unit else ""
        stated = f"{subject.group_name(group)} {declared.form} {format_expression(declared.value)}"
        limits = (e for e in declared.attributes if e.key.id in ("min", "max"))
        stated += "".join(f", {e.key.id} {format_expression(e.values[0])}" for e in limits)
        rows.append(
            [
                with_note(
                    (subject.own_label(first) or declared.name.id) + unit, first.notes.because
                ),
                typeset(stated),
                mean or "none",
                "" if low == high or len(group) > 1 else interval_text(found[0], subject.level),
                first.notes.source or "",
            ]
        )
    own = (g for g in subject.declared if isinstance(g[0].declaration, ast.Param))
    sources = [g[0].notes.source for g in own if any(each.kind != "derived" for each in g)]
    head = ["Parameter", "As stated", ">Mean", f">{subject.interval}", "Source"]
    caption = f"Means and intervals ({subject.interval_ends}) are after all observations and data."
    correlated = [
        ["Rank correlation of ", joined(map(typeset, each.names)), ": ", typeset(each.value)]
        for declared in subject.model.program.declarations
        for each in ast.walk(declared)
        if isinstance(each, ast.Correlate)
    ]
    return Section(
        "Parameters",
        [
            Table(caption, head, rows[:_MOST_PARAMETERS]),
            left_out(rows, _MOST_PARAMETERS, "parameters"),
            unsourced(sources, "parameters"),
            Bullets(correlated),
        ],
    )


def _series_row(subject: Subject, group: Sequence[Input]) -> list[list[Text]]:
    """One for all its members; none if they are all derived."""
    found = [subject.result.params[e.name] for e in group if e.name in subject.result.params]
    if not found:
        return []
    notes, declared = group[0].notes, subject.as_stated(group[0].declaration)
    assert isinstance(declared, ast.Param)
    means = sorted(each.mean for each in found if each.mean is not None)
    label = (notes.label or declared.name.id) + (f" ({notes.unit})" if notes.unit else "")
    stated = (
        f"{format_expression(declared.name)} {declared.form} {format_expression(declared.value)}"
    )
    return [
        [
            with_note(label, notes.because),
            typeset(textwrap.shorten(stated, _MOST_STATED, placeholder=" …")),
            with_note(
                " to ".join(dict.fromkeys(map(figure, means[:1] + means[-1:]))) or "none",
                f"across {len(group):,} values",
            ),
            "",
            notes.source or "",
        ]
    ]
