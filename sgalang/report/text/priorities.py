"""The priorities, as `sga run` prints them."""

from __future__ import annotations

from sgalang.analysis.queries import Answer
from sgalang.priorities.results import DecisionResult, Driver
from sgalang.report.text.layout import heading, table, wrapped
from sgalang.result import Result
from sgalang.rounding import figure, percent

_MOST_QUERIES = 3
_MOST_ROWS = 5
_MOST_OPTIONS = 10


def lines(result: Result) -> list[str]:
    found = _evidence(result)
    own = [n for n in result.queries if not result.posterior.model.queries[n].declaration.each]
    explained = [name for name in own if _has_drivers(result.queries[name])]
    cited = {each.query for each in result.priorities}
    chosen = sorted(explained, key=lambda name: name not in cited)[:_MOST_QUERIES]
    for name in own:
        answer = result.queries[name]
        body = _drivers(answer) * (name in chosen) + _weakest_link(answer)
        if (
            answer.uncertainty
            and answer.uncertainty.note
            and (name in chosen or not answer.drivers)
        ):
            body += wrapped(answer.uncertainty.note)
        found += heading(f"What `{name}` hinges on") + body if body else []
    if len(explained) > len(chosen):
        found += wrapped("the drivers of the other queries are in the report and --json")
    for name, decision in result.decisions.items():
        found += _decision(name, decision)
    return found


def closing_lines(result: Result) -> list[str]:
    found = []
    for place, each in enumerate(result.priorities[:3], 1):
        label = f" ({each.label})" if each.label else ""
        found += wrapped(f"{place}. {each.name}{label}: {each.reason}")
    if tied := _tied_with_last(result):
        found += wrapped(f"{tied} more cannot be told apart from the last of these")
    return heading("Most worth checking") + found if found else []


def _tied_with_last(result: Result) -> int:
    places = [
        (each.decision_rank, each.decision_rank or each.variance_rank) for each in result.priorities
    ]
    return places[3:].count(places[2]) if len(places) > 3 else 0


def _share(value: float, error: float) -> str:
    return figure(100 * value if value >= 0.001 else 0, 100 * error or 0.05, 2) + "%"


def _matters(driver: Driver) -> bool:
    return (driver.first if driver.total is None else driver.total) >= 0.001


def _has_drivers(answer: Answer) -> bool:
    return sum(each.total != 0 for each in (answer.drivers or {}).values()) > 1


def _drivers(answer: Answer) -> list[str]:
    if not answer.drivers or not answer.uncertainty:
        return []
    moving = {name: each for name, each in answer.drivers.items() if _matters(each)}
    uncertainty, is_chance = answer.uncertainty, answer.kind in ("claim", "case")

    def mean(value: float | None, driver: Driver) -> str:
        if value is None:
            return ""
        return percent(value) if is_chance else figure(value, value and driver.if_error)

    rows = [["", "share of variance", "alone", "in all", "if it holds", "if it fails"]]
    for name, each in list(moving.items())[:_MOST_ROWS]:
        alone = "at least " * each.at_least + _share(each.first, each.first_error)
        total = "*" if each.total is None else _share(each.total, each.error)
        means = mean(each.if_holds, each), mean(each.if_fails, each)
        rows.append([f"{each.rank}{'=' * each.tied}", name, alone, total, *means])
    width = 6 if any(row[4] for row in rows[1:]) else 4
    found = table([row[:width] for row in rows], range(2, width)) if moving else []
    if len(moving) > _MOST_ROWS:
        found += wrapped(f"and {len(moving) - _MOST_ROWS} more")
    for name, group in uncertainty.groups.items():
        if any(row[1] in group.members for row in rows[1:]):
            total = _share(group.total, group.error)
            found += wrapped(f"* dependent inputs have a total only together: {total} for {name}")
    if uncertainty.structural and uncertainty.quantitative:
        structural, quantitative = (
            _share(each, uncertainty.error or 0)
            for each in (uncertainty.structural, uncertainty.quantitative)
        )
        found += wrapped(
            f"{structural} is structural (which model holds), {quantitative} quantitative"
        )
    return found


def _weakest_link(answer: Answer) -> list[str]:
    if (link := answer.weakest_link) is None:
        return []
    text = f"confidence {percent(answer.mean)}; the weakest link, {next(iter(link.links))}, alone"
    text += f" would say {percent(link.min)}"
    if len(link.links) > 1:
        text += f", and the {len(link.links)} links multiplied {percent(link.product)}"
    return wrapped(text)


def _evidence(result: Result) -> list[str]:
    trails = {
        name: trail
        for name, trail in result.evidence.items()
        if any(step.kind == "evidence" and abs(step.part) >= 0.005 for step in trail.steps)
    }
    found = []
    for name in sorted(trails, key=lambda n: -abs(trails[n].support - trails[n].stated))[
        :_MOST_ROWS
    ]:
        steps = sorted(trails[name].steps, key=lambda step: -abs(step.part))
        parts = [f"{step.name} {100 * step.part:+.1f}" for step in steps[:_MOST_ROWS]]
        found += wrapped(f"{name}: {', '.join(parts)}" + ", …" * (len(steps) > _MOST_ROWS))
    if len(trails) > _MOST_ROWS:
        found += wrapped(f"and {len(trails) - _MOST_ROWS} more, in --json")
    return heading("What moved the supports, in percentage points") + found if found else []


def _decision(name: str, decision: DecisionResult) -> list[str]:
    found = heading(f"Decision {name}" + (f": {decision.label}" if decision.label else ""))
    if decision.best is None:
        return found + wrapped(f"no option can be called best: {decision.null_because}")
    unit = f" {decision.unit}" if decision.unit else ""
    tied = f", but it cannot be told apart from {', '.join(decision.tied)}" * bool(decision.tied)
    worst = f"mean of worst {percent(decision.worst)}" if decision.worst else ""
    rows = [["", "mean", "chance of being best", worst]]
    options = sorted(decision.options.items(), key=lambda pair: -(pair[1].value or 0))
    for option, each in options[:_MOST_OPTIONS]:
        value = figure(each.value, each.value_error) if worst else ""
        rows.append(
            [option, figure(each.mean, each.error) + unit, percent(each.chance_best), value]
        )
    found += wrapped(f"best: {decision.best}{tied}") + table(rows, (1, 2, 3))
    texts = [f"and {len(options) - _MOST_OPTIONS} more options"] * (len(options) > _MOST_OPTIONS)
    texts += [f"NOT CONVERGED: {decision.caution}"] * bool(decision.caution)
    for reversal in decision.reversals[:2]:
        at = [f"{interval} is {figure(value)}" for interval, value in reversal.at.items()]
        where = ", ".join(at[:_MOST_ROWS]) + ", …" * (len(at) > _MOST_ROWS)
        by = figure(reversal.by, reversal.error)
        texts.append(
            f"within the stated intervals {reversal.option} can win, by {by}{unit}: {where}"
        )
    if decision.robust:
        texts.append("it stays best across the stated intervals")
    worths = [
        f"{known} {figure(worth, decision.evppi_error[known])}"
        for known, worth in decision.evppi.items()
        if worth > 3 * decision.evppi_error[known]
    ]
    if decision.evpi:
        texts.append(
            f"knowing everything is worth {figure(decision.evpi, decision.evpi_error)}{unit}"
        )
        texts[-1] += f"; one thing alone: {'; '.join(worths[:_MOST_ROWS]) or 'next to nothing'}"
    else:
        texts.append("no world was found in which learning more would change this")
    return found + [line for text in texts for line in wrapped(text)]
