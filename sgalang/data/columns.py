"""A table that has been read: its columns, their numbers, and errors that name a row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sgalang.data.cells import Cell, listed, matching, text
from sgalang.data.faults import BadCell
from sgalang.data.numbers import TwoReadings, marks_shown, number, plain_decimals
from sgalang.diagnostics import SgaError, Span, did_you_mean, error
from sgalang.records import record
from sgalang.syntax import ast

Header = tuple[str, Span]  # and where the model names it
_USUAL_MARK = {",": ".", ";": ","}  # by delimiter
_BAD_VALUES_SHOWN = 3  # in each column


@record(eq=False)
class InputColumn:
    """Each distinct cell is kept, and so converted, once."""

    header: str
    cells: tuple[Cell, ...]
    codes: NDArray[np.int32]  # for each row, a position in `cells`

    def __getitem__(self, index: int) -> Cell:
        return self.cells[int(self.codes[index])]

    @cached_property
    def decimals(self) -> NDArray[np.float64]:
        return np.array(plain_decimals(self.cells))

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that its cells show."""
        others = np.flatnonzero(np.isnan(self.decimals))
        shown = marks_shown(self.cells[at] for at in others.tolist())
        return shown | {"."} if len(others) < len(self.cells) else shown

    def filled(self) -> NDArray[np.bool_]:
        marks = [not isinstance(cell, str) or bool(cell.strip()) for cell in self.cells]
        return np.array(marks, dtype=np.bool_)[self.codes]

    def at(self, indices: NDArray[np.intp]) -> InputColumn:
        if len(indices) == len(self.codes):
            return self
        used, codes = np.unique(self.codes[indices], return_inverse=True)
        return InputColumn(self.header, tuple(self.cells[i] for i in used), codes.astype(np.int32))


@record(eq=False)
class InputTable:
    path: str
    span: Span  # where the model names the file
    columns: tuple[InputColumn, ...]
    rows: NDArray[np.int64]  # numbered as a spreadsheet program or Stata shows them
    delimiter: str | None
    _marks: dict[InputColumn, str | None] = field(default_factory=dict, init=False, repr=False)

    @property
    def headers(self) -> list[str]:
        return [column.header for column in self.columns]

    def column(self, name: str, named_at: Span | None = None) -> InputColumn:
        found = matching(name, self.headers)
        if len(found) == 1:
            return self.columns[found[0]]
        if found:
            message = f"{self.path} has {len(found)} columns named `{name}`"
            raise error(message, named_at or self.span, "rename or delete all but one")
        hint = did_you_mean(name, self.headers) or f"its columns are {listed(self.headers)}"
        raise error(f"{self.path} has no column `{name}`", named_at or self.span, hint)

    def at(self, indices: NDArray[np.intp]) -> InputTable:
        columns = tuple(column.at(indices) for column in self.columns)
        return replace(self, columns=columns, rows=self.rows[indices])

    def place(self, index: int) -> str:
        return f"{self.path}, row {self.rows[index]}"

    def error(self, index: int, message: str, hint: str) -> SgaError:
        return error(f"{self.place(index)}: {message}", self.span, hint)

    def cell_error(
        self, index: int, column: InputColumn, bad: BadCell, at: Span | None = None
    ) -> SgaError:
        message = f"{self.place(index)}, column `{column.header}`: {bad.message}"
        return error(message, at or self.span, bad.hint)

    def number(self, column: InputColumn, cell: Cell) -> float:
        """A cell of `column` as a number; raises BadCell."""
        try:
            return number(cell)
        except TwoReadings:
            if column not in self._marks:
                self._marks[column] = self._decimal_mark(column)
            return number(cell, self._marks[column])

    def convert(
        self, column: InputColumn, read: Callable[[Cell], float], any_number: bool = False
    ) -> NDArray[np.float64]:
        """`read` of every row, where `read` raises BadCell for a cell that will not do.

        If `any_number` will do, plain decimals are read without it.
        """
        values = column.decimals.copy() if any_number else np.full(len(column.cells), np.nan)
        bad: list[tuple[int, BadCell]] = []
        for code in np.flatnonzero(np.isnan(values)).tolist():
            try:
                values[code] = read(column.cells[code])
            except BadCell as problem:
                bad.append((code, problem))
                if len(bad) == _BAD_VALUES_SHOWN:
                    break
        if bad:
            errors = [self._wherever(code, column, problem) for code, problem in bad]
            raise SgaError(*(diagnostic for e in errors for diagnostic in e.diagnostics))
        return values[column.codes]

    def _wherever(self, code: int, column: InputColumn, bad: BadCell) -> SgaError:
        first, *others = np.flatnonzero(column.codes == code).tolist()
        also = f" (and in {len(others):,} more row{'s' * (len(others) > 1)})" if others else ""
        return self.cell_error(first, column, BadCell(bad.message + also, bad.hint))

    def _decimal_mark(self, column: InputColumn) -> str | None:
        """What the file itself shows `1.234` or `1,234` to mean in this column, if anything."""
        usual = _USUAL_MARK.get(self.delimiter or "")
        shown = column.marks
        if not shown and self._marks_anywhere:
            shown = self._marks_anywhere | ({usual} if usual else set())
        # Plain CSV has decimal points; but beside `500`, `1.200` may well be thousands.
        if not shown and usual == ".":
            written = [text(cell) for cell in column.cells]
            if not any("," in cell or cell.lstrip("-0").isdigit() for cell in written):
                return "."
        return next(iter(shown)) if len(shown) == 1 else None

    @cached_property
    def _marks_anywhere(self) -> set[str]:
        return {mark for column in self.columns for mark in column.marks}


def header_in(values: tuple[ast.Expr, ...], span: Span) -> Header:
    match values:
        case (ast.Name(header, None) | ast.Text(header),):
            return header, values[0].span
    raise error("this must name one column", span, 'write its header, as in "village"')
