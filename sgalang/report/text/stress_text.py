"""A stress test, as `sga stress` prints it."""

from __future__ import annotations

from sgalang.priorities.results import Stress, Stressed, Switch
from sgalang.report.text.layout import heading, table, wrapped
from sgalang.rounding import figure, percent

_MOST_ROWS = 8


def stress_text(found: Stress) -> str:
    lines = []
    for name, each in (found.claims | found.decisions | found.queries).items():
        lines += heading(name + (f": {each.label}" if each.label else ""))
        lines += wrapped(f"now: {outcome(each, each.verdict, each.margin, each.error)}")
        lines += [*_switches(each), *_failures(each), *_knock_outs(each)]
    by_reason: dict[str, list[str]] = {}
    for name, why in found.skipped.items():
        by_reason.setdefault(why, []).append(name)
    lines += heading("Not examined") if by_reason else []
    for why, names in by_reason.items():
        lines += wrapped(f"{_listed(names)}: {why}")
    return "\n".join(lines).strip("\n") or "The file has no claim, decision or query to test."


def outcome(subject: Stressed, verdict: str, margin: float, error: float = 0.0) -> str:
    """A verdict with its margin, in words."""
    if subject.kind == "claim":
        return f"{_verdict(subject, verdict)} (confidence {percent(margin)})"
    if subject.kind == "query":
        return f"{verdict} (mean {figure(margin, error)})"
    gap = "ahead" if verdict == subject.verdict else f"{subject.verdict} is behind"
    return f"{verdict} ({gap} by {figure(abs(margin), error)})"


def switch_phrase(subject: Stressed, switch: Switch) -> str:
    assert switch.at is not None and switch.to
    verdict = _verdict(subject, switch.to)
    if subject.kind not in ("claim", "query"):
        verdict = f"“{verdict}” is best"
    phrase = f"{verdict} {switch.beyond} {_value(switch, switch.at, switch.error)}"
    return phrase + (f" ({percent(switch.stated_at)} as stated)" if switch.stated_at else "")


def _verdict(subject: Stressed, verdict: str) -> str:
    if subject.kind == "claim":
        return "favoured" if verdict == "true" else "not favoured"
    return verdict


def _value(switch: Switch, value: float | None, error: float | None = 0.0) -> str:
    return percent(value) if switch.kind in ("assumption", "choice") else figure(value, error)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_ROWS} more" if len(names) > _MOST_ROWS else ""
    return ", ".join(names[:_MOST_ROWS]) + more


def _section(title: str, rows: list[list[str]]) -> list[str]:
    more = wrapped(f"and {len(rows) - _MOST_ROWS} more, in --json", 4) * (len(rows) > _MOST_ROWS)
    return ["", *wrapped(title), *table(rows[:_MOST_ROWS], indent=4), *more]


def _switches(subject: Stressed) -> list[str]:
    rows = [
        [each.name, f"now {_value(each, each.now)}", switch_phrase(subject, each)]
        if each.at is not None
        else [each.name, "", f"{_verdict(subject, each.to)} once it is known, at any value"]
        for each in subject.switches
        if each.to
    ]
    lines = _section("Switching values, nearest first", rows) if subject.switches else []
    if steady := [each.name for each in subject.switches if each.to is None and each.searched]:
        lines += wrapped(f"no change found from moving any one of: {_listed(steady)}", 4)
    return lines


def _failures(subject: Stressed) -> list[str]:
    rows = [
        [
            " and ".join(each.assumptions)
            if len(each.assumptions) < 4
            else f"all of {_listed(each.assumptions)}",
            f"chance {percent(max(each.chance, 1e-9))}",
            outcome(subject, each.to, each.margin, subject.error),
        ]
        for each in subject.failures
    ]
    tried = wrapped(f"all sets of {subject.failures_up_to} or fewer were tried", 4)
    title = "Failures that overturn it" + ": none found" * (not rows)
    if not subject.failures_up_to:
        return _section(title, rows) if rows else []
    return _section(title, rows) + tried


def _knock_outs(subject: Stressed) -> list[str]:
    rows = [
        [
            each.arrow
            + f" in {each.population}" * (each.population != "base" and "." not in each.arrow),
            "overturns" * each.overturns,
            outcome(subject, each.verdict, each.margin, each.error),
            f"read as {each.stand_in}" if each.stand_in not in (None, "0") else "",
        ]
        for each in subject.knock_outs
    ]
    return _section("Taken as certain; if it failed", rows) if rows else []
