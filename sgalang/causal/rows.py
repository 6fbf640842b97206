"""The rows of every study in one table, and estimates as functions of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgalang.causal.formula import Slots, Term, fixed
from sgalang.causal.notation import Notation
from sgalang.model import Node
from sgalang.model.dataset import DataSet
from sgalang.model.trees import evaluate
from sgalang.records import record
from sgalang.rounding import FEWEST_IN_A_MEAN, are_whole

Floats = NDArray[np.floating[Any]]
Index = NDArray[np.intp]
Mask = NDArray[np.bool_]

MAX_VALUES = 12  # a node with more values than this, and no list of them, is continuous


class NoEstimate(Exception):
    """The formula is right, but these rows cannot be put into it. The message says why."""


@dataclass
class EmptyStratum(Exception):
    term: Term
    values: Mapping[str, float]

    def in_words(self, notation: Notation) -> str:
        where = ", ".join(f"{n}={notation.value(n, at)}" for n, at in sorted(self.values.items()))
        cases = f"cases with {where}" if where else "usable cases"
        return f"`{self.term.study.name}` has no {cases}, which {notation.term(self.term)} needs"


@record()
class Overlap:
    """How many cases a term reads, and how many unweighted ones would be as informative."""

    term: Term
    cases: float
    effective: float


@record()
class RowEstimate:
    value: float
    influence: Floats  # how far one case of each row moves the value
    overlaps: tuple[Overlap, ...] = ()
    warnings: tuple[str, ...] = ()
    regressed_on: frozenset[str] = frozenset()  # the covariates, if it is doubly robust


def combined(value: float, parts: Sequence[RowEstimate], slopes: Iterable[float]) -> RowEstimate:
    """A function of estimates, by the delta method."""
    return RowEstimate(
        value,
        np.sum([slope * part.influence for slope, part in zip(slopes, parts, strict=True)], axis=0),
        tuple(overlap for part in parts for overlap in part.overlaps),
        tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
        frozenset().union(*(part.regressed_on for part in parts)),
    )


@record()
class Rows:
    columns: Mapping[str, Floats]  # NaN where a study does not have the node, or a cell is empty
    of_study: Mapping[str, Mask]
    counts: Floats
    weights: Floats  # of one case
    clusters: NDArray[np.int64]  # -1 where cases are independent
    values: Mapping[str, Floats] = field(default_factory=dict)  # of each discrete node

    @staticmethod
    def of(datasets: Iterable[DataSet], nodes: Mapping[str, Node]) -> Rows:
        filled = [data for data in datasets if data.cases]

        def stacked(parts: Iterable[Any]) -> Any:
            sized = (np.broadcast_to(p, d.counts.shape) for p, d in zip(parts, filled, strict=True))
            return np.concatenate([np.empty(0), *sized])

        present = dict.fromkeys(node for data in filled for node in data.columns)
        columns = {n: stacked(data.columns.get(n, np.nan) for data in filled) for n in present}
        study = stacked(range(len(filled)))
        cluster = stacked(-1 if data.clusters is None else data.clusters for data in filled)
        counts = stacked(data.counts for data in filled)
        return Rows(
            columns,
            {data.name: study == index for index, data in enumerate(filled)},
            counts,
            stacked(map(_weights, filled)),
            np.where(cluster < 0, -1, cluster * len(filled) + study).astype(np.int64),
            {
                name: values
                for name, column in columns.items()
                if (values := _values(column, counts, nodes[name])) is not None
            },
        )

    def complete(self, nodes: Iterable[str]) -> Mask:
        mask = self.counts * self.weights > 0
        for node in nodes:
            mask &= ~np.isnan(self.columns[node])
        return mask

    def matching(self, slots: Slots) -> Mask:
        mask = np.ones(len(self.counts), dtype=bool)
        for node, value in fixed(slots).items():
            mask &= self.columns[node] == value
        return mask

    def for_term(self, term: Term, studies: Iterable[str]) -> Mask:
        """The rows among which the term is a share or a mean."""
        # P(Y, Y is not missing) is a share of all rows, those without Y too.
        gaps = {n for n in term.subjects if (term.study.indicators.get(n), 0.0) in term.outcomes}
        sources: Mask = np.any([self.of_study[name] for name in studies], axis=0)
        return sources & self.complete(term.nodes - gaps) & self.matching(term.given)

    def outcome(self, term: Term, mask: Mask) -> Floats:
        if term.mean is None:
            return 1.0 * self.matching(term.outcomes)[mask]
        values: Floats = evaluate(term.mean, lambda node: self.columns[node][mask])
        if not np.isfinite(values).all():
            raise NoEstimate(
                f"what is averaged is not a number in some rows of `{term.study.name}`"
            )
        return values

    def without_incomplete(self, measured: Mapping[str, Iterable[str]]) -> Rows:
        """Listwise deletion, given what each study measures."""
        whole = [self.of_study[name] & self.complete(nodes) for name, nodes in measured.items()]
        return replace(self, counts=self.counts * np.any(whole, axis=0))

    def standard_error(self, influence: Floats) -> float:
        alone = self.clusters < 0
        variance = float(self.counts[alone] @ influence[alone] ** 2)
        if groups := self.clusters_in(influence):
            totals = np.bincount(self.clusters[~alone], (self.counts * influence)[~alone])
            variance += float(totals @ totals) * groups / max(groups - 1, 1)
        return float(np.sqrt(variance))

    def clusters_in(self, influence: Floats) -> int:
        return len(np.unique(self.clusters[(self.clusters >= 0) & (influence != 0)]))


def _weights(data: DataSet) -> Floats | float:
    """Scaled to sum to the effective sample size, which is a study's say when it is pooled."""
    if data.weights is None:
        return 1.0
    return data.weights * float(data.counts @ data.weights / (data.counts @ data.weights**2))


def _values(column: Floats, counts: Floats, node: Node) -> Floats | None:
    seen = np.unique(column[~np.isnan(column)])
    listed = range(len(node.levels)) or node.values
    if listed:
        return np.union1d(seen, listed)
    if np.isin(seen, (0, 1)).all():
        return np.array([0.0, 1.0])
    # A few measurements are not the list of all that a node can be, and must not be shown as one.
    codes = are_whole(seen) and np.abs(seen).max() <= 100
    repeated = counts @ ~np.isnan(column) >= FEWEST_IN_A_MEAN * len(seen)
    return seen if len(seen) <= MAX_VALUES and (codes or repeated) else None


def doses_in(term: Term, rows: Rows) -> dict[str, float]:
    """The values at which it holds continuous nodes."""
    return {node: at for node, at in fixed(term.given).items() if node not in rows.values}
