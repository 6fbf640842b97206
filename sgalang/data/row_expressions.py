"""`where:` and derived `columns:`: expressions over the cells of each row."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from sgalang.data.cells import Cell, is_missing, listed, loose, text, truth
from sgalang.data.columns import InputColumn, InputTable
from sgalang.diagnostics import did_you_mean, error
from sgalang.records import record
from sgalang.symbolic.functions import FUNCTIONS
from sgalang.symbolic.tape import Array
from sgalang.syntax import ast

_SIGNS: dict[str, Callable[..., Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le},
    **{">": operator.gt, ">=": operator.ge},
}
_OF_ONE: dict[str, Callable[..., Any]] = {name: each.apply for name, each in FUNCTIONS.items()}
_OF_ONE |= {"sqrt": np.sqrt, "log10": np.log10}
_FORMS = 'use `row.COLUMN`, numbers, "text", arithmetic, comparisons, `and`, `or`, `not` and `if`'


def headers_read(root: ast.Syntax) -> Iterator[str]:
    return (e.id for e in ast.walk(root) if isinstance(e, ast.Name) and e.owner == "row")


def filtered(table: InputTable, declaration: ast.Declaration) -> InputTable:
    """The rows that meet its `where`, if it has one. Commas do as well as `and`."""
    entry, whole = declaration.attribute("where"), table
    pending = list(entry.values) if entry else []
    while pending:  # a later condition need make no sense of the rows that are already out
        condition = pending.pop(0)
        if isinstance(condition, ast.Chain) and condition.ops[0] == "and":
            pending[:0] = condition.operands
            continue
        holds = _Reader(table, is_filter=True).claims(condition)
        if (unknown := np.isnan(holds)).any():
            first = f'row.{next(headers_read(condition))} != ""'
            raise table.error(
                int(unknown.argmax()),
                f"an empty cell leaves `{condition.span.text}` undecided",
                f"to leave such rows out, put `{first} and` before it",
            )
        if not holds.any():
            message = f"`where` leaves none of the {len(whole.rows):,} rows of {table.path}"
            columns = map(table.column, headers_read(condition))
            seen = (f"`{c.header}` has {listed(map(text, c.cells), 6)}" for c in columns)
            raise error(message, condition.span, next(seen, "loosen it"))
        table = table.at(np.flatnonzero(holds))
    return table


def derived(table: InputTable, expr: ast.Expr) -> InputColumn:
    """It is empty where a cell that it reads is."""
    return _Reader(table, is_filter=False).cells(expr)


@record()
class _Reader:
    """NaN stands for an empty cell. In a filter, that is simply unequal to any value."""

    table: InputTable
    is_filter: bool

    def cells(self, expr: ast.Expr) -> InputColumn:
        match expr:
            case ast.Name(header, "row"):
                return self.table.column(header, expr.span)
            case ast.Text(words):
                return InputColumn(words, (words,), np.zeros(len(self.table.rows), np.int32))
            case ast.If(condition, then, otherwise):
                holds, every = self.claims(condition), list[Cell]([""])
                codes = np.zeros(len(holds), np.int32)
                for branch, rows in ((then, holds == 1), (otherwise, holds == 0)):
                    own = _Reader(self.table.at(np.flatnonzero(rows)), self.is_filter).cells(branch)
                    codes[rows] = own.codes + len(every)
                    every += own.cells
                used, kinds = np.unique(codes, return_inverse=True)
                own_cells = tuple(every[at] for at in used)
                return InputColumn(expr.span.text, own_cells, kinds.astype(np.int32))
        values, kinds = np.unique(self.numbers(expr), return_inverse=True)
        cells = tuple("" if math.isnan(value) else value for value in values.tolist())
        return InputColumn(expr.span.text, cells, kinds.astype(np.int32))

    def claims(self, expr: ast.Expr) -> Array:
        values = self.numbers(expr)
        if (other := (values != 0) & (values != 1) & ~np.isnan(values)).any():
            message = f"`{expr.span.text}` is not true or false"
            raise self.table.error(int(other.argmax()), message, "compare it, as with `== 2`")
        return values

    @np.errstate(all="ignore")
    def numbers(self, expr: ast.Expr) -> Array:
        match expr:
            case ast.Number(value) | ast.Truth(value):
                return np.full(len(self.table.rows), float(value))
            case ast.Name(_, "row") | ast.Text() | ast.If():
                column = self.cells(expr)
                return self.table.convert(column, lambda cell: self._number(column, cell))
            case ast.Unary(sign, operand):
                return -self.numbers(operand) if sign == "-" else 1 - self.claims(operand)
            case ast.Chain(operands, ("and" | "or" as word, *_)):
                each, settling = np.array(list(map(self.claims, operands))), float(word == "or")
                rest = each.max(axis=0) if word == "or" else each.min(axis=0)
                return np.where((each == settling).any(axis=0) & self.is_filter, settling, rest)
            case ast.Compare():
                return self._compared(expr)
            case ast.Chain(operands, signs):
                parts = list(map(self.numbers, operands))
                found = parts[0]
                for sign_of, part in zip(signs, parts[1:], strict=True):
                    found = _SIGNS[sign_of](found, part)
            case ast.Power(base, exponent):
                parts = [self.numbers(base), self.numbers(exponent)]
                found = parts[0] ** parts[1]
            case ast.Call(ast.Name("min" | "max" as name), (_, _, *_) as arguments, ()):
                parts = list(map(self.numbers, arguments))
                found = reduce(np.minimum if name == "min" else np.maximum, parts)
            case ast.Call(ast.Name(name), (argument,), ()) if name in _OF_ONE:
                parts = [self.numbers(argument)]
                found = _OF_ONE[name](parts[0])
            case _:
                hint = f'write `row.{expr.id}` or "{expr.id}"' if isinstance(expr, ast.Name) else ""
                raise error("this cannot be read from a row", expr.span, hint or _FORMS)
        empty = np.isnan(parts).any(axis=0)
        if (broken := ~np.isfinite(found) & ~empty).any():
            message = f"`{expr.span.text}` is not a finite number"
            raise self.table.error(int(broken.argmax()), message, "use `if`, or `where:`")
        return np.where(empty, np.nan, found)

    def _number(self, column: InputColumn, cell: Cell) -> float:
        if is_missing(cell):
            return math.nan
        meant = truth(cell) if isinstance(cell, str) else None
        return self.table.number(column, cell) if meant is None else meant

    def _compared(self, expr: ast.Compare) -> Array:
        is_equality = expr.op in ("==", "!=")
        for words, other in ((expr.left, expr.right), (expr.right, expr.left)):
            if isinstance(words, ast.Text) and is_equality:
                same = self._matches(self.cells(other), words)
                return same if expr.op == "==" else 1 - same
        left, right = self.numbers(expr.left), self.numbers(expr.right)
        left = np.where(np.isclose(left, right, rtol=1e-12, atol=0), right, left)
        unknown = np.isnan(left + right) & (not (is_equality and self.is_filter))
        return np.where(unknown, np.nan, _SIGNS[expr.op](left, right))

    def _matches(self, column: InputColumn, words: ast.Text) -> Array:
        wanted = loose(words.value)
        same = [loose(cell) == wanted or (not wanted and is_missing(cell)) for cell in column.cells]
        # A misspelt word would quietly keep the rows that were to be left out.
        if (
            wanted
            and not any(same)
            and (near := did_you_mean(words.value, map(text, column.cells)))
        ):
            raise error(f"no row has `{words.value}` under `{column.header}`", words.span, near)
        unknown = [not self.is_filter and is_missing(cell) for cell in column.cells]
        return np.where(
            np.array(unknown, bool) & ~np.array(same, bool) & bool(wanted), np.nan, same
        )[column.codes]
