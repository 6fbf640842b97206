"""Ranks, gaps and views in the summary that `sga run` prints."""

from __future__ import annotations

from collections.abc import Mapping

from sgalang.compare.results import Gap, Ranking, Standing, ViewResult
from sgalang.report.text import phrases
from sgalang.report.text.layout import WIDTH, heading, table, wrapped
from sgalang.result import Result
from sgalang.rounding import digits_for, figure, percent

_MOST_ROWS = 12
_MOST_GAPS = 3
_MOST_EXPLAINED = 3


def lines(result: Result) -> list[str]:
    found = [line for name, each in result.rankings.items() for line in _ranking(name, each)]
    found += [line for gap in result.gaps[:_MOST_GAPS] for line in _gap(gap)]
    found += _more(len(result.gaps) - _MOST_GAPS, "gaps")
    return found + (_views(result.views) if result.views else [])


def _more(count: int, what: str) -> list[str]:
    return wrapped(f"and {count} more {what}, in --json") if count > 0 else []


def _ranking(name: str, ranking: Ranking) -> list[str]:
    estimated = {each.query: each for each in ranking.order}
    rows = [["", "", f"{ranking.by} (5th to 95th)", "chance best", "likely ranks"]]
    rows[0] += ["before shrinking"] * bool(ranking.shrinkage)
    for each in ranking.final[:_MOST_ROWS]:
        ranks = " to ".join(map(str, dict.fromkeys(each.place.rank_interval)))
        score = phrases.with_range(each.score, each.error, each.low, each.high)
        rows.append(
            [str(each.place.rank), each.label, score, percent(each.place.chance_best), ranks]
        )
        rows[-1] += [_as_estimated(estimated[each.query])] * bool(ranking.shrinkage)
    notes = list(ranking.cautions)
    if ranking.research:
        leads = ", ".join(lead.label for lead in ranking.research)
        notes.insert(0, f"high and uncertain, so most worth research: {leads}")
    return [
        *heading(name + (f": {ranking.label}" if ranking.label else "")),
        *table(rows, (0, 3)),
        *_more(len(ranking.order) - _MOST_ROWS, "ranked"),
        *(line for note in notes for line in wrapped(note)),
    ]


def _as_estimated(standing: Standing) -> str:
    return f"rank {standing.place.rank}, {figure(standing.score, standing.error)}"


def _gap(gap: Gap) -> list[str]:
    found = gap.split
    start, end = (
        percent(x)
        if gap.claim
        else figure(x, found.error, digits_for(x, abs(found.end - found.start)))
        for x in (found.start, found.end)
    )
    rows = [
        [f"{found.measure} in {gap.start_population}", start],
        *([f"  {name}", amount] for name, amount in phrases.part_rows(found, gap.claim)),
        [f"{found.measure} in {gap.end_population}", end],
    ]
    return heading(f"Why {gap.end_query} differs from {gap.start_query}") + table(rows, (1,))


def _views(views: Mapping[str, ViewResult]) -> list[str]:
    each = views.values()
    verdicts = [view.decisions | view.ranks for view in each]
    rows = [["", "as stated", *views]]
    for name, verdict in {n: v for own in verdicts for n, v in own.items()}.items():
        cells = (own[name].after if name in own else None for own in verdicts)
        rows.append([name, *(cell or "" for cell in (verdict.before, *cells))])
    shifts = {n: s for view in each for n, s in view.queries.items() if phrases.has_moved(s)}
    for name, shift in list(shifts.items())[:_MOST_ROWS]:
        figures = (view.queries[name].after if name in view.queries else None for view in each)
        rows.append(
            [name, *(phrases.figure_text(f, shift.claim) for f in (shift.before, *figures))]
        )
    found = heading("Views")
    if rows[1:]:
        found = heading(f"Views: {phrases.LEGEND}") + _side_by_side(rows)
    found += _more(len(shifts) - _MOST_ROWS, "answers")
    for (name, view), own in zip(views.items(), verdicts, strict=True):
        notes = [phrases.flip_text(n, verdict) for n, verdict in own.items() if verdict.flipped]
        notes += [phrases.claim_flip_text(n, s) for n, s in view.queries.items() if s.flipped]
        notes += [
            f"{n} moves by {phrases.parts_text(shift.split, shift.claim)}"
            for n, shift in view.queries.items()
            if shift.split and shift.split.parts
        ][:_MOST_EXPLAINED]
        notes += [*phrases.identify_texts(view), *view.cautions]
        if not notes and not any(map(phrases.has_moved, view.queries.values())):
            notes = ["nothing flips, and no query moves"]
        found += wrapped(name + (f": {view.label}" if view.label else ""))
        found += [line for note in notes for line in wrapped(note, 4)]
    return found


def _side_by_side(rows: list[list[str]]) -> list[str]:
    """A column for each view or, where they would not fit, a line for each under every answer."""
    if all(len(line) <= WIDTH for line in table(rows)):
        return table(rows)
    views = rows[0][1:]
    return table(
        [
            [name * (view == views[0]), view, cell]
            for name, *cells in rows[1:]
            for view, cell in zip(views, cells, strict=True)
        ]
    )
