"""What each operation does to arrays that have a dimension for each axis, and a last for worlds.

That last has length 1 where no world differs. An array that is read by its elements is flat.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from string import ascii_lowercase
from typing import Any

import numpy as np

from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays.axes import Axes, Numbers, axes_of, is_uncertain, spread
from sgalang.symbolic.cancelling import may_cancel
from sgalang.symbolic.kernels import Kernel, cancelling_add
from sgalang.symbolic.vertex import Vertex

JOINING = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}


def reads_of(vertex: Vertex) -> Sequence[Vertex]:
    if vertex.op is ops.NUMBERS:
        return ()
    return vertex.args[vertex.op in (ops.REDUCE, ops.CONTRACT) :]


def kernel_of(vertex: Vertex, blind: bool) -> Kernel:
    """If it is `blind`, NaN stands for any uncertain number, and a result that is none is sure."""
    match vertex.op:
        case ops.NUMBERS:
            values = vertex.data.values[..., None]
            return lambda: values
        case ops.TABLE:
            return _table
        case ops.STORED:
            return partial(_stored, axes_of(vertex.args[0]), vertex.data)
        case ops.RESULT:
            return lambda states: states[vertex.data[0]]
        case ops.ELEMENT if vertex.args[1].constant:
            return lambda array, place: array[int(place)]
        case ops.ELEMENT:
            return _elements(vertex.args[1].data)
        case ops.REDUCE:
            at = axes_of(vertex.args[1]).index(vertex.args[0].data)
            return partial(JOINING[vertex.data].reduce, axis=at)
        case ops.CONTRACT:
            return (
                partial(_blind_contraction, vertex, _einsum(vertex)) if blind else _product(vertex)
            )
        case ops.BY_WORLD:
            return _by_world(axes_of(vertex), vertex.data)
    return _pointwise(vertex, blind)


def _table(*entries: Any) -> Any:
    found = np.empty((len(entries), max(entry.size for entry in entries)))
    for at, entry in enumerate(entries):
        found[at] = entry
    return found


def _elements(every: Numbers) -> Kernel:
    """A view, if the positions that it is given lie at even steps along each axis."""
    uneven = [at for at, step in enumerate(every.steps) if step is None]

    @lru_cache(maxsize=8)
    def layout(part: tuple[int, ...], worlds: int) -> tuple[Any, Any] | None:
        if any(part[at] > 1 for at in uneven):
            return None
        return (*part[:-1], worlds), (*((step or 0) * worlds * 8 for step in every.steps), 8)

    def elements(array: Any, places: Any) -> Any:
        if not (view := layout(places.shape, worlds := array.shape[1])):
            return array.take(places[..., 0], 0)
        return np.ndarray(view[0], float, array, places.item(0) * worlds * 8, view[1])

    return elements


def in_sorted_order(flat: Any, axes: Axes) -> Any:
    """A view of a flat array that is stored along these axes."""
    shaped = flat.reshape(*(axis.size for axis in axes), -1)
    return shaped.transpose(*(axes.index(axis) for axis in sorted(axes)), len(axes))


def _stored(own: Axes, axes: Axes, values: Any) -> Any:
    if own == axes:
        return np.ascontiguousarray(values).reshape(-1, values.shape[-1])
    found = np.empty((np.prod([axis.size for axis in axes]), values.shape[-1]))
    in_sorted_order(found, axes)[...] = values[spread(own, sorted(axes))]
    return found


def _pointwise(vertex: Vertex, blind: bool) -> Kernel:
    axes, own = axes_of(vertex), [axes_of(arg) for arg in vertex.args]
    cancels = vertex.op is ops.ADD and not vertex.whole and may_cancel(vertex)
    cancels = cancels and (min(vertex.data) < 0 or not is_uncertain(vertex))
    kernel: Kernel = partial(cancelling_add if cancels else vertex.op.kernel, vertex)
    if blind:
        kernel = partial(_blind, vertex, kernel)
    elif vertex.op is ops.SELECT and vertex.args[0].op is ops.NUMBERS:
        kernel = partial(_branch, [set(axes) <= {*own[0], *each} for each in own[1:]])
    # Broadcasting itself supplies leading dimensions.
    lacking = [(at, spread(e, axes)) for at, e in enumerate(own) if e != axes[len(axes) - len(e) :]]
    if not lacking and axes in own:
        return kernel

    def aligned(*values: Any) -> Any:
        args = list(values)
        for at, index in lacking:
            args[at] = args[at][index]
        return kernel(*args)

    return aligned


def _branch(is_whole: Sequence[bool], holds: Any, *sides: Any) -> Any:
    """Within one step of a scan, a condition on the time is one number."""
    taken = int(not holds.item(0))
    if (
        holds.size == 1
        and is_whole[taken]
        and sides[taken].ndim >= max(holds.ndim, sides[1 - taken].ndim)
    ):
        return sides[taken]
    return np.where(holds > 0, *sides)


def _blind(vertex: Vertex, kernel: Kernel, *values: Any) -> Any:
    found = kernel(*values)
    for value in values[: 1 if vertex.op.chooses else None]:
        found = np.where(np.isnan(value), np.nan, found)
    for value in values if vertex.op is ops.MUL and vertex.finite else ():
        found = np.where(value == 0, 0.0, found)
    return found


def _einsum(vertex: Vertex) -> Kernel:
    letters = dict(zip(axes_of(*vertex.args), ascii_lowercase, strict=False))
    one, other, result = (
        "".join(letters[axis] for axis in axes_of(each)) + "W"
        for each in (*vertex.args[1:], vertex)
    )
    return partial(np.einsum, f"{one},{other}->{result}")


def _blind_contraction(vertex: Vertex, einsum: Kernel, one: Any, other: Any) -> Any:
    if not vertex.finite:
        return einsum(one, other)
    ours, theirs = np.isnan(one), np.isnan(other)
    found = einsum(np.where(ours, 0, one), np.where(theirs, 0, other))
    found[einsum(ours, other != 0) | einsum(one != 0, theirs)] = np.nan
    return found


def _product(vertex: Vertex) -> Kernel:
    """By BLAS, where the matrix is the same in all worlds or is laid out for each."""
    axis, (ours, theirs) = vertex.args[0].data, map(axes_of, vertex.args[1:])
    by_world = vertex.args[2].op is ops.BY_WORLD
    if is_uncertain(vertex.args[2]) and not by_world:
        return _einsum(vertex)
    rows = [each for each in ours if each not in theirs]
    shared = [each for each in ours if each in theirs and each != axis]
    columns = [each for each in theirs if each not in ours]

    def order(wanted: Sequence[Any], axes: Sequence[Any]) -> list[int]:
        return [[*axes, "worlds"].index(each) for each in wanted]

    outer, inner = (["worlds"], []) if by_world else ([], ["worlds"])
    of_vector = order([*rows, *shared, *outer, axis, *inner], ours)
    of_matrix = order([*shared, "worlds", *columns, axis], theirs)
    made = [*rows, *shared, *outer, *columns, *inner]
    back = [made.index(each) for each in (*axes_of(vertex), "worlds")]
    batch, lined_up = len(shared) + by_world, len(columns) == 1

    def multiplied(vector: Any, matrix: Any) -> Any:
        vector, matrix = vector.transpose(of_vector), matrix.transpose(of_matrix)
        shape = matrix.shape
        if not (by_world and lined_up):
            matrix = matrix.reshape(*shape[:batch], -1, shape[-1])
        found = (matrix @ vector[..., None])[..., 0] if by_world else matrix @ vector
        if not lined_up:
            sizes = *shape[len(shared) + 1 : -1], *[-1] * (not by_world)
            found = found.reshape(*found.shape[: by_world - 2], *sizes)
        return np.ascontiguousarray(found.transpose(back))

    return multiplied


def _by_world(axes: Axes, last: Axes) -> Kernel:
    """The same array, with each world's matrix over the `last` axes together in memory."""
    first = [at for at, axis in enumerate(axes) if axis not in last]
    order = [*first, len(axes), *map(axes.index, last)]
    back = np.argsort(order)
    return lambda values: np.ascontiguousarray(values.transpose(order)).transpose(back)
