"""A `data` declaration, as distinct rows with counts."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sgalang.data.cases import WrittenCases, inline_cases, measurable, without_empty
from sgalang.data.faults import Faults
from sgalang.data.file_cases import FILE_ATTRIBUTES, file_cases
from sgalang.data.groups import rows_by_group
from sgalang.diagnostics import Span, did_you_mean, error
from sgalang.files import Files
from sgalang.model import Population
from sgalang.model.dataset import DataSet
from sgalang.syntax import ast


def read_datasets(
    declaration: ast.Data, populations: Sequence[Population], files: Files
) -> list[DataSet]:
    """One; or, for data `in each` site, one for each of these sites that has rows."""
    key = meaning_of(declaration, populations)
    return files.once(key, partial(_read, declaration, populations, files))


def meaning_of(declaration: ast.Syntax, populations: Sequence[Population]) -> Hashable:
    """All that the reading of its rows rests on."""
    nodes = (
        (each.name, node.name, node.latent, node.levels, node.values, node.missing)
        for each in populations
        for node in each.nodes.values()
    )
    return declaration, declaration.span, *nodes


def _read(declaration: ast.Data, populations: Sequence[Population], files: Files) -> list[DataSet]:
    faults, population = Faults(), populations[0]
    named = {
        key: _named_nodes(declaration, key, population, faults)
        for key in ("measured", "randomized", "selected")
    }
    _check_form(declaration, faults)
    with faults.caught():
        if declaration.path:
            cases = file_cases(declaration, declaration.path, population, named["measured"], files)
        else:
            cases = inline_cases(declaration, population, named["measured"])
    faults.raise_any()

    if declaration.path or declaration.rows:
        cases = _with_missing_indicators(cases.without_empty_counts(), declaration, population)
        _check_design(cases, declaration, named, faults)
        faults.raise_any()
        measured = set(cases.columns)
    else:
        measured = set(named["measured"]) or {
            n.name for n in population.nodes.values() if not n.latent
        }

    if cases.sites is None:
        return [_dataset(declaration, population, cases, measured, named)]
    by_name, found = {each.name: each for each in populations}, []
    for site, rows in rows_by_group(cases.site_names, cases.sites).items():
        if site not in by_name:
            span, place = _place(declaration, cases.path, cases.rows[rows[0]])
            hint = "add it to the table of sites, or spell it as that does"
            faults.add(
                error(
                    f"{place}: there is no site `{site}`", span, did_you_mean(site, by_name) or hint
                )
            )
        else:
            found.append(_dataset(declaration, by_name[site], cases.at(rows), measured, named))
    faults.raise_any()
    return found


def _dataset(
    declaration: ast.Data,
    population: Population,
    cases: WrittenCases,
    measured: set[str],
    named: dict[str, dict[str, Span]],
) -> DataSet:
    columns = {name: cases.columns[name] for name in population.nodes if name in cases.columns}
    extras = [column for column in (cases.clusters, cases.weights) if column is not None]
    first, group = distinct_rows([*columns.values(), *extras], len(cases.counts))
    return DataSet(
        name=declaration.name.id + f".{population.name}" * declaration.each,
        declaration=declaration,
        population=population.name,
        path=cases.path,
        measured=tuple(name for name in population.nodes if name in measured),
        randomized=tuple(named["randomized"]),
        selected=tuple(named["selected"]),
        columns={name: column[first] for name, column in columns.items()},
        counts=np.bincount(group, weights=cases.counts).astype(np.float64),
        first_rows=cases.rows[first],
        clusters=None if cases.clusters is None else cases.clusters[first].astype(np.int64),
        weights=None if cases.weights is None else cases.weights[first],
        ignored_columns=cases.ignored_columns,
        left_out=cases.left_out,
    )


def row_place(dataset: DataSet, index: int) -> tuple[Span, str]:
    """Where to point for one of the distinct rows, and its name: `trial.csv, row 12`."""
    return _place(dataset.declaration, dataset.path, int(dataset.first_rows[index]))


def _place(declaration: ast.Data, path: str | None, row: int) -> tuple[Span, str]:
    if declaration.path:
        return declaration.path.span, f"{path}, row {row}"
    return declaration.rows[row].span, f"`{declaration.name.id}`, row {row + 1}"


def _named_nodes(
    declaration: ast.Data, key: str, population: Population, faults: Faults
) -> dict[str, Span]:
    attribute = declaration.attribute(key)
    nodes = {}
    for value in attribute.values if attribute else ():
        with faults.caught():
            nodes[measurable(value, population).name] = value.span
    return nodes


def _check_form(declaration: ast.Data, faults: Faults) -> None:
    if declaration.path and declaration.rows:
        message = f"`{declaration.name.id}` has both a file and rows of its own"
        faults.add(error(message, declaration.rows[0].span, "make them two `data` declarations"))
    if declaration.each != bool(declaration.attribute("site")):
        hint = 'write both: `data NAME in each TABLE from "file.csv" { site: COLUMN }`'
        faults.add(error("`in each` and `site:` go together", declaration.name.span, hint))
    for attribute in declaration.attributes:
        if attribute.key.id in FILE_ATTRIBUTES and not declaration.path:
            message = f"`{attribute.key.id}` is about the columns of a file, and there is no file"
            hint = f'write `data {declaration.name.id} from "file.csv"`, or delete this'
            faults.add(error(message, attribute.span, hint))


def _with_missing_indicators(
    cases: WrittenCases, declaration: ast.Data, population: Population
) -> WrittenCases:
    """A `missing:` node is 1 just where its node is empty, so it needs no column of its own."""
    for node in population.nodes.values():
        if node.missing in cases.columns and not node.latent:
            absent = np.isnan(cases.columns[node.missing]).astype(np.float64)
            wrong = cases.columns.get(node.name, absent) == 1 - absent
            if wrong.any():
                span, place = _place(declaration, cases.path, cases.rows[wrong.argmax()])
                message = f"{place}: `{node.name}` must be 1 just where `{node.missing}` is empty"
                raise error(message, span, f"leave `{node.name}` out: it is worked out for you")
            cases.columns[node.name] = absent
    return cases


def _check_design(
    cases: WrittenCases, declaration: ast.Data, named: dict[str, dict[str, Span]], faults: Faults
) -> None:
    if not cases.counts.size:
        message = f"`{declaration.name.id}` has no cases: every count is 0"
        faults.add(error(message, declaration.name.span, "give the counts, or delete the rows"))
    for key, nodes in named.items():
        for name, named_at in nodes.items():
            hint = f"give its value, or take it out of `{key}`"
            if name not in cases.columns:
                faults.add(error(f"`{name}` is {key}, but the data do not have it", named_at, hint))
            elif key != "measured" and (empty := np.isnan(cases.columns[name])).any():
                span, place = _place(declaration, cases.path, cases.rows[empty.argmax()])
                if cases.path:
                    hint = f"give its value, or leave such rows out: {without_empty(cases, name)}"
                faults.add(error(f"{place}: `{name}` is {key}, but has no value", span, hint))


def distinct_rows(
    columns: list[NDArray[np.float64]], length: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first of each kind of row, and each row's kind; sorted, so row order moves no answer."""
    key = np.zeros(length, dtype=np.int64)
    for column in columns:
        values = np.unique(column)
        if int(key.max() + 1) * len(values) >= 2**62:
            key = np.unique(key, return_inverse=True)[1]
        key = key * len(values) + np.searchsorted(values, column)
        if len(values) == length:  # each row is a kind of its own
            break
    _, first, group = np.unique(key, return_index=True, return_inverse=True)
    return first, group
