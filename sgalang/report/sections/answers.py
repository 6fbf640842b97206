"""Each answer in full: its distribution, nested intervals, and its course across each interval."""

from __future__ import annotations

from sgalang.report import wording
from sgalang.report.document import (
    Block,
    Bullets,
    Figure,
    Paragraph,
    Section,
    Table,
    sentence,
)
from sgalang.report.drawing import charts
from sgalang.report.figures import distribution_figure
from sgalang.report.subject import MOST_ROWS, Subject, left_out, slug
from sgalang.rounding import percent

_MOST_ANSWERS = 40


def answers(subject: Subject) -> Section:
    names = list(subject.answers)
    blocks: list[Block] = [
        _answer(subject, name, at) for at, name in enumerate(names[:_MOST_ANSWERS])
    ]
    return Section("The answers in full", [*blocks, left_out(names, _MOST_ANSWERS, "answers")])


def in_brief(subject: Subject, name: str) -> Section:
    answer = subject.result.queries[name]
    where = f" in {answer.population}" * (answer.population != "base")
    return Section(subject.titled(name + where, answer.label), [Bullets(wording.facts(answer))])


def _answer(subject: Subject, name: str, place: int) -> Section:
    answer, notes = subject.result.queries[name], subject.model.queries[name].notes
    facts = wording.facts(answer)
    if len(facts) == 1 and not notes.because and place < MOST_ROWS:  # page one has said it all
        return Section(name, [])
    drawn = name != subject.lead and name in subject.charted
    blocks: list[Block] = [
        Paragraph(notes.because) if notes.because else None,
        Bullets([sentence(fact) for fact in facts]),
        distribution_figure(subject, name) if drawn else None,
    ]
    if name in subject.charted:
        blocks += [
            _nested(subject, name) if name == _first_nested(subject) else None,
            _across_intervals(subject, name),
        ]
    return Section(subject.query_label(name), blocks, f"query-{slug(name)}")


def _first_nested(subject: Subject) -> str | None:
    return next((name for name, each in subject.answers.items() if each.nested and each.sd), None)


def _nested(subject: Subject, name: str) -> Table | None:
    answer = subject.result.queries[name]
    if not answer.nested or answer.sd == 0:
        return None
    by_range = {(each.low, each.high): each for each in answer.nested}
    several = name in subject.result.exhibits.differing_by_model
    rows = [
        [
            " to ".join(dict.fromkeys(wording.interval_text(answer, each.level).split(" to "))),
            percent(each.confidence),
            percent(each.models) if several and each.models is not None else "",
        ]
        for each in by_range.values()
    ]
    head = [
        "The answer lies in",
        ">Confidence",
        ">Models that underwrite it",
    ]
    caption = "From precise and weakly supported to wide and secure."
    if any(row[-1] for row in rows):
        caption += " A model underwrites a range if its own mean lies within it."
    return Table(caption, head, rows)


def _across_intervals(subject: Subject, name: str) -> Figure | None:
    answer, exhibits, courses = subject.result.queries[name], subject.result.exhibits, {}
    for interval, points in exhibits.courses.get(name, {}).items():
        of = subject.model.intervals[interval].of
        if points:
            courses["Support: " * (of != interval) + subject.input_label(of)] = points
    span = [y for points in courses.values() for _, y in points]
    chance = answer.is_chance
    written = charts.as_percent if chance else None
    caption = (
        f"The {'confidence' if chance else 'mean'} with one stated interval held at each of its "
        "values, and all else averaged out."
    )
    if (every := exhibits.intervals_behind.get(name, 0)) > len(courses):
        caption += f" These are {len(courses)} of the {every} intervals."
    drawings = [
        charts.line_chart(points, span, label, written) for label, points in courses.items()
    ]
    return Figure(drawings, caption)
