"""A data set as a weight on worlds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sgalang.compile import averages, expressions, nodes, populations
from sgalang.compile.clustering import adjusted
from sgalang.compile.context import Compilation, Place
from sgalang.compile.row_sums import column, sum_over_rows
from sgalang.compile.rows import Part, RowLikelihood
from sgalang.data.design import effective_counts
from sgalang.data.rows import distinct_rows, read_datasets, row_place
from sgalang.diagnostics import SgaError, Span, error
from sgalang.model import Case, Factor, Population
from sgalang.model.dataset import DataSet
from sgalang.symbolic import build
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast


def datasets_of(compilation: Compilation, declaration: ast.Data) -> list[DataSet]:
    def read() -> list[DataSet]:
        scopes = compilation.scopes.asked_in(declaration)
        expressions.notes_of(declaration, Place(compilation, scopes[0]))
        places = [populations.population_of(compilation, scope) for scope in scopes]
        found = read_datasets(declaration, places, compilation.program.files)
        if not declaration.attribute("cluster"):
            return found
        by_name = {each.name: each for each in places}
        return [adjusted(d, by_name[d.population], rows_of(compilation, d)) for d in found]

    return compilation.once("data", compilation.scopes.base, declaration.name, read)


def dataset_of(compilation: Compilation, declaration: ast.Data, named_at: Span) -> DataSet:
    if declaration.each:
        hint = "declare the cases of one site as `data` of their own"
        raise error(f"`{declaration.name.id}` has the rows of many sites", named_at, hint)
    return datasets_of(compilation, declaration)[0]


def rows_of(compilation: Compilation, dataset: DataSet) -> RowLikelihood:
    scope, span = compilation.scopes.by_name[dataset.population], dataset.declaration.name.span
    return RowLikelihood(compilation, scope, dataset.measured, dataset.randomized, span)


def row_at(dataset: DataSet, index: int) -> dict[str, float]:
    cells = ((name, float(values[index])) for name, values in dataset.columns.items())
    return {name: value for name, value in cells if value == value}


def data_factor(compilation: Compilation, dataset: DataSet) -> Factor | None:
    """Each part of a row's chance stands once, under its log, times how many cases have it."""
    population = populations.population_of(
        compilation, compilation.scopes.by_name[dataset.population]
    )
    rows = rows_of(compilation, dataset)
    if not dataset.counts.size or rows.given >= set(dataset.columns):
        return None
    _check_ranges(compilation, dataset, rows)
    effects = dataset.design_effects

    def discount(names: tuple[str, ...]) -> float:
        return 1 / max(effects.get(name, 1.0) for name in names)

    read = {
        p
        for name in dataset.columns
        if name not in rows.given
        for p in population.nodes[name].parents
    }
    used = [name for name in dataset.columns if name not in rows.given or name in read]
    if all(
        population.nodes[name].values
        or (name in rows.given and len(np.unique(dataset.columns[name])) <= 64)
        for name in used
    ):
        value = _of_distinct_rows(dataset, rows, discount)
    else:
        value = _of_columns(dataset, rows, discount)
    if not value.sources:
        return None
    _check_missingness(dataset, population)
    value = build.add(value, dataset.restored or build.ZERO)
    return Factor(dataset.name, "data", value, dataset.declaration, log=True)


Discount = Callable[[tuple[str, ...]], float]


def _of_distinct_rows(dataset: DataSet, rows: RowLikelihood, discount: Discount) -> Vertex:
    firsts, kinds = distinct_rows(list(dataset.columns.values()), len(dataset.counts))
    totals = np.bincount(kinds, effective_counts(dataset))
    counts: dict[Vertex, float] = defaultdict(float)
    for index, total in zip(firsts.tolist(), totals.tolist(), strict=True):
        row = row_at(dataset, index)
        for names, chance in rows.chances(row):
            if chance is build.ZERO:
                raise _ruled_out(dataset, index, names)
            counts[chance] += total * discount(names)
        picked = {n: row[n] for n in (*dataset.selected, *rows.given) if n in row}
        for names, chance in rows.chances(picked) if dataset.selected else ():
            counts[chance] -= total * discount(names)
    return build.weighted(
        (n, build.log_weight(chance)) for chance, n in counts.items() if abs(n) > 1e-9
    )


