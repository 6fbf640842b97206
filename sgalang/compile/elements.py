"""A name with subscripts, read by an array at each of its positions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sgalang.compile import arrays, expressions, indexes, names, subscripts
from sgalang.compile.context import Place
from sgalang.compile.frames import Along, StateRead, Unfit, check_size
from sgalang.compile.scopes import Indexed, Scope
from sgalang.compile.whole import Whole, element_of, free_axes
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays import graph
from sgalang.symbolic.arrays.axes import axes_of, is_known, numbers
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.members import Index, Position


def lower_element(name: ast.Name, place: Place) -> Vertex | None:
    """Nothing if it names no indexed value, which is a fault or a site's own value."""
    compilation, frame = place.compilation, place.frame
    found = subscripts.subscripted(name, place)
    if not (frame and (series := found.series)):
        return None
    pairs = zip(series.indexes, found.subscripts, strict=True)
    at = [_positions_in(index, expr, place) for index, expr in pairs]
    key, sizes = series.declaration.name.id, [len(index.labels) for index in series.indexes]

    def member(where: Iterable[int]) -> Vertex:
        written = found.named(series.member_at(where))
        return names.value_of(written, place.but(frame=None, reads=None))

    if isinstance(series.declaration, ast.Node) and place.kind in ("units", "equation"):
        raise Unfit
    compilation.used.add(series.declaration.name.span)
    place.note_array()
    check_size(*at)
    if (placed := (found.scope, key)) == frame.unfolding:
        if placed in frame.states:
            raise Unfit
        return _inlined(
            series, found.scope, at, place.but(frame=replace(frame, states={placed: None}))
        )
    if placed in frame.states:
        if state := frame.states[placed]:
            free = free_axes(state.axes, frame.held)
            own = [each for axis, each in zip(state.axes, at, strict=True) if axis in free]
            frame.reads.append(StateRead(state.number, own, frame.reached))
            return element_of(state.array, state.axes, frame.held, at)
        return _inlined(series, found.scope, at, place)
    scope = found.scope
    if isinstance(series.declaration, ast.Query):
        member(int(each.low) for each in at)  # it is lowered, and found fit to be read here
        asked = compilation.scopes.asked_in(series.declaration)
        scope = scope if series.declaration.each else asked[0]
    if whole := arrays.whole_of(compilation, scope, key):
        return whole.element(at) if isinstance(whole, Whole) else _inlined(series, scope, at, place)
    places, axes = graph.flat_position(at, sizes)
    needed, entry = np.unique(places, return_inverse=True)
    known = "table", found.scope, key, needed.tobytes()
    if known not in compilation.cache or isinstance(series.declaration, ast.Query):
        entries = compilation.problems.each(np.transpose(np.unravel_index(needed, sizes)), member)
        compilation.spend(len(entries), name.span)
        compilation.cache[known] = graph.table(entries) if axes else entries[0]
    table: Vertex = compilation.cache[known]
    return graph.element(table, entry.reshape(places.shape), axes) if axes else table


def _inlined(series: Indexed, scope: Scope, at: list[Vertex], place: Place) -> Vertex:
    bound = [
        Position(index, int(each.data)) if each.constant else Along(index, each)
        for index, each in zip(series.indexes, at, strict=True)
    ]
    own = Place(place.compilation, scope, in_branch=place.in_branch, frame=place.frame)
    return arrays.formula_at(series, bound, own)


def _positions_in(index: Index, expr: ast.Expr, place: Place) -> Vertex:
    assert place.frame
    inner, at = names.unwrapped(expr, place)
    bound = at.bound.get(inner.id) if isinstance(inner, ast.Name) and not inner.owner else None
    if isinstance(bound, Along) and bound.index is index:
        return place.frame.settled(bound.at)
    if index.first is not None and not names.labels_of(expr, place):
        number = expressions.lower(expr, place.but(in_branch=False))
        if number.op is ops.NUMBERS:
            values = number.data.values
            bad = (values % 1 != 0) | (values < index.first) | (values > int(index.labels[-1]))
            if bad.any():
                first = build.const(values[bad][0])
                whole = expressions.settled(first, expr, place, "a subscript", indexes.WHOLE)
                raise subscripts.no_member(index, str(int(whole)), expr, place)
            return numbers(values - index.first, axes_of(number))
    elif isinstance(bound, Along) and bound.index and index.first is bound.index.first is None:
        own = place.frame.settled(bound.at)
        values = np.asarray(own.data if own.constant else own.data.values, dtype=np.intp)
        for label in (bound.index.labels[each] for each in np.unique(values)):
            if label not in index.places:
                raise subscripts.no_member(index, label, expr, place)
        moved = np.array([index.places.get(label, 0) for label in bound.index.labels], dtype=float)
        return numbers(moved[values], axes_of(own))
    elif isinstance(inner, ast.If) and index.first is None:
        holds = expressions.truth(inner.condition, at)
        if is_known(holds) and not holds.constant:
            sides = (inner.then, holds), (inner.otherwise, build.negation(holds))
            each = (_positions_in(index, side, at.where(taken)) for side, taken in sides)
            return graph.either(holds, *each)
    return build.const(subscripts.position_in(index, expr, place))
