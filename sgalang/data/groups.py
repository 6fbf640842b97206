"""A column that names each row's cluster or site."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from sgalang.data.cells import Cell, Labelled, is_missing, loose, text
from sgalang.data.columns import InputColumn, InputTable
from sgalang.data.faults import BadCell


def groups_in(
    table: InputTable, column: InputColumn, role: str
) -> tuple[list[str], NDArray[np.float64]]:
    """The names in order, and each row's position among them."""
    uses = Counter(text(cell) for cell in column.cells if isinstance(cell, Labelled))

    def name_of(cell: Cell) -> str:
        # Two villages may share a Stata label, but never a code.
        if isinstance(cell, Labelled) and (role == "cluster" or uses[text(cell)] > 1):
            return text(cell.code)
        return re.sub(r"^(\d+)\.0$", r"\1", text(cell))  # as pandas writes a column with gaps

    names = sorted(set(map(name_of, column.cells)))
    codes, spellings = {name: at for at, name in enumerate(names)}, dict[str, str]()

    def code(cell: Cell) -> float:
        if is_missing(cell):
            raise BadCell(f"the {role} is missing", f"give every row its {role}")
        name = name_of(cell)
        key = loose(unicodedata.normalize("NFKC", name)).rstrip(".")
        if (first := spellings.setdefault(key.lstrip("0") if key.isdigit() else key, name)) != name:
            hint = f"spell one {role} one way, and two so that they differ by more"
            raise BadCell(f"`{name}` may or may not be the {role} `{first}`", hint)
        return codes[name]

    return names, table.convert(column, code)


def rows_by_group(names: list[str], codes: NDArray[np.float64]) -> dict[str, NDArray[np.intp]]:
    order = np.argsort(codes, kind="stable")
    parts = np.split(order, np.searchsorted(codes[order], np.arange(1, len(names))))
    return {name: rows for name, rows in zip(names, parts, strict=True) if rows.size}
