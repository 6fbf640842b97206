"""Why is it lower here than in the trial? One quantity in two populations, and the gap split."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache

import numpy as np

from sgalang.analysis.queries import Answer
from sgalang.analysis.shapley import Made, mixtures_of, split
from sgalang.compare.changes import names_in
from sgalang.compare.differences import differences_between
from sgalang.compare.figures import Gauge, ends_of, mixtures_allowed
from sgalang.compare.results import Gap
from sgalang.compile.between import Populations
from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior
from sgalang.model import Model, Query
from sgalang.rounding import Reading
from sgalang.symbolic import build
from sgalang.syntax import ast

MOST_SITES = 8  # of one table: those furthest from the reference


def gaps_of(posterior: Posterior, answers: Mapping[str, Answer]) -> list[Gap]:
    model = posterior.model
    alike = [group for group in _alike(model) if not _is_site(model, group[0])]
    if not alike:
        return []
    populations, gauge = Populations(model), Gauge(posterior)

    def same(one: Query, other: Query) -> bool:
        return one.declaration.value == other.declaration.value or (
            _agrees(posterior, populations, one, other)
            and _agrees(posterior, populations, other, one)
        )

    def distance(pair: tuple[Query, Query]) -> float:
        ends = ends_of(*(answers[query.name] for query in pair))
        return abs(ends[2][0] - ends[1][0]) if ends else 0

    found = []
    for group in alike:
        for start, others in _references(model, group, same):
            pairs = [(start, end) for end in others if end.population != start.population]
            sites = sorted((p for p in pairs if _is_site(model, p[1])), key=distance, reverse=True)
            found += [
                _gap(gauge, populations, *pair, answers)
                for pair in [p for p in pairs if not _is_site(model, p[1])] + sites[:MOST_SITES]
            ]
    return [gap for gap in found if gap and gap.split.parts]


def _alike(model: Model) -> list[list[Query]]:
    """Queries that read the same names in several populations, the likeliest reference first."""
    observed = names_in(each.declaration for each in model.observations.values())
    observed |= {each.population for each in model.datasets.values()}

    def precedence(query: Query) -> tuple[bool, bool, int, str, str]:
        own = model.populations[query.population].declaration
        studied = bool({query.name, query.population} & observed)
        overrides = len(own.body) if own else 0
        return _is_site(model, query), not studied, overrides, query.population, query.name

    known = {name for each in model.populations.values() for name in (*each.nodes, *each.inputs)}
    declared = (e.declaration for p in model.populations.values() for e in p.nodes.values())
    stated = (*declared, *(each.declaration for each in model.inputs.values()))
    known |= {each.member.series for each in stated if each.member}
    groups: dict[frozenset[str], list[Query]] = {}
    for query in sorted(model.queries.values(), key=precedence):
        if not query.ends and not query.declaration.member:
            groups.setdefault(frozenset(names_in([query.declaration.value]) & known), []).append(
                query
            )
    return [group for group in groups.values() if len({query.population for query in group}) > 1]


def _references(
    model: Model, group: list[Query], same: Callable[[Query, Query], bool]
) -> Iterator[tuple[Query, list[Query]]]:
    """Each quantity's first query, with the others that ask for it."""
    while group and not _is_site(model, group[0]):
        first, *rest = group
        verdicts: dict[str, bool] = {}  # by declaration: one site answers for its whole table
        for query in rest:
            if (name := query.declaration.name.id) not in verdicts:
                verdicts[name] = same(first, query)
        yield first, [query for query in rest if verdicts[query.declaration.name.id]]
        group = [query for query in rest if not verdicts[query.declaration.name.id]]


def _is_site(model: Model, query: Query) -> bool:
    return query.declaration.each and model.populations[query.population].site_of is not None


def _agrees(posterior: Posterior, populations: Populations, one: Query, other: Query) -> bool:
    """Whether `one`, asked where `other` is, gives the value of `other` in every world."""
    moved = populations.asked(one, other.population, other.population, frozenset())
    if not moved or any(query.case or query.outcome for query in (one, other)):
        return False
    if posterior.resolved([build.subtract(moved.value, other.value)])[0] is build.ZERO:
        return True
    if one.claim or other.claim:  # two claims may part in too few worlds for a sample to show it
        return False
    try:
        sample = posterior.at_tolerance(0.1).sample([moved.value, other.value], known=[True] * 2)
    except SgaError:  # it leaves its domain there, which `other` does not
        return False
    first, second = sample.values[:, sample.weights > 0]
    return bool(np.allclose(first, second, rtol=1e-9, atol=0, equal_nan=True))


def _gap(
    gauge: Gauge, populations: Populations, start: Query, end: Query, answers: Mapping[str, Answer]
) -> Gap | None:
    there, here = start.population, end.population
    both = answers[start.name], answers[end.name]
    ends, differences = ends_of(*both), differences_between(populations, start, there, here)
    if not ends or not differences:
        return None

    @cache
    def asked(made: Made) -> Query | None:
        return populations.asked(start, there, here, made)

    def measure(made: Made) -> list[Reading] | None:
        query = asked(made)
        try:
            return [gauge.read(gauge.posterior, query, ends[0])] if query else None
        except SgaError:  # a value leaves its domain, as it does in neither real population
            return None

    size = sum(1 for each in gauge.posterior.model.program.declarations for _ in ast.walk(each))
    most = mixtures_allowed(both, gauge.posterior, size)
    causes = [each.name for each in differences]
    mixtures = mixtures_of(causes, most) if ends[0] == "mean" else []
    with gauge.expecting(filter(None, map(asked, mixtures))):
        [found] = split(causes, measure, [ends], most)
    unit = end.notes.unit or start.notes.unit
    return Gap(start.name, end.name, there, here, unit, both[1].is_chance, differences, found)
