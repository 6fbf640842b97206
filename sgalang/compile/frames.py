"""Where an expression is lowered once for all positions along some axes, and not for each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sgalang.compile.scopes import Scope
from sgalang.compile.sizes import MOST_POSITIONS
from sgalang.compile.whole import Held
from sgalang.diagnostics import Span, error
from sgalang.symbolic import build
from sgalang.symbolic.arrays import graph
from sgalang.symbolic.arrays.axes import Axes, Axis, count
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax.members import Index


class Unfit(Exception):
    """This cannot be an array, and is written out member by member."""


@dataclass(frozen=True)
class Along:
    """What a name for a member stands for in an array: its place in the index, at each position.

    With no index, it is the number itself.
    """

    index: Index | None
    at: Vertex

    @property
    def number(self) -> Vertex:
        return build.add(self.at, build.const((self.index.first or 0) if self.index else 0))


@dataclass(frozen=True)
class State:
    """A name that a recurrence stores, as the recurrence itself reads it."""

    number: int
    array: Vertex
    axes: Axes


@dataclass(frozen=True)
class StateRead:
    state: int
    subscripts: Sequence[Vertex]  # but for the axes that are held
    reached: Vertex


@dataclass(frozen=True, eq=False)
class Frame:
    axes: Axes = ()
    reached: Vertex = build.ONE  # the positions that constant conditions leave
    held: Held = frozenset()
    # Within a recurrence: all its names, and what this one reads of those that are stored.
    states: Mapping[tuple[Scope, str], State | None] = field(default_factory=dict)
    reads: list[StateRead] = field(default_factory=list)

    def along(self, size: int, span: Span) -> Frame:
        """With one more axis, which is its last."""
        level = 1 + max((axis.level for axis in self.axes), default=-1)
        return self.over((*self.axes, Axis(level, size)), span)

    def over(self, axes: Axes, span: Span) -> Frame:
        if count(axes) > MOST_POSITIONS:
            message = f"this is past the limit of {MOST_POSITIONS:,} terms in one formula"
            hint = "use shorter indexes, or give an inner `sum` a name of its own"
            raise error(message, span, hint)
        return replace(self, axes=axes)

    def where(self, holds: Vertex) -> Frame:
        """`holds` is a constant at each position."""
        return replace(self, reached=graph.folded(build.mul(self.reached, holds)))
