"""The incremental table, the cost-effectiveness plane, tornadoes and groups."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from sgalang.analysis.explanation import Swing
from sgalang.priorities.results import GuessedOption, OptionResult
from sgalang.report.document import Block, Figure, Table, Text
from sgalang.report.drawing import charts, curves
from sgalang.report.drawing.canvas import BLUE, MID, RUST, RUST_PALE
from sgalang.report.subject import Subject
from sgalang.rounding import figure, percent, rounded

_MOST_BARS = 12
_DIGITS = 5  # increments are small beside what they are taken from


def increments(subject: Subject, name: str) -> Iterator[Block]:
    found, decision = subject.result.decisions[name], subject.model.decisions[name]
    if not decision.parts or not found.best:
        return
    caption = "Extras are over the next cheaper option that is not dominated."
    yield _incremental(subject, name, found.options, f"Mean costs and effects. {caption}")
    if found.guess and not found.certain:
        yield _incremental(subject, name, found.guess.options, "At the best guess.")
    if plane := subject.result.exhibits.planes.get(name):
        price = decision.willingness_to_pay
        slope = price.data if price and price.constant else None
        clouds = {subject.option_label(name, key): worlds for key, worlds in plane.worlds.items()}
        cheapest = subject.option_label(name, plane.cheapest)
        caption = f"Each option beside “{cheapest}”, in some equally likely worlds."
        caption += " Below the dashed line, the effect is worth its cost." * (slope is not None)
        if plane.assumption:
            caption += (
                f" Crosses are the worlds in which “{subject.input_label(plane.assumption)}” fails."
            )
        yield Figure([curves.plane(clouds, slope)], caption)


def _incremental(
    subject: Subject, name: str, options: Mapping[str, OptionResult | GuessedOption], caption: str
) -> Table:
    rows, last = list[list[Text]](), None
    for key, each in sorted(
        options.items(), key=lambda pair: (pair[1].cost, -(pair[1].effect or 0))
    ):
        cost, effect, steps = each.cost or 0, each.effect or 0, ["", ""]
        error = each.icer_error if isinstance(each, OptionResult) else 0
        if last and each.icer is not None:
            steps = [rounded(cost - last[0], digits=4), rounded(effect - last[1], digits=4)]
        last = last if each.dominated else (cost, effect)
        ratio = f"{each.dominated} dominated" if each.dominated else ""
        ratio = (
            ratio if each.icer is None else figure(each.icer, error, _DIGITS + (-1 if error else 1))
        )
        digits = _DIGITS - bool(each.error)
        figures = (rounded(value, digits=digits) for value in (cost, effect))
        rows.append([subject.option_label(name, key), *figures, *steps, ratio])
    return Table(
        caption, ["Option", ">Cost", ">Effect", ">Extra cost", ">Extra effect", ">ICER"], rows
    )


def tornado(subject: Subject, swings: Mapping[str, Swing], guess: float, title: str) -> Figure:
    rows = []
    for name, swing in list(swings.items())[:_MOST_BARS]:
        pale, dark = (RUST_PALE, RUST) if subject.model.inputs[name].structural else (MID, BLUE)
        bars = [charts.Bar(guess, swing.low, pale), charts.Bar(guess, swing.high, dark)]
        bars.sort(key=lambda bar: -abs((bar.end or 0) - guess))
        rows.append(charts.Row(subject.input_label(name), bars))
    caption = (
        "The best guess (dashed), with one input at a time at its 5th percentile (pale) and its "
        "95th (dark), or at the ends of its interval. Assumptions are orange: pale where they fail."
    )
    caption += f" These are the {len(rows)} widest of {len(swings)}." * (len(swings) > len(rows))
    return Figure([charts.rows_chart(rows, title, rule=guess)], caption)


def groups_table(subject: Subject) -> Table:
    rows: list[list[Text]] = []
    for name, group in subject.result.groups.items():
        label = subject.called(name, group.label)
        for query, share in group.queries.items():
            if query in subject.featured:
                first = percent(share.first, share.error)
                total = "" if share.total is None else percent(share.total, share.error)
                rows.append([label, subject.query_label(query), first, total, ""])
        for decision, worth in list(group.decisions.items())[:_MOST_BARS]:
            rows.append(
                [label, subject.decision_label(decision), "", "", figure(worth.evppi, worth.error)]
            )
    caption = "Groups of inputs. Each has its share of the variance, and its worth to a decision."
    return Table(caption, ["Group", "For", ">Alone", ">In all", ">Worth"], rows)
