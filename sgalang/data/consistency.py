"""Experts' tables against what was said of the arrows, and against each other."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sgalang.data.answers import given_text, row_keys
from sgalang.data.cells import listed
from sgalang.data.values import value_names
from sgalang.data.wording import facts_at, situation_of, subject_of, words_of
from sgalang.diagnostics import error
from sgalang.model import Node
from sgalang.model.dataset import ExpertTable
from sgalang.records import record
from sgalang.syntax import ast

# Answers are round numbers, so effects that differ by no more than this count as the same.
SAME_EFFECT = 0.05
DISAGREEMENTS_KEPT = 3
_DIGITS = 12  # so that 0.7 - 0.5 equals 0.3 - 0.1

Said = Literal["increasing", "decreasing", "interactions", "no interactions"]


@record()
class TableFinding:
    """One expert's table against one thing that was said of the node."""

    expert: str
    said: Said
    parents: tuple[str, ...]  # the one said to be monotone, or the pair that interacts most
    holds: bool
    size: float  # the largest move the wrong way, or the largest difference between two effects
    detail: str  # what the table says, and where
    claim: str  # what was said of the arrows


@record()
class Disagreement:
    given: str
    level: str  # the node's value on which the experts are furthest apart
    spread: float
    lowest: tuple[str, float]  # an expert and their probability
    highest: tuple[str, float]
    outcome: str  # `level` and `given`, in labels
    situation: str


@record()
class TableReview:
    node: str
    experts: tuple[str, ...]
    findings: tuple[TableFinding, ...]
    disagreements: tuple[Disagreement, ...]  # widest first

    @property
    def gaps(self) -> tuple[TableFinding, ...]:
        return tuple(finding for finding in self.findings if not finding.holds)


def review_tables(
    node: Node, parents: Sequence[Node], tables: Sequence[ExpertTable]
) -> TableReview:
    directions: tuple[Said, ...] = ("increasing", "decreasing")
    monotone = [(said, axis) for said in directions for axis in _named_axes(node, parents, said)]
    interacts = _interactions_said(node, parents)
    findings = []
    for table in tables:
        chances = _Chances(node, parents, table)
        findings += [chances.monotone(said, axis) for said, axis in monotone]
        if interacts is not None:
            findings.append(chances.interaction(interacts))
    experts = tuple(table.expert for table in tables)
    return TableReview(node.name, experts, tuple(findings), _disagreements(node, parents, tables))


