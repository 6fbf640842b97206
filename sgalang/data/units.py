"""The rows of `units from`, and how far the data of a trial cover them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sgalang.data.cases import measurable, without_empty
from sgalang.data.design import kish_counts
from sgalang.data.file_cases import file_cases
from sgalang.data.rows import distinct_rows, meaning_of
from sgalang.diagnostics import error
from sgalang.files import Files
from sgalang.model import Population
from sgalang.model.dataset import DataSet, UnitsTable
from sgalang.rounding import FEWEST_IN_A_MEAN, percent
from sgalang.symbolic.tape import Array
from sgalang.syntax import ast

_UNCOVERED = 0.05  # of the target, from which it is said
_MOST_VALUES, _CASES_A_CELL = 12, 20
_CURVE_DIGITS = 24
_SELDOM = 0.002  # of a trial's cases lie beyond what it covers, at each end


def read_units(declaration: ast.Units, population: Population, files: Files) -> UnitsTable:
    key = meaning_of(declaration, [population])
    return files.once(key, partial(_read, declaration, population, files))


def _read(declaration: ast.Units, population: Population, files: Files) -> UnitsTable:
    entry, path = declaration.attribute("measured"), declaration.path
    measured = [measurable(name, population).name for name in (entry.values if entry else ())]
    cases = file_cases(declaration, path, population, measured, files).without_empty_counts()
    for name in (name for name in measured if name not in cases.columns):
        raise error(f"{cases.path} has no column for `{name}`", path.span, "name it in `columns`")
    if not cases.counts.size:
        raise error(f"{cases.path} has no cases", path.span, "give some row a count above 0")
    for name, values in cases.columns.items():
        if (empty := np.isnan(values)).any():
            message = f"{cases.path}, row {cases.rows[empty.argmax()]}: `{name}` is empty"
            hint = f"fill it in, or leave such rows out: {without_empty(cases, name)}"
            raise error(message, path.span, hint)
    columns = dict(sorted(cases.columns.items()))
    first, kinds = distinct_rows(list(columns.values()), len(cases.counts))
    worth = np.bincount(kinds, kish_counts(cases.counts, cases.weights)).astype(np.float64)
    order = _z_order([values[first] for values in columns.values()])
    distinct = {name: values[first[order]] for name, values in columns.items()}
    return UnitsTable(declaration, population.name, distinct, worth[order], cases.left_out)


def _z_order(columns: Sequence[Array]) -> NDArray[np.intp]:
    """Neighbours along a Morton curve are alike in every column, so even picks balance them all."""
    size, digits = len(columns[0]), max(_CURVE_DIGITS // len(columns), 1)
    middles = []
    for values in columns[:_CURVE_DIGITS]:
        _, kinds, counts = np.unique(values, return_inverse=True, return_counts=True)
        middles.append(((counts.cumsum() - counts / 2) / size * 2**digits).astype(int)[kinds])
    codes = np.zeros(size, dtype=np.int64)
    for digit, each in product(reversed(range(digits)), middles):
        codes = codes << 1 | each >> digit & 1
    return np.argsort(codes, kind="stable")


def gaps_in_cover(table: UnitsTable, study: str, sites: Sequence[DataSet]) -> Iterator[str]:
    """Where the table's units are like few or none of the cases of one `data`."""
    counts = np.concatenate([each.counts for each in sites])
    seen = {
        name: np.concatenate([each.columns[name] for each in sites])
        for name in table.columns
        if name in sites[0].columns
    }
    few = [n for n in seen if len(np.unique(np.r_[seen[n], table.columns[n]])) <= _MOST_VALUES]
    unlike = {
        n: _unmatched([seen[n]], counts, [table.columns[n]])
        if n in few
        else _beyond(seen[n], counts, table.columns[n])
        for n in seen
    }
    at_fault = [n for n, rows in unlike.items() if rows.any()]
    outside = np.any([np.zeros(len(table.cases), dtype=bool), *unlike.values()], axis=0)
    # Among very many cells, most are sparse in any trial.
    cells = np.prod([float(len(np.unique(table.columns[n]))) for n in few])
    if len(few) > 1 and cells * _CASES_A_CELL <= counts.sum():
        jointly = _unmatched([seen[n] for n in few], counts, [table.columns[n] for n in few])
        at_fault += few * bool((jointly & ~outside).any())
        outside |= jointly
    if (share := float(table.cases @ outside / table.cases.sum())) >= _UNCOVERED:
        names = ", ".join(f"`{name}`" for name in dict.fromkeys(at_fault))
        yield (
            f"{percent(share)} of `{table.population}` lies where `{study}` had few or no cases, "
            f"by {names}. For them, the answer rests on the equations alone"
        )


def _unmatched(seen: list[Array], counts: Array, wanted: list[Array]) -> np.ndarray:
    both = [np.nan_to_num(np.r_[a, b], nan=np.inf) for a, b in zip(seen, wanted, strict=True)]
    _, kinds = distinct_rows(both, len(both[0]))
    cases = np.bincount(kinds[: len(counts)], counts, kinds.max() + 1)
    return np.asarray(cases[kinds[len(counts) :]] < FEWEST_IN_A_MEAN)


def _beyond(seen: Array, counts: Array, wanted: Array) -> np.ndarray:
    order = np.argsort(seen)[: np.count_nonzero(~np.isnan(seen))]
    passed = np.r_[0, np.cumsum(counts[order])]
    below = passed[np.searchsorted(seen[order], wanted, "left")]
    up_to = passed[np.searchsorted(seen[order], wanted, "right")]
    fewest = max(_SELDOM * passed[-1], min(FEWEST_IN_A_MEAN, passed[-1] / 100))
    return np.asarray((up_to < fewest) | (passed[-1] - below < fewest))
