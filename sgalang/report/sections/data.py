"""What was observed and how well it fits."""

from __future__ import annotations

from sgalang.analysis.predictions import FitCheck
from sgalang.report.document import (
    Bullets,
    Run,
    Section,
    Table,
    Text,
    sentence,
    ticked,
    with_note,
)
from sgalang.report.sections.assumptions import unsourced
from sgalang.report.subject import MOST_ROWS, Subject, left_out
from sgalang.rounding import FEWEST_IN_A_MEAN, figure, span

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
        label = with_note(subject.observation_label(name), subject.aside(notes.because))
        observed.append([label, *_predicted(compared, 6), subject.aside(notes.source or "")])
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
            None
            if subject.brief
            else unsourced([each.notes.source for each in model.observations.values()], "figures"),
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
    ranges = [span(each.low, each.high) for each in (compared.prior, compared.posterior)]
    tail = compared.posterior.tail
    fit = "good" if tail >= 0.1 else "fair" if tail >= 0.01 else Run("poor", "flag")
    return [figure(compared.observed, digits=digits), *ranges, fit]
