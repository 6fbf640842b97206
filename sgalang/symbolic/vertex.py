"""Vertices of the hash-consed expression graph: equal expressions are one object.

Make them with `build`, which simplifies. Nothing here recurses, so graphs may be of any depth.
"""

from __future__ import annotations

import heapq
import math
import pkgutil
import threading
import weakref
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

TINY = 1e-300  # the low end of a range that is above zero but has no least value
BELOW_ONE = 1 - 2**-53

# The least and the greatest value, whether it is whole, and whether it is sure to be finite.
Range = tuple[float, float, bool, bool]
RangeRule = Callable[[Sequence["Vertex"], Any], Range]
ANYTHING: Range = (-math.inf, math.inf, False, True)


def _no_kernel(vertex: Vertex, *_: Any) -> Any:
    raise TypeError(f"{vertex} cannot be evaluated")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Operation:
    """All that is particular to one kind of vertex. The table is in `operations`."""

    name: str
    kernel: Callable[..., Any] = _no_kernel  # from the vertex and its arguments' arrays
    range: RangeRule = lambda _args, _data: ANYTHING
    cost: Callable[[Vertex], float] = lambda vertex: 0.6 * len(vertex.args)
    leaf: bool = False
    unit: bool = False  # a leaf that varies from unit to unit
    chooses: bool = False  # its first argument picks one of the others
    checks: bool = False  # it fails outside a domain
    over_units: bool = False  # a world value, made from values among units
    samples: bool = False  # by drawing units
    binds: Callable[[Sequence[Vertex]], int] | None = None  # the bits that it sums or loops over

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{__package__}.operations:{self.name.upper()}",)


class Vertex:
    """One operation on its `args`, and what can be known of its value without evaluating it."""

    __slots__ = (
        "__weakref__",
        "args",
        "checked",
        "constant",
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

    op: Operation
    args: tuple[Vertex, ...]
    data: Any
    key: int  # from the structure alone, so the order of a file cannot change an answer
    depth: int
    constant: bool
    sources: int  # one bit for each leaf that it reads
    unit: bool  # varies from unit to unit
    low: float
    high: float
    whole: bool
    finite: bool  # no division by zero beneath it
    checked: bool  # a domain check beneath it may fail
    sampled: bool  # an average over units stands beneath it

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
        return f"<{self.op.name} {self.data!r} of {len(self.args)}>"


class _Entry(weakref.ref[Vertex]):
    """A `WeakValueDictionary` does this too, but would take a third of the time to compile."""

    __slots__ = ("identity",)
    identity: Any


_interned: dict[Any, _Entry] = {}
_lock = threading.RLock()

# Each leaf has a bit. Once a leaf is gone, its bit serves another leaf of the same operation.
_leaves: list[weakref.ref[Vertex]] = []
_recent_leaves: list[Vertex] = []
_jobs: list[None] = []
_free_places: defaultdict[Operation, list[int]] = defaultdict(list)
_bits: defaultdict[Operation, int] = defaultdict(int)
_noise_bits = 0


def make(op: Operation, args: tuple[Vertex, ...] = (), data: Any = None) -> Vertex:
    identity = (op, args, data)
    known = _interned.get(identity)
    if known is not None and (vertex := known()) is not None:
        return vertex
    vertex = Vertex()
    vertex.op, vertex.args, vertex.data = op, args, data
    vertex.low, vertex.high, vertex.whole, finite = op.range(args, data)
    vertex.constant = not args and not op.leaf
    sources = depth = 0
    unit, checked, sampled = op.unit, op.checks, op.samples
    keys = [_data_key(op.name, data)]
    for arg in args:
        keys.append(arg.key)
        sources |= arg.sources
        if arg.depth >= depth:
            depth = arg.depth + 1
        unit, finite = unit or arg.unit, finite and arg.finite
        checked, sampled = checked or arg.checked, sampled or arg.sampled
    if op.over_units:
        sources, unit = sources & ~_noise_bits, False
    elif op.binds:
        sources &= ~op.binds(args)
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


def leaf(op: Operation, data: Any) -> Vertex:
    """A vertex whose value comes from outside the graph."""
    global _noise_bits
    with _lock:
        vertex = make(op, (), data)
        if not vertex.sources:
            free = _free_places[op]
            place = heapq.heappop(free) if free else len(_leaves)
            _leaves[place : place + 1] = [
                weakref.ref(vertex, lambda _: heapq.heappush(free, place))
            ]
            _recent_leaves.append(vertex)
            vertex.sources = 1 << place
            _bits[op] |= vertex.sources
            _noise_bits |= vertex.sources if op.unit else 0
    return vertex


@contextmanager
def keeping_leaves() -> Iterator[None]:
    """Around a whole job. When the last one ends, the leaves that no graph reads are let go.

    Until then every leaf lives, because a pass may remember one by its bit alone.
    """
    _jobs.append(None)
    try:
        yield
    finally:
        with _lock:
            _jobs.pop()
            if not _jobs:
                _recent_leaves.clear()


def noise_bits() -> int:
    return _noise_bits


def leaf_bits(op: Operation) -> int:
    return _bits[op]


def bits_of(vertices: Iterable[Vertex]) -> int:
    bits = 0
    for vertex in vertices:
        bits |= vertex.sources
    return bits


def shared_bits(vertices: Iterable[Vertex]) -> int:
    """Of the leaves that two or more of them read."""
    once = twice = 0
    for vertex in vertices:
        once, twice = once | vertex.sources, twice | once & vertex.sources
    return twice


def leaves(bits: int) -> list[Vertex]:
    """The leaves with these bits, in the order of their names."""
    found = []
    while bits:
        lowest = bits & -bits
        if vertex := _leaves[lowest.bit_length() - 1]():
            found.append(vertex)
        bits ^= lowest
    return sorted(found, key=lambda vertex: (vertex.op.name, repr(vertex.data)))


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
            bits, members = bits | joined[0][0], joined[0][1]
            for more_bits, more in joined[1:]:
                bits |= more_bits
                members += more
            members.append(item)
        seen |= bits
        groups.append((bits, members))
    return groups
