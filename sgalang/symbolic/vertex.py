"""Vertices of the hash-consed expression graph: equal expressions are one object.

Make them with `build`, which simplifies. Nothing here recurses, so graphs may be of any depth.
"""

from __future__ import annotations

import math
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any

TINY = 1e-300  # the low end of a range that is above zero but has no least value
BELOW_ONE = 1 - 2**-53


class Vertex:
    """One operation on its `args`, and what can be known of its value without evaluating it."""

    __slots__ = (
        "__weakref__",
        "args",
        "checked",
        "data",
        "depth",
        "finite",
        "high",
        "key",
        "low",
        "op",
        "sampled",
        "sources",
        "unit",
        "whole",
    )

    op: str
    args: tuple[Vertex, ...]
    data: Any
    key: int  # from the structure alone, so the order of a file cannot change an answer
    depth: int
    sources: int  # one bit for each leaf that it reads
    unit: bool  # varies from unit to unit
    low: float
    high: float
    whole: bool
    finite: bool  # no division by zero beneath it
    checked: bool  # a domain check beneath it may fail
    sampled: bool  # an average over units stands beneath it

    @property
    def constant(self) -> bool:
        return self.op == "const"

    @property
    def binary(self) -> bool:
        return self.whole and self.low >= 0 and self.high <= 1

    @property
    def bounded(self) -> bool:
        """Whether its range is one that a model might mean, and not just what floats allow."""
        return self.high - self.low < 1e30

    @property
    def safe(self) -> bool:
        return self.finite and not self.checked

    def __repr__(self) -> str:
        return f"<{self.op} {self.data!r} of {len(self.args)}>"


class _Entry(weakref.ref[Vertex]):
    """A `WeakValueDictionary` does this too, but would take a third of the time to compile."""

    __slots__ = ("identity",)
    identity: Any


_interned: dict[Any, _Entry] = {}
_leaves: list[Vertex] = []
_noise_bits = _share_bits = 0
_lock = threading.RLock()

OVER_UNITS = frozenset({"average", "quantile", "row_sum"})


def make(
    op: str,
    args: tuple[Vertex, ...] = (),
    data: Any = None,
    low: float = -math.inf,
    high: float = math.inf,
    whole: bool = False,
    finite: bool = True,
) -> Vertex:
    identity = (op, args, data)
    known = _interned.get(identity)
    if known is not None and (vertex := known()) is not None:
        return vertex
    vertex = Vertex()
    vertex.op, vertex.args, vertex.data = op, args, data
    vertex.low, vertex.high, vertex.whole = low, high, whole
    sources = depth = 0
    unit, checked, sampled = False, op == "check", False
    keys = [_data_key(op, data)]
    for arg in args:
        keys.append(arg.key)
        sources |= arg.sources
        if arg.depth >= depth:
            depth = arg.depth + 1
        unit, finite = unit or arg.unit, finite and arg.finite
        checked, sampled = checked or arg.checked, sampled or arg.sampled
    if op in OVER_UNITS:
        sources, unit, sampled = sources & ~_noise_bits, False, sampled or op != "row_sum"
    vertex.sources, vertex.depth, vertex.unit = sources, depth, unit
    vertex.finite, vertex.checked, vertex.sampled = finite, checked, sampled
    vertex.key = hash(tuple(keys))
    entry = _Entry(vertex, _forget)
    entry.identity = identity
    # Another thread may have made it meanwhile.
    if (first := _interned.setdefault(identity, entry)()) is None:
        _interned[identity] = entry
    return first or vertex


def _forget(entry: _Entry) -> None:
    if _interned.get(entry.identity) is entry:
        del _interned[entry.identity]


def _data_key(op: str, data: Any) -> int:
    # Python hashes numbers alike in every process, but -1 as it does -2.
    if op == "const":
        return hash(data * math.pi) if data == data else 0
    if op == "add":
        return hash(tuple([number * math.pi for number in data]))
    if op == "mul":
        return 1
    return zlib.crc32(f"{op}{data!r}".encode())


def leaf(op: str, data: Any, unit: bool, **known: Any) -> Vertex:
    """A vertex whose value comes from outside the graph. It keeps its bit for good."""
    global _noise_bits, _share_bits
    with _lock:
        vertex = make(op, (), data, **known)
        if not vertex.sources:
            vertex.sources, vertex.unit = 1 << len(_leaves), unit
            _leaves.append(vertex)
            _noise_bits |= vertex.sources if unit else 0
            _share_bits |= vertex.sources if op == "shares" else 0
    return vertex


def source(name: str) -> Vertex:
    """The uniform draw, one for each world, behind the value called `name`."""
    return leaf("source", name, False, low=TINY, high=BELOW_ONE)


def noise(name: str) -> Vertex:
    """A uniform draw for each unit."""
    return leaf("noise", name, True, low=TINY, high=BELOW_ONE)


def noise_bits() -> int:
    return _noise_bits


def share_bits() -> int:
    return _share_bits


def bits_of(vertices: Iterable[Vertex]) -> int:
    bits = 0
    for vertex in vertices:
        bits |= vertex.sources
    return bits


def leaves(bits: int) -> list[Vertex]:
    """The leaves with these bits, in the order of their names."""
    found = []
    while bits:
        lowest = bits & -bits
        found.append(_leaves[lowest.bit_length() - 1])
        bits ^= lowest
    return sorted(found, key=lambda vertex: (vertex.op, repr(vertex.data)))


# A sort key that puts arguments before what reads them.
rank: Callable[[Vertex], tuple[int, int]] = attrgetter("depth", "key")


def reachable(
    roots: Iterable[Vertex], enter: Callable[[Vertex], Any] | None = None
) -> Iterator[Vertex]:
    """Each vertex once, going into the arguments only of those that `enter` accepts."""
    stack = list(dict.fromkeys(roots))
    seen = set(stack)
    while stack:
        vertex = stack.pop()
        yield vertex
        if enter is None or enter(vertex):
            for arg in vertex.args:
                if arg not in seen:
                    seen.add(arg)
                    stack.append(arg)


def in_order(roots: Iterable[Vertex], enter: Callable[[Vertex], Any] | None = None) -> list[Vertex]:
    return sorted(reachable(roots, enter), key=rank)


def independent_groups(items: Iterable[tuple[int, Any]]) -> list[tuple[int, list[Any]]]:
    """Gather `(bits, item)` pairs into groups that share no bit."""
    groups: list[tuple[int, list[Any]]] = []
    seen = 0
    for bits, item in items:
        members = [item]
        if bits & seen:
            joined = [group for group in groups if group[0] & bits]
            groups = [group for group in groups if not group[0] & bits]
            members = [member for group in joined for member in group[1]] + members
            for group in joined:
                bits |= group[0]
        seen |= bits
        groups.append((bits, members))
    return groups
