"""What would overturn each claim and decision."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.compile.compiler import compile_program
from sgalang.priorities.results import Stressed, Switch
from sgalang.priorities.stress import stress
from sgalang.report.document import (
    Block,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    first_of,
    ticked,
    with_note,
)
from sgalang.report.labels import with_arrows
from sgalang.report.subject import MOST_CHARTED, Subject, left_out
from sgalang.report.text.stress_text import outcome, switch_phrase
from sgalang.rounding import figure, percent

_MOST_ROWS = 10


def switching(subject: Subject) -> Section:
    settings, title = subject.posterior.settings, "What would overturn it"
    claims = any(answer.kind == "claim" for answer in subject.result.queries.values())
    if not settings.wants("drivers") or not (claims or subject.result.decisions):
        return Section(title, [])
    asked = [subject.model.queries[name].value for name in subject.featured]
    asked += [value for each in subject.model.decisions.values() for value in each.options.values()]
    if subject.posterior.uses_chains(asked):
        text = "Each trial would fit the data afresh, so this search is left to `sga stress`."
        return Section(title, [Paragraph(ticked(text), "note")], "switching")
    found = stress(compile_program(subject.model.program), settings)
    tested = [*found.decisions.items(), *found.claims.items()]
    blocks: list[Block] = [_tested(subject, *each) for each in tested[: 2 * MOST_CHARTED]]
    blocks.append(left_out(tested, 2 * MOST_CHARTED, "claims", "sga stress"))
    if skipped := [with_arrows(name) for name in found.skipped]:
        why = ticked(". `sga stress` says why.")
        blocks.append(Paragraph(["Not examined: ", first_of(skipped, _MOST_ROWS), why], "note"))
    return Section(title, blocks, "switching")


def _tested(subject: Subject, name: str, found: Stressed) -> Section:
    decision = found.kind == "decision"
    title = subject.decision_label(name) if decision else subject.query_label(name)
    now = (
        f"the best option is “{found.verdict}”"
        if decision
        else f"the confidence is {percent(found.margin, found.error)}"
    )
    return Section(title, [Paragraph(f"As things stand, {now}."), *_blocks(subject, found)])


def _blocks(subject: Subject, found: Stressed) -> Iterator[Block]:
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
            percent(each.chance),
            outcome(found, each.to, each.margin, found.error),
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
            outcome(found, each.verdict, each.margin, each.error),
            Run("overturned", "flag") if each.overturns else "stands",
        ]
        for each in found.knock_outs[:_MOST_ROWS]
    ]
    caption = "Arrows that were taken as certain, most damaging first"
    yield Table(caption, ["If this fails", "In", "Then", "Verdict"], cuts)


def _switch(subject: Subject, found: Stressed, switch: Switch) -> list[Text]:
    structural = switch.kind in ("assumption", "choice")
    now = percent(switch.now) if structural else figure(switch.now)
    turns = "once it is known, at any value" if switch.at is None else switch_phrase(found, switch)
    return [subject.input_link(switch.name), now, turns]
