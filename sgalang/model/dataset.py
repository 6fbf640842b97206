"""What users' tables hold: the rows of a `data` declaration, and an expert's answers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field

import numpy as np
from numpy.typing import NDArray

from sgalang.records import record
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast


@record(eq=False)
class DataSet:
    """Rows that are alike in every column (and cluster and weight) are kept once, and counted."""

    name: str
    declaration: ast.Data
    population: str
    path: str | None
    measured: tuple[str, ...]
    randomized: tuple[str, ...]
    selected: tuple[str, ...]
    columns: Mapping[str, NDArray[np.float64]]  # by node; NaN if empty; levels coded 0, 1, …
    counts: NDArray[np.float64]  # no entries for data without rows
    first_rows: NDArray[np.int64]  # where each row first stands: the file's row, or inline index
    clusters: NDArray[np.int64] | None
    weights: NDArray[np.float64] | None
    ignored_columns: tuple[str, ...]
    design_effects: Mapping[str, float] = field(default_factory=dict)  # the greatest, by node
    restored: Vertex | None = None  # of the log likelihood, by `compile.clustering`
    left_out: int = 0  # rows of the whole file, by `where`

    @property
    def cases(self) -> float:
        return float(self.counts.sum())


@record()
class ExpertTable:
    """`rows` follow `row_keys`; each has the probabilities of the node's values, in order."""

    expert: str
    certainty: float
    rows: tuple[tuple[float, ...], ...]


@record(eq=False)
class UnitsTable:
    """The distinct rows of `units from`."""

    declaration: ast.Units
    population: str
    columns: Mapping[str, NDArray[np.float64]]  # by node
    cases: NDArray[np.float64]  # what each row is worth
    left_out: int


@record()
class SiteFinding:
    """What one site's rows or published figure show alone, and the model's value for it."""

    study: str  # the `data` or `observe`
    site: str
    factor: str
    subject: str  # the outcome, or nothing for a published figure
    observed: float
    error: float
    value: Vertex
