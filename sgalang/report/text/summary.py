"""A result as the short text that `sga run` prints."""

from __future__ import annotations

from sgalang import wording
from sgalang.analysis.estimate import HEAVY_TAILS
from sgalang.analysis.queries import Answer
from sgalang.report.text import compare, planning, priorities
from sgalang.report.text.layout import heading, table, wrapped
from sgalang.result import Result
from sgalang.rounding import count, figure, percent

_MOST_ROWS = 12


def summary(result: Result) -> str:
    lines = [*_cautions(result), *_opening(result)]
    by_site: dict[str, dict[str, Answer]] = {}
    for name, answer in result.queries.items():
        if result.posterior.model.queries[name].declaration.each:
            by_site.setdefault(name.partition(".")[0], {})[answer.population] = answer
        else:
            lines += _answer(name, answer, len(result.posterior.model.populations) > 1)
    for name, answers in by_site.items():
        lines += _sites(name, answers)
    lines += [*_supports(result), *_fit(result), *_experts(result), *_identification(result)]
    lines += [*priorities.lines(result), *planning.lines(result), *compare.lines(result)]
    lines += priorities.closing_lines(result)
    return "\n".join(lines).strip("\n")


def _cautions(result: Result) -> list[str]:
    lines = []
    for name, answer in result.queries.items():
        if not answer.converged:
            error = (
                f" (standard error {figure(answer.error, digits=2)})"
                if answer.error and answer.caution != HEAVY_TAILS
                else ""
            )
            lines += wrapped(f"NOT CONVERGED: `{name}`: {answer.caution}{error}", 0)
    return lines + [
        line for conflict in result.checks.conflicts for line in wrapped(f"CHECK: {conflict}", 0)
    ]


def _opening(result: Result) -> list[str]:
    ensemble = result.ensemble
    models = (
        "too many models to count"
        if ensemble.models is None
        else f"{count(ensemble.models)} model{'s' * (ensemble.models != 1)}"
    )
    if ensemble.threshold is not None:
        models += (
            f"; the threshold of {ensemble.threshold:g} sets aside "
            f"{percent(ensemble.set_aside)} of the weight"
        )
    options = result.provenance.options
    changes = [f"view {options['view']}"] if "view" in options else []
    changes += [f"{name} fixed at {value}" for name, value in options.get("fix", {}).items()]
    changes += [f"without {name}" for name in options.get("without", ())]
    return [
        *(heading(result.title) if result.title else [""]),
        *wrapped("; ".join([models, *changes]), 0),
    ]


def _answer(name: str, answer: Answer, placed: bool) -> list[str]:
    where = f" in {answer.population}" if placed and answer.population != "base" else ""
    lines = heading(f"{name}{where}" + (f": {answer.label}" if answer.label else ""))
    return lines + [
        line
        for text in (wording.headline(answer), *wording.details(answer))
        for line in wrapped(text)
    ]


def _sites(name: str, answers: dict[str, Answer]) -> list[str]:
    first = next(iter(answers.values()))
    rows = [["site", "answer", "" if wording.is_chance(first) else "5th to 95th percentile", ""]]
    for site, answer in answers.items():
        ends = (wording.shown(answer, answer.quantiles[level]) for level in ("0.05", "0.95"))
        interval = "" if wording.is_chance(answer) else " to ".join(ends)
        remark = wording.bounds_phrase(answer) if answer.bounds else answer.null_because or ""
        rows.append([site, wording.headline(answer), interval, remark])
    return heading(name + (f": {first.label}" if first.label else "")) + table(rows)


def _supports(result: Result) -> list[str]:
    moved = {
        n: s
        for n, s in result.assumptions.items()
        if abs(s.support - s.stated) >= 0.005 or s.taken_as_certain
    }
    largest = sorted(moved, key=lambda name: -abs(moved[name].support - moved[name].stated))[
        :_MOST_ROWS
    ]
    rows = [
        [name, percent(s.stated), percent(s.support), "taken as certain" * s.taken_as_certain]
        for name, s in moved.items()
        if name in largest
    ]
    more = (
        wrapped(f"and {len(moved) - len(rows)} more, in --json") if len(moved) > len(rows) else []
    )
    return (
        heading("Supports") + table([["", "stated", "now", ""], *rows], (1, 2)) + more
        if rows
        else []
    )


def _fit(result: Result) -> list[str]:
    checks = result.checks
    compared = [
        *checks.observations.values(),
        *(cell for data in checks.data.values() for cell in data.cells),
    ]
    worst = sorted(compared, key=lambda each: each.posterior.tail)[: _MOST_ROWS // 2 + 2]
    rows = [
        [
            each.subject.replace("`", ""),
            figure(each.observed),
            *(
                f"{figure(p.low, digits=2)} to {figure(p.high, digits=2)}"
                for p in (each.prior, each.posterior)
            ),
        ]
        for each in compared
        if each in worst
    ]
    lines = table([["", "observed", "prior", "posterior"], *rows], (1, 2, 3)) if rows else []
    if len(compared) > len(rows):
        lines += wrapped(f"and {len(compared) - len(rows)} more that fit better, in --json")
    lines += [line for note in checks.notes for line in wrapped(note)]
    return (
        heading("Fit: observed against predicted (5th to 95th percentile)" if rows else "Data")
        + lines
        if lines
        else []
    )


def _experts(result: Result) -> list[str]:
    if result.experts is None:
        return []
    lines, alone = heading("Experts"), result.experts.alone
    weights = {
        node: panel.weights for node, panel in result.experts.tables.items() if panel.weights
    }
    if alone:
        queries = list(next(iter(alone.values())))
        rows = [
            [f"{query}, on their tables alone", *(figure(alone[e][query], digits=2) for e in alone)]
            for query in queries
        ]
        if any(factor.log for factor in result.posterior.factors):
            rows += [
                [f"weight on {node}", *(percent(own[e]) if e in own else "" for e in alone)]
                for node, own in weights.items()
            ]
        lines += table([["", *alone], *rows], range(1, len(alone) + 1))
    findings = [
        f"{node}, {gap.expert}: {gap.detail}"
        for node, panel in result.experts.tables.items()
        for gap in panel.review.gaps
    ]
    lines += [line for text in findings[:4] for line in wrapped(text)]
    return lines + (
        wrapped(f"and {len(findings) - 4} more gaps, in the report") if len(findings) > 4 else []
    )


def _identification(result: Result) -> list[str]:
    if not result.identify:
        return []
    from sgalang.report.text.causal import summary_lines

    return [
        line
        for name, found in result.identify.items()
        for line in ("", *summary_lines(name, found))
    ]
