"""The one reader of users' tables: it finds the header, and keeps each row's true number."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice

import numpy as np

from sgalang.data.cells import Cell, is_word, listed, loose, matching, text
from sgalang.data.columns import InputColumn, InputTable
from sgalang.data.formats import WORKBOOKS, Sheet, read_sheets
from sgalang.diagnostics import Span, error
from sgalang.files import MAX_TABLE_BYTES, Files
from sgalang.syntax import ast

MAX_CELLS = 20_000_000
HEADER_WITHIN = 50  # rows
_BLOCK = 512  # rows; small enough to stay in the cache and out of the garbage collector's way
_SUMMARIES = frozenset({"total", "totals", "grand_total", "sum", "mean", "average"})


def read_table(
    files: Files, path: ast.Text, expected: Collection[str] = (), any_header: bool = False
) -> InputTable:
    """The table at `path`, or at `book.xlsx#Sheet`.

    The header is the row with the most `expected` names. If none has any, `any_header` takes the
    row that looks most like one.
    """
    written, _, sheet_name = path.value.rpartition("#")
    if not written.lower().endswith(WORKBOOKS):
        written, sheet_name = path.value, ""
    file = files.locate(written, path.span)
    sheets = read_sheets(files.read(file, path.span, MAX_TABLE_BYTES), file, path.span)
    if sheet_name:
        names = [sheet.name or "" for sheet in sheets]
        sheets = [sheets[position] for position in matching(sheet_name, names)]
        if not sheets:
            hint = f"its visible sheets are {listed(names)}"
            raise error(f"{file} has no sheet `{sheet_name}`", path.span, hint)

    keys = {loose(name) for name in expected}
    tops = [list(islice(sheet.rows, HEADER_WITHIN)) for sheet in sheets]
    if any_header and not any(loose(cell) in keys for top in tops for row in top for cell in row):
        keys = set()
    scored = [_from_header(sheet, top, keys) for sheet, top in zip(sheets, tops, strict=True)]
    # A sheet of notes, or a list of variables, has one name a row at most.
    enough = 2 if any(score > 1 for score, _ in scored) else 1
    found = [sheet for score, sheet in scored if score >= enough]
    if not found:
        hint = f"name the columns in one of its first {HEADER_WITHIN} rows"
        wanted = f" that names any of {listed(expected)}" if expected else ""
        raise error(f"{file} has no header row{wanted}", path.span, hint)
    if len(found) > 1:
        message = f"{file} has a table on several sheets: {listed(s.name or '' for s in found)}"
        raise error(message, path.span, f'say which: "{written}#{found[0].name}"')
    place = f"{file}#{found[0].name}" if sheet_name else file
    if found[0].uncomputed:
        message = f"{place}: the formula in {found[0].uncomputed} has never been computed"
        raise error(message, path.span, "open the workbook in a spreadsheet program and save it")
    table = _gather(found[0], place, path.span)
    _refuse_summary_row(table)
    return table


def _from_header(sheet: Sheet, top: list[Sequence[Cell]], keys: set[str]) -> tuple[int, Sheet]:
    """How many names the header has, and the sheet without what stands above it."""
    scores = [
        len(keys.intersection(map(loose, row))) if keys else sum(map(is_word, row)) for row in top
    ]
    if not any(scores):
        return 0, sheet
    widths = [sum(bool(text(cell)) for cell in row[1:]) for row in top]  # a corner may be empty
    best = [at for at, score in enumerate(scores) if score == max(scores)]
    start = next((at for at in best if widths[at]), best[0])  # a title may be a column's name
    if not keys and max(widths):
        start = min(start, widths.index(max(widths)))  # years are names too
    last = min(max([start, *(b for a, b in sheet.merged_rows if a <= start <= b)]), len(top) - 1)

    def name(column: int) -> Cell:
        """Where the header takes several rows, an expected name, or else the lowest."""
        above = top[max(start - 1, 0) : start] if not text(top[start][column]) else []
        stack = [row[column] for row in top[start : last + 1] if text(row[column])]
        known = [*stack, *(row[column] for row in above if column < len(row) and any(row[1:]))]
        return next((cell for cell in known if loose(cell) in keys), stack[-1] if stack else "")

    rows = chain([list(map(name, range(len(top[start]))))], top[last + 1 :], sheet.rows)
    return max(scores), replace(sheet, rows=rows, first_row=sheet.first_row + last)


def _gather(sheet: Sheet, place: str, span: Span) -> InputTable:
    headers = [text(cell) for cell in next(sheet.rows)]
    distinct: list[dict[Cell, int]] = [defaultdict(count().__next__) for _ in headers]
    codes: list[list[int]] = [[] for _ in headers]
    rows = _of_equal_length(sheet, len(headers), place, span)
    while block := list(islice(rows, _BLOCK)):
        # Cells past the header are empty, so the shorter side may end the pairing.
        for seen, coded, cells in zip(distinct, codes, zip(*block, strict=False), strict=False):
            coded.extend(map(seen.__getitem__, cells))
        if len(codes[0]) * len(codes) > MAX_CELLS:
            hint = "delete the columns that name no node, or give alike rows once with `count:`"
            raise error(f"{place} is past the limit of {MAX_CELLS:,} cells", span, hint)

    columns = [
        InputColumn(header, tuple(seen), np.array(coded, dtype=np.int32))
        for header, seen, coded in zip(headers, distinct, codes, strict=True)
    ]
    filled = [column.filled() for column in columns]
    kept = np.flatnonzero(np.any(filled, axis=0))
    if not kept.size:
        raise error(f"{place} has no rows below its header", span, "add the rows and save it")
    used = [c.at(kept) for c, cells in zip(columns, filled, strict=True) if c.header or cells.any()]
    return InputTable(place, span, tuple(used), kept + sheet.first_row + 1, sheet.delimiter)


def _of_equal_length(sheet: Sheet, width: int, place: str, span: Span) -> Iterator[Sequence[Cell]]:
    """A row with a cell too few or too many would put values under the wrong headers."""
    length = None  # of the first row, which may end in separators that the header lacks
    for number, row in enumerate(sheet.rows, sheet.first_row + 1):
        if len(row) == width == length:
            yield row
        elif not any(map(text, row)):
            yield [""] * width
        elif len(row) >= width and length in (None, len(row)) and not any(map(text, row[width:])):
            length = len(row)
            yield row
        else:
            hint = (
                f"put quotation marks around a value that holds a `{sheet.delimiter}`"
                if len(row) > (length or width)
                else "keep the separator of each empty cell, and delete any notes below the table"
            )
            cells = f"{len(row)} cell{'s' * (len(row) != 1)}"
            message = f"{place}, row {number}: {cells}, but the rows above have {length or width}"
            raise error(message, span, hint)


def _refuse_summary_row(table: InputTable) -> None:
    """A row of totals, labelled in a column that nothing reads, would pass for one more case."""
    column = next(column for column in table.columns if text(column[-1]))
    if loose(column[-1]) in _SUMMARIES and np.count_nonzero(column.codes == column.codes[-1]) == 1:
        message = f"`{text(column[-1])}` looks like a summary of the rows above"
        raise table.error(-1, message, "delete that row, or rename it if it is a row like the rest")
