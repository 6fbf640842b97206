"""What each plan would teach and be worth, what it might find, and how to spend the budget."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sgalang.planning.results import BudgetResult, Design, Finding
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
from sgalang.report.drawing.canvas import BLUE, shade
from sgalang.report.drawing.charts import Bar, Mark, Row
from sgalang.report.subject import Subject, left_out, slug
from sgalang.rounding import figure, percent

_MOST_PLANS, _MOST_DETAILED, _MOST_FINDINGS, _MOST_DESIGNS, _MOST_TAUGHT = 30, 8, 12, 8, 2
_MOST_BRIEF = 12
_ABOUT = {"population": "", "new case": " (a new case)", "own case": " (that very case)"}


def plans(subject: Subject) -> Section:
    found = subject.result.plans
    designs = [
        (with_note(subject.called(name, p.label), subject.described(p.description)), p)
        for name, p in found.items()
    ]
    taught = [q for q in subject.featured if any(_reduction(p, q) for p in found.values())]
    detailed = [
        Section(
            subject.titled(name, plan.label),
            list(_plan(subject, name, taught)),
            f"plan-{slug(name)}",
        )
        for name, plan in list(found.items())[:_MOST_DETAILED]
    ]
    budget, most = subject.result.budget, _MOST_BRIEF if subject.brief else _MOST_PLANS
    if len(designs) > most:
        designs.sort(
            key=lambda pair: (
                -_merit(pair[1], next(iter(subject.result.decisions), None), "".join(taught[:1]))
            )
        )
    return Section(
        "What further study is worth",
        [
            _compared(subject, "Plan", designs[:most], taught),
            left_out(designs, most, "plans"),
            *(
                _learning(subject, query, query == taught[0])
                for query in taught[:_MOST_TAUGHT]
                if len(found) > 1 or subject.brief
            ),
            Section("The budget", list(_budget(subject, budget))) if budget else None,
            *detailed,
        ],
        "plans",
    )


def in_a_sentence(subject: Subject) -> Iterator[Text]:
    """The plan that is worth most to the first decision or, with none, teaches most."""
    found, decision = subject.result.plans, next(iter(subject.result.decisions), None)
    query = next((q for q in subject.featured if any(_reduction(p, q) for p in found.values())), "")

    def merit(name: str) -> float:
        return _merit(found[name], decision, query)

    searched = (p for p in found.values() if p.kind == "seen cases" and len(p.designs) > 1)
    for plan in list(searched)[:1]:
        yield [
            Run(plan.label or "The best cases", "strong"),
            f": {subject.described(plan.description)}.",
        ]
    budget = subject.result.budget
    bought = {step.name for step in budget.steps} if budget else found.keys()
    name = max((name for name in found if name in bought), key=merit, default=None)
    if name is None or merit(name) <= 0:
        return
    plan = found[name]
    gain = (
        f"remove {percent(merit(name))} of the variance of “{query and subject.query_label(query)}”"
    )
    if decision:
        worth, unit = plan.decisions[decision], subject.result.decisions[decision].unit
        after = ", after its cost" * bool(plan.cost and worth.net is not None)
        gain = f"add {figure(merit(name), worth.error)}{f' {unit}' if unit else ''}{after}"
    what = f": “{plan.label}”" if plan.label else f": {subject.described(plan.description)}"
    yield [Run("The most useful study", "strong"), f"{what}, which is expected to {gain}."]


def _merit(plan: Design, decision: str | None, query: str) -> float:
    if (worth := plan.decisions.get(decision or "")) is None:
        return 0 if decision else _reduction(plan, query)
    return (worth.evsi if worth.net is None else worth.net) or 0


def _reduction(design: Design, query: str) -> float:
    """0 where it is lost in its error."""
    own = design.queries.get(query)
    if not own or not own.reduction or not own.variance:
        return 0
    return own.reduction if own.reduction > 2 * (own.reduction_error or 0) else 0


def _removed(design: Design, query: str) -> str:
    own, share = design.queries.get(query), _reduction(design, query)
    return "about 0%" if own and own.reduction and not share else percent(share)


def _compared(
    subject: Subject,
    what: str,
    designs: Sequence[tuple[Text, Design]],
    taught: list[str],
) -> Table:
    decision = next((name for _, each in designs for name in each.decisions), "")
    rows = []
    for label, design in designs:
        worth, cost = design.decisions.get(decision), design.cost
        evsi, net, change = (worth.evsi, worth.net, worth.chance_of_change) if worth else [None] * 3
        error = worth.error if worth else None
        rows.append(
            [
                label,
                "" if cost is None else figure(cost, digits=9),
                "" if evsi is None else figure(evsi, error),
                "" if net is None or not cost else figure(net, error),
                "" if change is None else percent(change),
                _removed(design, taught[0]) if taught else "",
                ""
                if decision or design.information_gain is None
                else figure(design.information_gain, design.information_gain_error, 2),
            ]
        )
    caption = ""
    if decision:
        caption = f"Worth is the expected gain to “{subject.decision_label(decision)}” (EVSI). "
    if taught:
        caption += (
            f"Variance removed is expected, and is that of “{subject.query_label(taught[0])}”."
        )
    caption = caption.replace(". Variance", "; variance")
    head = [what, ">Cost", ">Worth", ">Less its cost", ">Chance it changes the choice"]
    return Table(caption or "The plans", [*head, ">Variance removed", ">Information (nats)"], rows)


def _learning(subject: Subject, query: str, first: bool) -> Figure:
    every = subject.result.plans
    order = sorted(every, key=lambda name: -_reduction(every[name], query))[:_MOST_PLANS]
    rows = [
        Row(
            subject.called(name, plan.label),
            [Bar(0, _reduction(plan, query), BLUE)],
            note=_removed(plan, query),
        )
        for name, plan in zip(order, map(every.__getitem__, order), strict=True)
    ]
    about = next(p.queries[query].about for p in every.values() if query in p.queries)
    caption = f"What each plan should teach about “{subject.query_label(query)}”{_ABOUT[about]}."
    title = "Expected share of the variance removed"
    table = Table(caption, ["Plan", ">Variance removed"], [[row.label, row.note] for row in rows])
    return Figure(
        [charts.rows_chart(rows, title, charts.as_percent)], caption, None if first else table
    )


def _plan(subject: Subject, name: str, taught: list[str]) -> Iterator[Block]:
    plan = subject.result.plans[name]
    reasons = [each.null_because for each in plan.decisions.values()]
    for remark in filter(None, dict.fromkeys([plan.caution, *reasons])):
        yield Paragraph(sentence(remark), "note")
    if plan.designs:
        by = subject.labelled(plan.ranked_by or "")
        yield Paragraph(f"There are {len(plan.designs)} ways, ranked by {by}.")
        ways: list[tuple[Text, Design]] = [
            (subject.described(d.description), d) for d in plan.designs[:_MOST_DESIGNS]
        ]
        yield _compared(subject, "Way", ways, taught)
    query = next((each for each in taught if _reduction(plan, each)), None)
    findings = [each for each in plan.outcomes or () if query in each.queries]
    if query and findings and not subject.brief:
        yield _findings(subject, name, query, findings)


def _findings(subject: Subject, name: str, query: str, every: list[Finding]) -> Figure:
    shown = sorted(every, key=lambda each: -each.probability)[:_MOST_FINDINGS]
    rows, likeliest = [], shown[0].probability
    for finding in sorted(shown, key=lambda each: -each.queries[query].mean):
        mean, sd = finding.queries[query].mean, max(finding.queries[query].variance, 0) ** 0.5
        colour = shade(finding.probability / likeliest)
        chosen = [subject.option_label(*pair) for pair in finding.decisions.items()][:1]
        note = ", then ".join([percent(finding.probability), *(each[:16] for each in chosen)])
        rows.append(
            Row(
                finding.finding.removeprefix(f"{name}: "),
                [Bar(mean - sd, mean + sd, colour, 8)],
                [Mark(mean)],
                note,
            )
        )
    caption = (
        "The answer after each finding: its mean, and one standard deviation either side. Darker "
        "findings are likelier; their chances are on the right. The dashed line is the mean now."
    )
    if len(every) > len(shown):
        caption += f" These are the {len(shown)} likeliest of {len(every):,}."
    title, now = subject.axis_title(query), subject.result.plans[name].queries[query].mean
    return Figure([charts.rows_chart(rows, title, rule=now)], caption)


def _budget(subject: Subject, budget: BudgetResult) -> Iterator[Block]:
    def shown(value: float, error: float) -> str:
        return percent(value) if budget.is_share else figure(value, error)

    def label(name: str) -> Text:
        plan = subject.result.plans.get(name)
        return subject.called(name, plan.label) if plan else subject.input_link(name)

    amount = figure(budget.budget, digits=9)
    rows: list[list[Text]] = [
        [
            str(at),
            with_note(label(s.name), subject.described(s.description)),
            figure(s.cost, digits=9),
            shown(s.adds, s.error),
        ]
        for at, s in enumerate(budget.steps, 1)
    ]
    if rows:
        totals = "Together", figure(budget.cost, digits=9), shown(budget.value, budget.error)
        best = "The best set" + " found" * (not budget.exhaustive)
        goal = subject.labelled(budget.goal)
        caption = f"{best} within {amount}, by {goal}, in the order to go about it"
        rows.append(["", *(Run(each, "strong") for each in totals)])
        yield Table(caption, ["Step", "What to do", ">Cost", ">Adds"], rows)
    else:
        yield Paragraph(f"It is best to spend none of the budget of {amount}.")
    passed = [[label(name), subject.labelled(why)] for name, why in budget.left_out.items()]
    yield Table("What is left out", ["Candidate", "Why"], passed[:_MOST_DESIGNS])
    yield left_out(passed, _MOST_DESIGNS, "candidates")
    if budget.caution:
        yield Paragraph(sentence(budget.caution), "note")
