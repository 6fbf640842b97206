"""Where an expression is lowered once for all positions along some axes, and not for each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field, replace

from sgalang.compile.scopes import Scope
from sgalang.compile.sizes import MOST_TERMS
from sgalang.compile.whole import Held
from sgalang.diagnostics import SgaError, Span, error
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic.arrays import graph
from sgalang.symbolic.arrays.axes import Axes, Axis, axes_of, count
from sgalang.symbolic.arrays.graph import MOST_POSITIONS
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax.members import Index


class Unfit(Exception):
    """This cannot be an array, and is written out member by member."""


class TooLarge(Unfit):
    pass


@record()
class Along:
    """What a name for a member stands for in an array: its place in the index, at each position.

    With no index, it is the number itself.
    """

    index: Index | None
    at: Vertex

    @property
    def number(self) -> Vertex:
        return build.add(self.at, build.const((self.index.first or 0) if self.index else 0))


@record()
class State:
    """A name that a recurrence stores, as the recurrence itself reads it."""

    number: int
    array: Vertex
    axes: Axes


@record()
class StateRead:
    state: int
    subscripts: Sequence[Vertex]  # but for the axes that are held
    reached: Vertex


@record(eq=False)
class Frame:
    axes: Axes = ()
    masks: tuple[Vertex, ...] = ()  # the constant conditions on the way here; none share an axis
    held: Held = frozenset()
    # Within a recurrence: all its names, and what this one reads of those that are stored.
    states: Mapping[tuple[Scope, str], State | None] = field(default_factory=dict)
    reads: list[StateRead] = field(default_factory=list)
    unfolding: tuple[Scope, str] | None = None  # a formula that may read itself once more

    def along(self, size: int) -> Frame:
        """With one more axis, which is its last."""
        level = 1 + max((axis.level for axis in self.axes), default=-1)
        return replace(self, axes=(*self.axes, Axis(level, size)))

    def settled(self, value: Vertex) -> Vertex:
        check_size(value)
        return graph.where_reached(value, self.masks)

    def where(self, holds: Vertex) -> Frame:
        """`holds` is a constant at each position."""
        tied = [mask for mask in self.masks if mask.sources & holds.sources]
        check_size(holds, *tied)
        joined = graph.folded(build.mul(holds, *tied))
        return replace(self, masks=(*(mask for mask in self.masks if mask not in tied), joined))

    @property
    def is_reached(self) -> bool:
        return build.ZERO not in self.masks

    @property
    def reached(self) -> Vertex:
        check_size(*self.masks)
        return graph.folded(build.mul(build.ONE, *self.masks))


def check_size(*arrays: Vertex) -> None:
    if count(axes_of(*arrays)) > MOST_POSITIONS:
        raise TooLarge


def too_long(why: Unfit, span: Span) -> SgaError:
    """For what can be no array, and is far past the limit when it is written out."""
    if isinstance(why, TooLarge):
        message = f"this is past the limit of {MOST_POSITIONS:,} terms in one formula"
        return error(message, span, "use shorter indexes, or give an inner `sum` a name of its own")
    hint = (
        "read only parameters in it; and let members read each other in one direction along one "
        "index, through formulas that all have that index"
    )
    return error(f"this must be written out, and is then past {MOST_TERMS:,} terms", span, hint)
