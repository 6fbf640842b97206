"""What each operation does to arrays. A value outside a domain becomes NaN, which spreads."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sgalang.symbolic.domains import ROUNDING
from sgalang.symbolic.vertex import BELOW_ONE, Vertex

Kernel = Callable[..., Any]
FAR = 1e300  # stands for no value, where the greatest or least of some is taken
_LONG_SUM = 16
_SMALL_POWERS = frozenset(range(2, 17))
_PLAIN_SUMS = {(0, 1, 1): np.add, (0, 1, -1): np.subtract}


def kernel_of(vertex: Vertex) -> Kernel:
    """Most vertices are one NumPy call, which on a few hundred worlds is quicker than a wrapper."""
    kernel, count = vertex.op.kernel, len(vertex.args)
    if kernel is mul and count == 2:
        return np.multiply
    if kernel is add and count == 2 and vertex.data in _PLAIN_SUMS:
        return _PLAIN_SUMS[vertex.data]
    if kernel is add and count == 1 and vertex.data[0] and abs(vertex.data[1]) == 1:
        return partial(np.add if vertex.data[1] == 1 else np.subtract, vertex.data[0])
    return partial(kernel, vertex)


def _into(operation: np.ufunc, total: Any, term: Any, own: bool) -> Any:
    """`operation(total, term)`, in place where `total` is a temporary of the right shape."""
    if own and type(total) is np.ndarray:
        shape = getattr(term, "shape", ())
        if not shape or total.shape[-len(shape) :] == shape:
            return operation(total, term, total)
    return operation(total, term)


def add(vertex: Vertex, *values: Any) -> Any:
    offset, *weights = vertex.data
    if len(values) > _LONG_SUM:  # the smallest arrays first, so that few steps are on the largest
        order = sorted(range(len(values)), key=lambda at: np.size(values[at]))
        weights, values = [weights[at] for at in order], tuple(values[at] for at in order)
    own = weights[0] != 1
    total = values[0] * weights[0] if own else values[0]
    if offset:
        total, own = _into(np.add, total, offset, own), True
    for weight, value in zip(weights[1:], values[1:], strict=True):
        if weight == -1:
            total = _into(np.subtract, total, value, own)
        else:
            total = _into(np.add, total, value if weight == 1 else value * weight, own)
        own = True
    return total


def cancelling_add(vertex: Vertex, *values: Any) -> Any:
    """A sum that is exactly 0 where its terms cancel but for rounding."""
    total = add(vertex, *values)
    offset, *weights = vertex.data
    if isinstance(total, np.ndarray):
        # Mostly no sum is near 0, which the terms' norms show at far less cost than their sizes.
        norms = (abs(w) * _norm(x) for w, x in zip(weights, values, strict=True))
        most = (abs(offset) + sum(norms)) * ROUNDING + 1e-150
        near = np.count_nonzero(np.abs(total) < most)
        if most < np.inf and not (near and near > np.count_nonzero(total == 0)):
            return total + 0.0
    size = abs(offset) * ROUNDING
    for weight, value in zip(weights, values, strict=True):
        size = size + abs(value) * (abs(weight) * ROUNDING)
    return total * (abs(total) >= size) + 0.0


def _norm(value: Any) -> float:
    return float(np.vdot(value, value) ** 0.5 if isinstance(value, np.ndarray) else abs(value))


def mul(_: Vertex, first: Any, *others: Any) -> Any:
    own = False
    for value in others:
        first, own = _into(np.multiply, first, value, own), True
    return first


def _spread(vertex: Vertex, result: Any, *values: Any) -> Any:
    """`result`, but NaN wherever one of the first arguments, whose `values` these are, is."""
    for arg, value in zip(vertex.args, values, strict=False):
        if not arg.safe and (undefined := np.isnan(value)).any():
            result = np.where(undefined, np.nan, result)
    return result


def power(vertex: Vertex, base: Any, exponent: Any) -> Any:
    if vertex.args[1].constant and vertex.args[1].data in _SMALL_POWERS:
        return _by_squaring(base, int(vertex.args[1].data))
    if vertex.args[1].constant and vertex.args[1].data == 0.5:
        return np.sqrt(base + 0.0)
    return _spread(vertex, np.asarray(base) ** exponent, base, exponent)


def _by_squaring(base: Any, count: int) -> Any:
    """NumPy's `power` is several times slower, and thirty times if the base is negative."""
    if count == 1:
        return base
    square = np.square(_by_squaring(base, count // 2))
    return square * base if count % 2 else square


def recip(_: Vertex, value: Any) -> Any:
    return np.divide(1.0, value + 0.0)  # adding 0 takes the sign off -0


_COMPARISONS = {">": np.greater, ">=": np.greater_equal, "==": np.equal}


def compare(vertex: Vertex, margin: Any) -> Any:
    return _spread(
        vertex, _COMPARISONS[vertex.data](margin, 0).astype(np.result_type(margin, 0.0)), margin
    )


def select(vertex: Vertex, condition: Any, then: Any, otherwise: Any) -> Any:
    return _spread(vertex, np.where(condition > 0, then, otherwise), condition)


def pick(index: Any, entries: tuple[Any, ...]) -> Any:
    if len(entries) == 1:
        return entries[0]
    position = np.fmax(index, 0).astype(np.intp)
    shapes = {getattr(entry, "shape", ()) for entry in entries} - {()}
    if not shapes:
        return np.array(entries).take(position)
    if not position.ndim:
        return entries[position]
    shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes.pop()
    table = np.empty((len(entries), *shape), np.result_type(*entries))
    for row, entry in zip(table, entries, strict=True):
        row[...] = entry
    cells = table[0].size
    return table.take(position * cells + np.arange(cells).reshape(table.shape[1:]))


def lookup(vertex: Vertex, index: Any, *entries: Any) -> Any:
    return _spread(vertex, pick(index, entries), index)


def check(vertex: Vertex, tested: Any, value: Any) -> Any:
    domain = vertex.data.domain
    admitted = domain.admits(tested)
    if domain.high == 1 and vertex.args[0] is vertex.args[1]:
        value = np.clip(value, domain.low, 1)  # rounding alone may have carried it past an end
    return value if np.all(admitted) else np.where(admitted, value, np.nan)


def offence(vertex: Vertex, tested: Any, reached: Any) -> Any:
    """`tested` where it is reached and outside its domain; elsewhere, less than any such value."""
    outside = (reached > 0) & ~np.isnan(tested) & ~vertex.data.domain.admits(tested)
    return np.where(outside, np.clip(tested, -FAR / 4, FAR), -FAR)


def family(method: str) -> Kernel:
    return lambda vertex, *values: _spread(vertex, getattr(vertex.data, method)(*values), *values)


_quantile = family("quantile")


def draw(vertex: Vertex, level: Any, *parameters: Any) -> Any:
    if vertex.args[0].op.name == "call":  # a far normal score's level rounds to 1
        level = np.minimum(level, BELOW_ONE)
    return _quantile(vertex, level, *parameters)


def response(vertex: Vertex, u: Any, row: Any, variant: Any, *shares: Any) -> Any:
    return _spread(vertex, pick(variant, tuple(each.respond(u, row) for each in shares)), u, row)


def share(vertex: Vertex, variant: Any, *shares: Any) -> Any:
    shares = shares[:1] if all(each is shares[0] for each in shares) else shares
    return pick(variant, tuple(each.of(vertex.data) for each in shares))
