"""Numbers as people write them, with either decimal mark and with grouped thousands."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from sgalang.data.cells import Cell, Labelled, text
from sgalang.data.faults import BadCell


def _written_with(mark: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{2,3}})*[{grouping} '’]\d{{3}}"
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"([-+]?(?:{digits}))(?:[eE]([-+]?\d{{1,4}}))? ?(%?)", re.ASCII)


_PATTERNS = {".": _written_with(".", ","), ",": _written_with(",", ".")}
_TO_PYTHON = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_PLAIN = re.compile(r"-?\d{1,99}\.(?:\d{1,2}|\d{4,})", re.ASCII)


def plain_decimals(cells: Iterable[Cell]) -> list[float]:
    """Those that can only have a decimal point, as most measurements do; NaN for the rest."""
    is_plain = _PLAIN.fullmatch
    return [float(c) if isinstance(c, str) and is_plain(c) else math.nan for c in cells]


def readings(written: str) -> dict[str, float]:
    """The number under each decimal mark that can read it: `1,234` has two."""
    written = text(written).replace("−", "-")
    found = {}
    for mark, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(written):
            digits, exponent, percent = match.groups()
            power = int(exponent or 0) - (2 if percent else 0)
            found[mark] = float(f"{digits.translate(_TO_PYTHON[mark])}e{power}")
    return found


def marks_shown(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks of the numbers that have only one reading."""
    found = (readings(cell) for cell in cells if isinstance(cell, str))
    return {mark for reading in found if len(reading) == 1 for mark in reading}


class TwoReadings(BadCell):
    """A number that depends on which sign is the decimal mark."""


def number(cell: Cell, mark: str | None = None) -> float:
    """The finite number in a cell. `mark` settles those with two readings."""
    if not isinstance(cell, str):
        value = cell.code if isinstance(cell, Labelled) else cell
    elif not (found := readings(cell)):
        hint = "write digits alone, as in 1250.5 or 30%, with no unit"
        raise BadCell(f"`{text(cell)}` is not a number" if text(cell) else "it is empty", hint)
    elif len(set(found.values())) == 1:
        value = found.popitem()[1]
    elif mark:
        value = found[mark]
    else:
        small, large = sorted(found.values(), key=abs)
        raise TwoReadings(
            f"`{text(cell)}` could be a decimal or the number {large:.15g}",
            f"write {large:.15g} without a separator, or {small:.4f} with a fourth decimal; "
            "or save the table as .xlsx, which stores numbers as numbers",
        )
    if not math.isfinite(value):
        raise BadCell(f"`{text(cell)}` is too large a number", "correct it")
    return value
