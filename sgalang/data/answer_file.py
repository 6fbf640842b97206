"""The rows of an answers file."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from weakref import WeakKeyDictionary

from sgalang.data.cells import Cell, is_missing, listed, loose, matching, text
from sgalang.data.columns import InputColumn, InputTable
from sgalang.data.export import FORMULA_SIGNS
from sgalang.data.faults import BadCell, Faults
from sgalang.data.numbers import TwoReadings
from sgalang.data.table import read_table
from sgalang.diagnostics import SgaError
from sgalang.files import Files
from sgalang.records import record
from sgalang.syntax import ast

HEADERS = ("expert", "node", "given", "level", "probability", "certainty")

RECORDED = ("question", "population", "setting")  # what the forms add: as each answer was asked
# How many cases' worth of experience each word stands for.
CERTAINTY_SCALE = {"very low": 2, "low": 5, "medium": 10, "high": 30, "very high": 100}


@record()
class AnswerRow:
    expert: str
    given: str
    level: str
    probability: float | None
    certainty: float | None
    question: str
    population: str
    setting: str
    table: InputTable
    index: int

    @property
    def place(self) -> str:
        return self.table.place(self.index)

    def error(self, message: str, hint: str) -> SgaError:
        return self.table.error(self.index, message, hint)


ByNode = Mapping[str, list[AnswerRow]]

_parsed: WeakKeyDictionary[Files, dict[str, ByNode | SgaError]] = WeakKeyDictionary()


def answers_in(files: Files, path: ast.Text) -> ByNode:
    """Each file is parsed once for a model, however many nodes name it."""
    parsed = _parsed.setdefault(files, {})
    file = files.locate(path.value, path.span)
    if file not in parsed:
        try:
            parsed[file] = _parse(read_table(files, path, HEADERS))
        except SgaError as problem:
            parsed[file] = SgaError(*problem.diagnostics)  # a traceback would keep `files` alive
    found = parsed[file]
    if isinstance(found, SgaError):
        raise SgaError(*found.diagnostics)
    return found


def _parse(table: InputTable) -> ByNode:
    faults = Faults()
    with faults.caught():
        probabilities = _numbers(table, "probability", _probability)
    with faults.caught():
        certainties = _numbers(table, "certainty", _certainty)
    with faults.caught():
        experts, nodes, givens, levels = (_texts(table, header) for header in HEADERS[:4])
        recorded = list(zip(*(_texts(table, header) for header in RECORDED), strict=True))
    faults.raise_any()

    # Someone who fills in a sheet alone writes their name once.
    everyone = {loose(expert): expert for expert in experts if expert}
    alone = next(iter(everyone.values())) if len(everyone) == 1 else ""
    by_node = defaultdict(list)
    for index, node in enumerate(nodes):
        expert, probability = experts[index] or alone, probabilities[index]
        if probability is not None and not (expert and node):
            lacking = "node" if expert else "expert"
            raise table.error(index, f"this answer names no {lacking}", f"fill in `{lacking}`")
        if node:
            cells = expert, givens[index], levels[index], probability, certainties[index]
            question, population, setting = recorded[index]
            by_node[node].append(AnswerRow(*cells, question, population, setting, table, index))
    return dict(by_node)


def _texts(table: InputTable, header: str) -> list[str]:
    if header in ("given", "level", *RECORDED) and not matching(header, table.headers):
        return [""] * len(table.rows)
    column = table.column(header)
    escaped = tuple(f"'{sign}" for sign in FORMULA_SIGNS)
    words = [word[1:] if word.startswith(escaped) else word for word in map(text, column.cells)]
    return [words[code] for code in column.codes]


def _numbers(
    table: InputTable, header: str, read: Callable[[InputTable, InputColumn, Cell], float]
) -> list[float | None]:
    column = table.column(header)
    filled = partial(read, table, column)
    values = table.convert(column, lambda cell: math.nan if is_missing(cell) else filled(cell))
    return [None if math.isnan(value) else value for value in values.tolist()]


def _probability(table: InputTable, column: InputColumn, cell: Cell) -> float:
    value = table.number(column, cell)
    if not 0 <= value <= 1:
        hint = f"write {value:g}% or {value / 100:g}" if 1 < value <= 100 else "write 0% to 100%"
        raise BadCell(f"`{text(cell)}` is not a probability", hint)
    return value


def _certainty(table: InputTable, column: InputColumn, cell: Cell) -> float:
    if found := matching(cell, CERTAINTY_SCALE):
        return list(CERTAINTY_SCALE.values())[found[0]]
    try:
        cases = table.number(column, cell)
    except TwoReadings:
        raise
    except BadCell:
        cases = 0
    # `80%` and 0.8 are degrees of confidence; as cases they would mean next to none.
    if cases < 1 or "%" in text(cell):
        hint = f"write a number of cases, 1 or more, or one of {listed(CERTAINTY_SCALE)}"
        raise BadCell(f"`{text(cell)}` is not a certainty", hint)
    return cases
