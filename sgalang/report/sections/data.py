"""What was observed and how well it fits, and what the experts said."""

from __future__ import annotations

from sgalang.analysis.predictions import FitCheck
from sgalang.exhibits.focus import MOST_CHARTED
from sgalang.report.document import (
    Block,
    Bullets,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    sentence,
    ticked,
    with_note,
)
from sgalang.report.sections.assumptions import NO_SOURCE
from sgalang.report.subject import MOST_ROWS, Subject, left_out
from sgalang.report.wording import written
from sgalang.rounding import FEWEST_IN_A_MEAN, figure, percent

_PREDICTED = [">Observed", ">Expected before", ">Expected after", "Fit"]
_MOST_OBSERVATIONS = 60


def data(subject: Subject) -> Section:
    checks, model = subject.result.checks, subject.model
    observed = []
    every, most = list(checks.observations.items()), subject.most(_MOST_OBSERVATIONS)
    if len(every) > most:
        every.sort(key=lambda pair: pair[1].posterior.tail)
    for name, compared in every:
        notes = model.observations[name].notes
        label = with_note(subject.called(name, notes.label), subject.aside(notes.because))
        observed.append([label, *_predicted(compared, 6), subject.aside(notes.source or NO_SOURCE)])
    sets = []
    for name, check in checks.data.items():
        own = model.datasets[name]
        design = [
            f"{word} {', '.join(nodes)}"
            for word, nodes in (
                ("measured:", own.measured),
                ("randomized:", own.randomized),
                ("selected on:", own.selected),
            )
            if nodes
        ]
        sets.append(
            [
                own.declaration.label or name,
                subject.population_label(own.population) * (len(model.populations) > 1),
                f"{check.cases:,.0f}",
                f"{check.effective_cases:,.0f}" * (check.effective_cases < check.cases - 0.5),
                "; ".join(design),
            ]
        )
    cells = [c for check in checks.data.values() for c in check.cells]
    large = [cell for cell in cells if (cell.cases or 0) >= FEWEST_IN_A_MEAN or subject.brief]
    worst = sorted(large, key=lambda cell: cell.posterior.tail)[: subject.most(MOST_ROWS)]
    ranges = "Expected ranges run from the 5th to the 95th percentile, before and after updating."
    which = f"Groups of cases, worst fit first ({len(worst)} of {len(cells)} are shown). "
    return Section(
        "Data and fit",
        [
            Table(
                f"Published figures. {ranges}",
                ["Figure", *_PREDICTED, "Source"],
                observed[:most],
            ),
            left_out(observed, most, "figures, the worst fit first,"),
            Table(
                "Data sets",
                ["Data", "Population", ">Cases", ">Worth", "Design"],
                [] if subject.brief else sets,
            ),
            Table(
                which + ranges,
                ["Mean of", ">Cases", *_PREDICTED],
                [[ticked(c.subject), f"{c.cases:,.0f}", *_predicted(c, 3)] for c in worst],
            ),
            Bullets([sentence(note) for note in checks.notes]),
        ],
    )


def _predicted(compared: FitCheck, digits: int) -> list[Text]:
    ranges = [
        f"{figure(each.low, digits=2)} to {figure(each.high, digits=2)}"
        for each in (compared.prior, compared.posterior)
    ]
    tail = compared.posterior.tail
    fit = "good" if tail >= 0.1 else "fair" if tail >= 0.01 else Run("poor", "flag")
    return [figure(compared.observed, digits=digits), *ranges, fit]


def experts(subject: Subject) -> Section:
    found = subject.result.experts
    if found is None:
        return Section("Experts", [])
    answers = subject.result.queries
    asked = [name for name in next(iter(found.alone.values()), {}) if name in answers]
    asked = asked[:MOST_CHARTED]
    alone = [
        [expert, *(written(answers[name], means[name], None) for name in asked)]
        for expert, means in found.alone.items()
    ]
    names = sorted({name for panel in found.tables.values() for name in panel.weights or ()})
    weights = [
        [node, *(percent(panel.weights[n]) if n in panel.weights else "skipped" for n in names)]
        for node, panel in found.tables.items()
        if panel.weights
    ]
    widest = [
        (node, each)
        for node, panel in found.tables.items()
        for each in panel.review.disagreements[:1]
    ]
    apart = [
        [
            f"{node} = {each.level}",
            each.given,
            *(f"{percent(chance)} ({expert})" for expert, chance in (each.lowest, each.highest)),
        ]
        for node, each in sorted(widest, key=lambda pair: -pair[1].spread)
    ]
    gaps = [
        [node, gap.expert, sentence(gap.detail)]
        for node, panel in found.tables.items()
        for gap in panel.review.gaps
    ]
    blocks: list[Block] = [
        Table(
            "The answers on each expert's tables alone, before any data",
            ["Expert", *(f">{subject.axis_title(name)}" for name in asked)],
            alone if asked else [],
        ),
        Table(
            "The weight on each expert's table, after any data",
            ["Node", *(f">{name}" for name in names)],
            weights if subject.model.datasets or not subject.brief else [],
        ),
        Table(
            "Where the experts are furthest apart on each node",
            ["Chance of", "Given", ">Lowest", ">Highest"],
            [] if subject.brief else apart,
        ),
        Table(
            "Tables that go against what was said of the arrows", ["Node", "Expert", "Gap"], gaps
        ),
        None if gaps else Paragraph("No expert's table goes against what was said of the arrows."),
    ]
    return Section("Experts", blocks)
