"""Each file format, as rows of cells."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from sgalang.data.cells import Cell, Labelled
from sgalang.diagnostics import Span, error

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SAMPLE_CHARACTERS = 20_000


@dataclass(frozen=True)
class Sheet:
    rows: Iterator[Sequence[Cell]]
    name: str | None = None  # in a workbook
    delimiter: str | None = None  # in a text file
    first_row: int = 1


def read_sheets(content: bytes, path: str, span: Span) -> list[Sheet]:
    ending = PurePosixPath(path).suffix.lower()
    if ending in WORKBOOKS:
        return _workbook(content, path, span)
    if ending == ".dta":
        return [_stata(content, path, span)]
    return [_delimited(content, path, span)]


def _delimited(content: bytes, path: str, span: Span) -> Sheet:
    from clevercsv import Detector

    resave = 'save it as "CSV UTF-8" or as a workbook whose name ends in .xlsx'
    try:
        decoded = content.decode("utf-8-sig")
    except UnicodeDecodeError as problem:
        line = problem.object.count(b"\n", 0, problem.start) + 1
        raise error(f"{path}, line {line}: the encoding is not UTF-8", span, resave) from None
    if "\0" in decoded:
        raise error(f"{path} is not UTF-8 text: it has null bytes", span, resave)
    dialect = Detector().detect(decoded[:_SAMPLE_CHARACTERS], delimiters=",;\t|")
    delimiter = (dialect and dialect.delimiter) or ","

    def rows() -> Iterator[list[str]]:
        lines = io.StringIO(decoded, newline=None)
        done = 0
        try:
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
                done += 1
                yield row
        except csv.Error as problem:
            message = f"{path}, row {done + 1}: a quoted cell does not end properly ({problem})"
            hint = 'close the quotation mark, and write one that is part of the text as ""'
            raise error(message, span, hint) from None

    return Sheet(rows(), delimiter=delimiter)


def _workbook(content: bytes, path: str, span: Span) -> list[Sheet]:
    import python_calamine as calamine

    def cell(value: object) -> Cell:
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, int | float):
            return float(value)
        return value.value if isinstance(value, calamine.CellError) else str(value)

    merges = not path.lower().endswith(".ods")  # the library cannot list them there
    sheets = []
    try:
        book = calamine.load_workbook(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.visible != calamine.SheetVisibleEnum.Visible:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
            rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            # A merged cell shows its value beside every row that it spans.
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            sheets.append(Sheet((list(map(cell, row)) for row in rows), about.name))
    except calamine.CalamineError as problem:
        hint = "open it in a spreadsheet program and save it again as .xlsx, with no password"
        raise error(f"cannot read {path} as a workbook: {problem}", span, hint) from None
    return sheets


def _stata(content: bytes, path: str, span: Span) -> Sheet:
    import pyreadstat

    try:
        columns, about = pyreadstat.read_dta(
            io.BytesIO(content), output_format="dict", disable_datetime_conversion=True
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as problem:
        hint = "save it again from Stata, or export it as CSV"
        raise error(f"cannot read {path} as a Stata file: {problem}", span, hint) from None

    def cell(value: str | float | None, name: str) -> Cell:
        if isinstance(value, str):
            return value
        if value is None or math.isnan(value):
            return "."
        if about.readstat_variable_types[name] == "float":
            value = float(str(np.float32(value)))  # 0.1 as typed, not 0.10000000149
        label = about.variable_value_labels.get(name, {}).get(value)
        return Labelled(float(value), label) if label else float(value)

    def rows() -> Iterator[Sequence[Cell]]:
        yield list(columns)
        cells = ({value: cell(value, name) for value in set(columns[name])} for name in columns)
        read = [
            map(seen.__getitem__, columns[name]) for name, seen in zip(columns, cells, strict=True)
        ]
        yield from zip(*read, strict=True)

    return Sheet(rows(), first_row=0)  # Stata numbers its observations from 1
