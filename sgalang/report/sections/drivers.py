"""Where the uncertainty comes from: structure apart from quantities, and each input's share."""

from __future__ import annotations

import math
from collections.abc import Iterator

from sgalang.analysis.explanation import Driver
from sgalang.exhibits.focus import MOST_CHARTED
from sgalang.priorities.results import Priority
from sgalang.report.document import (
    Block,
    Bullets,
    Figure,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    first_of,
    sentence,
)
from sgalang.report.drawing import charts
from sgalang.report.drawing.canvas import BLUE, PALE, RUST, RUST_PALE
from sgalang.report.drawing.charts import Bar, Row
from sgalang.report.sections.appraisal import groups_table, tornado
from sgalang.report.subject import MOST_ROWS, Subject, left_out
from sgalang.report.wording import written
from sgalang.rounding import percent

_MOST_BARS, _MOST_TOLD = 12, 3
_LEAST_TOLD = 0.05
_STRUCTURAL = ("assumption", "choice")


def ranked(subject: Subject, query: str) -> list[tuple[str, Driver]]:
    found = (subject.result.queries[query].drivers or {}).items()
    moving = [
        (name, each)
        for name, each in found
        if (each.first or each.total or each.shapley) and not each.is_the_answer
    ]
    return sorted(moving, key=lambda pair: (-pair[1].share[0], -(pair[1].total or 0), pair[0]))


def share_text(driver: Driver, alone: bool = False) -> str:
    share, error = (driver.first, driver.first_error) if alone else driver.share
    if share < max(2 * error, 0.01):
        return f"under {math.ceil(100 * (share + 2 * error)) or 1}%"
    is_least = driver.at_least and (alone or driver.shapley is None)
    return "at least " * is_least + percent(share, error)


def on_scale(subject: Subject, query: str) -> str:
    split = subject.result.queries[query].uncertainty
    return f" (on the {split.scale} scale)" if split and split.scale != "value" else ""


def either_way(subject: Subject, query: str, driver: Driver) -> str:
    """The query's mean under each state of an assumption or choice."""
    answer, states = subject.result.queries[query], driver.if_chosen or {}
    states = {"it holds": driver.if_holds, "it fails": driver.if_fails, **states}
    known = ((state, mean) for state, mean in states.items() if mean is not None)
    return ", ".join(f"{written(answer, m, driver.if_error)} if {state}" for state, m in known)


def hinges(subject: Subject) -> Section:
    """For page one."""
    query = next((name for name in subject.featured if ranked(subject, name)), None)
    if query is None:
        return Section("What it hinges on", [])
    order = ranked(subject, query)
    items: list[Text] = []
    for name, driver in [pair for pair in order if pair[1].share[0] >= _LEAST_TOLD] or order[:1]:
        support = subject.result.assumptions.get(name)
        states = either_way(subject, query, driver)
        measure = "confidence" if subject.result.queries[query].is_chance else "mean"
        items.append(
            [
                [
                    subject.input_link(name),
                    f" (support {percent(support.support)})" if support else "",
                ],
                f" accounts for {share_text(driver)} of the uncertainty",
                f"{on_scale(subject, query)}.",
                f" The {measure} is {states}." if states else "",
            ]
        )
    about = None if query == subject.lead else Paragraph(f"For “{subject.query_label(query)}”:")
    return Section("What it hinges on", [about, Bullets(items[:_MOST_TOLD])])


def _pays(check: Priority) -> bool:
    return check.net is None or check.net >= 0


def first_to_check(subject: Subject) -> Iterator[Text]:
    for each in subject.result.priorities[:1]:
        if _pays(each):
            yield [Run("Check first", "strong"), ": ", subject.input_link(each.name), "."]


def to_check(subject: Subject) -> Section:
    """For page one."""
    items = [
        [
            subject.input_link(each.name),
            f" ({each.label})" * bool(subject.brief and each.label),
            ". ",
            sentence(subject.labelled(each.reason)),
        ]
        for each in subject.result.priorities[:_MOST_TOLD]
        if _pays(each)
    ]
    if subject.result.priorities and not items:
        return Section("What to check next", [Paragraph("No check is worth what it would cost.")])
    places = [
        (each.decision_rank, each.decision_rank or each.variance_rank)
        for each in subject.result.priorities
    ]
    tied = places[_MOST_TOLD:].count(places[_MOST_TOLD - 1]) if places[_MOST_TOLD:] else 0
    note = Paragraph(f"{tied} more cannot be told apart from the last of these.", "note")
    return Section("What to check next", [Bullets(items, numbered=True), note if tied else None])


