"""Each sweep: where the best option changes, and curves of the answers."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.appraisal.results import SweepResult
from sgalang.report.document import Block, Figure, Paragraph, Section, Table, Text, joined, sentence
from sgalang.report.drawing import charts, curves
from sgalang.report.subject import Subject, slug
from sgalang.rounding import figure, percent, rounded

_MOST_ROWS, _MOST_QUERIES, _MOST_DECISIONS = 11, 4, 3


def sweeps(subject: Subject) -> Section:
    each = (
        Section(_title(subject, name), list(_blocks(subject, name, found)), f"sweep-{slug(name)}")
        for name, found in subject.result.sweeps.items()
    )
    return Section("Sweeps", list(each))


def _title(subject: Subject, name: str) -> str:
    sweep = subject.model.sweeps[name]
    stated = "Support of " * (sweep.of != name) + subject.input_label(sweep.of)
    return subject.called(name, sweep.notes.label or stated)


def _blocks(subject: Subject, name: str, found: SweepResult) -> Iterator[Block]:
    title, of_support = _title(subject, name), subject.model.sweeps[name].of != name
    written = percent if of_support else rounded
    answers = {q: [p.queries.get(q) for p in found.points] for q in subject.featured}
    moving = [q for q, each in answers.items() if len({a.mean for a in each if a}) > 1][
        :_MOST_QUERIES
    ]
    decided = list(found.changes)[:_MOST_DECISIONS]
    for decision in decided:
        known = [
            (at, p.decisions[decision])
            for at, p in zip(found.values, found.points, strict=True)
            if decision in p.decisions
        ]
        if not known:
            continue
        first = f"“{subject.option_label(decision, known[0][1].best)}” is best"
        changes = [
            f"“{subject.option_label(decision, c.to)}” from {written(c.at)}"
            for c in found.changes[decision]
        ]
        told: Text = (
            [first, f" at {written(known[0][0])}, ", joined(changes)]
            if changes
            else f"{first} throughout"
        )
        yield Paragraph([subject.decision_label(decision), ": ", told, "."])
        if not subject.brief and any(each.evpi for _, each in known):
            yield from _doubts(subject, decision, found, title)
    drawings = []
    for query in moving if not subject.brief else ():
        line = [
            (at, a.mean)
            for at, a in zip(found.values, answers[query], strict=True)
            if a and a.mean is not None
        ]
        marks = charts.as_percent if subject.result.queries[query].is_chance else None
        drawings.append(curves.lines({"": line}, (subject.axis_title(query), title), marks))
    yield Figure(drawings, "Each answer's mean, or the confidence in it, across the sweep.")
    yield _table(subject, found, title, moving, decided, of_support)
    for why in dict.fromkeys(point.null_because for point in found.points if point.null_because):
        yield Paragraph(["Some points are left out. ", sentence(why)], "note")


def _doubts(subject: Subject, decision: str, found: SweepResult, title: str) -> Iterator[Figure]:
    known = [
        (at, p.decisions[decision])
        for at, p in zip(found.values, found.points, strict=True)
        if decision in p.decisions
    ]
    chances = {
        subject.option_label(decision, option): [
            (at, each.options[option].chance_best or 0) for at, each in known
        ]
        for option in known[0][1].options
    }
    frontier = [(at, each.options[each.best].chance_best or 0) for at, each in known]
    rules = [change.at for change in found.changes[decision]]
    dashed = " A dashed line marks where the best option changes." * bool(rules)
    yield Figure(
        [
            curves.lines(
                chances, ("Chance of being best", title), charts.as_percent, rules, frontier
            )
        ],
        "Acceptability curves. Dots are the frontier: the option that is best on average." + dashed,
    )
    evpi = {"": [(at, each.evpi) for at, each in known]}
    yield Figure(
        [curves.lines(evpi, ("EVPI", title), None, rules)],
        "What it would be worth to know everything before choosing." + dashed,
    )


def _table(
    subject: Subject,
    found: SweepResult,
    title: str,
    queries: list[str],
    decided: list[str],
    of_support: bool,
) -> Table:
    count, rows = len(found.values), list[list[Text]]()
    step = next(step for step in range(1, count + 1) if (count - 1) // step < _MOST_ROWS)
    for at in sorted({*range(0, count, step), count - 1}):
        point, value = found.points[at], found.values[at]
        row: list[Text] = [percent(value) if of_support else rounded(value, digits=6)]
        for query in queries:
            own, is_chance = point.queries.get(query), subject.result.queries[query].is_chance
            row.append((percent if is_chance else figure)(own.mean, own.error) if own else "")
        for decision in decided[:1]:
            if not (each := point.decisions.get(decision)):
                row += ["", "", ""]
                continue
            doubts = [
                percent(each.options[each.best].chance_best),
                figure(each.evpi, each.evpi_error),
            ]
            certain = subject.result.decisions[decision].certain and not each.evpi
            row += [subject.option_label(decision, each.best), *(["", ""] if certain else doubts)]
        rows.append(row)
    head = [f">{title}", *(f">{subject.query_label(query)}" for query in queries)]
    head += ["Best option", ">Chance best", ">EVPI"] * bool(decided)
    return Table(
        f"{len(rows)} of its {count} points" * (len(rows) < count), head, rows if head[1:] else []
    )
