"""Plans and the budget, as `sga run` prints them."""

from __future__ import annotations

from sgalang.planning.results import BudgetResult, Design, PlanResult
from sgalang.report.text.layout import heading, table, wrapped
from sgalang.result import Result
from sgalang.rounding import figure, percent

_MOST_PLANS = 12
_MOST_ROWS = 5
_MOST_COLUMNS = 4
_ABOUT = {"population": "", "new case": " (a new case)", "own case": " (that very case)"}


def lines(result: Result) -> list[str]:
    plans = result.plans
    shown = sorted(plans, key=lambda name: _merit(plans[name]))[:_MOST_PLANS]
    found = [line for name in plans if name in shown for line in _plan(name, plans[name])]
    if len(plans) > len(shown):
        found += ["", *wrapped(f"and {len(plans) - len(shown)} plans worth less, in --json")]
    return found + (_budget(result.budget) if result.budget else [])


def _merit(plan: PlanResult) -> tuple[float, float]:
    gains = (worth.evsi if worth.net is None else worth.net for worth in plan.decisions.values())
    return -sum(g or 0 for g in gains), -sum(q.reduction or 0 for q in plan.queries.values())


def _plan(name: str, plan: PlanResult) -> list[str]:
    found = heading(f"Plan {name}" + (f": {plan.label}" if plan.label else ""))
    cost = "" if plan.cost is None else f"; costs {figure(plan.cost, digits=6)}"
    found += wrapped(f"{'best: ' * bool(plan.designs)}{plan.description}{cost}")
    for decision, worth in plan.decisions.items():
        if worth.evsi is None:
            found += wrapped(f"{decision}: no value, since {worth.null_because}")
            continue
        text = f"{decision}: worth {figure(worth.evsi, worth.error)}"
        if plan.cost and worth.net is None:
            text += f" (no net value: {worth.null_because})"
        elif plan.cost:
            text += f", or {figure(worth.net, worth.error)} after its cost"
        if worth.chance_of_change is not None:
            text += f"; chance that it changes the choice: {percent(worth.chance_of_change)}"
        found += wrapped(text)
    found += _learning(plan)
    if plan.designs:
        found += _designs(plan)
    if not (plan.decisions or plan.queries) and plan.information_gain is not None:
        gain = figure(plan.information_gain, plan.information_gain_error)
        found += wrapped(
            f"expected information gain: {gain} nats; add a query to see what it teaches"
        )
    return found + (wrapped(f"Note: {plan.caution}") if plan.caution else [])


def _learning(plan: PlanResult) -> list[str]:
    valued = {name: each for name, each in plan.queries.items() if each.variance}
    moved = sorted(valued, key=lambda name: -(valued[name].reduction or 0))
    moved = [name for name in moved if valued[name].reduction]
    rows = [
        [
            name + _ABOUT[each.about],
            figure(each.variance),
            figure(each.expected_variance, each.error),
            _share(plan, name),
        ]
        for name, each in valued.items()
        if name in moved[:_MOST_ROWS]
    ]
    found = (
        table([["", "variance now", "expected after", "removed"], *rows], (1, 2, 3)) if rows else []
    )
    if len(moved) > len(rows):
        found += wrapped(f"and {len(moved) - len(rows)} more queries, in --json")
    if valued and not moved:
        found += wrapped("it is expected to teach nothing about the queries")
    return found + [
        line
        for name, each in list(plan.queries.items())[:_MOST_ROWS]
        if each.null_because
        for line in wrapped(f"{name}: no variance to lessen, since {each.null_because}")
    ]


def _share(design: Design, query: str) -> str:
    learning = design.queries[query]
    share, error = learning.reduction or 0, (learning.error or 0) / (learning.variance or 1)
    return "about 0%" if share and share < 2 * error else percent(max(share, 0))


def _designs(plan: PlanResult) -> list[str]:
    decisions = [name for name, worth in plan.decisions.items() if worth.evsi is not None]
    queries = list(plan.best_for)[: max(_MOST_COLUMNS - 2 * len(decisions), 0)]
    priced = plan.cost is not None
    opening = plan.description.partition(": ")[0] + ": " if plan.kind == "seen cases" else ""
    rows = [["", *["cost"] * priced, *(f"worth to {name}" for name in decisions[:2]), *queries]]
    for design in plan.designs[:_MOST_ROWS]:
        sized = plan.kind in ("new cases", "figure")
        worths = (design.decisions[name] for name in decisions[:2])
        rows.append(
            [
                f"{design.cases:,} case{'s' * (design.cases != 1)}"
                if sized
                else design.description.removeprefix(opening),
                *[figure(design.cost, digits=6)] * priced,
                *(figure(worth.evsi, worth.error) for worth in worths),
                *(_share(design, name) for name in queries),
            ]
        )
    count = len(plan.designs)
    some = f"the best {_MOST_ROWS} of " * (count > _MOST_ROWS)
    found = wrapped(f"{some}{count} ways, by {plan.ranked_by}:")
    return found + table(rows, range(1, len(rows[0])), 4)


def _budget(budget: BudgetResult) -> list[str]:
    def shown(value: float, error: float) -> str:
        return percent(value) if budget.is_share else figure(value, error)

    found = heading(f"Budget of {figure(budget.budget, digits=6)}")
    if budget.steps:
        best = "the best set" if budget.exhaustive else "the best set found"
        found += wrapped(f"{best}, by {budget.goal}, in the order to go about it:")
        rows = [
            [
                f"{at}. {s.name}",
                figure(s.cost, digits=6),
                shown(s.adds, s.error),
                s.description[:56],
            ]
            for at, s in enumerate(budget.steps[:_MOST_PLANS], 1)
        ]
        if len(budget.steps) > len(rows):
            rows.append([f"{len(budget.steps) - len(rows)} more", "", "", "in --json"])
        net = "" if budget.net is None else f"{figure(budget.net, budget.error)} after cost"
        total = ["together", figure(budget.cost, digits=6), shown(budget.value, budget.error), net]
        found += table([["", "cost", "adds", ""], *rows, total], (1, 2), 4)
    else:
        found += wrapped("spend nothing")
    for name, why in list(budget.left_out.items())[:_MOST_ROWS]:
        found += wrapped(f"not {name}: {why}")
    if len(budget.left_out) > _MOST_ROWS:
        found += wrapped(f"and {len(budget.left_out) - _MOST_ROWS} more left out, in --json")
    return found + (wrapped(f"Note: {budget.caution}") if budget.caution else [])
