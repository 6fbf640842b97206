"""Sites side by side, and rankings."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang import wording
from sgalang.compare.phrases import with_range
from sgalang.compare.results import Ranking, Standing
from sgalang.report import charts
from sgalang.report.canvas import RUST
from sgalang.report.charts import Bar, Mark, Row
from sgalang.report.document import Block, Figure, Paragraph, Run, Section, Table, Text, sentence
from sgalang.report.figures import figures_of
from sgalang.report.subject import Subject, left_out, middle, slug
from sgalang.rounding import percent

_MOST_DRAWN, _MOST_LISTED, _MOST_PAIRED = 20, 30, 8


def in_a_sentence(subject: Subject, name: str) -> Text:
    ranking = subject.result.rankings[name]
    first = ranking.final[0]
    chance = first.place.chance_best
    return [
        [Run(ranking.label or f"Ranked by {ranking.by}", "strong"), ": "],
        [subject.headline(f"{name}.first", first.label), " comes first"],
        " once noisy estimates are drawn together" * bool(ranking.shrinkage),
        ", with a ",
        subject.headline(f"{name}.chance", percent(chance), chance, ranking.chance_error),
        " chance of being the highest.",
    ]


def sites(subject: Subject) -> Section:
    rankings = subject.result.rankings
    ranked = {each.query for ranking in rankings.values() for each in ranking.order}
    blocks = [
        Section(ranking.label or name, list(_ranking(subject, ranking)), f"rank-{slug(name)}")
        for name, ranking in rankings.items()
    ]
    for name, answers in subject.sites.items():
        if not (answers.keys() <= ranked and len(answers) <= _MOST_LISTED):
            label = next(iter(answers.values())).label or name
            tables = list(_sites(subject, name, drawn=not answers.keys() <= ranked))
            blocks.append(Section(f"{label}, by site", tables, f"query-{slug(name)}"))
    return Section("Sites and rankings" if subject.sites else "Rankings", blocks, "rankings")


def _sites(subject: Subject, name: str, drawn: bool) -> Iterator[Block]:
    answers = subject.sites[name]
    order = sorted(answers, key=lambda each: -middle(answers[each]))
    first = answers[order[0]]
    chance = wording.is_chance(first)
    rows = [
        Row(a.population, [Bar(0, a.mean)])
        if chance
        else charts.interval_row(a.population, a.quantiles["0.05"], middle(a), a.quantiles["0.95"])
        for a in map(answers.__getitem__, order[:_MOST_DRAWN])
    ]
    caption = "The confidence at each site." if chance else "Each site's answer and 90% interval."
    caption += f" These are the highest {len(rows)} of {len(order)}." * (len(order) > len(rows))
    if drawn:
        title = (first.label or name) + (f" ({first.unit})" if first.unit else "")
        yield Figure(
            [charts.rows_chart(rows, title, charts.as_percent if chance else None)], caption
        )
    figures = {each: figures_of(subject, each) for each in order}
    yield Table(
        "Every site, highest first",
        ["Site", ">Answer", ">90% interval", ">Across intervals", ">Chance of 0"],
        [
            [answers[n].population, f.answer, f.interval, f.bounds, f.zero]
            for n, f in figures.items()
        ],
    )


def _ranking(subject: Subject, ranking: Ranking) -> Iterator[Block]:
    stated, shrunk = {each.query: each for each in ranking.order}, ranking.shrinkage
    for caution in ranking.cautions:
        yield Paragraph(sentence(caution), "caution")
    rows = []
    for each in ranking.final[:_MOST_DRAWN]:
        own = stated[each.query]
        marks = [Mark(own.score), Mark(each.score if shrunk else None, RUST, 3.5)]
        rows.append(Row(each.label, [Bar(own.low, own.high, thickness=5)], marks))
    caption = f"Each {ranking.by} and 90% interval, as estimated."
    caption += " The orange dot is after shrinking." * bool(shrunk)
    caption += f" These are the first {len(rows)} of {len(stated)}." * (len(stated) > len(rows))
    yield Figure([charts.rows_chart(rows, ranking.unit or "")], caption)
    caption = f"Ranked by {ranking.by}. Ranges run from the 5th to the 95th percentile."
    if shrunk:
        caption += (
            " The best of many noisy estimates is likely too high, so each is shrunk toward the "
            f"others, on the {shrunk.scale} scale."
        )
    head = [">Rank", "Name", ">As estimated", ">Rank as estimated", ">Shrunk", ">Rank range"]
    listed = [_standing(each, stated[each.query], bool(shrunk)) for each in ranking.final]
    yield Table(caption, [*head, ">Chance best"], listed[:_MOST_LISTED])
    yield left_out(listed, _MOST_LISTED, "ranks")
    if leads := ", ".join(lead.label for lead in ranking.research[:5]):
        yield Paragraph([Run("High and uncertain, so worth research: ", "strong"), leads, "."])
    top = [each for each in ranking.final if each.query in ranking.pairwise][:_MOST_PAIRED]
    chances = [
        [
            one.label,
            *(
                percent(ranking.pairwise[one.query].get(o.query)) if o is not one else "–"
                for o in top
            ),
        ]
        for one in top
    ]
    caption = "The chance that the row is above the column, as estimated"
    yield Table(caption, ["Name", *(f">{each.label}" for each in top)], chances)


def _standing(final: Standing, stated: Standing, shrunk: bool) -> list[Text]:
    return [
        str(final.place.rank),
        final.label,
        with_range(stated.score, stated.error, stated.low, stated.high),
        str(stated.place.rank) * shrunk,
        with_range(final.score, final.error, None, None) * shrunk,
        " to ".join(map(str, dict.fromkeys(final.place.rank_interval))),
        percent(final.place.chance_best),
    ]
