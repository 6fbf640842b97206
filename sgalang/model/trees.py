"""Arithmetic and logic over leaves of any kind: variables, averages or formulas."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.functions import FUNCTIONS
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import Vertex, leaf

Leaf = TypeVar("Leaf")
Other = TypeVar("Other")

ONE_ARGUMENT: dict[str, Callable[..., Vertex]] = {
    **{name: partial(build.call, name) for name in FUNCTIONS},
    "sqrt": lambda x: build.power(x, build.const(0.5)),
    "log10": lambda x: build.scale(1 / math.log(10), build.call("log", x)),
}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_VERTEX_FOR: dict[str, Callable[..., Vertex]] = {
    **ONE_ARGUMENT,
    **{sign: partial(build.compare, sign) for sign in _COMPARISONS},
    "+": build.add,
    "-": build.subtract,
    "*": build.mul,
    "/": build.divide,
    "^": build.power,
    "min": build.least,
    "max": build.greatest,
    "not": partial(build.compare, "=="),
    "and": lambda *parts: build.conjunction([build.compare("!=", each) for each in parts]),
    "or": lambda *parts: build.disjunction([build.compare("!=", each) for each in parts]),
    "if": lambda test, *branches: build.select(build.compare("!=", test), *branches),
}
LOGICAL = frozenset({*_COMPARISONS, "and", "or", "not"})


@record()
class Apply(Generic[Leaf]):
    op: str
    operands: tuple[Any, ...]  # trees


Tree: TypeAlias = float | Leaf | Apply[Leaf]


def apply(op: str, *operands: Any) -> Any:
    """`op` of the operands, worked out at once if they are all numbers."""
    tree: Apply[Any] = Apply(op, operands)
    if all(isinstance(operand, float) for operand in operands):
        return float(evaluate(tree, lambda _: None))
    if op == "*" and 1.0 in operands:
        return operands[1 - operands.index(1.0)]
    return 0.0 if op == "-" and operands[0] == operands[1] else tree


def leaves(tree: Tree[Leaf]) -> Iterator[Leaf]:
    if isinstance(tree, Apply):
        for operand in tree.operands:
            yield from leaves(operand)
    elif not isinstance(tree, float):
        yield tree


def replaced(tree: Tree[Leaf], replace: Callable[[Leaf], Tree[Other]]) -> Tree[Other]:
    if isinstance(tree, Apply):
        operands = (replaced(operand, replace) for operand in tree.operands)
        result: Tree[Other] = apply(tree.op, *operands)
        return result
    return tree if isinstance(tree, float) else replace(tree)


def evaluate(tree: Tree[Leaf], value_of: Callable[[Leaf], Any]) -> Any:
    """Outside an operation's domain the result is not finite, which callers check."""
    if not isinstance(tree, Apply):
        return tree if isinstance(tree, float) else value_of(tree)
    values: dict[Vertex, Any] = {}

    def lowered(part: Tree[Leaf]) -> Vertex:
        if isinstance(part, Apply):
            return _VERTEX_FOR[part.op](*map(lowered, part.operands))
        if isinstance(part, float):
            return build.const(part)
        mark = leaf(ops.MARK, f"operand {len(values)}")
        values[mark] = np.asarray(value_of(part), float)
        return mark

    with np.errstate(all="ignore"):
        [found] = Tape([lowered(tree)])(values)
    return found + np.zeros(np.broadcast_shapes(*(each.shape for each in values.values())))


def is_event(tree: Tree[Leaf]) -> bool:
    return isinstance(tree, Apply) and tree.op in LOGICAL
