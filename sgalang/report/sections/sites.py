"""Sites side by side, and rankings."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.compare.results import RankedQuery, Ranking
from sgalang.report.comparison_wording import with_range
from sgalang.report.document import (
    Block,
    Figure,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    joined,
    sentence,
)
from sgalang.report.drawing import charts
from sgalang.report.drawing.canvas import RUST
from sgalang.report.drawing.charts import Bar, Mark, Row
from sgalang.report.figures import figures_of
from sgalang.report.subject import Subject, left_out, slug
from sgalang.rounding import amid, percent

_MOST_DRAWN, _MOST_LISTED, _MOST_PAIRED, _MOST_ON_PAGE_ONE = 20, 30, 8, 8
_MOST_BRIEF = 12


def in_a_sentence(subject: Subject, name: str) -> Text:
    ranking = subject.result.rankings[name]
    first = ranking.final[0]
    chance = first.place.chance_best
    return [
        [Run(ranking.label or f"Ranked by {ranking.by}", "strong"), ": "],
        [subject.headline(f"{name}.first", first.label), " comes first"],
        " once noisy estimates are drawn together" * bool(ranking.shrinkage),
        "; its chance of being the highest is ",
        subject.headline(f"{name}.chance", percent(chance), chance, ranking.chance_error),
        ".",
        [[" ", sentence(caution)] for caution in ranking.cautions if first.label in caution][:1],
    ]


def sites(subject: Subject) -> Section:
    rankings = subject.result.rankings
    most = _MOST_BRIEF if subject.brief else _MOST_LISTED
    ranked = {each.query for ranking in rankings.values() for each in ranking.order}
    blocks = [
        Section(
            subject.titled(name, ranking.label),
            list(_ranking(subject, ranking)),
            f"rank-{slug(name)}",
        )
        for name, ranking in rankings.items()
    ]
    for name, answers in subject.sites.items():
        if not (answers.keys() <= ranked and len(answers) <= most):
            label = subject.titled(name, next(iter(answers.values())).label)
            tables = list(_sites(subject, name, drawn=not answers.keys() <= ranked))
            blocks.append(Section(f"{label}, by site", tables, f"query-{slug(name)}"))
    return Section("Sites and rankings" if subject.sites else "Rankings", blocks, "rankings")


def overview(subject: Subject) -> Figure | None:
    """For page one."""
    return next((_chart(subject, name, _MOST_ON_PAGE_ONE) for name in subject.sites), None)


def _highest_first(subject: Subject, name: str) -> list[str]:
    answers = subject.sites[name]
    return sorted(answers, key=lambda each: -answers[each].middle)


def _chart(subject: Subject, name: str, most: int) -> Figure:
    order = [subject.result.queries[each] for each in _highest_first(subject, name)]
    first, chance = order[0], order[0].is_chance
    rows = [
        Row(each.population, [Bar(0, each.mean)])
        if chance
        else Row(
            each.population,
            [Bar(*each.interval, thickness=5)],
            [Mark(each.mean if each.has_mean else each.quantiles["0.5"])],
        )
        for each in order[:most]
    ]
    caption = (
        "The confidence at each site." if chance else f"Each site's answer and {subject.interval}."
    )
    caption += f" These are the highest {len(rows)} of {len(order)}." * (len(order) > len(rows))
    title = (first.label or name) + (f" ({first.unit})" if first.unit else "")
    return Figure([charts.rows_chart(rows, title, charts.as_percent if chance else None)], caption)


def _sites(subject: Subject, name: str, drawn: bool) -> Iterator[Block]:
    answers, order = subject.sites[name], _highest_first(subject, name)
    yield _chart(subject, name, _MOST_DRAWN) if drawn else None
    figures = {each: figures_of(subject, each) for each in order}
    yield Table(
        "Every site, highest first",
        ["Site", ">Answer", f">{subject.interval}", ">Across intervals", ">Chance of 0", "Note"],
        [
            [
                answers[n].population,
                f.answer,
                f.interval,
                f.bounds,
                f.zero,
                answers[n].null_because or "",
            ]
            for n, f in figures.items()
        ],
    )


def _ranking(subject: Subject, ranking: Ranking) -> Iterator[Block]:
    most = _MOST_BRIEF if subject.brief else _MOST_LISTED
    stated, shrunk = {each.query: each for each in ranking.order}, ranking.shrinkage
    if ranking.cautions:
        yield Paragraph(joined(map(sentence, ranking.cautions), " "), "caution")
    rows = []
    for each in ranking.final[:_MOST_DRAWN]:
        own = stated[each.query]
        marks = [Mark(own.score), Mark(each.score if shrunk else None, RUST, 3.5)]
        rows.append(Row(each.label, [Bar(own.low, own.high, thickness=5)], marks))
    caption = f"Each {ranking.by} and {subject.interval}, as estimated."
    caption += " The orange dot is after shrinking." * bool(shrunk)
    caption += f" These are the first {len(rows)} of {len(stated)}." * (len(stated) > len(rows))
    yield Figure([charts.rows_chart(rows, ranking.unit or "")], caption)
    caption = (
        f"Ranked by {ranking.by}. Values have their {subject.interval}, and ranks their 90% range."
    )
    if shrunk:
        caption += (
            " The best of many noisy estimates is likely too high, so each is shrunk toward the "
            f"others, on the {shrunk.scale} scale."
        )
    head = [">Rank", "Name", ">As estimated", ">Rank as estimated", ">Shrunk", ">Rank range"]
    listed = [_standing(each, stated[each.query], bool(shrunk)) for each in ranking.final]
    yield Table(caption, [*head, ">Chance best"], listed[:most])
    yield left_out(listed, most, "ranks")
    # Where there is a decision, what is worth research is what could change it.
    if not subject.result.decisions and (leads := ", ".join(e.label for e in ranking.research[:5])):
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
    yield Table(
        caption, ["Name", *(f">{each.label}" for each in top)], [] if subject.brief else chances
    )


def _standing(final: RankedQuery, stated: RankedQuery, shrunk: bool) -> list[Text]:
    return [
        str(final.place.rank),
        final.label,
        with_range(stated.score, stated),
        str(stated.place.rank) * shrunk,
        amid(final.score, 0, final.error) * shrunk,
        " to ".join(map(str, dict.fromkeys(final.place.rank_interval))),
        percent(final.place.chance_best),
    ]
