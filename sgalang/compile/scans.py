"""Indexed formulas that read each other, as one scan along an index."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from sgalang.compile import arrays, gains, recurrences, sizes
from sgalang.compile.context import Compilation, Place
from sgalang.compile.formulas import Placed
from sgalang.compile.frames import Frame, State, Unfit
from sgalang.compile.whole import Held, Whole, free_axes
from sgalang.symbolic.arrays import graph
from sgalang.symbolic.arrays.axes import (
    positions,
)
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast


class _Recurrence:
    """Names that read each other. Its states are those that it stores."""

    def __init__(self, compilation: Compilation, together: Sequence[Placed]) -> None:
        self._compilation, self._together = compilation, together
        self._states = _states_among(compilation, together)
        self._series = [arrays.series_of(each) for each in self._states]
        self._axes = arrays.axes_for([each.indexes for each in self._series])
        self._lowered, self._arrays = cache(self._lower), cache(self._scan)

    def readings(self, size: int) -> Mapping[Placed, arrays.Reading]:
        bodies, reads = self._lowered(Held())
        if not (schedule := recurrences.schedule_for(self._axes, reads)):
            if size > sizes.AFFORDABLE and (cycle := recurrences.cycle_among(self._axes, reads)):
                span = self._series[cycle[0][0]].declaration.name.span
                names = [self._series[state].member_at(at) for state, at in cycle]
                raise self._compilation.problems.cycle_of_members(names, span)
            raise Unfit
        if not gains.is_gain(self._compilation, bodies, size, schedule.time):
            raise Unfit
        apart = recurrences.parallel_axes(self._axes, reads) - {schedule.time}
        found: dict[Placed, arrays.Reading] = dict.fromkeys(self._together, "inline")
        for at, (placed, axes) in enumerate(zip(self._states, self._axes, strict=True)):
            whole = found[placed] = Whole(axes, apart, partial(self._array, at))
            if bodies[at].checked:
                arrays.guard(self._compilation, whole.element([positions(axis) for axis in axes]))
        return found

    def _array(self, state: int, held: Held) -> Vertex:
        return gains.opaque(self._compilation, self._arrays(held)[state])

    def _scan(self, held: Held) -> list[Vertex]:
        bodies, reads = self._lowered(held)
        schedule = recurrences.schedule_for([free_axes(own, held) for own in self._axes], reads)
        assert schedule
        return graph.scan(bodies, schedule)

    def _lower(self, held: Held) -> tuple[list[Vertex], recurrences.Reads]:
        """By induction: the states are taken to be as tame as can be, until that holds of them."""
        low, finite, checked = 0.0, True, False
        while True:
            states: dict[Placed, State | None] = dict.fromkeys(self._together)
            for at, placed in enumerate(self._states):
                array = graph.state(at, (low, math.inf, False, finite), checked)
                states[placed] = State(at, array, self._axes[at])
            frames = [Frame(held=held, states=states) for _ in self._states]
            each = zip(self._series, self._states, frames, self._axes, strict=True)
            bodies = [
                arrays.body_of(series, Place(self._compilation, scope), frame, axes)
                for series, (scope, _), frame, axes in each
            ]
            shown = (
                low if all(body.low >= 0 for body in bodies) else -math.inf,
                finite and all(body.finite for body in bodies),
                checked or any(body.checked for body in bodies),
            )
            if shown == (low, finite, checked):
                return bodies, [frame.reads for frame in frames]
            low, finite, checked = shown


def readings_of(
    compilation: Compilation, together: Sequence[Placed]
) -> Mapping[Placed, arrays.Reading]:
    stated = [scope.stated(name) for scope, name in together]
    formulas = [
        e for e in stated if isinstance(e, ast.Param) and compilation.formulas.is_formula(e)
    ]
    if len(formulas) < len(stated):
        raise Unfit
    # A diagonal that is 1 less the rest of its row reads its own name, but is no recurrence.
    if len(together) == 1 and (series := arrays.series_of(together[0])).count > sizes.MOST_STORED:
        with suppress(Unfit):
            frame, [axes] = Frame(unfolding=together[0]), arrays.axes_for([series.indexes])
            arrays.guard(
                compilation, arrays.body_of(series, Place(compilation, together[0][0]), frame, axes)
            )
            return {together[0]: "inline"}
    return _Recurrence(compilation, together).readings(
        sum(map(compilation.formulas.size, formulas))
    )


def _states_among(compilation: Compilation, together: Sequence[Placed]) -> list[Placed]:
    """All but those with many members that can be worked out where they are read."""
    inlined = set[Placed]()

    def loops(start: Placed) -> bool:
        seen, pending = set[Placed](), [start]
        while pending:
            read = set(compilation.formulas.read_by(pending.pop()))
            if start in read:
                return True
            pending += (read & inlined) - seen
            seen |= read
        return False

    for each in sorted(together, key=lambda each: -arrays.series_of(each).count):
        if arrays.series_of(each).count > sizes.MOST_STORED and not loops(each):
            inlined.add(each)
    return [each for each in together if each not in inlined]
