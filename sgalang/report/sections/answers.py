"""Each answer in full: its distribution, nested intervals, and its course across each interval."""

from __future__ import annotations

import math

from sgalang import wording
from sgalang.analysis.bounds import intervals_behind, profile
from sgalang.analysis.queries import subject_of
from sgalang.report import charts
from sgalang.report.document import (
    Block,
    Bullets,
    Figure,
    Paragraph,
    Section,
    Table,
    sentence,
)
from sgalang.report.figures import distribution_figure
from sgalang.report.sections.models import differs_by_model
from sgalang.report.subject import MOST_CHARTED, MOST_ROWS, Subject, left_out, slug, trusts_mean
from sgalang.rounding import percent

_MOST_ANSWERS = 40
_MOST_INTERVALS = 4


def answers(subject: Subject) -> Section:
    names = list(subject.answers)
    blocks: list[Block] = [
        _answer(subject, name, at) for at, name in enumerate(names[:_MOST_ANSWERS])
    ]
    return Section("The answers in full", [*blocks, left_out(names, _MOST_ANSWERS, "answers")])


def _answer(subject: Subject, name: str, place: int) -> Section:
    answer, notes = subject.result.queries[name], subject.model.queries[name].notes
    facts = [wording.headline(answer), *wording.details(answer)]
    if len(facts) == 1 and not notes.because and place < MOST_ROWS:  # page one has said it all
        return Section(name, [])
    drawn = name != subject.lead and place < 2 * MOST_CHARTED
    blocks: list[Block] = [
        Paragraph(notes.because) if notes.because else None,
        Bullets([sentence(fact) for fact in facts]),
        distribution_figure(subject, name) if drawn else None,
    ]
    if place < MOST_CHARTED:
        blocks += [_nested(subject, name), _across_intervals(subject, name)]
    return Section(subject.query_label(name), blocks, f"query-{slug(name)}")


def _nested(subject: Subject, name: str) -> Table | None:
    answer = subject.result.queries[name]
    if not answer.nested or answer.sd == 0:
        return None
    by_range = {(each.low, each.high): each for each in answer.nested}
    several = subject.result.ensemble.models != 1 and differs_by_model(subject, name)
    rows = [
        [
            " to ".join(dict.fromkeys(wording.shown(answer, end) for end in ends)),
            percent(each.confidence),
            each.word,
            percent(each.models) if several and each.models is not None else "",
        ]
        for ends, each in by_range.items()
    ]
    head = [
        "The answer lies in",
        ">Confidence",
        "In the IPCC's words",
        ">Models that underwrite it",
    ]
    caption = "From precise and weakly supported to wide and secure."
    if any(row[-1] for row in rows):
        caption += " A model underwrites a range if its own mean lies within it."
    return Table(caption, head, rows)


def _across_intervals(subject: Subject, name: str) -> Figure | None:
    answer, query = subject.result.queries[name], subject.model.queries[name]
    if query.ends or not trusts_mean(answer) or not answer.bounds or not answer.bounds_at:
        return None
    posterior, value = subject_of(subject.posterior, query)
    intervals, courses = intervals_behind(posterior, value), {}
    for each in intervals[:_MOST_INTERVALS]:
        points = [(x, y) for x, y in profile(posterior, value, each) if math.isfinite(y)]
        label = subject.input_label(each.of)
        if points:
            courses[label if each.of == each.name else f"Support: {label}"] = points
    span = [y for points in courses.values() for _, y in points]
    chance = wording.is_chance(answer)
    written = charts.as_percent if chance else None
    caption = (
        f"The {'confidence' if chance else 'mean'} with one stated interval held at each of its "
        "values, and all else averaged out."
    )
    if len(intervals) > _MOST_INTERVALS:
        caption += f" These are {_MOST_INTERVALS} of the {len(intervals)} intervals."
    drawings = [
        charts.line_chart(points, span, label, written) for label, points in courses.items()
    ]
    return Figure(drawings, caption)
