"""Each site of a study, predicted from the others."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.analysis.site_predictions import Range, SitesCheck
from sgalang.report.document import Block, Figure, Paragraph, Run, Section, Table
from sgalang.report.drawing import charts
from sgalang.report.drawing.canvas import BLUE, MID, PALE, RUST
from sgalang.report.drawing.charts import Bar, Mark, Row
from sgalang.report.subject import Subject, left_out
from sgalang.rounding import figure, firm, percent, span
from sgalang.symbolic import special

_MOST_DRAWN, _MOST_LISTED = 25, 100


def transport(subject: Subject) -> Section:
    found = subject.result.checks.sites
    blocks = [block for name, check in found.items() for block in _study(subject, name, check)]
    return Section("Did it transport before?", blocks)


def _study(subject: Subject, name: str, check: SitesCheck) -> Iterator[Block]:
    sites, level, title = check.sites, percent(check.level), name
    for data in subject.model.datasets.values():
        if data.declaration.name.id == name:
            nodes = subject.model.populations[data.population].nodes
            cause, outcome = nodes[data.randomized[0]], nodes[check.outcome]
            called = [subject.called(each.name, each.notes.label) for each in (cause, outcome)]
            arms = f" ({cause.levels[1]} against {cause.levels[0]})" if cause.levels else ""
            title = f"The effect of “{called[0]}”{arms} on “{called[1]}”"
    yield Paragraph(
        [
            Run(f"{title}. ", "strong"),
            f"Predicted from the other sites alone, the {level} interval held at {check.held} of "
            f"{len(sites)} sites. For a new site, the true value is {_text(check.new_site)}.",
        ]
    )
    precise = sorted(sites, key=lambda site: sites[site].error)[:_MOST_DRAWN]
    drawn = sorted(precise, key=lambda site: -sites[site].observed)
    if not subject.brief:
        reach = float(special.ndtri((1 + check.level) / 2))
        forest = [
            Row(
                site,
                [
                    Bar(
                        own.observed - reach * own.error, own.observed + reach * own.error, PALE, 12
                    ),
                    Bar(own.shrunk.low, own.shrunk.high, MID, 4),
                ],
                [Mark(own.observed, RUST, 3.5), Mark(own.shrunk.middle, BLUE, 3.5)],
            )
            for site, own in ((site, sites[site]) for site in drawn)
        ]
        new = check.new_site
        forest.append(
            Row("A new site", [Bar(new.low, new.high, MID, 4)], [Mark(new.middle)], bold=True)
        )
        some = f" These are the {len(drawn)} most precise of {len(sites)}." * (
            len(drawn) < len(sites)
        )
        yield Figure(
            [charts.rows_chart(forest, "The value at each site", rule=0)],
            "Each site's own estimate (orange, with a pale bar), and its value given all the sites "
            f"(blue), with {level} intervals.{some}",
        )
    rows = [
        [site, figure(own.observed), _text(own.predicted), "yes" if own.held else Run("no", "flag")]
        for site, own in sorted(sites.items(), key=lambda pair: pair[1].held)
    ]
    most = subject.most(_MOST_LISTED)
    head = ["Site", ">Observed", ">Predicted from the others", "Held"]
    yield Table(f"Predictions and their {level} intervals, misses first", head, rows[:most])
    yield left_out(rows, most, "sites")


def _text(found: Range) -> str:
    width = found.high - found.low
    return f"{firm(found.middle, width, width / 300)} ({span(found.low, found.high)})"
