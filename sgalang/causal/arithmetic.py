"""Arithmetic and logic over leaves of any kind: variables, averages or formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

Leaf = TypeVar("Leaf")
Other = TypeVar("Other")

OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
}
LOGICAL = frozenset({"==", "!=", "<", "<=", ">", ">=", "and", "or", "not"})


@dataclass(frozen=True)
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
    if isinstance(tree, Apply):
        operands = [evaluate(operand, value_of) for operand in tree.operands]
        with np.errstate(all="ignore"):
            return OPERATIONS[tree.op](*operands) * 1.0
    return tree if isinstance(tree, float) else value_of(tree)


def is_event(tree: Tree[Leaf]) -> bool:
    return isinstance(tree, Apply) and tree.op in LOGICAL