def drivers(subject: Subject) -> Section:
    told = subject.answers if subject.brief else subject.featured
    asked = [
        n
        for n, a in told.items()
        if len(ranked(subject, n)) > subject.brief
        or a.weakest_link
        or (a.uncertainty and a.uncertainty.note)
    ]
    parts = [
        [
            subject.query_label(name) + on_scale(subject, name),
            percent(split.structural),
            percent(split.quantitative),
        ]
        for name, answer in told.items()
        if (split := answer.uncertainty) and split.structural is not None
        if not subject.brief or (split.structural and split.quantitative)
    ]
    table = Table(
        "Shares of the variance. Structural uncertainty is doubt about which model is right. "
        "Quantitative uncertainty is doubt about the values within a model.",
        ["Question", ">Structural", ">Quantitative"],
        parts[:MOST_ROWS] if subject.result.ensemble.models != 1 else [],
    )
    each = [
        Section(subject.query_label(n), list(_of_query(subject, n, n == asked[0])))
        for n in asked[:MOST_CHARTED]
        if subject.brief or n == asked[0] or n in subject.charted
    ]
    return Section(
        "Where the uncertainty comes from", [table, *each, groups_table(subject)], "drivers"
    )


def _of_query(subject: Subject, query: str, first: bool) -> Iterator[Block]:
    answer, order = subject.result.queries[query], ranked(subject, query)
    if answer.uncertainty and answer.uncertainty.note:
        yield Paragraph(sentence(answer.uncertainty.note))
    rows, listed, most = [], [], 5 if subject.brief else _MOST_BARS
    shared = any(driver.shapley is not None for _, driver in order)
    for name, driver in order[:most]:
        total = "*" * (not shared) if driver.total is None else percent(driver.total, driver.error)
        rank, states = f"{driver.rank}{'=' * driver.tied}", either_way(subject, query, driver)
        shares = [share_text(driver) * shared, share_text(driver, alone=True), total * (not shared)]
        listed.append([rank, subject.input_label(name), *shares, states])
        dark, pale = (RUST, RUST_PALE) if driver.kind in _STRUCTURAL else (BLUE, PALE)
        note = share_text(driver) + ", tied" * (driver.tied and driver.share[0] >= 0.01)
        label = "*" * bool(driver.group and not shared) + subject.input_label(name)
        bars = [Bar(0, None if shared else driver.total, pale), Bar(0, driver.share[0], dark)]
        rows.append(Row(label, bars, note=note))
    caption = (
        "Some inputs depend on each other, so these are Shapley effects: what learning each input "
        "removes, averaged over the orders in which they could be learned. They add up to 100%."
        if shared
        else "The dark bar is what learning that one input would remove; the pale bar adds its "
        "interactions with others."
    )
    caption += " Assumptions and choices are orange, and parameters blue."
    # For a claim about the first answer, the chart would be much the same.
    if rows and (first or subject.brief or not answer.weakest_link):
        head = ["", "Share of the variance", ">Its part", ">Alone", ">In all", "The answer"]
        table = Table("", head, listed)
        chart = charts.rows_chart(rows, "Share of the variance", charts.as_percent)
        yield Figure([chart], caption, table)
    yield left_out(order, most, "inputs")
    groups = answer.uncertainty.groups if answer.uncertainty else {}
    for name in dict.fromkeys(each.group for _, each in order[:most] if each.group and not shared):
        members = first_of([subject.input_label(each) for each in groups[name].members], 5)
        total = percent(groups[name].total, groups[name].error)
        yield Paragraph(
            [
                "* These depend on each other, so their shares overlap: ",
                members,
                f". In all they hold {total}.",
            ],
            "note",
        )
    decided = any(each.tornado for each in subject.result.decisions.values())
    wanted = (first and not decided) or query in subject.model.presentation.headline
    if wanted and answer.tornado and answer.guess is not None and not subject.brief:
        yield tornado(subject, answer.tornado, answer.guess, subject.axis_title(query))
    if first:
        yield _support_against_relevance(subject, query, order)
    if link := answer.weakest_link:
        needed: list[Text] = [
            [subject.input_link(n), f" ({percent(s)})"] for n, s in link.links.items()
        ]
        yield Paragraph(
            [
                ["The claim is false without each of: ", first_of(needed, 6)],
                f". The weakest link alone would suggest a confidence of {percent(link.min)}, and "
                f"multiplying the supports {percent(link.product)}. Allowing for all else, it is ",
                [Run(percent(answer.mean), "strong"), "."],
            ]
        )


def _support_against_relevance(
    subject: Subject, query: str, order: list[tuple[str, Driver]]
) -> Figure | None:
    chance = subject.result.queries[query].is_chance
    points = [
        (subject.input_label(name), subject.result.assumptions[name].support, moves)
        for name, driver in order
        if driver.if_holds is not None and driver.if_fails is not None
        if 0 < (moves := abs(driver.if_holds - driver.if_fails)) < float("inf")
    ]
    if len(points) < 3:
        return None
    points.sort(key=lambda point: -point[2])
    upward = f"Relevance: the {'confidence' if chance else 'mean'} if it holds, against if it fails"
    caption = (
        "Each assumption's support against its relevance, most relevant first. Any in the shaded "
        "corner is weakly supported and highly relevant."
    )
    return Figure([charts.support_chart(points, upward)], caption)
