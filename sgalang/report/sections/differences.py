"""Why an answer is not the same in two populations, or under another person's view."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from sgalang.analysis.shapley import Split
from sgalang.compare.results import Change, Gap, ViewResult
from sgalang.exhibits.focus import MOST_CHARTED
from sgalang.report import comparison_wording as phrases
from sgalang.report.document import (
    Block,
    Figure,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    sentence,
    with_note,
)
from sgalang.report.drawing import charts
from sgalang.report.drawing.canvas import BLUE, QUIET, RUST
from sgalang.report.drawing.charts import Bar, Row
from sgalang.report.subject import MOST_ROWS, Subject, left_out, slug
from sgalang.rounding import amid, percent

_ADDS_UP = "Each part is averaged over the orders in which the differences might be made."


def gaps(subject: Subject) -> Section:
    found = subject.result.gaps
    chosen = [gap for gap in found if gap.end_query in subject.featured] or found
    drawn = [_gap(subject, gap) for gap in chosen[:MOST_CHARTED]]
    blocks = [*drawn, left_out(found, len(drawn), "comparisons")]
    return Section("Why the answer differs between populations", blocks, "gaps")


def _gap(subject: Subject, gap: Gap) -> Figure:
    start, end = map(subject.population_label, (gap.start_population, gap.end_population))
    caption = f"{subject.query_label(gap.end_query)}, against {start}. {_ADDS_UP}"
    return _waterfall(subject, gap.split, gap.claim, (start, end), gap.end_query, caption)


def _waterfall(
    subject: Subject, split: Split, claim: bool, sides: tuple[str, str], asked: str, caption: str
) -> Figure:
    def total(label: str, value: float) -> Row:
        note = percent(value) if claim else amid(value, abs(split.end - split.start), split.error)
        return Row(label, [Bar(0, value, QUIET)], note=note, bold=True)

    query = subject.model.queries[asked]
    rows, level = [total(sides[0], split.start)], split.start
    parts = phrases.part_rows(split, claim)
    for at, (name, note) in enumerate(parts):
        after = split.end if at == len(parts) - 1 else level + split.parts[at].amount
        bar = Bar(level, after, BLUE if after > level else RUST)
        rows.append(Row(subject.part_label(name, query.population), [bar], note=note))
        level = after
    rows.append(total(sides[1], split.end))
    unit = query.notes.unit or ""
    title = "Confidence" if claim else split.measure.capitalize() + f" ({unit})" * bool(unit)
    table = Table(caption, ["", f">{title}"], [[row.label, row.note] for row in rows])
    return Figure(
        [charts.rows_chart(rows, title, charts.as_percent if claim else None)], caption, table
    )


def views(subject: Subject) -> Section:
    found = subject.result.views
    if not found:
        return Section("Views", [])
    first, rows = next(iter(found.values())), []
    asked = [name for name in subject.featured if name in first.queries][:MOST_ROWS]
    for name in asked:
        shift, shifts = first.queries[name], (view.queries.get(name) for view in found.values())
        figures = [shift.before, *(each.after if each else None for each in shifts)]
        texts = (phrases.figure_text(each, shift.claim) for each in figures)
        rows.append([subject.axis_title(name), *map(_on_two_lines, texts)])
    for name, verdict in first.decisions.items():
        verdicts = [view.decisions.get(name) for view in found.values()]
        options = [
            Run(subject.option_label(name, v.after or "none"), "flag" if v.flipped else "plain")
            if v
            else ""
            for v in verdicts
        ]
        before = subject.option_label(name, verdict.before or "none")
        rows.append([subject.decision_label(name), before, *options])
    head = [
        "Question",
        "As stated",
        *(subject.called(name, view.label) for name, view in found.items()),
    ]
    caption = f"Key: {phrases.LEGEND}. Views are never averaged: each is a run of its own."
    each = [
        Section(
            subject.titled(name, view.label),
            list(_view(subject, name, view, asked)),
            f"view-{slug(name)}",
        )
        for name, view in found.items()
    ]
    return Section("Views", [Table(caption, head, rows), *each])


def _on_two_lines(text: str) -> Text:
    main, bracket, bounds = text.partition(" [")
    return with_note(main, bracket.strip() + bounds)


def _view(subject: Subject, name: str, view: ViewResult, asked: list[str]) -> Iterator[Block]:
    if view.because and not subject.brief:
        yield Paragraph(view.because)
    for caution in view.cautions:
        yield Paragraph(sentence(caution), "caution")
    for key, verdict in {**view.decisions, **view.ranks}.items():
        if verdict.flipped:
            what = subject.decision_label(key) if key in subject.model.decisions else key
            decisive = [f"“{subject.part_label(each)}”" for each in verdict.decisive]
            flip = phrases.flip_text(f"“{what}”", replace(verdict, decisive=decisive))
            yield Paragraph(subject.worded(flip) + ".")
    for key, moved in view.queries.items():
        if moved.flipped:
            yield Paragraph(phrases.claim_flip_text(f"“{subject.query_label(key)}”", moved) + ".")
    yield from (Paragraph(f"{text}.") for text in phrases.identify_texts(view))
    changes = [
        _change(subject, each) for each in view.changes if not (each.wording_only or subject.brief)
    ]
    yield Table("What this view changes", ["Matter", "In this report", "In the view"], changes)
    for query in asked:
        if (
            (shift := view.queries.get(query))
            and shift.split
            and len(shift.split.parts) > (not subject.brief)
        ):
            sides = "As stated", subject.called(name, view.label)
            caption = f"What moves “{subject.query_label(query)}”. {_ADDS_UP}"
            yield _waterfall(subject, shift.split, shift.claim, sides, query, caption)
            break


def _change(subject: Subject, change: Change) -> list[Text]:
    sides = (_statement(text) if text else "not there" for text in (change.before, change.after))
    return [with_note(subject.part_label(change.name), change.because), *sides]


def _statement(text: str) -> Text:
    """Without its label and reasons, which are shown beside it, and without rows of data."""
    if text.startswith("data "):
        text = re.sub(r"\{.*", "{ … }", text, flags=re.S)
    text = re.sub(r'(?:because|source): "[^"]*";?|(?<![:=])(?<!from) "[^"]*"', "", text)
    return Run(" ".join(text.split()).removesuffix(" { }"), "code")
