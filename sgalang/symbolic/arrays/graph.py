"""Make the vertices that only arrays have. What is constant is worked out as it is made."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays.axes import (
    Axes,
    Axis,
    axes_of,
    count,
    is_known,
    is_uncertain,
    numbers,
    values_of,
)
from sgalang.symbolic.arrays.plan import Plan, Schedule
from sgalang.symbolic.vertex import Range, Vertex, leaf, make, reachable

MOST_POSITIONS = 10_000_000  # of any one array


def is_constant(value: Vertex) -> bool:
    if is_uncertain(value) or value.checked:
        return False
    return all(each.unit or each.constant for each in reachable([value], lambda v: v.unit))


def folded(value: Vertex) -> Vertex:
    if not value.unit or value.op is ops.NUMBERS or not is_constant(value):
        return value
    if count(axes_of(value)) > MOST_POSITIONS:  # it is about to be refused
        return value
    return numbers(Plan([value])([], 1)[0][..., 0], axes_of(value))


def where_reached(value: Vertex, masks: Sequence[Vertex]) -> Vertex:
    """A constant has, where it is never reached, a value from where it is.

    So its range is that of the positions that count, and no other can raise a fault. A position
    is reached if all the `masks`, which share no axis, hold there.
    """
    value = folded(value)
    if value.op is not ops.NUMBERS:
        return value
    own, values = axes_of(value), value.data.values
    counts = np.ones(values.shape, dtype=bool)
    for mask in (each for each in masks if each.sources & value.sources):
        every = axes_of(value, mask)
        counts &= values_of(mask, every).any(
            tuple(at for at, a in enumerate(every) if a not in own)
        )
    if counts.all():
        return value
    return numbers(np.where(counts, values, values.flat[counts.argmax()]), own)


def quotient(top: Vertex, bottom: Vertex) -> Vertex:
    """Constants are truly divided, so that `floor(t / 49)` is 1 where `t` is 49."""
    top, bottom = folded(top), folded(bottom)
    if (
        is_known(top)
        and is_known(bottom)
        and 1 < count(axes := axes_of(top, bottom)) <= MOST_POSITIONS
    ):
        with np.errstate(all="ignore"):
            return numbers(values_of(top, axes) / values_of(bottom, axes), axes)
    return build.mul(top, folded(build.recip(bottom))) if bottom.unit else build.divide(top, bottom)


def either(condition: Vertex, then: Vertex, otherwise: Vertex) -> Vertex:
    """Where a constant picks the branch, nothing of the other may show, not even an overflow."""
    if condition.op is not ops.NUMBERS or then is otherwise:
        return build.select(condition, then, otherwise)
    return folded(make(ops.SELECT, (condition, then, otherwise)))


def table(entries: Sequence[Vertex]) -> Vertex:
    if not all(each.constant for each in entries):
        return make(ops.TABLE, tuple(entries))
    axes = (Axis(0, len(entries)),)
    known = numbers([each.data for each in entries], axes)
    return make(ops.STORED, (known,), axes) if known.unit else make(ops.TABLE, tuple(entries))


def stored(body: Vertex, axes: Axes) -> Vertex:
    """The array of `body` at every position, with the last of `axes` running fastest."""
    return make(ops.STORED, (body,), axes) if body.unit else stored(_as_array(body), axes)


def _as_array(value: Vertex) -> Vertex:
    return make(ops.ELEMENT, (table([value]), build.ZERO))


def flat_position(subscripts: Sequence[Vertex], sizes: Sequence[int]) -> tuple[Any, Axes]:
    axes = axes_of(*subscripts)
    each = [values_of(subscript, axes).astype(np.intp) for subscript in subscripts]
    return np.asarray(np.ravel_multi_index(each, sizes) if each else 0), axes


def element(array: Vertex, places: Any, axes: Axes) -> Vertex:
    return folded(make(ops.ELEMENT, (array, numbers(places, axes))))


def state(number: int, known: Range, checked: bool) -> Vertex:
    """One array of a recurrence, as the recurrence reads it. It is assumed to be as stated."""
    return leaf(ops.CHECKED_STATE if checked else ops.STATE, (number, known))


def scan(bodies: Sequence[Vertex], schedule: Schedule) -> list[Vertex]:
    """Each state of a recurrence, at every step."""
    whole = make(ops.SCAN, tuple(b if b.unit else _as_array(b) for b in bodies), schedule)
    results = results_of(whole)
    if not is_constant(whole):
        return results
    found = zip(Plan(results)([], 1), schedule.axes, strict=True)
    return [stored(_unflattened(values, axes), axes) for values, axes in found]


def results_of(whole: Vertex) -> list[Vertex]:
    ranges = ((body.low, body.high, body.whole, True) for body in whole.args)
    return [make(ops.RESULT, (whole,), each) for each in enumerate(ranges)]


def _unflattened(values: Any, axes: Axes) -> Vertex:
    shaped = values.reshape([axis.size for axis in axes])
    return numbers(
        shaped.transpose([axes.index(axis) for axis in sorted(axes)]), tuple(sorted(axes))
    )


def reduced(function: str, axis: Axis, body: Vertex) -> Vertex:
    """The `sum`, `product`, `min` or `max` along an axis."""
    if axis in axes_of(body):
        return folded(make(ops.REDUCE, (axis.leaf, body), function))
    if function == "sum":
        return build.scale(axis.size, body)
    return build.power(body, build.const(axis.size)) if function == "product" else body
