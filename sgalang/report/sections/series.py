"""Each indexed query: a line in its band, and one table."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sgalang.model import Query
from sgalang.report.document import Figure, Paragraph, Section, Table, Text
from sgalang.report.drawing import charts
from sgalang.report.drawing.canvas import HALF_WIDTH, WIDTH
from sgalang.report.figures import figures_of
from sgalang.report.subject import Subject, left_out, slug
from sgalang.syntax.members import Index

_MOST_LINES, _MOST_COLUMNS, _MOST_ROWS = 12, 4, 21
Lines = dict[str, dict[int, str]]  # each line's queries, by their places along it


def series(subject: Subject) -> Section:
    return Section("Series", [_series(subject, name) for name in subject.series])


def overview(subject: Subject) -> Figure | None:
    """For page one, where nothing else is asked."""
    return _chart(subject, next(iter(subject.series))) if subject.series else None


def _series(subject: Subject, name: str) -> Section:
    notes, (index, lines) = subject.series[name][0].notes, _lines(subject.series[name])
    is_first = name == next(iter(subject.series)) and not subject.featured
    blocks = [
        Paragraph(notes.because) if notes.because and not subject.brief else None,
        None if is_first or subject.brief else _chart(subject, name),
        _table(subject, index, lines, notes.unit),
        left_out(list(lines), _MOST_COLUMNS, "lines"),
    ]
    return Section(subject.titled(name, notes.label), blocks, f"query-{slug(name)}")


def _lines(points: Sequence[Query]) -> tuple[Index, Lines]:
    """Along the first index of numbers, or else the first of all."""
    members = [(query, query.declaration.member) for query in points]
    placed = [(query, member.positions) for query, member in members if member]
    along = next((at for at, p in enumerate(placed[0][1]) if p.index.first is not None), 0)
    lines: Lines = {}
    for query, positions in placed:
        others = [each.label for at, each in enumerate(positions) if at != along]
        title = ", ".join([*others, *[query.population] * query.declaration.each])
        lines.setdefault(title, {})[positions[along].at] = query.name
    return placed[0][1][along].index, lines


def _chart(subject: Subject, name: str) -> Figure | None:
    first, (index, lines) = subject.series[name][0], _lines(subject.series[name])
    title = (first.notes.label or name) + (f" ({first.notes.unit})" if first.notes.unit else "")
    written = charts.as_percent if first.claim else None
    drawn = {key: _points(subject, line) for key, line in list(lines.items())[:_MOST_LINES]}
    if not (drawn := {key: points for key, points in drawn.items() if points}):
        return None
    caption = f"{title}: the " + (
        "confidence." if first.claim else f"mean, and the {subject.interval}."
    )
    if index.first is None:
        rows = [
            charts.Row(
                f"{index.labels[at]}{', ' * bool(key)}{key}",
                [charts.Bar(low, high)],
                [charts.Mark(mean)],
            )
            for key, points in drawn.items()
            for at, mean, low, high in points
        ]
        return Figure([charts.rows_chart(rows[: 2 * _MOST_ROWS], title, written)], caption)
    span = [y for points in drawn.values() for _, *ys in points for y in ys]
    drawings = [
        charts.band_chart(
            [(at + index.first, mean, low, high) for at, mean, low, high in points],
            span,
            (key or title, index.title or index.name),
            WIDTH if len(lines) == 1 else HALF_WIDTH,
            written,
        )
        for key, points in drawn.items()
    ]
    return Figure(
        drawings,
        caption + f" These are {len(drawn)} of {len(lines)} lines." * (len(lines) > len(drawn)),
    )


def _points(subject: Subject, line: dict[int, str]) -> list[tuple[int, float, float, float]]:
    found = []
    for at, name in line.items():
        answer = subject.result.queries[name]
        low, high = (answer.mean, answer.mean) if answer.is_chance else answer.interval
        if low is not None and high is not None and math.isfinite(high - low):
            found.append((at, answer.middle, low, high))
    return found


def _table(subject: Subject, index: Index, lines: Lines, unit: str | None) -> Table:
    count, shown = len(index.labels), list(lines.items())[:_MOST_COLUMNS]
    steps = (size * 10**power for power in range(5) for size in (1, 2, 5))
    step = next(s for s in steps if count <= s * subject.most(_MOST_ROWS) or index.first is None)
    places = sorted({*range(0, count, step), count - 1})

    def cells(name: str) -> list[Text]:
        figures = figures_of(subject, name)
        best: Text = ["median " * (figures.measure == "median"), figures.best or "none"]
        if len(shown) == 1:
            return [best, figures.interval, figures.zero]
        return [[best, [" (", figures.interval, ")"] if figures.interval else ""]]

    rows = [[index.labels[at], *(c for _, line in shown for c in cells(line[at]))] for at in places]
    is_claim = subject.model.queries[shown[0][1][0]].claim
    measure = "Confidence" if is_claim else "Mean"
    head = [f">{key}" for key, _ in shown]
    if len(shown) == 1:
        head = [f">{measure}", f">{subject.interval}", ">Chance of exactly 0"]
    caption = measure + f" and {subject.interval}" * (not is_claim) + f", in {unit}" * bool(unit)
    caption += f", in steps of {step}. The JSON has every member." * (step > 1)
    return Table(caption, [index.title or index.name, *head], rows)