class _Chances:
    """One expert's chances that the node reaches each value but its lowest: an axis a parent."""

    def __init__(self, node: Node, parents: Sequence[Node], table: ExpertTable) -> None:
        self._node, self._parents, self._expert = node, parents, table.expert
        shape = [len(value_names(parent)) for parent in parents]
        rows = np.array(table.rows).reshape(*shape, -1)
        self._at_least: NDArray[np.float64] = 1 - rows.cumsum(axis=-1)[..., :-1]

    def monotone(self, said: Said, axis: int) -> TableFinding:
        sign, wrong_way = (-1, "falls") if said == "increasing" else (1, "rises")
        size, (start, end), cell = max(
            (
                self._largest(sign * _change(self._at_least, axis, step), step)
                for step in self._steps(axis)
            ),
            key=lambda found: found[0],
        )
        parent, words = self._parents[axis], words_of(self._parents[axis])
        rising = f"as “{subject_of(parent)}” goes from"
        detail = claim = (
            f"“{subject_of(self._node)}” never {wrong_way} {rising} {words[0]} to {words[-1]}"
        )
        if size > 0:
            detail = (
                f"{self._event(cell)} {wrong_way} by {_points(size)} {rising} "
                f"{words[start]} to {words[end]}{self._where(cell, axis)}"
            )
        names = (parent.name,)
        return TableFinding(self._expert, said, names, size <= 0, max(0.0, size), detail, claim)

    def interaction(self, expected: bool) -> TableFinding:
        size, axes, cell = max(
            (
                self._largest(abs(_change(_change(self._at_least, a, one), b, other)), (a, b))
                for a, b in combinations(range(len(self._parents)), 2)
                for one in self._steps(a)
                for other in self._steps(b)
            ),
            key=lambda found: found[0],
        )
        first, second = (self._parents[axis] for axis in axes)
        interacts = size > SAME_EFFECT
        detail = (
            f"the effect of “{subject_of(first)}” on {self._event(cell)} differs by "
            f"{_points(size)} with “{subject_of(second)}”{self._where(cell, *axes)}"
            if interacts
            else "they do not: each has the same effect whatever the others are"
            + f", to within {_points(size)}" * (size > 0)
        )
        said: Said = "interactions" if expected else "no interactions"
        claim = (
            "the causes strengthen or weaken each other"
            if expected
            else "each cause has the same effect whatever the others are"
        )
        names = first.name, second.name
        return TableFinding(self._expert, said, names, interacts == expected, size, detail, claim)

    def _steps(self, axis: int) -> list[tuple[int, int]]:
        return list(combinations(range(self._at_least.shape[axis]), 2))

    @staticmethod
    def _largest(
        sizes: NDArray[np.float64], about: tuple[int, int]
    ) -> tuple[float, tuple[int, int], tuple[int, ...]]:
        sizes = sizes.round(_DIGITS)
        cell = tuple(map(int, np.unravel_index(sizes.argmax(), sizes.shape)))
        return float(sizes[cell]), about, cell

    def _event(self, cell: tuple[int, ...]) -> str:
        words, level = words_of(self._node), cell[-1] + 1
        value = "at least " * (level < len(words) - 1) + words[level]
        return f"the chance that “{subject_of(self._node)}” is {value}"

    def _where(self, cell: tuple[int, ...], *varied: int) -> str:
        held = [axis for axis in range(len(self._parents)) if axis not in varied]
        given = situation_of(facts_at([self._parents[a] for a in held], [cell[a] for a in held]))
        return f", where {given}" if held else ""


def _change(chances: NDArray[np.float64], axis: int, step: tuple[int, int]) -> NDArray[np.float64]:
    return np.diff(chances.take(step, axis), axis=axis)


def _points(size: float) -> str:
    return f"{100 * size:.3g} point{'s' * (size != 0.01)}"


def _named_axes(node: Node, parents: Sequence[Node], key: str) -> list[int]:
    attribute = node.declaration.attribute(key)
    names = [parent.name for parent in parents]
    axes = []
    for value in attribute.values if attribute else ():
        if not isinstance(value, ast.Name) or value.id not in names:
            hint = f"its parents are {listed(names)}" if names else "it has none: delete this"
            raise error(f"`{key}` takes parents of `{node.name}`", value.span, hint)
        axes.append(names.index(value.id))
    return axes


def _interactions_said(node: Node, parents: Sequence[Node]) -> bool | None:
    attribute = node.declaration.attribute("interactions")
    if attribute is None:
        return None
    match attribute.values:
        case (ast.Truth(said),) if len(parents) > 1:
            return said
        case (ast.Truth(False),):
            return None
        case (ast.Truth(),):
            message = f"`{node.name}` needs two parents to have interactions"
            raise error(message, attribute.span, "delete this")
    raise error("`interactions` is true or false", attribute.span, "write `interactions: false`")


def _disagreements(
    node: Node, parents: Sequence[Node], tables: Sequence[ExpertTable]
) -> tuple[Disagreement, ...]:
    if len(tables) < 2:
        return ()
    names = value_names(node)
    found = []
    for key, rows in zip(
        row_keys(parents), zip(*(t.rows for t in tables), strict=True), strict=True
    ):
        spreads = np.ptp(rows, axis=0).round(_DIGITS).tolist()
        spread, level = max((spread, level) for level, spread in enumerate(spreads))
        views = [(table.expert, row[level]) for table, row in zip(tables, rows, strict=True)]
        views.sort(key=lambda view: view[1])
        if spread:
            given, where = given_text(parents, key), situation_of(facts_at(parents, key))
            outcome = situation_of(facts_at([node], [level]))
            found.append(
                Disagreement(given, names[level], spread, views[0], views[-1], outcome, where)
            )
    return tuple(sorted(found, key=lambda row: -row.spread)[:DISAGREEMENTS_KEPT])
