"""The populations, their diagrams and their equations."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.diagnostics import SgaError
from sgalang.exhibits.focus import MOST_DIAGRAMS
from sgalang.model import Node, Population
from sgalang.model.series import collapsed
from sgalang.report.document import (
    BREAK,
    Block,
    Figure,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    joined,
    sentence,
    with_note,
)
from sgalang.report.drawing.diagram import diagram
from sgalang.report.equations import equation, typeset
from sgalang.report.subject import Subject, stated_text
from sgalang.syntax import ast
from sgalang.syntax.printer import format_expression

_LINES = 12


def populations(subject: Subject) -> Section:
    rows = [
        [_name(subject, each), _differences(subject, each)]
        for each in subject.representatives
        if each.declaration
    ]
    caption = "How each population departs from the base model. All else is shared."
    return Section("Populations", [Table(caption, ["Population", "What differs"], rows)])


def _name(subject: Subject, population: Population) -> Text:
    assert population.declaration
    declared = population.declaration
    sites = sum(each.site_of == declared.name.id for each in subject.model.populations.values())
    notes = [
        declared.name.id if declared.label else "",
        f"{sites} sites" * bool(sites),
        f"starts from {population.parent}" * (population.parent != "base"),
    ]
    name = Run(declared.label or declared.name.id, "strong")
    return with_note(name, "; ".join(filter(None, notes)))


def _differences(subject: Subject, population: Population) -> Text:
    assert population.declaration
    found: list[Text] = []
    for declared in population.declaration.body:
        text: Text = ""
        if isinstance(declared, ast.Node | ast.Param):
            value = format_expression(declared.value) if declared.value else ""
            text = typeset(f"{format_expression(declared.name)} {declared.form or ''} {value}")
        elif isinstance(declared, ast.Units):
            drawn = (n for n in population.nodes.values() if n.declaration.form == "from")
            labels = ", ".join(f"“{each.notes.label or each.name}”" for each in drawn)
            text = f"From the rows of {declared.path.value}: {labels}"
        elif isinstance(declared, ast.Differs):
            text = [joined(map(typeset, declared.names)), ": different, in ways not stated"]
        elif isinstance(declared, ast.Edge | ast.Assume) and declared.support:
            own = (g for g in subject.assumptions if g[0].declaration.span == declared.span)
            if group := next(own, None):
                link = Run(subject.group_label(group), "link", subject.anchors[group[0].name])
                text = ["In doubt: ", link]
        elif isinstance(declared, ast.Edge):
            text = ["Certain: ", joined(map(typeset, declared.arrows))]
        elif isinstance(declared, ast.Choice):
            text = f"Its own choice: {declared.label or declared.name.id}"
        if text:
            logged = isinstance(declared, ast.Edge | ast.Assume)
            found.append(with_note(text, None if logged else stated_text(declared, "because")))
    return joined(found, BREAK) or "Nothing"


def diagrams(subject: Subject) -> Section:
    drawn = subject.diagrams
    blocks = [_diagram(subject, each) for each in drawn[:MOST_DIAGRAMS]]
    if rest := [each.name for each in drawn[MOST_DIAGRAMS:]]:
        command = Run("sga graph --in POPULATION", "code")
        blocks.append(Paragraph([command, f" draws the others: {', '.join(rest)}."], "note"))
    return Section("Causal diagram", blocks)


def _diagram(subject: Subject, population: Population) -> Block:
    try:
        drawing = diagram(population, lambda held: subject.result.exhibits.arrows[tuple(held)])
    except SgaError as too_large:
        return Paragraph(sentence(too_large.diagnostics[0].message), "note")
    several = len(subject.model.populations) > 1
    where = f"{subject.population_label(population.name)}. " * several
    doubts = any(arrow.assumptions for arrow in population.arrows)
    caption = f"{where}Each arrow runs from a cause to its effect."
    return Figure([drawing], caption + " Supports are after all the evidence." * doubts)


def equations(subject: Subject) -> Section:
    rows: dict[object, list[Text]] = {}
    for population in subject.representatives:
        where = subject.population_label(population.block)
        for node in map(subject.node_as_stated, collapsed(population).nodes.values()):
            if node.declaration.value and node.declaration.span not in rows:
                label = with_note(node.notes.label or node.name, node.notes.unit)
                lines = [equation(node), *_entries(node)]
                only = where * bool(population.declaration)
                rows[node.declaration.span] = [label, joined(lines[:_LINES], BREAK), only]
                # A row of a printed table cannot run on to the next page.
                for at in range(_LINES, len(lines), _LINES):
                    if text := joined(lines[at : at + _LINES], BREAK):
                        rows[node.declaration.span, at] = ["", text, ""]
    for declared in subject.model.program.declarations:
        if isinstance(declared, ast.Def):
            head = f"{declared.name.id}({', '.join(each.id for each in declared.parameters)})"
            text = typeset(f"{head} = {format_expression(declared.body)}")
            rows[declared.span] = [declared.label or declared.name.id, text, ""]
    caption = "Each node, with every arrow in place. A distribution here varies from unit to unit."
    asked: dict[object, list[Text]] = {}
    for query in subject.model.queries.values():
        declared, place = subject.as_stated(query.declaration), query.declaration.population
        text = typeset(f"{format_expression(declared.name)} = {format_expression(declared.value)}")
        where = place.id if place else ""
        where = subject.population_label(where) if where in subject.model.populations else where
        asked[declared.span] = [declared.label or declared.name.id, text, where]
    return Section(
        "Equations",
        [
            Table(
                "Indexes, and what is worked out for each member",
                ["Name", "Definition"],
                [*_indexed(subject)],
            ),
            Table(caption, ["Node", "Equation", "Only in"], list(rows.values())),
            Table("What each question asks", ["Question", "Definition", "In"], [*asked.values()]),
        ],
    )


def _indexed(subject: Subject) -> Iterator[list[Text]]:
    listed = (
        g[0].declaration.span for g in subject.declared if any(e.kind != "derived" for e in g)
    )
    among_inputs = set(listed)
    for declared in (part for each in subject.model.declarations for part in ast.walk(each)):
        if isinstance(declared, ast.Index):
            value = ", ".join(map(format_expression, declared.members))
        elif isinstance(declared, ast.Param) and declared.name.subscripts:
            value = format_expression(declared.value)
        else:
            continue
        if declared.span not in among_inputs:
            label = with_note(declared.label or declared.name.id, stated_text(declared, "because"))
            yield [label, typeset(f"{format_expression(declared.name)} = {value}")]


def _entries(node: Node) -> Iterator[Text]:
    declared = node.declaration
    for row in declared.rows:
        key, values = (", ".join(map(format_expression, part)) for part in (row.key, row.values))
        yield typeset(f"{key}: {values}")
    for entry in declared.attributes:
        if entry.key.id not in ("unit", "cost", "from", "because", "source"):
            yield Run(f"{entry.key.id}: {', '.join(map(format_expression, entry.values))}", "quiet")
    yield Run(stated_text(declared, "because"), "quiet")
    if source := stated_text(declared, "source"):
        yield Run(f"Source: {source}", "quiet")
