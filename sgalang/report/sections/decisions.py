"""Each decision: the best option, how sure that is, and what perfect knowledge would add."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.priorities.results import DecisionResult
from sgalang.report.document import (
    Block,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    joined,
    sentence,
    with_note,
)
from sgalang.report.equations import typeset
from sgalang.report.subject import MOST_ROWS, Subject, left_out, slug
from sgalang.rounding import CLEAR_OF_ERROR, figure, percent, rounded


def in_a_sentence(subject: Subject, name: str) -> Text:
    found, label = subject.result.decisions[name], Run(subject.decision_label(name), "strong")
    opening = [label, " The" if label.text.endswith("?") else ": the"]
    if found.best is None:
        return [opening, " options cannot be ranked. ", sentence(found.null_because or "")]
    option = found.options[found.best]
    best = subject.headline(f"{name}.best", subject.option_label(name, found.best))
    chance = subject.headline(
        f"{name}.chance", percent(option.chance_best), option.chance_best, option.chance_best_error
    )
    if found.evpi is not None:
        text = figure(found.evpi, found.evpi_error)
        subject.headline(f"{name}.evpi", text, found.evpi, found.evpi_error)
    rivals = [f"“{subject.option_label(name, each)}”" for each in found.tied if each != found.best]
    return [
        [opening, " best option is “", best, "”"],
        f", though it cannot be told from {' or '.join(rivals)}" * bool(rivals),
        ["; its chance of proving best is ", chance, "."],
        " Within the stated intervals, another option can win." * (found.robust is False),
        [" ", sentence(found.caution)] if found.caution else "",
    ]


def decisions(subject: Subject) -> Section:
    return Section(
        "Decisions",
        [
            Section(
                subject.titled(name, found.label),
                [
                    Paragraph(in_a_sentence(subject, name)) if subject.brief else None,
                    *_blocks(subject, name, found),
                ],
                f"decision-{slug(name)}",
            )
            for name, found in subject.result.decisions.items()
        ],
    )


def _blocks(subject: Subject, name: str, found: DecisionResult) -> Iterator[Block]:
    unit = f" {found.unit}" if found.unit else ""
    stated = {o.name.id: o.value for o in subject.model.decisions[name].declaration.options}
    rows: list[list[Text]] = []
    for key, option in found.options.items():
        label = Run(subject.option_label(name, key), "strong" if key == found.best else "plain")
        rows.append(
            [
                with_note(label, subject.aside("best" * (key == found.best))),
                subject.aside(typeset(stated[key])) if key in stated else "",
                "none" if option.mean is None else figure(option.mean, option.error),
                figure(option.value, option.value_error) if found.worst else "",
                " to ".join(
                    dict.fromkeys(rounded(end, option.error) for end in option.bounds or ())
                ),
                "" if option.chance_best is None else percent(option.chance_best),
            ]
        )
    worst = f"worst {percent(found.worst)}"
    head = ["Option", "Value", ">Mean", f">Mean of {worst}", ">Across intervals", ">Chance best"]
    judged = f"the mean of its {worst} of outcomes" if found.worst else "its mean"
    yield Table(f"Each option is judged by {judged}{', in' * bool(unit)}{unit}.", head, rows)
    if found.null_because and not subject.brief:
        yield Paragraph(sentence(found.null_because))
    if found.robust:
        yield Paragraph("The best option stays best across the stated intervals.")
    for each in found.reversals[:3]:
        at = [[_interval_label(subject, key), f" is {figure(x)}"] for key, x in each.at.items()]
        winner, lead = subject.option_label(name, each.option), figure(each.by, each.error)
        yield Paragraph([f"“{winner}” wins by {lead}{unit} where ", joined(at, " and "), "."])
    if found.evpi is not None:
        whole = figure(found.evpi, found.evpi_error) + unit
        yield Paragraph(
            f"Knowing everything before choosing would be worth {whole} (EVPI)."
            + subject.aside(" No study is worth more than that.")
        )
    worths = [
        _worth(subject, found, key)
        for key, worth in found.evppi.items()
        if worth > CLEAR_OF_ERROR * found.evppi_error[key]
    ]
    yield Table(
        "What knowing one input exactly would be worth (EVPPI). An input can drive the uncertainty "
        "and yet never change the choice, so the two ranks may differ.",
        ["Input", ">Worth", ">Cost to settle", ">Rank by worth", ">Rank by variance"],
        worths[: subject.most(MOST_ROWS)],
    )
    yield left_out(worths, subject.most(MOST_ROWS), "inputs")


def _interval_label(subject: Subject, name: str) -> Text:
    of = subject.model.intervals[name].of if name in subject.model.intervals else name
    return ["the support of " * (of != name), "“", subject.input_link(of), "”"]


def _worth(subject: Subject, found: DecisionResult, name: str) -> list[Text]:
    cost = subject.model.inputs[name].notes.cost
    ranks = next(
        ((p.decision_rank, p.variance_rank) for p in subject.result.priorities if p.name == name),
        (None, None),
    )
    return [
        subject.input_link(name),
        figure(found.evppi[name], found.evppi_error[name]),
        "" if cost is None else figure(cost, digits=9),
        *(str(rank or "–") for rank in ranks),
    ]