def _of_columns(dataset: DataSet, rows: RowLikelihood, discount: Discount) -> Vertex:
    names, weights = list(dataset.columns), effective_counts(dataset)
    present = ~np.isnan(list(dataset.columns.values()))
    firsts, kinds = distinct_rows([each for each in present if not each.all()], len(weights))
    sums = []
    for kind, pattern in enumerate(present[:, firsts].T):
        at = np.flatnonzero(kinds == kind)
        row = {name: column(name) for name, there in zip(names, pattern, strict=True) if there}
        picked = {n: row[n] for n in (*dataset.selected, *rows.given) if n in row}
        for sign, cells in [(1, row), (-1, picked)][: 1 + bool(dataset.selected)]:
            chances, densities = rows.parts(cells)
            if sign < 0:  # dividing by a chance that has underflowed would favour absurd worlds
                chances = [(group, _unless_lost(chance)) for group, chance in chances]
            logs: list[Part] = [(group, build.log_weight(chance)) for group, chance in chances]
            for group, log in logs + densities:
                if log.sampled:
                    span, where = row_place(dataset, int(at[0]))
                    message = (
                        f"{where}: the chance of `{group[-1]}` has no "
                        "closed form without its unmeasured causes"
                    )
                    raise error(
                        message, span, "measure them, or make them normal and their effects linear"
                    )
                values = {name: dataset.columns[name][at] for name in cells}
                total, impossible = sum_over_rows(
                    log, values, weights[at], f"{dataset.name} {kind}"
                )
                if impossible is not None:
                    raise _ruled_out(dataset, int(at[impossible]), group)
                sums.append((sign * discount(group), total))
    return build.weighted(sums)


def _unless_lost(chance: Vertex) -> Vertex:
    return build.select(build.compare(">", chance, build.const(1e-290)), chance, build.ONE)


def _check_ranges(compilation: Compilation, dataset: DataSet, rows: RowLikelihood) -> None:
    scope = compilation.scopes.by_name[dataset.population]
    for name, cells in dataset.columns.items():
        known = nodes.built(compilation, scope, name).mechanism.template
        wrong = (
            (cells < known.low - 1e-9) | (cells > known.high + 1e-9) | known.whole & (cells % 1 > 0)
        )
        if name not in rows.given and wrong.any():
            raise _ruled_out(dataset, int(wrong.argmax()), (name,))


def _ruled_out(dataset: DataSet, index: int, names: tuple[str, ...]) -> SgaError:
    span, where = row_place(dataset, index)
    row = row_at(dataset, index)
    shown = ", ".join(f"{name}={row[name]:g}" for name in names)
    hint = "correct the row, or loosen the equation or restriction that forbids it"
    return error(f"{where}: the model rules out {shown} with the rest of this row", span, hint)


def _check_missingness(dataset: DataSet, population: Population) -> None:
    def incomplete(name: str) -> bool:
        values: NDArray[np.float64] | None = dataset.columns.get(name)
        return values is None or bool(np.isnan(values).any())

    for node in population.nodes.values():
        if (
            node.missing in dataset.columns
            and incomplete(node.missing or "")
            and not node.declaration.value
        ):
            confounded = any(
                a.bidirected and node.name in (a.tail, a.head) for a in population.arrows
            )
            if confounded or any(map(incomplete, node.parents)):
                message = (
                    f"whether `{node.missing}` is missing depends on what is not always measured"
                )
                hint = f"give `{node.name}` an equation, so that the empty cells can be weighed"
                raise error(message, node.declaration.name.span, hint)


def own_case(call: ast.Call, data: ast.Data, place: Place) -> tuple[Vertex, Case]:
    dataset = dataset_of(place.compilation, data, call.span)
    if dataset.cases != 1:
        hint = "put the case in a `data` of its own; for any such case, list its features after `|`"
        raise error(
            f"`{dataset.name}` has {dataset.cases:g} cases, not one", call.given[0].span, hint
        )
    if dataset.population != place.scope.name and place.unplaced is None:
        raise error(
            f"`{dataset.name}` is a case in `{dataset.population}`",
            call.given[0].span,
            f"ask `in {dataset.population}`",
        )
    return case_given(call, dataset, row_at(dataset, 0), place)


def case_given(
    call: ast.Call, dataset: DataSet, row: dict[str, float], place: Place
) -> tuple[Vertex, Case]:
    """The chance in each world of a `case` query's event, for a case of `dataset` with this row."""
    compilation = place.compilation
    scope = compilation.scopes.by_name[dataset.population]
    for name in row:
        if nodes.built(compilation, scope, name).node.values is None:
            raise error(
                f"`case` needs nodes with few values, and `{name}` is not one", call.given[0].span
            )
    settings = tuple((name, build.const(row[name])) for name in sorted(dataset.randomized))
    place = place.but(scope=scope, kind="units", settings=settings, unplaced=None)
    seen = [
        build.compare(
            "==", nodes.value_under(compilation, scope, name, settings), build.const(value)
        )
        for name, value in row.items()
    ]
    event = expressions.truth(call.arguments[0], place)
    joint = averages.Units(place, call.span, build.conjunction(seen)).total(event)
    rows = RowLikelihood(compilation, scope, row, dataset.randomized, call.span)
    parts = [chance for _, chance in rows.chances(row)]
    # Part by part, so that they cancel against the same parts of the likelihood.
    value = build.mul(joint, *map(build.recip, parts))
    return value, Case(event, build.mul(build.ONE, *parts), dataset.name)
