"""What the experts said, how far apart they are, and where they go against the theory."""

from __future__ import annotations

import math

from sgalang.exhibits.focus import MOST_CHARTED
from sgalang.model import Node
from sgalang.report.document import Block, Paragraph, Section, Table, sentence, with_note
from sgalang.report.subject import Subject
from sgalang.report.wording import written
from sgalang.rounding import percent


def experts(subject: Subject) -> Section:
    found, model = subject.result.experts, subject.model
    if found is None:
        return Section("Experts", [])
    answers = subject.result.queries
    asked = [name for name in next(iter(found.alone.values()), {}) if name in answers]
    asked = asked[:MOST_CHARTED]
    alone = [
        [
            expert,
            *("none" if math.isnan(own[n]) else written(answers[n], own[n], None) for n in asked),
        ]
        for expert, own in found.alone.items()
    ]
    lacking = any("none" in row[1:] for row in alone)
    nodes: dict[str, Node] = {
        name: model.populations[panel.population].nodes[panel.node]
        for name, panel in zip(found.tables, model.panels.values(), strict=True)
    }
    called = {name: subject.called(name, node.notes.label) for name, node in nodes.items()}
    names = sorted({name for panel in found.tables.values() for name in panel.weights or ()})
    weights = [
        [called[node], *(percent(own[n]) if n in own else "skipped" for n in names)]
        for node, panel in found.tables.items()
        if (own := panel.weights)
    ]
    widest = [panel.review.disagreements for panel in found.tables.values()]
    apart = [
        [
            each.outcome,
            each.situation,
            *(f"{percent(chance)} ({expert})" for expert, chance in (each.lowest, each.highest)),
        ]
        for rows in sorted(filter(None, widest), key=lambda rows: -rows[0].spread)
        for each in rows
    ]
    gaps = [
        [
            called[node],
            with_note(sentence(gap.claim), nodes[node].notes.because),
            gap.expert,
            sentence(gap.detail),
        ]
        for node, panel in found.tables.items()
        for gap in panel.review.gaps
    ]
    blocks: list[Block] = [
        Table(
            "The answers on each expert's tables alone, before any data"
            + ". There is none where it would need someone else's table." * lacking,
            ["Expert", *(f">{subject.axis_title(name)}" for name in asked)],
            alone if asked else [],
        ),
        Table(
            "The weight on each expert's table, after any data",
            ["Node", *(f">{name}" for name in names)],
            weights if model.datasets or not subject.brief else [],
        ),
        Table(
            "The three rows of each table on which the experts are furthest apart",
            ["The chance that", "Where", ">Lowest", ">Highest"],
            [] if subject.brief else apart,
        ),
        Table(
            "Tables that go against the theory",
            ["Node", "The theory says", "Expert", "Their table says"],
            gaps,
        ),
        None if gaps else Paragraph("No expert's table goes against what was said of the arrows."),
    ]
    return Section("Experts", blocks)
