"""A name with subscripts, read by an array at each of its positions."""

from __future__ import annotations

import numpy as np

from sgalang.compile import expressions, indexes, names, subscripts, wholes
from sgalang.compile.context import Place
from sgalang.compile.frames import Along, StateRead, Unfit
from sgalang.compile.scopes import Indexed, Scope
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays import graph
from sgalang.symbolic.arrays.axes import axes_of, is_known, numbers
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.members import Index, Position, member_name


def element_of(name: ast.Name, place: Place) -> Vertex | None:
    """Nothing if it names no indexed value, which is a fault or a site's own value."""
    compilation, frame = place.compilation, place.frame
    found = subscripts.subscripted(name, place)
    if not (frame and (series := found.series)):
        return None
    pairs = zip(series.indexes, found.subscripts, strict=True)
    at = [_positions_in(index, expr, place) for index, expr in pairs]
    key, sizes = series.declaration.name.id, [len(index.labels) for index in series.indexes]
    places, axes = graph.flat_position(at, sizes)

    def member(flat: int) -> Vertex:
        own = zip(series.indexes, np.unravel_index(flat, sizes), strict=True)
        written = found.named(member_name(key, (index.labels[each] for index, each in own)))
        return names.value_of(written, place.but(frame=None, reads=None))

    if isinstance(series.declaration, ast.Node) and place.kind in ("units", "equation"):
        raise Unfit
    compilation.used.add(series.declaration.name.span)
    place.noting(name, frame.axes[-1].leaf)
    if (placed := (found.scope, key)) in frame.states:
        if state := frame.states[placed]:
            frame.reads.append(StateRead(state.data[0], at, frame.reached))
            return graph.element(state, places, axes)
        return _inlined(series, found.scope, at, place)
    scope = found.scope
    if isinstance(series.declaration, ast.Query):
        member(int(np.min(places)))  # it is lowered, and found fit to be read here
        asked = compilation.scopes.asked_in(series.declaration)
        scope = scope if series.declaration.each else asked[0]
    if whole := wholes.whole_of(compilation, scope, key):
        if whole.array:
            return graph.element(whole.array, places, axes)
        return _inlined(series, scope, at, place)
    if not axes:
        return member(int(places))
    needed, entry = np.unique(places, return_inverse=True)
    entries = compilation.problems.each(needed.tolist(), member)
    compilation.spend(len(entries), name.span)
    return graph.element(graph.table(entries), entry.reshape(places.shape), axes)


def _inlined(series: Indexed, scope: Scope, at: list[Vertex], place: Place) -> Vertex:
    bound = [
        Position(index, int(each.data)) if each.constant else Along(index, each)
        for index, each in zip(series.indexes, at, strict=True)
    ]
    own = Place(place.compilation, scope, in_branch=place.in_branch, frame=place.frame)
    return wholes.formula_at(series, bound, own)


def _positions_in(index: Index, expr: ast.Expr, place: Place) -> Vertex:
    assert place.frame
    inner, at = names.unwrapped(expr, place)
    bound = at.bound.get(inner.id) if isinstance(inner, ast.Name) and not inner.owner else None
    if isinstance(bound, Along) and bound.index is index:
        return graph.where_reached(bound.at, place.frame.reached)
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
        own = graph.where_reached(bound.at, place.frame.reached)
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
