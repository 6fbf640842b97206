"""Each file format, as rows of cells."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np

from sgalang.data.cells import Cell, Labelled, are_truths
from sgalang.data.formulas import uncomputed_formulas
from sgalang.diagnostics import Span, error
from sgalang.records import record

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PACKAGES = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
}
_ENCODINGS = ["utf-8", "windows-1252"]  # where no byte-order mark names one
_SAMPLE_CHARACTERS = 20_000


@record()
class Sheet:
    rows: Iterator[Sequence[Cell]]
    name: str | None = None  # in a workbook
    delimiter: str | None = None  # in a text file
    first_row: int = 1
    merged_rows: Sequence[
        tuple[int, int]
    ] = ()  # the first and last row of each merged cell, from 0
    uncomputed: str | None = None  # the address of a formula that has no value


def read_sheets(content: bytes, path: str, span: Span) -> list[Sheet]:
    ending = PurePosixPath(path).suffix.lower()
    if ending in WORKBOOKS:
        return _workbook(content, path, span)
    if ending in _PACKAGES:
        return [_labelled(content, path, span, *_PACKAGES[ending])]
    return [_delimited(content, path, span)]


def _delimited(content: bytes, path: str, span: Span) -> Sheet:
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in decoded:
        hint = 'save it as "CSV UTF-8" or as a workbook whose name ends in .xlsx'
        raise error(f"{path} is not text: it has null bytes", span, hint)
    sample, delimiter = decoded[:_SAMPLE_CHARACTERS], ","
    if any(sign in sample for sign in ";\t|"):  # the library is slow to load
        from clevercsv import Detector

        dialect = Detector().detect(sample, delimiters=",;\t|")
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
        uncomputed = uncomputed_formulas(content)
        for about in book.sheets_metadata:
            if about.visible != calamine.SheetVisibleEnum.Visible:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
            rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            # A merged cell shows its value beside every row that it spans.
            merged = sheet.merged_cell_ranges if merges else []
            for (top, left), (bottom, _) in merged:
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            cells = (list(map(cell, row)) for row in rows)
            spans = [(top, bottom) for (top, _), (bottom, _) in merged]
            sheets.append(
                Sheet(cells, about.name, merged_rows=spans, uncomputed=uncomputed.get(about.name))
            )
    except (calamine.CalamineError, BadZipFile, ParseError) as problem:
        hint = "open it in a spreadsheet program and save it again as .xlsx, with no password"
        raise error(f"cannot read {path} as a workbook: {problem}", span, hint) from None
    return sheets


def _labelled(content: bytes, path: str, span: Span, package: str, reader: str) -> Sheet:
    import pyreadstat

    read = partial(
        getattr(pyreadstat, reader), output_format="dict", disable_datetime_conversion=True
    )
    try:
        try:
            columns, about = read(io.BytesIO(content))
        except UnicodeError:  # Stata keeps the bytes of labels that were typed before version 14
            columns, about = read(io.BytesIO(content), encoding="LATIN1")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as problem:
        hint = f"save it again from {package}, or export it as CSV"
        raise error(f"cannot read {path} as a file of {package}: {problem}", span, hint) from None

    labels = about.variable_value_labels
    yes_or_no = {name for name in labels if are_truths(labels[name].values())}

    def cell(value: str | float | None, name: str) -> Cell:
        if isinstance(value, str):
            return value
        if value is None or math.isnan(value):
            return "."
        if about.readstat_variable_types[name] == "float":
            value = float(str(np.float32(value)))  # 0.1 as typed, not 0.10000000149
        label = labels.get(name, {}).get(value)
        return Labelled(float(value), label, name in yes_or_no) if label else float(value)

    def rows() -> Iterator[Sequence[Cell]]:
        yield list(columns)
        cells = ({value: cell(value, name) for value in set(columns[name])} for name in columns)
        read = [
            map(seen.__getitem__, columns[name]) for name, seen in zip(columns, cells, strict=True)
        ]
        yield from zip(*read, strict=True)

    return Sheet(rows(), first_row=0)  # observations are numbered from 1
