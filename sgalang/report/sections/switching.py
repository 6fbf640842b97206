"""What would overturn each claim and decision."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sgalang.exhibits.focus import MOST_CHARTED
from sgalang.priorities.results import Stress, Stressed, Switch
from sgalang.report.document import (
    Block,
    Bullets,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    first_of,
    ticked,
    with_note,
)
from sgalang.report.labels import Labels
from sgalang.report.subject import Subject, left_out
from sgalang.rounding import figure, percent

_MOST_ROWS = 10


def switching(subject: Subject) -> Section:
    exhibits, title = subject.result.exhibits, "What would overturn it"
    return Section(
        title, stressed(subject, exhibits.stress) if exhibits.stress else [], "switching"
    )


def stressed(subject: Labels, found: Stress) -> list[Block]:
    tested = [*found.decisions.items(), *found.claims.items(), *found.queries.items()]
    most = len(tested) if subject.brief else 2 * MOST_CHARTED
    by_reason: dict[str, list[Text]] = {}
    for name, why in found.skipped.items():
        by_reason.setdefault(why, []).append(_skipped(subject, name))
    skipped = [[first_of(names, _MOST_ROWS), ": ", ticked(why)] for why, names in by_reason.items()]
    return [
        *(_tested(subject, *each) for each in tested[:most]),
        left_out(tested, most, "claims", "sga stress"),
        Section("Not examined", [Bullets(skipped)]),
    ]


def _skipped(subject: Labels, name: str) -> str:
    return " for ".join(subject.labelled(f"`{each}`").strip("`") for each in name.split(" for "))


def _tested(subject: Labels, name: str, found: Stressed) -> Section:
    label = found.label if subject.brief or found.kind == "decision" else subject.query_label(name)
    if found.kind == "decision":
        label, found = (
            subject.aside(subject.decision_label(name)) or label,
            _in_labels(subject, name, found),
        )
    now = Paragraph(
        f"As things stand: {_outcome(found, found.verdict, found.margin, found.error)}."
    )
    return Section(subject.titled(name, label), [now, *_blocks(subject, found)])


def _in_labels(subject: Labels, name: str, found: Stressed) -> Stressed:
    called = partial(subject.option_label, name)
    return replace(
        found,
        verdict=called(found.verdict),
        switches=[replace(each, to=each.to and called(each.to)) for each in found.switches],
        failures=[replace(each, to=called(each.to)) for each in found.failures],
        knock_outs=[replace(each, verdict=called(each.verdict)) for each in found.knock_outs],
    )


def _blocks(subject: Labels, found: Stressed) -> Iterator[Block]:
    switches = [_switch(subject, found, each) for each in found.switches if each.to]
    yield Table(
        "Switching values, nearest first", ["Input", ">Now", "It turns"], switches[:_MOST_ROWS]
    )
    yield left_out(switches, _MOST_ROWS, "switching values", "sga stress --json")
    if steady := [subject.input_link(s.name) for s in found.switches if not s.to and s.searched]:
        names = first_of(steady, _MOST_ROWS)
        yield Paragraph(["No change was found from moving any one of: ", names, "."], "note")
    failures = [
        [
            [
                "All of: " * (len(each.assumptions) > 1),
                first_of([*map(subject.input_link, each.assumptions)], 5),
            ],
            percent(max(each.chance, 1e-9)),
            _outcome(found, each.to, each.margin, each.error),
        ]
        for each in found.failures[:_MOST_ROWS]
    ]
    tried = f"Every set of up to {found.failures_up_to} was tried."
    yield Table(
        f"The smallest sets of failures that overturn it. {tried}",
        ["If this fails", ">Chance", "Then"],
        failures,
    )
    if found.failures_up_to and not failures:
        yield Paragraph(f"No failure of assumptions was found to overturn it. {tried}")
    cuts = [
        [
            with_note(
                subject.arrow_label(each.population, each.arrow),
                None if each.stand_in in (None, "0") else f"read as {each.stand_in}",
            ),
            subject.population_label(each.population) * (len(subject.model.populations) > 1),
            _outcome(found, each.verdict, each.margin, each.error),
            Run("overturned", "flag") if each.overturns else "stands",
        ]
        for each in found.knock_outs[:_MOST_ROWS]
    ]
    caption = "Arrows that were taken as certain, most damaging first"
    yield Table(caption, ["If this fails", "In", "Then", "Verdict"], cuts)


def _switch(subject: Labels, found: Stressed, switch: Switch) -> list[Text]:
    now = _value(switch, switch.now)
    turns = (
        f"{_verdict(found, switch.to)} once it is known, at any likely value"
        if switch.at is None
        else _switch_phrase(found, switch)
    )
    return [subject.input_link(switch.name), now, turns]


def _outcome(subject: Stressed, verdict: str, margin: float, error: float) -> str:
    """A verdict with its margin, in words."""
    if subject.kind == "claim":
        return f"{_verdict(subject, verdict)} (confidence {percent(margin, error)})"
    if subject.kind == "query":
        return f"{verdict} (mean {figure(margin, error)})"
    gap = "ahead" if verdict == subject.verdict else f"{subject.verdict} is behind"
    return f"{verdict} ({gap} by {figure(abs(margin), error)})"


def _switch_phrase(subject: Stressed, switch: Switch) -> str:
    assert switch.at is not None and switch.to
    verdict = _verdict(subject, switch.to)
    if subject.kind not in ("claim", "query"):
        verdict = f"“{verdict}” is best"
    phrase = f"{verdict} {switch.beyond} {_value(switch, switch.at, switch.error)}"
    return phrase + (f" ({percent(switch.stated_at)} as stated)" if switch.stated_at else "")


def _verdict(subject: Stressed, verdict: str | None) -> str | None:
    if subject.kind == "claim":
        return "favoured" if verdict == "true" else "not favoured"
    return verdict


def _value(switch: Switch, value: float | None, error: float | None = 0.0) -> str:
    if switch.kind == "multiple":
        return f"{figure(value, error)} times its values"
    if switch.kind == "percentile":
        return f"percentile {figure(100 * (value or 0), 100 * (error or 0), 2)} of each member"
    return (percent if switch.kind in ("assumption", "choice") else figure)(value, error)
