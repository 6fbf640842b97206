"""Plans that go back to cases already in the data."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sgalang.compile import likelihood, names, populations
from sgalang.compile.context import Compilation, Place
from sgalang.compile.plan_rows import Cases, Row, nodes_named, sizes_of, stated_rows
from sgalang.compile.scopes import kind_of
from sgalang.diagnostics import error
from sgalang.model.dataset import DataSet
from sgalang.model.plans import Looks, Picks, Way
from sgalang.syntax import ast

MOST_WAYS = 500
_MOST_KINDS = 256


def seen_ways(compilation: Compilation, declaration: ast.Plan, data: ast.Name) -> list[Way]:
    dataset = _dataset_named(compilation, data)
    if declaration.population and declaration.population.id != dataset.population:
        message = f"the cases of `{dataset.name}` are in `{dataset.population}`"
        raise error(message, declaration.population.span, "leave `in` out")
    if dataset.clusters is not None or dataset.weights is not None:
        message = f"with `cluster` or `weight`, the cases of `{dataset.name}` do not count one each"
        hint = "put the cases to be studied in a `data` of their own, or plan for new cases"
        raise error(message, data.span, hint)
    scope = compilation.scopes.by_name[dataset.population]
    population = populations.population_of(compilation, scope)
    measure = nodes_named(declaration, "measure", population)
    rows = (likelihood.row_at(dataset, at) for at in range(len(dataset.counts)))
    open_rows = {at: row for at, row in enumerate(rows) if not row.keys() >= set(measure)}
    if not open_rows:
        message = f"`{dataset.name}` has no case in which that is still to be measured"
        raise error(message, data.span, "measure another node, or leave `from` out for new cases")
    cases = Cases(compilation, declaration, scope, dataset.measured, dataset.randomized)
    pool: Counter[int] = Counter()
    for row, count, written in stated_rows(declaration, population):
        pool.update(_matching(dataset, open_rows, row, count, written, cases))
        if any(pool[at] > dataset.counts[at] for at in pool):
            raise error("earlier rows have taken these cases", written.span, "make them one row")
    pool = pool or Counter({at: int(dataset.counts[at]) for at in open_rows})
    if len(pool) > _MOST_KINDS:
        message = f"these cases are of {len(pool):,} kinds, and a plan can weigh {_MOST_KINDS}"
        raise error(message, data.span, "leave columns out with `measured`, or choose by rows")
    ways = []
    for chosen in _choices(compilation, declaration, dict(sorted(pool.items()))):
        picks = {
            (dataset.name, at, name): count
            for at, count in chosen.items()
            for name in measure
            if name not in open_rows[at]
        }
        listed = [f"{count} with {cases.text(open_rows[at])}" for at, count in chosen.items()]
        where = "; ".join(listed) if len(listed) <= 4 else f"{sum(chosen.values()):,} cases"
        looks = revisits(compilation, declaration, picks)
        description = f"measure {', '.join(measure)} in {dataset.name}: {where}"
        ways.append(Way(description, looks, sum(chosen.values()), None, picks, looks))
    return ways


def revisits(compilation: Compilation, declaration: ast.Plan, picks: Picks) -> tuple[Looks, ...]:
    """Within a kind of case, different nodes are measured in the same cases, as far as they go."""
    found = []
    for (data, at), keys in itertools.groupby(sorted(picks), lambda key: key[:2]):
        dataset = _dataset_named(compilation, ast.Name(data, span=declaration.name.span))
        counts = {key[2]: min(picks[key], int(dataset.counts[at])) for key in keys}
        for done, reached in itertools.pairwise(sorted({0, *counts.values()})):
            measure = tuple(name for name, count in counts.items() if count >= reached)
            key = "revisit", data, at, measure
            if key not in compilation.cache:
                compilation.cache[key] = _look(compilation, declaration, dataset, at, measure)
            found.append(replace(compilation.cache[key], count=reached - done))
    return tuple(found)


def _look(
    compilation: Compilation,
    declaration: ast.Plan,
    dataset: DataSet,
    at: int,
    measure: Sequence[str],
) -> Looks:
    scope, row = compilation.scopes.by_name[dataset.population], likelihood.row_at(dataset, at)
    cases = Cases(compilation, declaration, scope, [*row, *measure], dataset.randomized)
    place, asked = Place(compilation, scope, "query"), _own_questions(compilation, dataset)
    sights = []
    for fuller, sight in cases.sights(row, measure):
        own = {n: likelihood.case_given(call, dataset, fuller, place)[0] for n, call in asked}
        sights.append(replace(sight, own=own))
    return Looks(cases.text(row), 1, tuple(sights))


def _own_questions(compilation: Compilation, dataset: DataSet) -> list[tuple[str, ast.Call]]:
    """The `case` queries that are about the one case in `dataset`."""
    return [
        (query.name.id, call)
        for query in (compilation.scopes.base.body if dataset.cases == 1 else ())
        if isinstance(query, ast.Query)
        and isinstance(call := query.value, ast.Call)
        and call.function.id == "case"
        and len(call.arguments) == 1
        and call.given == (ast.Name(dataset.name, span=call.span),)
    ]


def _dataset_named(compilation: Compilation, name: ast.Name) -> DataSet:
    found, _ = names.declared(name, Place(compilation, compilation.scopes.base))
    if not isinstance(found, ast.Data):
        hint = "for cases in a population, write `in` in place of `from`"
        raise error(f"`{name.id}` is {kind_of(found)}, but `from` takes data", name.span, hint)
    return likelihood.dataset_of(compilation, found, found.name.span)


def _matching(
    dataset: DataSet,
    rows: Mapping[int, Row],
    wanted: Row,
    count: int,
    written: ast.Row,
    cases: Cases,
) -> dict[int, int]:
    alike = {
        at: int(dataset.counts[at]) for at, row in rows.items() if row.items() >= wanted.items()
    }
    same = {at: there for at, there in alike.items() if rows[at] == wanted}
    alike = same if sum(same.values()) >= count else alike
    if (there := sum(alike.values())) < count:
        message = (
            f"`{dataset.name}` has {there or 'no'} such case{'s' * (there != 1)} "
            f"still to be measured, and this asks for {count}"
        )
        raise error(message, written.span, "ask for fewer, or leave `from` out to seek new ones")
    if there == count:
        return alike
    if len({tuple(rows[at].items()) for at in alike}) > 1:
        hint = (
            f"say which, as in `{cases.text(rows[min(alike)])}: 1`; "
            f"or give all {there} here, and add `cases: {count}` to search among them"
        )
        raise error(
            f"the {there} cases with these values differ in other nodes", written.span, hint
        )
    return next(_shared_out(count, alike))


def _choices(
    compilation: Compilation, declaration: ast.Plan, pool: dict[int, int]
) -> list[dict[int, int]]:
    entry = declaration.attribute("cases")
    if entry is None:
        return [pool]
    sizes = sizes_of(declaration, Place(compilation, compilation.scopes.base))
    if sizes[-1] > (there := sum(pool.values())):
        raise error(f"there are only {there:,} cases to choose from", entry.span, "choose fewer")
    every = itertools.chain.from_iterable(_shared_out(size, pool) for size in sizes)
    choices = list(itertools.islice(every, MOST_WAYS + 1))
    if len(choices) > MOST_WAYS:
        hint = "choose fewer cases, or add rows that say which to choose among"
        raise error(f"there are over {MOST_WAYS} ways to choose these cases", entry.span, hint)
    return choices


def _shared_out(size: int, pool: Mapping[int, int]) -> Iterator[dict[int, int]]:
    """Each way to take `size` cases. Those of one kind are alike, so only their number matters."""
    if not size:
        yield {}
        return
    (kind, there), *others = pool.items()
    rest = dict(others)
    for taken in range(min(size, there), max(size - sum(rest.values()), 0) - 1, -1):
        for more in _shared_out(size - taken, rest):
            yield {kind: taken} | more if taken else more
